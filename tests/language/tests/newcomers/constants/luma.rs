use crate::*;

const RED: f32 = 0.299;
const GREEN: f32 = 0.587;
const BLUE: f32 = 1.0 - RED - GREEN;

#[tile_kernel]
fn luma<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = x.load();
    out.store(x * RED + x * x * GREEN + BLUE);
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 1.0), |d, x, y| luma::launch(d, x, y), |x| x * RED + x * x * GREEN + BLUE);
}
