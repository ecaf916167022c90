//! All of tile, from a crate that does not depend on it.

#![forbid(unsafe_code)]

#[cfg(test)]
mod tests;

pub use tile_test_support::tile::*;
