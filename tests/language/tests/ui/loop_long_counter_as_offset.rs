use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for offset in 0..2000 {
        y += x.around([2000]).at([offset]);
    }
    out.store(y);
}

fn main() {}
