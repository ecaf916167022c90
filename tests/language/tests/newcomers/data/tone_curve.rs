use crate::*;

#[tile_kernel]
fn tone_curve<N: Grid, L: Whole>(x: In<u32, (N,)>, curve: In<u32, (L,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|level| curve.gather([level % 8])));
}

#[test]
fn agrees() {
    let curve = words();
    by_lane(&curve, |d, x, y| tone_curve::launch(d, x, x, y), |level| curve[level as usize % 8]);
}
