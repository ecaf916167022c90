use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, steps: i32, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for offset in 0..steps {
        y += x.around([3]).at([offset]);
    }
    out.store(y);
}

fn main() {}
