use crate::*;

#[tile_kernel]
fn brightest<N: Grid>(pixels: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(pixels.load().map(|pixel| {
        let [r, g, b, _] = pixel.to_le_bytes();
        r.max(g).max(b) as u32
    }));
}

#[test]
fn agrees() {
    let plain = |pixel: u32| u32::from(*pixel.to_le_bytes()[..3].iter().max().unwrap());
    by_lane(&words(), |d, x, y| brightest::launch(d, x, y), plain);
}
