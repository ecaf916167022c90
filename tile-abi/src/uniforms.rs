//! The numbers that change between launches of one pipeline.

use crate::MAX_RANK;

macro_rules! words {
    ($(#[$doc:meta])* $name:ident as $wgsl:literal { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $($(#[$field_doc])* pub $field: usize,)* }

        impl $name {
            pub(crate) const WGSL: &str =
                concat!("struct ", $wgsl, " {\n", $("    ", stringify!($field), ": i32,\n",)* "}\n\n");

            fn write(&self, words: &mut Vec<u32>) {
                words.extend([$(self.$field as u32),*]);
                align(words);
            }
        }
    };
}

words! {
    Header as "Header" {
        /// The tiles of the grid.
        tiles,
        /// The steps of the fold.
        steps,
        rounds,
        /// 1 unless the input is empty.
        filled,
        /// Split: the parts that earlier pieces of the fold made.
        first_part,
        /// Split: the parts of all pieces.
        parts,
        /// Split: the outputs that each part holds.
        outputs,
    }
}

words! {
    AxisUniforms as "Axis" {
        /// The first output of the dispatch.
        origin,
        /// One past its last.
        end,
        tiles,
        /// The outputs of the whole launch.
        outputs,
        /// The first tap of the dispatch.
        first_tap,
        steps,
        /// The taps in a window.
        size,
        /// The input's length.
        extent,
        stride,
        dilation,
        pad,
        /// Where the padding after the input ends.
        padded_end,
    }
}

/// `base + Σ index × stride`, in wrapping arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Linear {
    pub base: i64,
    pub strides: [usize; MAX_RANK],
}

/// The content of the shader's `Launch`.
#[derive(Clone, Debug, Default)]
pub struct Uniforms {
    pub header: Header,
    pub axes: Vec<AxisUniforms>,
    /// One for each of the pass's accesses, then one that numbers the outputs of a split.
    pub accesses: Vec<Linear>,
}

impl Uniforms {
    /// The words up to the pass's scalars, which come last.
    pub fn words(&self) -> Vec<u32> {
        let mut words = Vec::new();
        self.header.write(&mut words);
        for axis in &self.axes {
            axis.write(&mut words);
        }
        for access in &self.accesses {
            words.push(access.base as u32);
            words.extend(access.strides[..self.axes.len()].iter().map(|&stride| stride as u32));
            align(&mut words);
        }
        words
    }
}

fn align(words: &mut Vec<u32>) {
    words.resize(words.len().next_multiple_of(4), 0);
}
