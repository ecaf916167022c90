use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn settle<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut x = x.load();
    for _ in 0..100 {
        x = x * x / x.sum::<N>();
    }
    out.store(x);
}

fn main() {}
