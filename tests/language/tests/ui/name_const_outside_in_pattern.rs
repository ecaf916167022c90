use tile_core::prelude::*;

#[allow(non_upper_case_globals, dead_code)]
const limit: i32 = 3;

#[allow(unused)]
#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|lane| match lane {
        limit => 0,
        _ => lane,
    }));
}

fn main() {}
