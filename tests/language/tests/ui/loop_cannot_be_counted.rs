use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Whole>(x: In<f32, (N,)>, level: f32, out: Out<f32, (N,)>) {
    let (mut y, mut time) = (x.load(), 0.0);
    while time.erf() < level {
        y /= y.sum::<N>();
        time += 0.5;
    }
    out.store(y);
}

fn main() {}
