//! The parts of the two programs: weights from a file, text as tokens, a BERT, and pictures scaled as Pillow scales them.

mod bert;
mod bicubic;
mod weights;
mod word_piece;

pub use bert::embed;
pub use bicubic::scale_and_crop;
pub use weights::Weights;
pub use word_piece::WordPiece;
