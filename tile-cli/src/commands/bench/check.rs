//! Compares a device's result with the CPU's.

use super::arena::Rotation;
use super::sample;
use crate::array::{Array, is_integer, with_element};
use crate::commands::pinned;
use crate::tensor::AnyTensor;
use anyhow::{Result, bail};
use rayon::prelude::*;
use tile_core::{DType, Device, Element, Explanation, Schedule, Shape};

/// How far two f32 sums in different orders may differ, relative to a typical result.
const SUMMATION_NOISE: f64 = 5e-5;

/// What one output must hold.
struct Expected {
    name: String,
    values: Array,
    /// Which elements those are, if they are only a sample. The others must then be written.
    sample: Option<Vec<usize>>,
    /// What it holds before the launch, so that an element that is not written shows.
    poison: Array,
    absolute: f64,
    relative: f64,
}

pub struct Checker(Vec<Expected>);

impl Checker {
    pub fn new(rotation: &Rotation) -> Result<Self> {
        let case = rotation.case;
        if let Some(definition) = &case.operation.definition {
            let (sample, values) = sample::take(rotation, definition)?;
            return Ok(Self(vec![Expected::of_sample(
                case.operation.shape,
                sample,
                values,
                case.operation.rounds_terms,
            )?]));
        }
        let expected = case.outputs().into_iter().zip(rotation.run_on_cpu()?).map(|(output, tensor)| {
            let expected =
                Expected::new(&output.name, tensor.download()?, case.operation.is_exact && !output.is_gradient)?;
            Ok(expected.with_rounded_terms(output.is_gradient || case.operation.rounds_terms))
        });
        Ok(Self(expected.collect::<Result<_>>()?))
    }

    /// Launches once, under `schedule` if there is one, and says what ran.
    pub fn check(
        &self,
        device: &Device,
        rotation: &Rotation,
        schedule: Option<Schedule>,
    ) -> Result<Option<Explanation>> {
        let case = rotation.case;
        let poisoned =
            self.0.iter().zip(case.outputs()).map(|(it, output)| AnyTensor::upload(device, &it.poison, output.layout));
        let mut outputs = poisoned.collect::<Result<Vec<_>, _>>()?;
        let launch = || case.operation.launch(&rotation.inputs(0), &mut outputs);
        let (launched, mut explanations) = tile_core::explain(|| pinned(schedule, launch));
        launched?;
        for (expected, output) in self.0.iter().zip(&outputs) {
            let found = output.download()?;
            with_element!(found.dtype, T => expected.compare::<T>(&found))?;
        }
        Ok(explanations.pop())
    }
}

/// The mean magnitude of the first finite values.
fn typical(array: &Array) -> f64 {
    let sample: Vec<_> = array.values().filter(|value| value.is_finite()).take(1 << 16).map(f64::abs).collect();
    sample.iter().sum::<f64>() / sample.len().max(1) as f64
}

fn poison(dtype: DType, shape: Shape) -> Result<Array> {
    Array::repeating(dtype, shape, [if is_integer(dtype) { f64::from(i32::MAX) } else { f64::NAN }].into_iter())
}

impl Expected {
    fn new(name: &str, values: Array, is_exact: bool) -> Result<Self> {
        let dtype = values.dtype;
        let poison = poison(dtype, values.shape)?;
        let noise = SUMMATION_NOISE * typical(&values);
        // Each side rounds once, and may flush an f16 subnormal.
        let (absolute, relative) = match dtype {
            _ if is_exact || is_integer(dtype) => (0.0, 0.0),
            DType::F16 => (noise + 2f64.powi(-14), 2f64.powi(-9)),
            DType::BF16 => (noise, 2f64.powi(-7)),
            _ => (noise, SUMMATION_NOISE),
        };
        Ok(Self { name: name.into(), values, sample: None, poison, absolute, relative })
    }

    /// For a result that may be made of values which were rounded to the element type on the way.
    fn with_rounded_terms(mut self, are_rounded: bool) -> Self {
        if are_rounded && matches!(self.values.dtype, DType::F16 | DType::BF16) {
            self.absolute += self.relative * typical(&self.values);
        }
        self
    }

    fn of_sample(shape: Shape, sample: Vec<usize>, values: Array, rounds_terms: bool) -> Result<Self> {
        let expected = Self::new("y", values, false)?.with_rounded_terms(rounds_terms);
        Ok(Self { sample: Some(sample), poison: poison(expected.values.dtype, shape)?, ..expected })
    }

    fn compare<T: Element>(&self, found: &Array) -> Result<()> {
        const CHUNK: usize = 1 << 16;
        let is_wrong = |(found, expected): (&T, &T)| {
            let (found, expected) = (found.to_f64(), expected.to_f64());
            let is_close =
                (found - expected).abs() <= self.absolute + self.relative * expected.abs().min(f32::MAX.into());
            !(is_close || found == expected || (found.is_nan() && expected.is_nan()))
        };
        let (found, expected) = (found.elements::<T>(), self.values.elements::<T>());
        if let Some(sample) = &self.sample {
            if let Some((&index, expected)) =
                sample.iter().zip(&*expected).find(|&(&at, it)| is_wrong((&found[at], it)))
            {
                bail!("element {index} of {} is {}, but {expected} on the CPU", self.name, found[index]);
            }
            return match found.par_iter().position_first(|found| found.to_f64().is_nan()) {
                Some(index) => bail!("element {index} of {} is NaN, or was not written", self.name),
                None => Ok(()),
            };
        }
        let chunks = found.par_chunks(CHUNK).zip(expected.par_chunks(CHUNK)).enumerate();
        let first_wrong = chunks.find_map_first(|(chunk, (found, expected))| {
            found.iter().zip(expected).position(is_wrong).map(|index| chunk * CHUNK + index)
        });
        match first_wrong {
            Some(index) => {
                bail!("element {index} of {} is {}, but {} on the CPU", self.name, found[index], expected[index])
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rounding_is_forgiven() -> Result<()> {
        let shape = Shape::new([2])?;
        let array = |values: [f32; 2]| Array::new(shape, &values);
        let expected = |is_exact| Expected::new("y", array([1.0, f32::INFINITY]), is_exact);
        let (rounded, exact) = (expected(false)?, expected(true)?);
        let neighbour = array([1.0_f32.next_up(), f32::INFINITY]);
        rounded.compare::<f32>(&neighbour)?;
        exact.compare::<f32>(&exact.values)?;
        assert!(exact.compare::<f32>(&neighbour).is_err());
        assert!(rounded.compare::<f32>(&array([1.001, f32::INFINITY])).is_err());
        assert!(rounded.compare::<f32>(&array([1.0, f32::MAX])).is_err());
        let unwritten = rounded.compare::<f32>(&rounded.poison).unwrap_err();
        assert_eq!(unwritten.to_string(), "element 0 of y is NaN, but 1 on the CPU");
        Ok(())
    }

    #[test]
    fn a_sample_must_agree_and_the_rest_be_written() -> Result<()> {
        let shape = Shape::new([3])?;
        let expected = Expected::of_sample(shape, vec![2], Array::new(Shape::new([1])?, &[5.0_f32]), true)?;
        let compare =
            |found: [f32; 3]| expected.compare::<f32>(&Array::new(shape, &found)).map_err(|it| it.to_string());
        assert_eq!(compare([1.0, 2.0, 5.0]), Ok(()));
        assert_eq!(compare([5.0, 5.0, 5.001]), Err("element 2 of y is 5.001, but 5 on the CPU".into()));
        assert_eq!(compare([1.0, f32::NAN, 5.0]), Err("element 1 of y is NaN, or was not written".into()));
        Ok(())
    }
}
