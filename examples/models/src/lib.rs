//! What the two models need besides tile: their weights from a file, and text as tokens.

mod weights;
mod word_piece;

pub use weights::Weights;
pub use word_piece::WordPiece;
