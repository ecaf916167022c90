use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| [x, 2.0].itre().sum::<f32>()));
}

fn main() {}
