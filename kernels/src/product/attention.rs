//! Scaled dot-product attention.

use super::kernels;
use super::views::{Batch, broadcast, padded, with_optional};
use crate::operator::{checked, wrong_shape};
use tile_core::{Error, Float, Result, Shape, Tensor, View, ViewMut};

/// One fewer than a view has, since the heads take two axes.
const MAX_RANK: usize = 7;

/// The options of [`attention`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Attention {
    pub(crate) causal: bool,
    scale: Option<f32>,
}

impl Attention {
    /// Every query sees every key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether query `i` sees only keys 0 to `i`, however many there are. The default is `false`.
    pub fn causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// What the scores are multiplied by, before the mask is added. The default is `1 / √D`.
    pub fn scale(self, scale: impl Into<Option<f32>>) -> Self {
        Self { scale: scale.into(), ..self }
    }

    /// The shape of the result for inputs of these shapes, or why they would be refused.
    pub fn output_shape(
        &self,
        query: impl AsRef<[usize]>,
        key: impl AsRef<[usize]>,
        value: impl AsRef<[usize]>,
    ) -> Result<Shape> {
        Ok(self.over(Shape::new(query)?, Shape::new(key)?, Shape::new(value)?)?.shape)
    }

    pub(crate) fn scale_for(&self, depth: usize) -> f32 {
        self.scale.unwrap_or((depth.max(1) as f64).sqrt().recip() as f32)
    }

    pub(crate) fn over(&self, query: Shape, key: Shape, value: Shape) -> Result<Heads> {
        if let Some(scale) = self.scale.filter(|scale| !scale.is_finite()) {
            return Err(Error::argument("scale", scale, "finite"));
        }
        for (name, shape) in [("query", query), ("key", key)] {
            if !(2..=MAX_RANK).contains(&shape.len()) {
                return Err(wrong_shape(name, &shape, format_args!("[…, heads, length, D], of rank 2 to {MAX_RANK}")));
            }
        }
        let rank = query.len().max(key.len());
        let [(query_batch, [heads, queries, depth]), (key_batch, [key_heads, keys, key_depth])] =
            [query, key].map(|shape| split(&shape, rank));
        let refuse = |allowed: &str| wrong_shape("key", &key, format_args!("{allowed}, as `query` is {query}"));
        if key_depth != depth {
            return Err(refuse(&format!("{depth} along its last axis")));
        }
        if !heads.is_multiple_of(key_heads) {
            return Err(refuse(&format!("one whose heads divide {heads}")));
        }
        let Some(batch) = broadcast(&query_batch, &key_batch) else {
            return Err(refuse(&format!("one whose batch axes broadcast with {query_batch:?}")));
        };
        let Some((&width, _)) = value.split_last().filter(|(_, rest)| **rest == key[..key.len() - 1]) else {
            return Err(wrong_shape("value", &value, format_args!("that of `key`, {key}, but for the last axis")));
        };
        let ending = |last: usize| [&batch[..], &[heads, queries, last][3 - rank.min(3)..]].concat();
        // The kernel sees a mask of this shape, whether or not there is one.
        Shape::new([queries, keys])?;
        let (shape, scores) = (Shape::new(ending(width))?, ending(keys));
        let batch = [batch, vec![key_heads, heads / key_heads.max(1)]].concat();
        Ok(Heads { batch, queries, keys, depth, width, scores, shape })
    }
}

/// The batch axes and the last three of a shape that is padded to `rank` axes, or to three.
fn split(shape: &[usize], rank: usize) -> (Vec<usize>, [usize; 3]) {
    let mut batch = padded(shape, rank.max(3));
    let last = batch.split_off(batch.len() - 3);
    (batch, [last[0], last[1], last[2]])
}

/// Shapes that have been checked against each other.
pub(crate) struct Heads {
    /// The batch axes, the key heads, and the query heads of each.
    pub batch: Vec<usize>,
    pub queries: usize,
    pub keys: usize,
    /// Of a query or a key.
    pub depth: usize,
    /// Of a value.
    width: usize,
    /// What a mask broadcasts to.
    pub scores: Vec<usize>,
    pub shape: Shape,
}

impl Heads {
    /// A shape with its heads cut in two: the key heads, and what each has.
    pub fn cut(&self, shape: Shape) -> Vec<usize> {
        let (batch, [heads, rows, columns]) = split(&shape, self.shape.len());
        let key_heads = if heads == 1 { 1 } else { self.batch[self.batch.len() - 2] };
        [batch, vec![key_heads, heads / key_heads.max(1), rows, columns]].concat()
    }

    pub fn input<'a, T: Float>(&self, view: View<'a, T>) -> Result<View<'a, T>> {
        let shape = self.cut(view.shape()?);
        Ok(view.reshape(shape))
    }

    pub fn mask<'a, T: Float>(&self, mask: View<'a, T>) -> Result<View<'a, T>> {
        let (shape, scores) = (mask.shape()?, &self.scores);
        if broadcast(&shape, scores).as_ref() != Some(scores) {
            return Err(wrong_shape("mask", &shape, format_args!("one that broadcasts to the scores, {scores:?}")));
        }
        self.input(mask)
    }
}

/// `softmax(query @ keyᵀ * scale + mask) @ value`, for queries of shape `[…, heads, L, D]`, keys of `[…, key heads, S, D]`
/// and values of `[…, key heads, S, E]`. The result is `[…, heads, L, E]`.
///
/// Neighbouring query heads share a key head where there are fewer of those. The batch axes broadcast, and so does the
/// mask, to `[…, heads, L, S]`. A query whose keys are all masked with minus infinity gives zeros.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// # use tile_kernels::{Attention, attention};
/// # let device = Device::cpu();
/// let (query, key) = (Tensor::<f32>::zeros(&device, [3, 8])?, Tensor::zeros(&device, [3, 8])?);
/// let value = Tensor::from_slice(&device, [3, 1], &[2.0, 4.0, 9.0])?;
/// let y = attention(&query, &key, &value, None, Attention::new().causal(true))?;
/// assert_eq!(y.to_vec()?, [2.0, 3.0, 5.0]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn attention<'a, 'k, 'v, T: Float>(
    query: impl Into<View<'a, T>>,
    key: impl Into<View<'k, T>>,
    value: impl Into<View<'v, T>>,
    mask: Option<View<T>>,
    options: Attention,
) -> Result<Tensor<T>> {
    let (query, key, value) = (query.into(), key.into(), value.into());
    let mut out = Tensor::zeros(query.device(), options.output_shape(query.shape()?, key.shape()?, value.shape()?)?)?;
    attention_into(query, key, value, mask, options, &mut out)?;
    Ok(out)
}

/// [`attention`], written to `out`.
pub fn attention_into<'a, 'k, 'v, 'b, T: Float>(
    query: impl Into<View<'a, T>>,
    key: impl Into<View<'k, T>>,
    value: impl Into<View<'v, T>>,
    mask: Option<View<T>>,
    options: Attention,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (query, key, value) = (query.into(), key.into(), value.into());
    let heads = options.over(query.shape()?, key.shape()?, value.shape()?)?;
    let Heads { queries, keys, depth, width, .. } = heads;
    let (query, key, value) = (heads.input(query)?, heads.input(key)?, heads.input(value)?);
    let mask = mask.map(|mask| heads.mask(mask)).transpose()?;
    let mut out = checked("out", out.into(), heads.shape)?.reshape(heads.cut(heads.shape));
    let scale = options.scale_for(depth);

    let rank = heads.batch.len();
    let groups: &[&[usize]] = &[&(0..rank).collect::<Vec<_>>(), &[rank], &[rank + 1]];
    let matrices = [[queries, depth], [keys, depth], [keys, width], [queries, keys]];
    let largest = matrices.iter().map(|[rows, columns]| rows.max(&1) * columns.max(&1)).fold(1, usize::max);
    with_optional(mask, &query, |mask, masked| {
        Batch::for_each_part(&heads.batch, largest, |part| {
            let query = part.input(&query, &matrices[0])?.group(groups);
            let key = part.input(&key, &matrices[1])?.group(groups);
            let value = part.input(&value, &matrices[2])?.group(groups);
            let mask = part.input(&mask, &matrices[3])?.group(groups);
            let out = part.output(&mut out).group(groups);
            kernels::attention::launch(query.device(), query, key, value, mask, masked, options.causal, scale, out)
        })
    })
}
