use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Whole>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (One,)>) {
    out.store(x.transposed_windows(window).sum().max::<N>());
}

fn main() {}
