//! Sentence embeddings with sentence-transformers/all-MiniLM-L6-v2, a BERT of six layers (Apache-2.0).
//!
//! `cargo run --release -p tile-example-models --bin minilm -- FOLDER SENTENCE...`
//!
//! The folder has the model's `model.safetensors` and `vocab.txt`. Each sentence gets a line of numbers on standard output.

use anyhow::{Result, bail};
use std::io::Write;
use std::path::Path;
use tile_core::prelude::*;
use tile_example_models::{Weights, WordPiece};
use tile_kernels::{Activation, Attention, attention_into, layer_norm, linear};

const LAYERS: usize = 6;
const HEADS: usize = 12;
const MOST_TOKENS: usize = 256;

#[tile_kernel]
fn look_up<Sentence: Grid, Token: Grid, Feature: Grid>(
    tokens: In<i32, (Sentence, Token)>,
    words: In<f32, Rank<2>>,
    positions: In<f32, (Token, Feature)>,
    segment: In<f32, (One, Feature)>,
    out: Out<f32, (Sentence, Token, Feature)>,
) {
    let rows = tokens.load().to::<(Sentence, Token, Feature)>();
    out.store(words.gather([rows, out.coord::<Feature>()], 0.0) + (positions.load() + segment.load()));
}

#[tile_kernel]
fn add<Sentence: Grid, Token: Grid, Feature: Grid>(
    x: In<f32, (Sentence, Token, Feature)>,
    total: InOut<f32, (Sentence, Token, Feature)>,
) {
    total.store(total.load() + x.load());
}

/// The mean over the tokens that the mask keeps, scaled to length 1.
#[tile_kernel]
fn pool<Sentence: Grid, Token: Whole, Feature: Whole>(
    x: In<f32, (Sentence, Token, Feature)>,
    mask: In<f32, (Sentence, Token, One)>,
    out: Out<f32, (Sentence, Feature)>,
) {
    let total = mask.load().eq(0.0).select(x.load(), 0.0).sum::<Token>();
    out.store(total / (total * total).sum::<Feature>().sqrt());
}

/// `tokens` and `mask` are `[sentences, length]`. The mask is 0 for a token, and minus infinity for padding.
fn embed(weights: &Weights, tokens: &Tensor<i32>, mask: &Tensor<f32>) -> Result<Tensor<f32>> {
    let norm = |x: &Tensor<f32>, name: &str| -> Result<_> {
        Ok(layer_norm(x, weights.get(name, "LayerNorm.weight")?, weights.get(name, "LayerNorm.bias")?, 1e-12)?)
    };
    let dense = |x: &Tensor<f32>, name: &str, activation| -> Result<_> {
        Ok(linear(x, weights.get(name, "weight")?, Some(weights.get(name, "bias")?.as_view()), activation)?)
    };
    let table = |name: &str| weights.get(&format!("embeddings.{name}_embeddings"), "weight");
    let (device, words) = (tokens.device(), table("word")?);
    let (sentences, length) = (tokens.shape()[0], tokens.shape()[1]);
    let features = words.shape().last().copied().unwrap_or(0);

    let mut x = Tensor::zeros(device, [sentences, length, features])?;
    let (positions, segment) = (table("position")?.slice(0, ..length), table("token_type")?.slice(0, ..1));
    look_up::launch(device, tokens, words, positions, segment, &mut x)?;
    let mut x = norm(&x, "embeddings")?;

    for layer in (0..LAYERS).map(|layer| format!("encoder.layer.{layer}")) {
        let [query, key, value] =
            ["query", "key", "value"].map(|it| dense(&x, &format!("{layer}.attention.self.{it}"), None));
        let (query, key, value, mut mixed) = (query?, key?, value?, Tensor::zeros(device, x.shape())?);
        // Views put the heads before the tokens, with no copy.
        let (cut, order) = ([sentences, length, HEADS, features / HEADS], [0, 2, 1, 3]);
        let [query, key, value] = [&query, &key, &value].map(|tensor| tensor.view(cut).permute(order));
        let mask = mask.view([sentences, 1, 1, length]);
        attention_into(query, key, value, Some(mask), Attention::new(), mixed.view_mut(cut).permute(order))?;
        add::launch(device, &dense(&mixed, &format!("{layer}.attention.output.dense"), None)?, &mut x)?;
        x = norm(&x, &format!("{layer}.attention.output"))?;

        let hidden = dense(&x, &format!("{layer}.intermediate.dense"), Some(Activation::Gelu))?;
        add::launch(device, &dense(&hidden, &format!("{layer}.output.dense"), None)?, &mut x)?;
        x = norm(&x, &format!("{layer}.output"))?;
    }

    let mut embeddings = Tensor::zeros(device, [sentences, features])?;
    pool::launch(device, &x, mask.view([sentences, length, 1]), &mut embeddings)?;
    Ok(embeddings)
}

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
