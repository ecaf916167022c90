//! The numbers that a pipeline is built for.

use std::fmt::Write;

macro_rules! constants {
    (
        numbers { $($(#[$number_doc:meta])* $number:ident = $default:expr,)* }
        flags { $($(#[$flag_doc:meta])* $flag:ident,)* }
        per_axis { $($(#[$list_doc:meta])* $list:ident: $len:expr,)* }
    ) => {
        /// Each field is declared in WGSL under its name in capitals. Axis 0 is the one that varies
        /// fastest in memory, and a set of axes has bit `a` set for axis `a`.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct Constants {
            $($(#[$number_doc])* pub $number: usize,)*
            $($(#[$flag_doc])* pub $flag: bool,)*
            $($(#[$list_doc])* pub $list: [usize; $len],)*
        }

        impl Default for Constants {
            fn default() -> Self {
                Self { $($number: $default,)* $($flag: false,)* $($list: [1; $len],)* }
            }
        }

        impl Constants {
            /// A number or a flag, by its name in WGSL.
            pub(crate) fn get(&self, name: &str) -> Option<usize> {
                match name.to_lowercase().as_str() {
                    $(stringify!($number) => Some(self.$number),)*
                    $(stringify!($flag) => Some(self.$flag.into()),)*
                    _ => None,
                }
            }

            /// They are `const`, since an `override` cannot size a private array, and naga 31 can
            /// panic when it folds one into a vector.
            pub(crate) fn declare(&self, text: &mut String) {
                let mut declare = |name: &str, value: std::fmt::Arguments| {
                    let _ = writeln!(text, "const {} = {value};", name.to_uppercase());
                };
                $(declare(stringify!($number), format_args!("{}i", self.$number));)*
                $(declare(stringify!($flag), format_args!("{}", self.$flag));)*
                $(for (axis, value) in self.$list.iter().enumerate() {
                    declare(&format!("{}_{axis}", stringify!($list)), format_args!("{value}i"));
                })*
            }
        }
    };
}

constants! {
    numbers {
        /// The axes of the dispatch. Staged: at least 3.
        rank = 1,
        /// The outputs that a thread makes, side by side along axis 0.
        run = 1,
        /// The inputs along axis 0 that one step of a fold loads.
        span = 1,
        /// The steps whose inputs are loaded ahead: once for all folds, or else for each round of the only one.
        kept = 1,
        /// The outputs along `down` that share their loads.
        rows = 1,
        /// The inputs under them.
        column = 1,
        /// Staged: the staged values that a run reads.
        line = 1,
        /// Staged: the values that one access to workgroup memory moves.
        cell = 1,
        /// The size of a workgroup.
        threads = 64,
        /// The threads that share an output.
        lanes = 1,
        /// The distance between two such threads.
        inner = 1,
        /// The lanes that combine inside a subgroup.
        shuffled = 1,
        /// The values left of each output before the last round through workgroup memory.
        finalists = 1,
        /// The size of a subgroup, or 0 for the form without.
        subgroup = 0,
        /// The taps along axis 0 in one step.
        chunk = 1,
        /// The steps of a lane in one round.
        unroll = 1,
        /// Direct: if above 1, a tile is a workgroup's, and this many threads wide.
        block = 1,
        /// The window's stride along axis 0.
        stride = 1,
        /// The window's dilation along axis 0.
        dilation = 1,
        /// Aligned groups of this many inputs are inside the input together, or outside together.
        grain = 1,
        /// How far into such a group a span starts.
        grain_lead = 0,
        /// The inputs of a span from the padding's length up to this are never outside the input.
        inside_end = 0,
        /// The axes with more than one tile.
        grid_axes = 0,
        /// The axes with more than one step.
        fold_axes = 0,
        /// The axes with more than one tap.
        window_axes = 0,
        /// The axes where a window does not start at its output's index.
        sliding_axes = 0,
        /// The axes where taps can be outside the input.
        padded_axes = 0,
        /// The axes where taps can be outside the padding too.
        overhang_axes = 0,
        adaptive_axes = 0,
        /// The axes where the dispatch may not start at output 0 or tap 0.
        cut_axes = 0,
        /// Split: the fold that this dispatch walks. Earlier ones are merged from their parts.
        phase = 0,
        /// Split: the parts that a lane merges.
        merges = 1,
        /// Staged: the axis that is folded from workgroup memory, 0 or 1. The next is folded into it.
        across = 0,
        across_size = 1,
        across_stride = 1,
        /// The axis that `rows` lie along.
        down = 1,
        down_size = 1,
        down_stride = 1,
        /// Staged: the neighbours in a run whose windows share a core.
        across_group = 1,
        /// Staged: the same for the outputs down a column.
        down_group = 1,
        /// Staged: how far before its first window a tile's row starts.
        stage_lead = 0,
        /// Staged: how far before its row a tile's first window starts, if padding is not staged.
        stage_pad = 0,
        /// Staged: the identities between two rows, which stand for that padding.
        stage_gap = 0,
    }
    flags {
        /// A run or a step can reach past the end of axis 0.
        tail,
        /// The last step along axis 0 has fewer taps than the others.
        ragged,
        /// The steps divide evenly among lanes and rounds.
        even,
        /// A round's turns add to the taps of its first step with no carry between axes.
        separable,
        single_round,
        /// Direct: every one of a thread's `rows` is in the grid.
        whole_rows,
        /// Some input has a border that moves its taps.
        has_border,
        /// No tap is so far outside the input that a border must mirror or wrap it twice.
        near,
        keep,
        split,
        /// `pack2x16float` is known to handle overflow, infinities and NaN.
        exact_pack,
    }
    per_axis {
        /// Where each axis of the kernel's window is among the dispatch's, or `MAX_RANK` if it has one tap.
        tap_axis: crate::MAX_RANK,
        /// The outputs of a tile.
        tile: crate::MAX_RANK,
        /// Staged: the values that a workgroup keeps in its memory.
        stage: 3,
    }
}
