use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, a: Out<u32, (N,)>, b: Out<f32, (N,)>) {
    let positive = x.load().gt(0.0).select(1, 0);
    b.store((positive - 2).cast::<f32>());
    a.store(positive);
}

fn main() {}
