use tile_core::__private::{TileFn, abi::Function};

#[tile_core::tile_fn]
fn twice(x: f32) -> f32 {
    x * 2.0
}

enum Forged {}

impl TileFn for Forged {
    const FUNCTION: &'static Function = <twice as TileFn>::FUNCTION;
}

fn main() {}
