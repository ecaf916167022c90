use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = x.load();
    out.store((x.gt(0.0) && x.lt(1.0)).select(x, 0.0));
}

fn main() {}
