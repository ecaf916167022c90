use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    for turn in 0..2000 {
        out.store(x.load() * turn as f32);
    }
}

fn main() {}
