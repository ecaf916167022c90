//! PNG and JPEG, as tensors of shape `[1, C, H, W]` with values from 0 to 255.

use super::stored::{Encoding, Stored};
use crate::array::Array;
use crate::output::note;
use anyhow::{Result, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits};
use std::io::{Cursor, Write};
use std::path::Path;
use tile_core::Shape;

const JPEG_QUALITY: u8 = 92;
/// More pixel bytes than either format's compression can get out of one byte of a file.
const GREATEST_EXPANSION: u64 = 1 << 16;

pub fn read(path: &Path) -> Result<Stored> {
    let file = std::fs::read(path)?;
    let reader = ImageReader::new(Cursor::new(&file)).with_guessed_format()?;
    // The decoder would fill the missing part with grey.
    ensure!(reader.format() != Some(ImageFormat::Jpeg) || ends_its_last_scan(&file), "it is cut off");
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(
        decoder.total_bytes() <= GREATEST_EXPANSION * file.len() as u64,
        "it is cut off: {} bytes cannot hold {width}×{height} pixels",
        file.len()
    );
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    let channels = usize::from(picture.color().channel_count());
    let shape = Shape::new([1, channels, picture.height() as usize, picture.width() as usize])?;
    let sample = |index: usize| match picture.as_flat_samples_u16() {
        Some(deep) => f32::from(deep.samples[index]) / 257.0,
        None => f32::from(picture.as_bytes()[index]),
    };
    let planes = (0..channels).flat_map(|channel| (channel..shape.elements()).step_by(channels));
    Ok(Stored { encoding: Encoding::F32, shape, bytes: planes.flat_map(|index| sample(index).to_le_bytes()).collect() })
}

fn ends_its_last_scan(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: [u8; 2] = [0xff, 0xda];
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let first_scan = jpeg.windows(2).position(|marker| marker == START_OF_SCAN);
    first_scan.is_some_and(|start| jpeg[start..].windows(2).any(|marker| marker == END_OF_IMAGE))
}

pub fn write(file: &mut dyn Write, array: &Array, format: ImageFormat) -> Result<()> {
    let (mut channels, height, width) = match *array.shape {
        _ if array.shape.elements() == 0 => bail!("the result is empty"),
        [1, channels @ 1..=4, height, width] | [channels @ 1..=4, height, width] => (channels, height, width),
        [height, width] => (1, height, width),
        _ => bail!("the result's shape is {}, but a picture is [H, W], or [1, C, H, W] with C up to 4", array.shape),
    };
    if format == ImageFormat::Jpeg && channels.is_multiple_of(2) {
        note("JPEG has no alpha channel, so it is left out");
        channels -= 1;
    }
    let planes: Vec<u8> = array.values().map(|value| value.round() as u8).collect();
    let plane = height * width;
    let pixels: Vec<u8> =
        (0..plane * channels).map(|index| planes[index % channels * plane + index / channels]).collect();
    let color = [ExtendedColorType::L8, ExtendedColorType::La8, ExtendedColorType::Rgb8, ExtendedColorType::Rgba8];
    let (width, height, color) = (width.try_into()?, height.try_into()?, color[channels - 1]);
    match format {
        ImageFormat::Jpeg => {
            JpegEncoder::new_with_quality(file, JPEG_QUALITY).write_image(&pixels, width, height, color)?
        }
        _ => PngEncoder::new(file).write_image(&pixels, width, height, color)?,
    }
    Ok(())
}
