//! PNG and JPEG, as tensors of shape `[1, C, H, W]` with values from 0 to 255 at any depth.

use super::stored::{Encoding, Stored};
use crate::array::Array;
use crate::output::note;
use anyhow::{Context, Result, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{
    DynamicImage, ExtendedColorType, ImageBuffer, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits,
};
use std::io::{Cursor, Write};
use std::path::Path;
use tile_core::Shape;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

const JPEG_QUALITY: u8 = 92;
/// More pixel bytes than either format's compression can get out of one byte of a file.
const GREATEST_EXPANSION: u64 = 1 << 16;
/// The 16-bit steps in an 8-bit one: 65,535 / 255.
const FINE_STEPS: f32 = 257.0;

/// The bits in a sample.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Depth {
    #[value(name = "8")]
    Eight,
    #[value(name = "16")]
    Sixteen,
}

pub fn read(path: &Path) -> Result<Stored> {
    let file = std::fs::read(path)?;
    let reader = ImageReader::new(Cursor::new(&file)).with_guessed_format()?;
    let is_jpeg = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(
        decoder.total_bytes() <= GREATEST_EXPANSION * file.len() as u64,
        "it is cut off: {} bytes cannot hold {width}×{height} pixels",
        file.len()
    );
    Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = if is_jpeg { decode_jpeg(&file, &decoder)? } else { DynamicImage::from_decoder(decoder)? };
    picture.apply_orientation(orientation);

    let channels = usize::from(picture.color().channel_count());
    let shape = Shape::new([1, channels, picture.height() as usize, picture.width() as usize])?;
    let sample = |index: usize| match picture.as_flat_samples_u16() {
        Some(deep) => f32::from(deep.samples[index]) / FINE_STEPS,
        None => f32::from(picture.as_bytes()[index]),
    };
    let planes = (0..channels).flat_map(|channel| (channel..shape.elements()).step_by(channels));
    let bytes = planes.flat_map(|index| sample(index).to_le_bytes()).collect();
    let depth = if picture.as_flat_samples_u16().is_some() { Depth::Sixteen } else { Depth::Eight };
    Ok(Stored { encoding: Encoding::F32, shape, bytes, depth: Some(depth) })
}

/// `image` has no way to ask for strict decoding, and fills what is missing with grey.
fn decode_jpeg(file: &[u8], header: &impl ImageDecoder) -> Result<DynamicImage> {
    let ((width, height), has_color) = (header.dimensions(), header.color_type().has_color());
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let options = options.jpeg_set_out_colorspace(if has_color { ColorSpace::RGB } else { ColorSpace::Luma });
    // Cameras leave stray bytes between headers, which harm no pixel.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    let samples = decoder.decode().context("it is cut off or damaged")?;
    let picture = match has_color {
        true => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        false => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
    };
    picture.context("it has fewer pixels than its header says")
}

pub fn write(file: &mut dyn Write, array: &Array, format: ImageFormat, depth: Depth) -> Result<()> {
    use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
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
    if let Some(value) = array.values().find(|value| !(0.0..=255.0).contains(&value.round())) {
        note(format_args!("a picture holds values from 0 to 255, so {value} and any like it are clipped"));
    }
    let scale = if depth == Depth::Sixteen { FINE_STEPS.into() } else { 1.0 };
    let planes: Vec<u16> = array.values().map(|value| (value.clamp(0.0, 255.0) * scale).round() as u16).collect();
    let plane = height * width;
    let samples = (0..plane * channels).map(|index| planes[index % channels * plane + index / channels]);
    let (pixels, colors): (Vec<u8>, _) = match depth {
        Depth::Eight => (samples.map(|sample| sample as u8).collect(), [L8, La8, Rgb8, Rgba8]),
        Depth::Sixteen => (samples.flat_map(u16::to_ne_bytes).collect(), [L16, La16, Rgb16, Rgba16]),
    };
    let (width, height, color) = (width.try_into()?, height.try_into()?, colors[channels - 1]);
    match format {
        ImageFormat::Jpeg => {
            JpegEncoder::new_with_quality(file, JPEG_QUALITY).write_image(&pixels, width, height, color)?
        }
        _ => PngEncoder::new(file).write_image(&pixels, width, height, color)?,
    }
    Ok(())
}
