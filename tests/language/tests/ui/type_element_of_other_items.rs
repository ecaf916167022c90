use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<[f64; 2], (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|items| items[0] as f32));
}

fn main() {}
