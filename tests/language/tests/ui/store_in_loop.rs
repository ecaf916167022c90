use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    for i in 0..3 {
        out.store(x.load() * i as f32);
    }
}

fn main() {}
