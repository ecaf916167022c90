use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let mut x = x.load();
    #[cfg(miri)]
    x += 1;
    out.store(x);
}

fn main() {}
