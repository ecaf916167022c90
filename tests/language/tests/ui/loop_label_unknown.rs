use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, steps: u32, out: Out<f32, (N,)>) {
    let mut y = x.load();
    'turns: for _ in 0..steps {
        y *= 0.5;
        break 'turn;
    }
    out.store(y);
}

fn main() {}
