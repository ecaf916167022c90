//! Files that hold tensors by name.

use super::stored::Stored;
use anyhow::{Result, bail};

pub trait Archive {
    fn names(&self) -> Vec<String>;

    fn read(&mut self, name: &str) -> Result<Stored>;

    /// A tensor's line in a listing.
    fn describe(&self, name: &str) -> String {
        name.to_owned()
    }

    /// The tensor of this name, or the only one. Any other outcome lists what there is.
    fn choose(&mut self, name: Option<&str>) -> Result<Stored> {
        let mut names = self.names();
        names.sort();
        let problem = match (name, names.as_slice()) {
            (_, []) => bail!("it holds no tensor"),
            (None, [only]) => return self.read(only),
            (Some(name), _) if names.iter().any(|known| known == name) => return self.read(name),
            (Some(name), _) => format!("it has no tensor {name:?}"),
            (None, _) => format!("it holds {} tensors", names.len()),
        };
        let lines: Vec<_> = names.iter().map(|name| self.describe(name)).collect();
        bail!("{problem}. Name one as FILE:NAME:\n  {}", lines.join("\n  "))
    }
}
