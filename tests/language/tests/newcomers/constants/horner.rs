use crate::*;

const COEFFICIENTS: [f32; 4] = [0.25, -1.5, 2.0, 0.125];

#[tile_kernel]
fn horner<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| {
        let mut y = 0.0;
        for c in COEFFICIENTS {
            y = y * x + c;
        }
        y
    }));
}

#[test]
fn agrees() {
    let plain = |x: f32| COEFFICIENTS.iter().fold(0.0, |y, c| y * x + c);
    by_lane(&ramp(-2.0, 2.0), |d, x, y| horner::launch(d, x, y), plain);
}
