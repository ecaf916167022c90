//! Sentence embeddings with sentence-transformers/all-MiniLM-L6-v2, a BERT of six layers (Apache-2.0).
//!
//! `cargo run --release -p tile-example-models --bin minilm -- FOLDER SENTENCE...`
//!
//! The folder has the model's `model.safetensors` and `vocab.txt`. Each sentence gets a line of numbers on standard output.

use anyhow::{Result, bail};
use std::io::Write;
use std::path::Path;
use tile_core::prelude::*;
use tile_example_models::{Weights, WordPiece, embed};

const MOST_TOKENS: usize = 256;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let Some((folder, sentences @ [_, ..])) = arguments.split_first() else {
        bail!("give the folder of all-MiniLM-L6-v2, and then some sentences");
    };
    let (device, folder) = (Device::new(), Path::new(folder));
    let (weights, vocabulary) = (Weights::read(&device, folder)?, WordPiece::read(folder)?);

    let rows: Vec<_> = sentences.iter().map(|text| vocabulary.tokens(&text.to_string_lossy(), MOST_TOKENS)).collect();
    let shape = [rows.len(), rows.iter().map(Vec::len).fold(0, usize::max)];
    let places = rows.iter().flat_map(|row| (0..shape[1]).map(|place| row.get(place)));
    let (tokens, mask) = places.map(|token| token.map_or((0, f32::NEG_INFINITY), |&id| (id, 0.0))).unzip();
    let (tokens, mask) = (Tensor::from_vec(&device, shape, tokens)?, Tensor::from_vec(&device, shape, mask)?);

    let embeddings = embed(&weights, &tokens, &mask)?.to_vec()?;
    let embeddings: Vec<_> = embeddings.chunks(embeddings.len() / rows.len()).collect();
    for (embedding, sentence) in embeddings.iter().zip(sentences) {
        writeln!(std::io::stdout(), "{}", embedding.iter().map(f32::to_string).collect::<Vec<_>>().join(" "))?;
        let similarity: f32 = embedding.iter().zip(embeddings[0]).map(|(own, first)| own * first).sum();
        eprintln!("{similarity:6.3} like the first: {}", sentence.display());
    }
    // The first run built the pipelines.
    let start = std::time::Instant::now();
    embed(&weights, &tokens, &mask)?.to_vec()?;
    eprintln!("{shape:?} tokens take {:.2?} on {device}", start.elapsed());
    Ok(())
}
