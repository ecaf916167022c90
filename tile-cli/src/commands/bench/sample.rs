//! Some of a product's outputs, from its definition.

use super::arena::{Rotation, Slot};
use crate::array::{Array, NOISE_PERIOD};
use crate::operators::{Definition, Values};
use anyhow::Result;
use rayon::prelude::*;
use tile_core::Shape;

/// About how many products a sample may take.
const BUDGET: usize = 1 << 25;
const FEWEST: usize = 64;
const MOST: usize = 4096;

/// The row-major positions of some outputs for copy 0, and their values. The first and the last are among them.
pub fn take(rotation: &Rotation, definition: &Definition) -> Result<(Vec<usize>, Array)> {
    let (dtype, shape) = (rotation.case.dtype, rotation.case.operation.shape);
    let count = (BUDGET / definition.terms.max(1)).clamp(FEWEST, MOST);
    let mut rng = fastrand::Rng::with_seed(0);
    let positions: Vec<_> = match shape.elements() {
        all if all <= count => (0..all).collect(),
        all => [0, all - 1].into_iter().chain((2..count).map(|_| rng.usize(..all))).collect(),
    };
    let values = |Slot { part, noise, .. }: &Slot| {
        let period = Shape::new([NOISE_PERIOD.min(part.offset + part.shape.elements())])?;
        Ok(Values::new(Array::noise(dtype, period, noise.seed)?.values().collect(), *part))
    };
    let inputs = rotation.slots.par_iter().map(values).collect::<Result<Vec<_>>>()?;
    let outputs: Vec<_> = positions.par_iter().map(|&position| definition.output(&inputs, &shape, position)).collect();
    Ok((positions, Array::from_values(dtype, Shape::new([outputs.len()])?, outputs.into_iter())))
}
