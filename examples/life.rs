//! Conway's Game of Life on a torus.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel]
pub fn life<H: Grid, W: Grid>(board: In<u8, (H, W)>, next: Out<u8, (H, W)>) {
    let alive = board.load();
    let neighbours = board.around([1, 1]).border(Border::Wrap).sum() - alive;
    next.store((neighbours.eq(3) | (neighbours.eq(2) & alive.eq(1))).cast::<u8>());
}

const HEIGHT: usize = 9;
const WIDTH: usize = 21;

/// A glider, `distance` cells down and to the right of the corner.
fn glider(distance: usize) -> Vec<u8> {
    let mut cells = vec![0; HEIGHT * WIDTH];
    for (y, x) in [(0, 1), (1, 2), (2, 0), (2, 1), (2, 2)] {
        cells[(y + distance) % HEIGHT * WIDTH + (x + distance) % WIDTH] = 1;
    }
    cells
}

pub fn run(device: &Device) -> Result<()> {
    let mut board = Tensor::from_slice(device, [HEIGHT, WIDTH], &glider(0))?;
    let mut next = Tensor::zeros(device, [HEIGHT, WIDTH])?;

    for _ in 0..120 {
        life::launch(device, &board, &mut next)?;
        std::mem::swap(&mut board, &mut next);
    }

    let cells = board.to_vec()?;
    assert_eq!(cells, glider(30), "a glider moves one cell in four generations");
    println!("after 120 generations on {device}:");
    for row in cells.chunks(WIDTH) {
        println!("{}", row.iter().map(|&cell| if cell == 1 { '#' } else { '.' }).collect::<String>());
    }
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
