use tile_core::prelude::*;

#[tile_fn]
pub fn centred<D: Whole>(x: Tile<f32, (D,)>) -> Tile<f32, (D,)> {
    x - x.max::<D>()
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() + centred(1.0));
}

fn main() {}
