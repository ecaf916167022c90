use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for turn in 0..2000_usize {
        y += (turn + 1) as f32;
    }
    out.store(y);
}

fn main() {}
