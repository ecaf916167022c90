use tile_core::prelude::*;

const TAPS: i32 = 3;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for offset in 0..TAPS {
        y += x.around([3]).at([offset]);
    }
    out.store(y);
}

fn main() {}
