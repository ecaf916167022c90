use tile_core::prelude::*;

#[derive(Clone, Copy)]
pub struct Settings {
    pub gain: f32,
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, settings: Settings, out: Out<f32, (N,)>) {
    out.store(x.load() * settings.gain);
}

fn main() {}
