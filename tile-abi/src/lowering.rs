use std::fmt;

/// A way to run a kernel's folds. They differ in speed and in rounding, and in nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lowering {
    /// Each thread makes a short run of outputs on its own.
    Direct,
    /// Windows are folded down their columns into workgroup memory, and then along their rows.
    Staged,
    /// The threads of a workgroup share each output.
    Cooperative,
    /// Several workgroups share each output, and a later dispatch combines their parts.
    Split,
    /// A workgroup makes a block of a matrix product or a convolution, from factors that it keeps in its memory.
    Contraction,
    /// Attention: a workgroup takes a block of queries through the keys, and stores no score.
    Streaming,
    /// Threads, and then workgroups, each scan a stretch of a line, from the total of the stretches before it.
    Scan,
    /// Threads combine values into a tensor by atomics, through workgroup memory if it has few elements.
    Scatter,
    /// A long window is put together from the totals of blocks of inputs, one axis after another.
    Sliding,
}

impl Lowering {
    /// Every lowering.
    pub const ALL: &[Self] = &[
        Self::Direct,
        Self::Staged,
        Self::Cooperative,
        Self::Split,
        Self::Contraction,
        Self::Streaming,
        Self::Scan,
        Self::Scatter,
        Self::Sliding,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Staged => "staged",
            Self::Cooperative => "cooperative",
            Self::Split => "split",
            Self::Contraction => "contraction",
            Self::Streaming => "streaming",
            Self::Scan => "scan",
            Self::Scatter => "scatter",
            Self::Sliding => "sliding",
        }
    }
}

impl fmt::Display for Lowering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
