use crate::*;

#[tile_kernel]
fn palette<N: Grid>(class: In<u32, (N,)>, out: Out<f32, (N,)>) {
    out.store(class.load().map(|class| {
        let greys = [0.0, 0.2, 0.7, 1.0];
        greys[(class % 4) as usize]
    }));
}

#[test]
fn agrees() {
    by_lane(&words(), |d, x, y| palette::launch(d, x, y), |class| [0.0, 0.2, 0.7, 1.0][class as usize % 4]);
}
