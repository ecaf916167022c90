//! Files that are written whole or not at all.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub struct Destination(PathBuf);

impl Destination {
    /// Tries the folder at once, so that a mistake shows before the work and not after it.
    pub fn new(path: &Path) -> Result<Self> {
        let destination = Self(path.to_owned());
        destination.explained(|| {
            ensure!(!path.is_dir(), "it is a folder");
            destination.draft().map(drop)
        })?;
        Ok(destination)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let fill = |file: &File| -> Result<()> {
            let mut writer = BufWriter::new(file);
            contents(&mut writer)?;
            Ok(writer.flush()?)
        };
        self.explained(|| match self.draft()? {
            None => fill(&File::options().write(true).open(&self.0)?),
            Some((draft, target)) => {
                fill(draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist(target).map_err(|failure| failure.error)?;
                Ok(())
            }
        })
    }

    /// An empty file, and the path that it is to replace. A pipe or a device cannot be replaced.
    fn draft(&self) -> Result<Option<(NamedTempFile, PathBuf)>> {
        let existing = fs::metadata(&self.0).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }
        let target = fs::canonicalize(&self.0).or_else(|_| std::path::absolute(&self.0))?;
        let folder = target.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")?;
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(metadata) = existing {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Some((draft, target)))
    }

    fn explained(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work().with_context(|| format!("cannot write {}", self.0.display()))
    }
}
