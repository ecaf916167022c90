use tile_core::prelude::*;

const COUNT: u32 = 2;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(out.full(COUNT).cast::<f32>() + x.load());
}

fn main() {}
