//! numpy's format for several arrays: a zip file of `NAME.npy`.

use super::archive::Archive;
use super::npy;
use super::stored::Stored;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use zip::ZipArchive;

pub struct NpzFile(ZipArchive<BufReader<File>>);

impl NpzFile {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(ZipArchive::new(BufReader::new(File::open(path)?)).context("it is cut off, or not a .npz file")?))
    }
}

impl Archive for NpzFile {
    fn names(&self) -> Vec<String> {
        self.0.file_names().flatten().filter_map(|member| member.strip_suffix(".npy").map(str::to_owned)).collect()
    }

    fn read(&mut self, name: &str) -> Result<Stored> {
        let index = self.0.index_for_name(&format!("{name}.npy"));
        let mut member = self.0.by_index(index.with_context(|| format!("it has no tensor {name:?}"))?)?;
        let length = member.size();
        let stored = npy::read(&mut member, length)?;
        // The checksum is compared only at the member's end.
        io::copy(&mut member, &mut io::sink())?;
        Ok(stored)
    }
}
