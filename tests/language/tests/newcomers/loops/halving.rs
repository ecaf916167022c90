use crate::*;

#[tile_kernel]
fn halving<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|mut x| {
        loop {
            if x < 1.0 {
                break x;
            }
            x *= 0.5;
        }
    }));
}

#[test]
fn agrees() {
    let plain = |x: f32| std::iter::successors(Some(x), |x| Some(x * 0.5)).find(|&x| x < 1.0).unwrap();
    by_lane(&ramp(0.0, 90.0), |d, x, y| halving::launch(d, x, y), plain);
}
