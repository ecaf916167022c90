use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|x| (x as u8 + 1) as u32));
}

fn main() {}
