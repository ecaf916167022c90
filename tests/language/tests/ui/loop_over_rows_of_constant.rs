use tile_core::prelude::*;

pub const GAINS: [[f32; 2]; 2] = [[2.0, 3.0]; 2];

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for row in GAINS {
        for gain in row {
            y *= gain;
        }
    }
    out.store(y);
}

fn main() {}
