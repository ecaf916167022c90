use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let mut steps = [1, 2];
    println!("{:?}", steps.sort());
    out.store(x.load() + steps[0]);
}

fn main() {}
