use tile_core::prelude::*;

pub type Label = u32;

#[tile_kernel]
fn kernel<N: Grid>(x: In<Label, (N,)>, out: Out<Label, (N,)>) {
    out.store(x.load() + 1);
}

fn main() {}
