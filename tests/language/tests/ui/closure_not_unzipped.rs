use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let (low, high) = x.load().map(|v| (v.floor(), v.ceil()));
    out.store(low + high);
}

fn main() {}
