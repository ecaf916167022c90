use std::ffi::c_int as Label;
use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<Label, (N,)>, out: Out<Label, (N,)>) {
    out.store(x.load() + 1);
}

fn main() {
    let _: Label = 0;
}
