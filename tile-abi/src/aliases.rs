//! Writes types in place of their aliases. naga tells an alias from what it names, but its HLSL names a helper by the
//! type's structure alone, and so defines some twice.

use std::collections::HashMap;

/// Every alias in `text` is declared on a line of its own.
pub(crate) fn write_out_aliases(text: &str) -> String {
    let aliases: HashMap<_, _> = text.lines().filter_map(declared).collect();
    let mut written = String::with_capacity(text.len());
    for line in text.split_inclusive('\n').filter(|line| declared(line).is_none()) {
        if line.trim_start().starts_with("//") {
            written.push_str(line);
        } else {
            write_code(line, &aliases, &mut written);
        }
    }
    written
}

fn declared(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("alias ")?.trim_end().strip_suffix(';')?.split_once(" = ")
}

fn write_code(code: &str, aliases: &HashMap<&str, &str>, written: &mut String) {
    let ends_word = |c: char| !(c.is_ascii_alphanumeric() || c == '_');
    for piece in code.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        match aliases.get(word) {
            Some(ty) => write_code(ty, aliases, written),
            None => written.push_str(word),
        }
        written.push_str(&piece[word.len()..]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn aliases_of_aliases_are_written_out_in_code_alone() {
        let text = "alias Total = I64;\nalias I64 = vec2<u32>;\n// A Total.\nvar<private> Totals: array<Total, 2>;\n";
        assert_eq!(super::write_out_aliases(text), "// A Total.\nvar<private> Totals: array<vec2<u32>, 2>;\n");
    }
}
