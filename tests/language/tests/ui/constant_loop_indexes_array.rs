use tile_core::prelude::*;

pub const GAINS: [f32; 2] = [2.0, 3.0];

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for i in 0..GAINS.len() {
        y *= GAINS[i];
    }
    out.store(y);
}

fn main() {}
