use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn product<N: Grid>(x: In<f32, (N,)>, y: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store((x.around([1]).border(Border::Clamp) * y.around([1]).border(Border::Wrap)).sum());
}

fn main() {}
