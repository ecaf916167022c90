use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn total<N: Grid>(table: In<f32, Rank<1>>, counts: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(counts.load().map(move |count| (0..count).map(|i| table.gather([i])).sum::<f32>()));
}

fn main() {}
