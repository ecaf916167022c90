use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for _ in 0..x.gather([0]) as u32 {
        y = y / y.sum::<N>();
    }
    out.store(y);
}

fn main() {}
