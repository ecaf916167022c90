use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let (mut steps, mut next) = ([1, 2], 0);
    steps[{ next += 1; next }] += 1;
    out.store(x.load() + steps[1]);
}

fn main() {}
