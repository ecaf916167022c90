use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut taps = x.around([1]);
    for _ in 0..2000 {
        taps = taps * 0.5;
    }
    out.store(taps.sum());
}

fn main() {}
