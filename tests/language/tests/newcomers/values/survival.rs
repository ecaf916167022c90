use crate::*;

#[tile_kernel]
fn survival<N: Grid>(neighbours: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(neighbours.load().map(|count| matches!(count % 9, 2 | 3) as u32));
}

#[test]
fn agrees() {
    by_lane(&words(), |d, x, y| survival::launch(d, x, y), |count| u32::from(matches!(count % 9, 2 | 3)));
}
