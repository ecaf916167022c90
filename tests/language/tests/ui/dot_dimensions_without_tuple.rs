use tile_core::prelude::*;

#[tile_kernel]
fn kernel<M: Grid, N: Grid, K: Whole, L: Whole>(a: In<f32, (M, K, L)>, b: In<f32, (K, L, N)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K, L>(b.load()));
}

fn main() {}
