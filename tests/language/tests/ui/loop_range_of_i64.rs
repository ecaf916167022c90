use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, steps: u32, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for _ in 0..steps as i64 {
        y *= 0.5;
    }
    out.store(y);
}

fn main() {}
