//! The Mandelbrot set: a loop inside each lane, which ends when the orbit escapes.

use tile_core::Result;
use tile_core::prelude::*;

/// The turns, of at most `limit`, for which each point's orbit stays near the origin.
#[tile_kernel]
pub fn mandelbrot<H: Grid, W: Grid>(left: f32, top: f32, spacing: f32, limit: u32, out: Out<u32, (H, W)>) {
    let [column, row] = [out.coord::<W>().cast::<f32>(), out.coord::<H>().cast::<f32>()];
    out.store((column * spacing + left).zip(row * spacing + top).map(|(cx, cy)| {
        let (mut x, mut y, mut turns) = (0.0, 0.0, 0);
        while turns < limit && x * x + y * y <= 4.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            turns += 1;
        }
        turns
    }));
}

/// No point of this grid is so near the edge of the set that rounding decides its count.
const SIDE: usize = 12;
const CORNER: f32 = -1.8125;
const SPACING: f32 = 0.25;
const LIMIT: u32 = 256;

pub fn run(device: &Device) -> Result<()> {
    let mut picture = Tensor::zeros(device, [SIDE, SIDE])?;

    mandelbrot::launch(device, CORNER, CORNER, SPACING, LIMIT, &mut picture)?;

    let counts = picture.to_vec()?;
    assert_eq!(counts, Vec::from_iter((0..SIDE * SIDE).map(plain_count)));
    assert!(counts.contains(&LIMIT) && counts.iter().any(|count| (5..LIMIT).contains(count)));
    println!("on {device}:");
    for row in counts.chunks(SIDE) {
        println!("{}", String::from_iter(row.iter().map(|count| format!("{count:4}"))));
    }
    Ok(())
}

fn plain_count(index: usize) -> u32 {
    let c = [index % SIDE, index / SIDE].map(|step| f64::from(step as f32 * SPACING + CORNER));
    let orbit = std::iter::successors(Some((0.0, 0.0)), |&(x, y)| Some((x * x - y * y + c[0], 2.0 * x * y + c[1])));
    orbit.take(LIMIT as usize).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
