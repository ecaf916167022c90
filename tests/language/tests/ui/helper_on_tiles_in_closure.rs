use tile_core::prelude::*;

#[tile_fn]
pub fn ramp<D: Grid>(step: f32) -> Tile<f32, (D,)> {
    splat(step).to::<(D,)>()
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| ramp::<N>(x)));
}

fn main() {}
