use tile_core::prelude::*;

const STEPS: u32 = 20_000;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for _ in 0..STEPS {
        y *= 0.5;
    }
    out.store(y);
}

fn main() {}
