use tile_core::prelude::*;

#[tile_kernel]
fn kernel<O: Grid, C: Whole, N: Grid>(x: In<f32, Rank<2>>, win: Window<(C, N)>, w: In<f32, (Tap, C, Tap)>, out: Out<f32, (O, N)>) {
    out.store(x.windows(win).dot::<C>(w.taps()));
}

fn main() {}
