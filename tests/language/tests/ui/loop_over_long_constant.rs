use tile_core::prelude::*;

pub const GAINS: [f32; 65] = [2.0; 65];

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for gain in GAINS {
        y *= gain;
    }
    out.store(y);
}

fn main() {}
