use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut total = 0.0;
    for v in x.load() {
        total += v;
    }
    out.store(out.full(total));
}

fn main() {}
