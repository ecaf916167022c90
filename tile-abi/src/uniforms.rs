//! The numbers of a dispatch. A shader calls each `launch.name`. The linker writes in those that a
//! pipeline is built for, and the rest reach the shader at run time.

use crate::Pass;

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub bits: u32,
    /// Whether the pipeline is built for this value.
    pub fixed: bool,
}

impl Number {
    pub fn varying(value: usize) -> Self {
        Self::fixed_if(false, value)
    }

    pub fn fixed_if(fixed: bool, value: usize) -> Self {
        Self { bits: value as u32, fixed }
    }
}

macro_rules! numbers {
    ($name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        #[derive(Clone, Copy, Debug)]
        pub struct $name { $($(#[$doc])* pub $field: Number,)* }

        impl $name {
            const NAMES: &[&str] = &[$(stringify!($field)),*];

            fn numbers(&self) -> impl Iterator<Item = Number> {
                [$(self.$field),*].into_iter()
            }
        }
    };
}

numbers! {
    Header {
        /// The tiles of the grid.
        tiles,
        /// The workgroups in a row of the dispatch, or 0 if it has one row.
        groups,
        /// The steps of the fold.
        steps,
        /// The rounds of a lane.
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

numbers! {
    AxisUniforms {
        /// The first output of the dispatch.
        origin,
        /// One past its last.
        end,
        tiles,
        /// The bits of `1.0 / tiles`, and 1 if a shader is to divide with that.
        tiles_inverse,
        tiles_inverted,
        /// The outputs of the whole launch.
        outputs,
        /// The first tap of the dispatch.
        first_tap,
        steps,
        steps_inverse,
        steps_inverted,
        /// The taps in a window.
        size,
        /// The input's length.
        extent,
        stride,
        dilation,
        pad,
        /// The padding at both ends together.
        padding,
    }
}

/// `base + Σ index × stride`, in wrapping arithmetic.
#[derive(Clone, Debug)]
pub struct Linear {
    pub base: Number,
    pub strides: Vec<Number>,
}

#[derive(Clone, Debug)]
pub struct Uniforms {
    /// One for each of the pass's.
    pub scalars: Vec<Number>,
    pub header: Header,
    pub axes: Vec<AxisUniforms>,
    /// One for each of the pass's accesses, then one that numbers the outputs of a split.
    pub accesses: Vec<Linear>,
}

/// The prefix of that last access.
pub(crate) const NUMBERING: &str = "output_number_of_";

impl Uniforms {
    /// The scalars come first.
    pub fn numbers(&self) -> Vec<Number> {
        let axes = self.axes.iter().flat_map(AxisUniforms::numbers);
        let accesses = self.accesses.iter().flat_map(|access| [access.base].into_iter().chain(access.strides.clone()));
        self.scalars.iter().copied().chain(self.header.numbers()).chain(axes).chain(accesses).collect()
    }

    /// In the order of [`numbers`](Self::numbers).
    pub(crate) fn names(pass: &Pass, rank: usize) -> Vec<String> {
        let mut names: Vec<_> = pass.scalars.iter().map(|(name, _)| name.to_string()).collect();
        names.extend(Header::NAMES.iter().map(|&name| name.to_owned()));
        for axis in 0..rank {
            names.extend(AxisUniforms::NAMES.iter().map(|name| format!("{name}{axis}")));
        }
        for access in pass.accesses.iter().map(|access| &*access.name).chain([NUMBERING]) {
            names.push(format!("{access}base"));
            names.extend((0..rank).map(|axis| format!("{access}stride{axis}")));
        }
        names
    }
}
