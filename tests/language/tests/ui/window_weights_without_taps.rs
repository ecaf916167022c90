use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Grid>(x: In<f32, Rank<2>>, win: Window<(Row, Col)>, out: Out<f32, (Row, Col)>, k: In<f32, (Tap, Tap)>) {
    out.store((x.windows(win) * k).sum());
}

fn main() {}
