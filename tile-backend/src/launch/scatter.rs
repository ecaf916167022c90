//! The numbers of a scatter.

use crate::numbers::{Number, Uniform};

numbers! {
    pub struct Scattering {
        /// A thread takes its tiles in rounds of `unroll`.
        unroll: usize,
        rounds: Number,
        /// The copies of each element's total in workgroup memory, or 0, and the totals that it has room for.
        copies: usize,
        room: usize,
        /// From the target's first element to one past its last.
        bin_count: Uniform,
    }
}
