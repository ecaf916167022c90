use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (N,)>) {
    out.store((x.transposed_windows(window) * x.windows(window)).sum());
}

fn main() {}
