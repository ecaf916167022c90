use tile_core::prelude::*;

pub struct Filter;

impl Filter {
    #[tile_kernel]
    fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
        out.store(x.load());
    }
}

fn main() {}
