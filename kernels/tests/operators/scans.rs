//! Running sums and maxima, and the operators that take indices, over random shapes and layouts.

use crate::harness::seeded;
use tile_core::prelude::*;
use tile_core::{Layout, Result, Schedule};
use tile_kernels::*;
use tile_test_support::{devices, gpus};

/// A tensor's shape, an axis of it, and the elements before, along and after that.
struct Case {
    shape: Vec<usize>,
    axis: usize,
    sizes: [usize; 3],
    layout: Layout,
    rng: fastrand::Rng,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut rng = seeded("scans", seed);
        let mut shape = Vec::from_iter((0..rng.usize(1..=4)).map(|_| rng.choice([1, 2, 3, 4, 8]).unwrap()));
        let axis = rng.usize(..shape.len());
        shape[axis] = rng.choice([1, 5, 64, 333]).unwrap();
        let layout = if seed.is_multiple_of(2) { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        Self {
            sizes: [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()],
            shape,
            axis,
            layout,
            rng,
        }
    }

    /// Whole numbers, whose sums every type holds.
    fn values(&mut self, rows: usize) -> Vec<f64> {
        (0..self.sizes[0] * rows * self.sizes[2]).map(|_| self.rng.i32(-2..=2).into()).collect()
    }

    fn tensor<T: Num>(&self, device: &Device, rows: usize, values: &[f64]) -> Result<Tensor<T>> {
        let shape = [&self.shape[..self.axis], &[rows], &self.shape[self.axis + 1..]].concat();
        Tensor::from_slice_in(device, shape, self.layout, &Vec::from_iter(values.iter().map(|&it| T::from_f64(it))))
    }

    /// Where an element of a tensor of so many `rows` is in `x`, if its row is moved as `index` says.
    fn moved(&self, at: usize, index: &[i32]) -> Option<usize> {
        let [_, rows, inner] = self.sizes;
        let row = usize::try_from(index[at / inner % index.len()]).ok().filter(|&row| row < rows)?;
        Some((at / inner / index.len() * rows + row) * inner + at % inner)
    }
}

fn found<T: Num>(tensor: Result<Tensor<T>>) -> Result<Vec<f64>> {
    Ok(tensor?.to_vec()?.into_iter().map(T::to_f64).collect())
}

fn check<T: Num>(seed: u64) -> Result<()> {
    let mut case = Case::new(seed);
    let ([_, rows, inner], axis) = (case.sizes, case.axis as isize);
    let index = Vec::from_iter((0..case.rng.usize(1..40)).map(|_| case.rng.i32(-1..=rows as i32)));
    let (values, source) = (case.values(rows), case.values(index.len()));
    let scanned = |combine: fn(f64, f64) -> f64| {
        let mut totals = values.clone();
        (0..totals.len())
            .filter(|at| at / inner % rows > 0)
            .for_each(|at| totals[at] = combine(totals[at - inner], totals[at]));
        totals
    };
    let selected = Vec::from_iter((0..source.len()).map(|at| case.moved(at, &index).map_or(0.0, |at| values[at])));
    let mut added = values.clone();
    (0..source.len()).for_each(|at| case.moved(at, &index).into_iter().for_each(|to| added[to] += source[at]));

    for device in devices() {
        let (x, label) =
            (case.tensor::<T>(device, rows, &values)?, format!("{:?} along {axis} on {device}", case.shape));
        let (source, index) =
            (case.tensor(device, index.len(), &source)?, Tensor::from_slice(device, [index.len()], &index)?);
        assert!(found(cumsum(&x, axis))? == scanned(|a, b| a + b), "cumsum of {label}");
        assert!(found(cummax(&x, axis))? == scanned(f64::max), "cummax of {label}");
        assert!(found(index_select(&x, axis, &index))? == selected, "index_select of {label}");
        let mut out = Tensor::zeros_in(device, x.shape(), case.layout)?;
        index_add_into(&x, axis, &index, &source, &mut out)?;
        assert!(found(Ok(out))? == added, "index_add of {label}");
    }
    Ok(())
}

#[test]
fn they_agree_with_plain_loops() -> Result<()> {
    (0..3).try_for_each(|seed| check::<f32>(seed).and(check::<f16>(seed + 3)).and(check::<i32>(seed + 6)))
}

#[test]
fn bincount_takes_any_shape_and_overwrites_its_output() -> Result<()> {
    for device in devices() {
        let x = Tensor::from_slice(device, [2, 3], &[0, 2, 2, -1, 3, i32::MIN])?;
        let mut counts = Tensor::full(device, [3], 9)?;
        bincount_into(x.permute([1, 0]), &mut counts)?;
        assert_eq!(counts.to_vec()?, [1, 0, 2]);
        assert_eq!(bincount(x.slice(0, ..0), 2)?.to_vec()?, [0, 0]);
        assert_eq!(bincount(&x, 0)?.to_vec()?, [0; 0]);
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_named() -> Result<()> {
    let cpu = Device::cpu();
    let (x, index) = (Tensor::<f32>::zeros(&cpu, [2, 3])?, Tensor::<i32>::zeros(&cpu, [4])?);
    let refusals = [
        (cumsum(&x, 2), "axis"),
        (index_select(&x, 0, index.view([2, 2])), "the shape of `index`"),
        (index_select(&Tensor::zeros(&cpu, [])?, 0, &index), "the shape of `x`"),
        (index_add(&x, 0, &index, &x), "[4, 3]"),
    ];
    for (refusal, words) in refusals {
        let message = refusal.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

/// A row's last round, and the last step of that, are each cut short or not.
#[test]
fn rows_of_halves_may_end_anywhere_in_a_round() -> Result<()> {
    let pairs: Schedule = "scan:threads=8,chunk=2,lanes=4,depth=2".parse()?;
    for (gpu, length) in gpus().iter().flat_map(|gpu| [47, 49, 55, 63].map(|length| (gpu, length))) {
        let values = Vec::from_iter((0..3 * length).map(|at| f16::from_f64((at % 5) as f64)));
        let sums = |device: &Device| found(cumsum(&Tensor::from_slice(device, [3, length], &values)?, 1));
        assert_eq!(pairs.pin(|| sums(gpu))?, sums(&Device::cpu())?, "for {length} on {gpu}");
    }
    Ok(())
}
