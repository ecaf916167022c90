//! Counts the turns of loops before a launch. No tile can become a scalar, so outside closures a loop's end depends on
//! the launch's numbers alone.

mod count;
#[cfg(feature = "write")]
mod extract;
mod operations;

pub use count::{Run, runs};
#[cfg(feature = "write")]
pub use extract::{extract, of_checked_loops};

use crate::numbers::Uniform;

numbers! {
    /// For a pass that checks its turns.
    pub(crate) struct Checking {
        /// The word that a thread sets if its loops do not end. The queue gives each launch its own.
        overrun_word: Uniform,
        /// A count that the driver cannot see.
        probe_turns: Uniform,
    }
}

/// The name of the uniform that the queue fills in.
pub const OVERRUN_WORD: &str = "overrun_word";

impl Checking {
    pub(crate) const INITIAL: Self = Self { overrun_word: Uniform(0), probe_turns: Uniform(3) };
}
