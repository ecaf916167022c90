//! Tensor files, by their extension.

mod destination;
mod npy;
mod picture;
pub mod safetensors;
mod stored;

pub use destination::Destination;
pub use stored::Stored;

use crate::array::Array;
use anyhow::{Context, Result, bail};
use image::ImageFormat;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Safetensors,
    Picture(ImageFormat),
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Self::Npy),
            Some("safetensors") => Ok(Self::Safetensors),
            Some("png") => Ok(Self::Picture(ImageFormat::Png)),
            Some("jpg" | "jpeg") => Ok(Self::Picture(ImageFormat::Jpeg)),
            _ => bail!("{} must end in .npy, .safetensors, .png, .jpg or .jpeg", path.display()),
        }
    }
}

/// `FILE`, or `FILE.safetensors:NAME`.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    tensor: Option<String>,
}

impl Source {
    pub fn new(argument: PathBuf) -> Self {
        match argument.to_str().and_then(|text| text.split_once(".safetensors:")) {
            Some((stem, name)) => Self { path: format!("{stem}.safetensors").into(), tensor: Some(name.to_owned()) },
            None => Self { path: argument, tensor: None },
        }
    }

    pub fn read(&self) -> Result<Stored> {
        let stored = match Format::of(&self.path)? {
            Format::Npy => npy::read(&self.path),
            Format::Picture(_) => picture::read(&self.path),
            Format::Safetensors => {
                safetensors::TensorFile::open(&self.path).and_then(|mut file| file.choose(self.tensor.as_deref()))
            }
        };
        stored.with_context(|| cannot_read(&self.path))
    }
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Writes named arrays, and gives the files that they went to. Where a file holds only one, the
/// later ones go beside it, as `STEM.NAME.npy`.
pub fn write_arrays(destination: &Destination, arrays: &[(String, Array)]) -> Result<Vec<PathBuf>> {
    let mut paths = vec![destination.path().to_owned()];
    match Format::of(destination.path())? {
        Format::Safetensors => return destination.write(|file| safetensors::write(file, arrays)).map(|()| paths),
        Format::Npy => destination.write(|file| npy::write(file, &arrays[0].1))?,
        Format::Picture(format) => destination.write(|file| picture::write(file, &arrays[0].1, format))?,
    }
    for (name, array) in &arrays[1..] {
        let path = destination.path().with_extension(format!("{name}.npy"));
        Destination::new(&path)?.write(|file| npy::write(file, array))?;
        paths.push(path);
    }
    Ok(paths)
}
