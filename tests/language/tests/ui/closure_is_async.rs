use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let store = async || out.store(x.load());
    let _ = store();
}

fn main() {}
