//! Writes passes and functions as WGSL. The text holds what the author wrote and the loops around
//! it; tile-abi's fragments supply threads, loads and barriers for whichever schedule is picked.

mod expression;
mod function;
mod namer;
mod pass;
mod resources;
mod scope;
mod sharing;
mod skipping;
mod temporaries;
mod totals;
mod writer;

pub use function::{write_function, write_stub};
pub use pass::{Context, write_pass};
pub use temporaries::Temporaries;
pub use writer::Source;
