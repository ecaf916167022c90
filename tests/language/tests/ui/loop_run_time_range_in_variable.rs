use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, steps: u32, out: Out<f32, (N,)>) {
    let (mut y, turns) = (x.load(), 0..steps);
    for _ in turns {
        y *= 0.5;
    }
    out.store(y);
}

fn main() {}
