use tile_core::prelude::*;

macro_rules! scaled {
    (|$lane:ident| $body:expr) => {
        #[tile_kernel]
        fn kernel<N: Grid>(x: In<f32, (N,)>, scale: f32, out: Out<f32, (N,)>) {
            out.store(x.load().map(|$lane| $body * scale));
        }
    };
}

scaled!(|scale| scale + 1.0);

fn main() {}
