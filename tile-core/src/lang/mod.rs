//! The types that kernels are written with. `docs/language.md` is their reference.
//!
//! rustc checks every kernel against these signatures, and their bodies are what the CPU device
//! runs. A trait that is `pub` here but not exported from the crate cannot be named outside it,
//! which seals it and every trait that it is a supertrait of.

mod axes;
pub mod constants;
mod dot;
mod gather;
mod lane;
pub mod loops;
mod methods;
mod operators;
mod params;
mod products;
mod program;
mod rules;
mod scatter;
mod shape;
mod tile;
mod value;
mod windows;
pub mod wrapping;

pub use axes::{Coord, TileAxes};
pub use dot::{Dot, Nth, Numbered, contract};
pub use gather::{Index, Indices, element};
pub(crate) use lane::{CastTarget, Number, Primitive};
pub use params::{In, InOut, Out, Taps, Window, len};
pub use program::Program;
pub use rules::Nan;
pub use scatter::Scatter;
pub use shape::{Grid, GridDim, One, Rank, Tap, Whole, WholeDim};
pub use tile::{Tile, reshaped, splat};
pub use value::{Clamped, Lane, swapped, words};
pub use windows::{Border, Windows};
