//! Writes out the lines of a fragment that are repeated, so that the text a driver gets has no loop
//! over axes, and nothing about the axes that a pipeline lacks.
//!
//! `@each(padded & !inner) line` stands for a copy of the line for each axis of a set, and
//! `@repeat(COLUMN) line` for one for each number below a constant. `?` is the axis or the number.

use crate::Constants;
use std::fmt::Write;

pub(crate) fn expand(text: &str, constants: &Constants) -> String {
    let mut expanded = String::with_capacity(text.len());
    for line in text.lines() {
        let code = line.trim_start();
        let directive = |name: &str| code.strip_prefix(name)?.split_once(") ");
        let (numbers, repeated): (Vec<_>, _) = match (directive("@each("), directive("@repeat(")) {
            (Some((sets, repeated)), _) => {
                let set = sets.split(" & ").fold(usize::MAX, |all, set| all & axes(set, constants));
                ((0..constants.rank).filter(|axis| set >> axis & 1 == 1).collect(), repeated)
            }
            (_, Some(("COLUMN", repeated))) => ((0..constants.column).collect(), repeated),
            (_, Some(("ROWS", repeated))) => ((0..constants.rows).collect(), repeated),
            (_, Some(("UNROLL", repeated))) => ((0..constants.unroll).collect(), repeated),
            _ => {
                expanded.extend([line, "\n"]);
                continue;
            }
        };
        for number in numbers {
            let _ = writeln!(
                expanded,
                "{}{}",
                &line[..line.len() - code.len()],
                repeated.replace('?', &number.to_string())
            );
        }
    }
    expanded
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
        _ => !axes(set.strip_prefix('!').expect("a fragment names only these sets"), constants),
    }
}
