use tile_core::prelude::*;

#[tile_kernel]
fn kernel<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, K)>, b: In<f32, (K, N)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K>(b));
}

fn main() {}
