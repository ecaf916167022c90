//! Tensor files, by their extension.

mod archive;
mod destination;
mod npy;
mod npz;
mod picture;
pub mod safetensors;
mod stored;

pub use archive::Archive;
pub use destination::Destination;
pub use picture::Depth;
pub use stored::{Encoding, Stored};

use crate::array::Array;
use anyhow::{Context, Result, bail};
use image::ImageFormat;
use std::fs::File;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    Picture(ImageFormat),
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Self::Npy),
            Some("npz") => Ok(Self::Npz),
            Some("safetensors") => Ok(Self::Safetensors),
            Some("png") => Ok(Self::Picture(ImageFormat::Png)),
            Some("jpg" | "jpeg" | "jpe" | "jfif") => Ok(Self::Picture(ImageFormat::Jpeg)),
            _ => bail!("{} must end in .npy, .npz, .safetensors, .png, .jpg, .jpeg, .jpe or .jfif", path.display()),
        }
    }

    fn has_names(self) -> bool {
        matches!(self, Self::Npz | Self::Safetensors)
    }
}

/// `FILE`, or `FILE:NAME` for a format that names its tensors.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    tensor: Option<String>,
}

impl Source {
    pub fn new(argument: PathBuf) -> Self {
        let named = argument.to_str().and_then(|text| {
            let mut splits = text.match_indices(':').map(|(colon, _)| (Path::new(&text[..colon]), &text[colon + 1..]));
            let (path, name) = splits.find(|(path, _)| Format::of(path).is_ok_and(Format::has_names))?;
            Some(Self { path: path.into(), tensor: Some(name.to_owned()) })
        });
        named.unwrap_or(Self { path: argument, tensor: None })
    }

    pub fn read(&self) -> Result<Stored> {
        let (path, format) = (&self.path, Format::of(&self.path)?);
        let read = || match format {
            Format::Npy => npy::read(&mut File::open(path)?, path.metadata()?.len()),
            Format::Picture(_) => picture::read(path),
            Format::Npz | Format::Safetensors => open_archive(path)?.choose(self.tensor.as_deref()),
        };
        read().with_context(|| cannot_read(path))
    }
}

/// A .npz file, or under any other name a safetensors file.
pub fn open_archive(path: &Path) -> Result<Box<dyn Archive>> {
    Ok(match Format::of(path) {
        Ok(Format::Npz) => Box::new(npz::NpzFile::open(path)?),
        _ => Box::new(safetensors::TensorFile::open(path)?),
    })
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Where results go, and in what form.
pub struct Sink {
    destination: Destination,
    format: Format,
    depth: Option<Depth>,
}

impl Sink {
    pub fn new(path: &Path, depth: Option<Depth>) -> Result<Self> {
        let format = Format::of(path)?;
        match (format, depth) {
            (Format::Npz, _) => bail!(".npz is only read: write a .npy or a .safetensors file"),
            (_, None) | (Format::Picture(ImageFormat::Png), _) | (Format::Picture(_), Some(Depth::Eight)) => {}
            (Format::Picture(_), _) => bail!("JPEG has 8 bits a sample: --depth 16 needs a .png"),
            _ => bail!("--depth is for pictures, and {} is not one", path.display()),
        }
        Ok(Self { destination: Destination::new(path)?, format, depth })
    }

    /// Whether this is a picture that has 8 bits a sample only because no depth was chosen.
    pub fn has_default_depth(&self) -> bool {
        matches!(self.format, Format::Picture(_)) && self.depth.is_none()
    }

    /// Writes named arrays, and gives the files that they went to. Where a file holds only one, the
    /// later ones go beside it, as `STEM.NAME.npy`.
    pub fn write(&self, arrays: &[(String, Array)]) -> Result<Vec<PathBuf>> {
        let (destination, depth) = (&self.destination, self.depth.unwrap_or(Depth::Eight));
        let mut paths = vec![destination.path().to_owned()];
        match self.format {
            Format::Safetensors => return destination.write(|file| safetensors::write(file, arrays)).map(|()| paths),
            Format::Npz => unreachable!("a sink is never made for it"),
            Format::Npy => destination.write(|file| npy::write(file, &arrays[0].1))?,
            Format::Picture(format) => destination.write(|file| picture::write(file, &arrays[0].1, format, depth))?,
        }
        for (name, array) in &arrays[1..] {
            let path = destination.path().with_extension(format!("{name}.npy"));
            Destination::new(&path)?.write(|file| npy::write(file, array))?;
            paths.push(path);
        }
        Ok(paths)
    }
}
