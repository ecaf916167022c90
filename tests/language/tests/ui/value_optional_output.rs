use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>, more: Option<Out<f32, (N,)>>) {
    if let Some(more) = more {
        more.store(x.load());
    }
    out.store(x.load());
}

fn main() {}
