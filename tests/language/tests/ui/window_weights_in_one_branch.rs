use tile_core::prelude::*;

#[tile_kernel]
fn kernel<O: Grid, C: Whole, N: Grid>(x: In<f32, Rank<2>>, win: Window<(C, N)>, w: In<f32, (O, C, Tap)>, out: Out<f32, (O, N)>, weighs: bool) {
    let taps = if weighs { x.windows(win) * w.taps() } else { x.windows(win) };
    out.store(taps.sum().sum::<C>());
}

fn main() {}
