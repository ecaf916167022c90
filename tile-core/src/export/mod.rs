//! Launches as WGSL files and a manifest, which JavaScript runs on any WebGPU device. It needs the feature `export`.
//!
//! ```
//! use tile_core::export::Export;
//! use tile_core::prelude::*;
//!
//! #[tile_kernel]
//! fn scale<N: Grid>(x: In<f32, (N,)>, gain: f32, out: Out<f32, (N,)>) {
//!     out.store(gain * x.load());
//! }
//!
//! let mut export = Export::new();
//! export.add("louder", |program| {
//!     let (x, mut y) = (Tensor::zeros(program.device(), [480])?, Tensor::zeros(program.device(), [480])?);
//!     program.input("x", &x)?;
//!     program.scalars(&[("volume", "gain")], || scale::launch(program.device(), &x, 2.0, &mut y))?;
//!     program.output("y", &y)
//! })?;
//! # let folder = tempfile::tempdir().unwrap();
//! export.write(&folder)?;
//! # Ok::<(), tile_core::Error>(())
//! ```

mod files;
mod manifest;
mod memory;
mod recorder;

pub use recorder::Recorder;

use crate::{Error, Result};
use files::Files;
use serde_json::{Map, Value};
use std::fmt;
use std::path::Path;

/// Some programs, each of which is a series of launches on tensors of fixed shapes.
#[derive(Default)]
pub struct Export {
    programs: Map<String, Value>,
    files: Files,
}

impl Export {
    /// One with no programs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the launches that `work` makes on the recorder's device as the program `name`. If that fails, the export
    /// stays as it was.
    pub fn add(&mut self, name: &str, work: impl FnOnce(&Recorder) -> Result<()>) -> Result<()> {
        if self.programs.contains_key(name) {
            return Err(Error::argument("the program's name", name, "one that no other program has"));
        }
        let recorder = Recorder::new()?;
        work(&recorder)?;
        let (tensors, launches) = recorder.finish()?;
        self.programs.insert(name.to_owned(), manifest::program(&tensors, &launches, &mut self.files));
        Ok(())
    }

    /// Writes `manifest.json`, the shaders and the constant data into a folder, which is made if need be.
    ///
    /// The other files are named after their contents, and the manifest is replaced last. So a failure, which is an
    /// [`Error::NotSaved`], leaves an earlier export whole. No file is removed.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.files.write(folder.as_ref(), &manifest::text(&self.programs))
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export").field("programs", &Vec::from_iter(self.programs.keys())).finish()
    }
}
