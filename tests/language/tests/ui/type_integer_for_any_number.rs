use tile_core::prelude::*;

#[tile_kernel(T = [i32, u32])]
fn kernel<T: Num, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) {
    out.store(x.load() * 2);
}

fn main() {}
