//! Times a forward pass of the MiniLM example in `f32`: `cargo bench -p tile-benches --bench minilm [-- SENTENCES TOKENS]`.
//!
//! The weights are made up. `minilm_torch.py` makes the same ones, so both print the same embedding.

use anyhow::{Result, bail};
use std::time::{Duration, Instant};
use tile_core::{Device, Tensor};
use tile_example_models::{Weights, embed};

const WORDS: usize = 30_522;
const FEATURES: usize = 384;
const HIDDEN: usize = 1536;
const RUNS: usize = 11;

fn scrambled(index: usize, seed: usize) -> u32 {
    let word = ((index + seed * 7919) as u32).wrapping_mul(0x2c1b_3c6d);
    (word ^ word >> 15).wrapping_mul(0x297a_2d39) >> 16
}

fn weights(device: &Device) -> Result<Weights> {
    let tables = [("word", WORDS), ("position", 512), ("token_type", 2)];
    let mut shapes = Vec::from_iter(
        tables.map(|(name, rows)| (format!("embeddings.{name}_embeddings.weight"), vec![rows, FEATURES])),
    );
    let mut add = |name: String, weight: &[usize]| {
        shapes.extend([(format!("{name}.weight"), weight.to_vec()), (format!("{name}.bias"), weight[..1].to_vec())]);
    };
    add("embeddings.LayerNorm".to_owned(), &[FEATURES]);
    for layer in (0..6).map(|layer| format!("encoder.layer.{layer}")) {
        for name in ["self.query", "self.key", "self.value", "output.dense"] {
            add(format!("{layer}.attention.{name}"), &[FEATURES, FEATURES]);
        }
        add(format!("{layer}.attention.output.LayerNorm"), &[FEATURES]);
        add(format!("{layer}.intermediate.dense"), &[HIDDEN, FEATURES]);
        add(format!("{layer}.output.dense"), &[FEATURES, HIDDEN]);
        add(format!("{layer}.output.LayerNorm"), &[FEATURES]);
    }
    let tensor = |(seed, (name, shape)): (usize, (String, Vec<usize>))| {
        let mean = f32::from(name.ends_with("LayerNorm.weight"));
        let value = |index| (scrambled(index, seed) as f32 / 65_536.0 - 0.5) / 8.0 + mean;
        Ok((name, Tensor::from_vec(device, &shape, (0..shape.iter().product()).map(value).collect())?))
    };
    shapes.into_iter().enumerate().map(tensor).collect()
}

fn median_ms(mut run: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2].as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    let sizes = std::env::args().skip(1).filter(|it| it != "--bench").map(|it| it.parse());
    let shape = match sizes.collect::<Result<Vec<usize>, _>>().as_deref() {
        Ok([]) => [32, 128],
        Ok(&[sentences @ 1..=4096, tokens @ 1..=512]) => [sentences, tokens],
        _ => bail!("give nothing, or the number of sentences (1 to 4096) and that of their tokens (1 to 512)"),
    };
    let device = &Device::gpu()?;
    let tokens = (0..shape[0] * shape[1]).map(|index| (scrambled(index, 0) % WORDS as u32) as i32).collect();
    let (weights, tokens) = (weights(device)?, Tensor::from_vec(device, shape, tokens)?);
    let mask = Tensor::zeros(device, shape)?;
    let forward = || embed(&weights, &tokens, &mask);

    let embeddings = forward()?.to_vec()?;
    device.warm_up()?;
    let on_device = median_ms(|| {
        let mut outcome = Ok(());
        let time = device.time(|| {
            outcome = forward().map(drop);
            Ok(())
        })?;
        outcome.map(|()| time)
    })?;
    let by_clock = median_ms(|| {
        let start = Instant::now();
        forward()?.to_vec()?;
        Ok(start.elapsed())
    })?;
    println!("{shape:?} tokens: {on_device:.3} ms on the device, {by_clock:.3} ms by the clock, on {device}");
    println!("the last embedding ends {:.6?}", &embeddings[embeddings.len() - 3..]);
    Ok(())
}
