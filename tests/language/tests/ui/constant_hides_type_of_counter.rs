use tile_core::prelude::*;

pub const STEPS: u32 = 4;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    for step in 0..STEPS {
        y += step.wrapping_sub(1) as f32;
    }
    out.store(y);
}

fn main() {}
