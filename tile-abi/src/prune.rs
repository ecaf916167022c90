//! Drops the declarations that a module's entry point does not reach, so that neither a reader nor
//! a shader compiler has to go through them.

use std::collections::HashMap;
use std::ops::Range;

/// Every declaration in `text` starts a line, after its comments, and ends with the next line that
/// is not indented and ends in `;` or `}`.
pub(crate) fn prune(text: &str, entry_point: &str) -> String {
    let items = items(text);
    let words = |item: usize| words(&text[items[item].clone()]);
    let declared = |item| {
        let keywords = ["fn", "const", "override", "struct", "alias", "var"];
        let modifiers = ["uniform", "storage", "workgroup", "read", "read_write"];
        let name =
            words(item).skip_while(|word| !keywords.contains(word)).skip(1).find(|word| !modifiers.contains(word));
        Some((name?, item))
    };
    let declared: HashMap<_, _> = (0..items.len()).filter_map(declared).collect();

    let mut reached = vec![false; items.len()];
    let mut pending: Vec<_> = declared.get(entry_point).copied().into_iter().collect();
    while let Some(item) = pending.pop() {
        if !std::mem::replace(&mut reached[item], true) {
            pending.extend(words(item).filter_map(|word| declared.get(word)));
        }
    }
    let kept = items.iter().zip(reached).filter(|(_, reached)| *reached);
    kept.map(|(item, _)| &text[item.clone()]).collect()
}

fn items(text: &str) -> Vec<Range<usize>> {
    let (mut items, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.starts_with([' ', '/']) && line.trim_end().ends_with([';', '}']) {
            items.push(start..end);
            start = end;
        }
    }
    items
}

fn words(item: &str) -> impl Iterator<Item = &str> {
    let code = item.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'))).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_what_the_entry_point_reaches_with_its_comments() {
        let used = "// Why;\nconst A = 1;\n@binding(0) var<storage, read> x: array<u32, A>;\n";
        let main = "\n@compute\nfn main() {\n    // unused();\n    _ = x[0];\n}\n";
        let unused = "\n// Never called.\nfn unused() {\n    _ = A;\n}\n";
        assert_eq!(super::prune(&[used, unused, main].concat(), "main"), [used, main].concat());
    }
}
