use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, steps: f32, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for _ in 0..steps {
        y *= 0.5;
    }
    out.store(y);
}

fn main() {}
