use std::collections::HashSet;

/// Turns the author's names into WGSL's. Each is in lower case and ends in `_`, as no keyword,
/// built-in or name in a fragment does.
#[derive(Clone, Default)]
pub struct Namer(HashSet<String>);

impl Namer {
    pub fn fresh(&mut self, wanted: &str) -> String {
        let letters = wanted.trim_start_matches("r#").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut stem = letters.trim_matches('_').to_owned();
        // `fold0_` and the like are the prefixes of levels.
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) || stem.starts_with("fold") {
            stem.insert(0, 'v');
        }
        let mut name = format!("{stem}_");
        for suffix in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{stem}{suffix}_");
        }
        name
    }
}
