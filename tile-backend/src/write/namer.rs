use std::collections::HashSet;

/// An author's name in small ASCII letters, digits and inner underscores. With `_` after it, it is no keyword, no
/// built-in and no name of the back end's.
pub fn stem(name: &str) -> String {
    let letters = name.trim_start_matches("r#").to_lowercase();
    let words: Vec<_> = letters.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = words.join("_");
    if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem } else { format!("v{stem}") }
}

/// Gives stems that differ from each other.
#[derive(Clone, Default)]
pub struct Namer(HashSet<String>);

impl Namer {
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = stem(wanted);
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let name = std::iter::once(stem.clone()).chain(numbered).find(|name| !self.0.contains(name)).unwrap_or(stem);
        self.0.insert(name.clone());
        name
    }
}
