use anyhow::{Context, Result};
use std::collections::HashMap;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// A longer word is unknown.
const LONGEST_WORD: usize = 100;

/// The tokeniser of an uncased BERT, from a folder's `vocab.txt`.
pub struct WordPiece {
    ids: HashMap<String, i32>,
    first: i32,
    last: i32,
    unknown: i32,
}

impl WordPiece {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("vocab.txt");
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let ids: HashMap<_, _> = text.lines().map(str::to_owned).zip(0..).collect();
        let id = |token| ids.get(token).copied().with_context(|| format!("{} has no {token}", path.display()));
        Ok(Self { first: id("[CLS]")?, last: id("[SEP]")?, unknown: id("[UNK]")?, ids })
    }

    /// At most `most` tokens, of which two mark the ends.
    pub fn tokens(&self, text: &str, most: usize) -> Vec<i32> {
        let text = normalised(text);
        let pieces = text.split_whitespace().flat_map(|word| self.pieces(word).unwrap_or(vec![self.unknown]));
        [self.first].into_iter().chain(pieces.take(most - 2)).chain([self.last]).collect()
    }

    /// Takes the longest known piece off the front, again and again.
    fn pieces(&self, word: &str) -> Option<Vec<i32>> {
        let (mut ids, mut rest) = (Vec::new(), Some(word).filter(|word| word.chars().count() <= LONGEST_WORD)?);
        while !rest.is_empty() {
            let mark = if ids.is_empty() { "" } else { "##" };
            let known = |end| Some((end, self.ids.get(&format!("{mark}{}", rest.get(..end)?))?));
            let (end, &id) = (1..=rest.len()).rev().find_map(known)?;
            ids.push(id);
            rest = &rest[end..];
        }
        Some(ids)
    }
}

/// In lower case, without accents or control characters, and with spaces around what is a word by itself.
fn normalised(text: &str) -> String {
    let mut spaced = String::new();
    for letter in text.nfd().flat_map(char::to_lowercase) {
        let is_ideograph =
            matches!(u32::from(letter), 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x2_0000..=0x2_fa1f);
        match letter.general_category_group() {
            _ if matches!(letter, '\t' | '\n' | '\r') => spaced.push(' '),
            _ if letter == '\u{fffd}' || letter.general_category() == GeneralCategory::NonspacingMark => {}
            GeneralCategoryGroup::Other => {}
            GeneralCategoryGroup::Punctuation => spaced.extend([' ', letter, ' ']),
            _ if is_ideograph || letter.is_ascii_punctuation() => spaced.extend([' ', letter, ' ']),
            _ => spaced.push(letter),
        }
    }
    spaced
}
