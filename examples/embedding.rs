//! Sentence embeddings in one kernel: look tokens up, average those that the mask keeps, and normalise.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel(T = [f32, f16])]
pub fn embed<T: Float, Sentence: Grid, Token: Whole, Feature: Whole>(
    table: In<T, Rank<2>>,
    tokens: In<i32, (Sentence, Token)>,
    mask: In<u8, (Sentence, Token)>,
    out: Out<T, (Sentence, Feature)>,
) {
    let rows = tokens.load().to::<(Sentence, Token, Feature)>();
    let columns = out.coord::<Feature>().to::<(Sentence, Token, Feature)>();
    let mask = mask.load().cast::<f32>().to::<(Sentence, Token, One)>();
    let mean = (table.gather([rows, columns], 0.0) * mask).sum::<Token>() / mask.sum::<Token>().maximum(1.0);
    out.store(mean / (mean * mean).sum::<Feature>().sqrt().maximum(1e-12));
}

pub fn run(device: &Device) -> Result<()> {
    let (vocabulary, features, longest) = (500, 96, 12);
    let lengths = [12, 5, 1, 0];
    let mut random = fastrand::Rng::with_seed(1);
    let vectors: Vec<f32> = (0..vocabulary * features).map(|_| random.f32() - 0.5).collect();
    let ids: Vec<i32> = (0..lengths.len() * longest).map(|_| random.i32(0..vocabulary as i32)).collect();
    let kept: Vec<u8> = lengths.iter().flat_map(|&len| (0..longest).map(move |i| u8::from(i < len))).collect();
    let table = Tensor::from_slice(device, [vocabulary, features], &vectors)?;
    let tokens = Tensor::from_slice(device, [lengths.len(), longest], &ids)?;
    let mask = Tensor::from_slice(device, tokens.shape(), &kept)?;
    let mut out = Tensor::zeros(device, [lengths.len(), features])?;

    embed::launch(device, &table, &tokens, &mask, &mut out)?;

    for ((found, ids), len) in out.to_vec()?.chunks(features).zip(ids.chunks(longest)).zip(lengths) {
        let total = |feature| ids[..len].iter().map(|&id| vectors[id as usize * features + feature]).sum::<f32>();
        let norm = (0..features).map(|feature| total(feature).powi(2)).sum::<f32>().sqrt().max(1e-12);
        assert!((0..features).all(|feature| (found[feature] - total(feature) / norm).abs() < 1e-5));
    }
    println!("embedded {} sentences on {device}", lengths.len());
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
