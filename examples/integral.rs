//! An integral image, from which the sum of any rectangle takes four loads.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel]
pub fn integral_image<H: Whole, W: Whole>(picture: In<u8, (H, W)>, out: Out<u32, (H, W)>) {
    out.store(picture.load().cumsum::<W>().cumsum::<H>());
}

pub fn run(device: &Device) -> Result<()> {
    let ([height, width], mut random) = ([130, 257], fastrand::Rng::with_seed(1));
    let pixels: Vec<u8> = (0..height * width).map(|_| random.u8(..)).collect();
    let picture = Tensor::from_slice(device, [height, width], &pixels)?;
    let mut out = Tensor::zeros(device, [height, width])?;

    integral_image::launch(device, &picture, &mut out)?;

    // Every pixel is a rectangle of its own.
    let sums = out.to_vec()?;
    let before = |y: usize, x: usize| if y == 0 || x == 0 { 0 } else { sums[(y - 1) * width + x - 1] };
    for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
        let rectangle = before(y + 1, x + 1) + before(y, x) - before(y, x + 1) - before(y + 1, x);
        assert_eq!(rectangle, u32::from(pixels[y * width + x]));
    }
    println!("the picture's pixels sum to {} on {device}", before(height, width));
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
