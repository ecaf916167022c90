use tile_core::prelude::*;

#[tile_kernel]
fn kernel<A: Whole, B: Whole, C: Whole, D: Whole, E: Whole, F: Whole, G: Whole, K: Whole>(a: In<f32, (A, B, C, D, K)>, b: In<f32, (E, F, G, K)>, out: Out<f32, (A,)>) {
    out.store(a.load().dot::<K>(b.load()));
}

fn main() {}
