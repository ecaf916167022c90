//! Plain WGSL functions on scalars, of which a module gets those that it calls. None has a loop or an early return.

use std::collections::BTreeSet;
use std::sync::LazyLock;

const TEXTS: [&str; 5] = [
    include_str!("library/indices.wgsl"),
    include_str!("library/formats.wgsl"),
    include_str!("library/floats.wgsl"),
    include_str!("library/maths.wgsl"),
    include_str!("library/wide.wgsl"),
];

/// A paragraph of the texts.
struct Entry {
    text: &'static str,
    names: Vec<&'static str>,
    /// The other entries that it refers to.
    needs: Vec<usize>,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |text: &'static str| {
        let words: Vec<_> = words(text).collect();
        let names = words.windows(2).filter(|pair| matches!(pair[0], "fn" | "const")).map(|pair| pair[1]).collect();
        Entry { text: text.trim_end(), names, needs: Vec::new() }
    };
    let mut entries: Vec<_> = TEXTS.iter().flat_map(|text| text.split("\n\n")).map(entry).collect();
    for index in 0..entries.len() {
        let needs = references(entries[index].text).filter_map(|word| find(&entries, word));
        entries[index].needs = needs.filter(|&need| need != index).collect();
    }
    entries
});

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

fn find(entries: &[Entry], name: &str) -> Option<usize> {
    entries.iter().position(|entry| entry.names.contains(&name))
}

/// Roughly how many operations a call stands for, once it is inlined.
pub fn operations_of(name: &str) -> usize {
    fn of(entry: &Entry) -> usize {
        words(entry.text).count() / 3 + entry.needs.iter().map(|&need| of(&ENTRIES[need])).sum::<usize>()
    }
    find(&ENTRIES, name).map_or(1, |index| of(&ENTRIES[index]))
}

/// The entries that some names need.
pub fn text<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(names.filter_map(|name| find(&ENTRIES, name))));
    while let Some(index) = pending.pop() {
        if needed.insert(index) {
            pending.extend(&ENTRIES[index].needs);
        }
    }
    needed.into_iter().flat_map(|index| [ENTRIES[index].text, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost of a module leaves the library's turns out, and the simplifier follows no early return.
    #[test]
    fn every_function_runs_straight_to_its_end() {
        for entry in ENTRIES.iter() {
            let count = |wanted: &[&str]| words(entry.text).filter(|word| wanted.contains(word)).count();
            assert_eq!(count(&["for", "while", "loop"]), 0, "{}", entry.text);
            assert_eq!(count(&["return"]), count(&["fn"]), "{}", entry.text);
        }
    }
}
