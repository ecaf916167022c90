//! Plain WGSL functions on scalars, of which a module gets those that it calls. None has a loop or an early return.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, OnceLock};

const TEXTS: [&str; 5] = [
    include_str!("library/indices.wgsl"),
    include_str!("library/formats.wgsl"),
    include_str!("library/floats.wgsl"),
    include_str!("library/maths.wgsl"),
    include_str!("library/wide.wgsl"),
];

/// A paragraph of the texts. Most kernels call few, so each is read only when it is wanted.
struct Entry {
    text: &'static str,
    needs: OnceLock<Vec<usize>>,
    operations: OnceLock<usize>,
}

struct Library {
    entries: Vec<Entry>,
    by_name: BTreeMap<&'static str, usize>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let (mut entries, mut by_name) = (Vec::new(), BTreeMap::new());
    for text in TEXTS.iter().flat_map(|text| text.split("\n\n")) {
        for line in text.lines() {
            let functions = line.strip_prefix("fn ").into_iter().flat_map(|rest| rest.split('(').next());
            let constants = line.strip_prefix("const ").into_iter().flat_map(|rest| rest.split("; const "));
            let names = functions.chain(constants.flat_map(|rest| words(rest).next()));
            by_name.extend(names.map(|name| (name, entries.len())));
        }
        entries.push(Entry { text: text.trim_end(), needs: OnceLock::new(), operations: OnceLock::new() });
    }
    Library { entries, by_name }
});

/// The other entries that one refers to.
fn needs(index: usize) -> &'static [usize] {
    let Entry { text, needs, .. } = &LIBRARY.entries[index];
    needs.get_or_init(|| references(text).filter_map(find).filter(|&need| need != index).collect())
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    code(text).flat_map(|line| line.split(|c| !is_in_word(c))).filter(|word| !word.is_empty())
}

/// The functions that a text calls and the constants that it reads.
fn references(text: &str) -> impl Iterator<Item = &str> {
    code(text).flat_map(|line| line.split_inclusive(|c| !is_in_word(c))).filter_map(|piece| {
        piece
            .strip_suffix('(')
            .or(piece.starts_with(char::is_uppercase).then(|| piece.trim_end_matches(|c| !is_in_word(c))))
    })
}

fn find(name: &str) -> Option<usize> {
    LIBRARY.by_name.get(name).copied()
}

/// Roughly how many operations a call stands for, once it is inlined.
pub fn operations_of(name: &str) -> usize {
    fn of(index: usize) -> usize {
        let Entry { text, operations, .. } = &LIBRARY.entries[index];
        *operations.get_or_init(|| words(text).count() / 3 + needs(index).iter().copied().map(of).sum::<usize>())
    }
    find(name).map_or(1, of)
}

/// The entries that some names need.
pub fn text<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(names.filter_map(find)));
    while let Some(index) = pending.pop() {
        if needed.insert(index) {
            pending.extend(needs(index));
        }
    }
    needed.into_iter().flat_map(|index| [LIBRARY.entries[index].text, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost of a module leaves the library's turns out, and the simplifier follows no early return.
    #[test]
    fn every_function_runs_straight_to_its_end() {
        for entry in &LIBRARY.entries {
            let count = |wanted: &[&str]| words(entry.text).filter(|word| wanted.contains(word)).count();
            assert_eq!(count(&["for", "while", "loop"]), 0, "{}", entry.text);
            assert_eq!(count(&["return"]), count(&["fn"]), "{}", entry.text);
        }
    }

    #[test]
    fn every_declaration_is_found() {
        let declarations = TEXTS.iter().flat_map(|text| words(text)).filter(|word| matches!(*word, "fn" | "const"));
        assert_eq!(declarations.count(), LIBRARY.by_name.len());
    }
}
