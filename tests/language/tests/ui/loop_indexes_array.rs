use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let (mut y, factors) = (x.load(), [0.5, 2.0]);
    for turn in 0..2000 {
        y *= factors[turn % 2];
    }
    out.store(y);
}

fn main() {}
