//! The files of an export. Each is named after its contents, so programs share them and a browser can cache them.

use crate::{Error, Result};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

const MANIFEST: &str = "manifest.json";

#[derive(Default)]
pub(super) struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    /// Gives the file's name.
    pub fn add(&mut self, stem: &str, extension: &str, contents: Vec<u8>) -> String {
        let stem = String::from_iter(stem.chars().filter(|&it| it.is_ascii_alphanumeric() || it == '_').take(64));
        let mut hasher = DefaultHasher::new();
        hasher.write(&contents);
        let name = format!("{stem}-{:016x}.{extension}", hasher.finish());
        self.0.insert(name.clone(), contents);
        name
    }

    pub fn write(&self, folder: &Path, manifest: &str) -> Result<()> {
        fs::create_dir_all(folder).map_err(|error| not_saved(folder, &error))?;
        let files = self.0.iter().map(|(name, contents)| (name.as_str(), contents.as_slice()));
        files.chain([(MANIFEST, manifest.as_bytes())]).try_for_each(|(name, contents)| {
            let (path, draft) = (folder.join(name), folder.join(format!(".{name}.{}", std::process::id())));
            fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &path)).map_err(|error| {
                _ = fs::remove_file(&draft);
                not_saved(&path, &error)
            })
        })
    }
}

fn not_saved(path: &Path, error: &io::Error) -> Error {
    Error::NotSaved { path: path.into(), reason: error.to_string() }
}
