use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let (mut y, mut count): (_, std::ffi::c_long) = (x.load(), 0);
    for _ in 0..2000 {
        count += 1;
        y += count as f32;
    }
    out.store(y);
}

fn main() {}
