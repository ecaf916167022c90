use crate::*;

#[tile_fn]
fn hash(seed: u32, salt: u32) -> u32 {
    let mixed = (seed ^ salt).wrapping_mul(0x9e37_79b9);
    mixed ^ (mixed >> 15)
}

#[tile_kernel]
fn noise<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|seed| {
        let salt = 17;
        hash(hash(seed, salt), 3)
    }));
}

#[test]
fn agrees() {
    by_lane(&words(), |d, x, y| noise::launch(d, x, y), |seed| hash(hash(seed, 17), 3));
}
