//! The forward pass of all-MiniLM-L6-v2.

use crate::Weights;
use anyhow::Result;
use tile_core::prelude::*;
use tile_kernels::{Activation, Attention, attention_into, layer_norm, linear};

const LAYERS: usize = 6;
const HEADS: usize = 12;
const EPSILON: f32 = 1e-12;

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

/// Adds a sublayer's result to `x`, and takes the layer norm of the sum, in one pass.
#[tile_kernel]
fn add_and_norm<Sentence: Grid, Token: Grid, Feature: Whole>(
    change: In<f32, (Sentence, Token, Feature)>,
    weight: In<f32, (Feature,)>,
    bias: In<f32, (Feature,)>,
    epsilon: f32,
    x: InOut<f32, (Sentence, Token, Feature)>,
) {
    let (sum, count) = (x.load() + change.load(), len::<Feature>() as f32);
    let centred = sum - sum.sum::<Feature>() / count;
    let scale = ((centred * centred).sum::<Feature>() / count + epsilon).sqrt().recip();
    x.store(centred * scale * weight.load() + bias.load());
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
pub fn embed(weights: &Weights, tokens: &Tensor<i32>, mask: &Tensor<f32>) -> Result<Tensor<f32>> {
    let norm = |name: &str| -> Result<_> {
        Ok((weights.get(name, "LayerNorm.weight")?, weights.get(name, "LayerNorm.bias")?))
    };
    let dense = |x: &Tensor<f32>, name: &str, activation| -> Result<_> {
        Ok(linear(x, weights.get(name, "weight")?, Some(weights.get(name, "bias")?.as_view()), activation)?)
    };
    let finish = |inner: &Tensor<f32>, name: String, x: &mut Tensor<f32>| -> Result<_> {
        let (change, (weight, bias)) = (dense(inner, &format!("{name}.dense"), None)?, norm(&name)?);
        Ok(add_and_norm::launch(inner.device(), &change, weight, bias, EPSILON, x)?)
    };
    let table = |name: &str| weights.get(&format!("embeddings.{name}_embeddings"), "weight");
    let (device, words) = (tokens.device(), table("word")?);
    let (sentences, length) = (tokens.shape()[0], tokens.shape()[1]);
    let features = words.shape().last().copied().unwrap_or(0);

    let mut x = Tensor::zeros(device, [sentences, length, features])?;
    let (positions, segment) = (table("position")?.slice(0, ..length), table("token_type")?.slice(0, ..1));
    look_up::launch(device, tokens, words, positions, segment, &mut x)?;
    let (weight, bias) = norm("embeddings")?;
    let (mut x, mut mixed) = (layer_norm(&x, weight, bias, EPSILON)?, x);

    for layer in (0..LAYERS).map(|layer| format!("encoder.layer.{layer}")) {
        let [query, key, value] =
            ["query", "key", "value"].map(|it| dense(&x, &format!("{layer}.attention.self.{it}"), None));
        let (query, key, value) = (query?, key?, value?);
        // Views put the heads before the tokens, with no copy.
        let (cut, order) = ([sentences, length, HEADS, features / HEADS], [0, 2, 1, 3]);
        let [query, key, value] = [&query, &key, &value].map(|tensor| tensor.view(cut).permute(order));
        let mask = mask.view([sentences, 1, 1, length]);
        attention_into(query, key, value, Some(mask), Attention::new(), mixed.view_mut(cut).permute(order))?;
        finish(&mixed, format!("{layer}.attention.output"), &mut x)?;

        let hidden = dense(&x, &format!("{layer}.intermediate.dense"), Some(Activation::Gelu))?;
        finish(&hidden, format!("{layer}.output"), &mut x)?;
    }

    let mut embeddings = Tensor::zeros(device, [sentences, features])?;
    pool::launch(device, &x, mask.view([sentences, length, 1]), &mut embeddings)?;
    Ok(embeddings)
}
