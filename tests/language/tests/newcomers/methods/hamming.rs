use crate::*;

#[tile_kernel]
fn hamming<N: Grid>(x: In<u32, (N,)>, query: u32, out: Out<u32, (N,)>) {
    out.store(x.load().map(|bits| (bits.rotate_left(5) ^ query).count_ones().saturating_sub(12)));
}

#[test]
fn agrees() {
    let plain = |bits: u32| (bits.rotate_left(5) ^ 0xdead_beef).count_ones().saturating_sub(12);
    by_lane(&words(), |d, x, y| hamming::launch(d, x, 0xdead_beef, y), plain);
}
