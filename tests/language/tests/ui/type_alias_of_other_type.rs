use tile_core::prelude::*;

#[cfg(all())]
type Count = u32;
#[cfg(any())]
type Count = i32;

#[tile_kernel]
fn kernel<N: Grid>(x: In<Count, (N,)>, out: Out<Count, (N,)>) {
    out.store(x.load());
}

fn main() {}
