use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut total = 0.0;
    out.store(x.load().map(|v| {
        total += v;
        total
    }));
}

fn main() {}
