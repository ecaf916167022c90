//! Writes out the parts of a fragment that are repeated or conditional. A driver inlines every call before it drops
//! what is dead, and its time goes with the size of the result, so it is given no more than a pipeline needs.
//!
//! A directive governs the rest of its line, or the block that it opens.
//!
//! | Directive | Stands for a copy |
//! |---|---|
//! | `@each(padded & !inner)` | For each axis `?` of a set, which has a name or is a bit mask |
//! | `@repeat(COLUMN)`, `@repeat(1..UNROLL)` | For each number `?` below a constant |
//! | `@holders(2)` | For each `@row` whose window holds that line of a column, as its `@tap` |
//! | `@if(NEAR)`, `@if(!NEAR)` | If a flag is set |

use crate::Constants;

pub(crate) fn expand(text: &str, constants: &Constants) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        let indent = &line[..line.len() - code.len()];
        let Some((name, argument, rest)) = directive(code) else {
            expanded.extend([line, "\n"]);
            continue;
        };
        let mut governed = format!("{indent}{rest}\n");
        if rest == "{" {
            let block = lines.by_ref().take_while(|line| line.strip_prefix(indent) != Some("}"));
            governed = block.flat_map(|line| [line.strip_prefix("    ").unwrap_or(line), "\n"]).collect();
        }
        for copy in copies(name, argument, &governed, constants) {
            expanded += &expand(&copy, constants);
        }
    }
    expanded
}

/// Its name, its argument and what follows it. WGSL's own attributes are not directives.
fn directive(code: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = code.strip_prefix('@')?.split_once('(')?;
    let (argument, rest) = rest.split_once(") ")?;
    ["each", "repeat", "holders", "if"].contains(&name).then_some((name, argument, rest))
}

fn copies(name: &str, argument: &str, text: &str, constants: &Constants) -> Vec<String> {
    let numbered = |number: usize| text.replace('?', &number.to_string());
    let value = |word: &str| word.parse().ok().or_else(|| constants.get(word)).expect("a fragment names a constant");
    match name {
        "each" => {
            let set = argument.split(" & ").fold(usize::MAX, |all, set| all & axes(set, constants));
            (0..constants.rank).filter(|axis| set >> axis & 1 == 1).map(numbered).collect()
        }
        "repeat" => {
            let (start, end) = argument.split_once("..").unwrap_or(("0", argument));
            (value(start)..value(end)).map(numbered).collect()
        }
        "holders" => {
            let holder = |row: usize| {
                let tap = value(argument).checked_sub(row * constants.down_stride)?;
                (tap < constants.down_size)
                    .then(|| text.replace("@row", &row.to_string()).replace("@tap", &tap.to_string()))
            };
            (0..constants.rows).filter_map(holder).collect()
        }
        _ => {
            let holds = argument.strip_prefix('!').map_or_else(|| value(argument) != 0, |flag| value(flag) == 0);
            holds.then(|| text.to_owned()).into_iter().collect()
        }
    }
}

fn axes(set: &str, constants: &Constants) -> usize {
    let last = |set: usize| set.checked_ilog2().map_or(0, |axis| 1 << axis);
    match set {
        "all" => usize::MAX,
        "inner" => 1,
        "wide" => (0..).zip(constants.tile).map(|(axis, extent)| usize::from(extent > 1) << axis).sum(),
        "grid" => constants.grid_axes,
        "last_grid" => last(constants.grid_axes),
        "fold" => constants.fold_axes,
        "last_fold" => last(constants.fold_axes),
        "window" => constants.window_axes,
        "sliding" => constants.sliding_axes,
        "padded" => constants.padded_axes,
        "overhang" => constants.overhang_axes,
        "adaptive" => constants.adaptive_axes,
        "cut" => constants.cut_axes,
        _ => match set.strip_prefix('!') {
            Some(others) => !axes(others, constants),
            None => set.parse().expect("a fragment names only these sets"),
        },
    }
}

#[cfg(test)]
mod tests {
    use crate::Constants;

    #[test]
    fn directives_nest() {
        let constants =
            Constants { rank: 3, rows: 2, column: 5, down_size: 3, down_stride: 2, near: true, ..Constants::default() };
        let text = "@compute @workgroup_size(1) fn f() {
    @repeat(1..COLUMN) {
        line?;
        @holders(?) take(@row, @tap);
    }
    @if(NEAR) @each(5 & !inner) near?;
    @if(!NEAR) {
        far;
    }
}";
        let lines = "line1 take(0,_1) line2 take(0,_2) take(1,_0) line3 take(1,_1) line4 take(1,_2) near2".split(' ');
        let body: String = lines.map(|line| format!("    {};\n", line.replace('_', " "))).collect();
        assert_eq!(super::expand(text, &constants), format!("@compute @workgroup_size(1) fn f() {{\n{body}}}\n"));
    }
}
