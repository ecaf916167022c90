//! tile's back end. Use `tile-core`: nothing here is a stable interface.
//!
//! A `lowering` is one way to lay a pass onto threads, and has two halves that share its `numbers`.
//!
//! - While a crate builds, it turns a pass of the tile `ir` into `loops`, out of the pieces in `write`. One printer
//!   makes a WGSL module of those. All of that is behind the feature `write`.
//! - At a launch, it picks sizes for a problem and sets the module's numbers, with the help of `launch`. The `rule`
//!   chooses among the lowerings, and [`general_module`] sets the numbers that serve any launch. `control`
//!   counts the turns of the loops that the launch's numbers decide.

#[macro_use]
pub mod numbers;

pub mod control;
mod general;
pub mod ir;
#[macro_use]
pub mod launch;
mod layout;
#[cfg(feature = "write")]
mod loops;
pub mod lowering;
pub mod rule;
#[cfg(feature = "write")]
pub mod write;

pub use general::general_module;
