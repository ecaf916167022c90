//! Runs an operator on each device and under each lowering, and compares it with what is expected.

mod placement;

use crate::reference::{Answer, Data, Expected};
use fastrand::Rng;
use placement::Placement;
use std::fmt::Debug;
use tile_core::{DType, Device, Element, Error, Lowering, Result, Schedule, View, ViewMut, explain};
use tile_test_support::gpus;

/// An adapter builds a pipeline for nearly every launch, so it gets one trial in this many.
const ADAPTER_EVERY: u64 = 8;
/// What outputs and their surroundings hold before a launch. Every element type has it.
const POISON: f64 = 23_552.0;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

pub fn scaled(count: u64) -> u64 {
    count * setting("TILE_TEST_SCALE", 1)
}

pub fn seeded(name: &str, index: u64) -> Rng {
    let seed = name.bytes().fold(setting("TILE_TEST_SEED", 0), |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte));
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(index).u64(..))
}

pub fn is_integer<T: Element>() -> bool {
    !matches!(T::DTYPE, DType::F32 | DType::F16 | DType::BF16)
}

/// Runs random trials, `on_adapters` of them on an adapter too, with each of `by_dtype` in turn.
/// Each of `lowerings` must have fitted one of them.
pub fn trials(name: &str, on_adapters: u64, lowerings: &[Lowering], by_dtype: &[fn(&mut Trial)]) {
    let (adapters, mut ran) = (gpus(), Vec::new());
    for index in 0..scaled(on_adapters) * ADAPTER_EVERY {
        let turn = (index / ADAPTER_EVERY) as usize;
        let adapter = adapters.iter().cycle().nth(turn).filter(|_| index % ADAPTER_EVERY == 0);
        let mut trial = Trial { rng: seeded(name, index), label: format!("{name} trial {index}"), adapter, ran };
        by_dtype[(turn + (index % ADAPTER_EVERY) as usize) % by_dtype.len()](&mut trial);
        ran = trial.ran;
    }
    let missed: Vec<_> = lowerings.iter().filter(|lowering| !ran.contains(lowering)).collect();
    assert!(adapters.is_empty() || missed.is_empty(), "no trial of {name} fitted {missed:?}");
}

/// A random input, among values that would spoil any result that read them.
pub struct Input<T> {
    pub data: Data,
    is_channels_last: bool,
    placement: Placement,
    base: Vec<T>,
}

impl<T: Element> Input<T> {
    pub fn with_view<R>(&self, device: &Device, work: impl FnOnce(View<T>) -> R) -> R {
        work(self.placement.view(&self.placement.upload(device, &self.base)))
    }
}

/// The views that an operator is to write.
pub struct Outputs<'a, U> {
    pub values: ViewMut<'a, U>,
    /// To be left alone unless the answers have indices.
    pub indices: ViewMut<'a, i32>,
}

pub struct Trial {
    pub rng: Rng,
    label: String,
    adapter: Option<&'static Device>,
    ran: Vec<Lowering>,
}

impl Trial {
    /// Small extents, among them 1, multiples of a vector's width, and now and then a long one.
    pub fn shape(&mut self, rank: usize, most_elements: usize) -> Vec<usize> {
        let mut shape: Vec<usize> = (0..rank)
            .map(|_| match self.rng.u8(..8) {
                0 => 1,
                1 | 2 => 8 * self.rng.usize(1..5),
                3 => self.rng.usize(30..=most_elements.max(30)) >> self.rng.u8(..5),
                _ => self.rng.usize(2..14),
            })
            .collect();
        while shape.iter().product::<usize>() > most_elements {
            let axis = self.rng.usize(..rank);
            shape[axis] = shape[axis].div_ceil(2);
        }
        shape
    }

    /// Now and then makes one of `extents` 0. An adapter's few trials are too dear for that.
    pub fn maybe_empty(&mut self, extents: &mut [usize]) {
        if let Some(extent) = extents.get_mut(self.rng.usize(..if self.adapter.is_some() { 60 } else { 20 })) {
            *extent = 0;
        }
    }

    /// Noise or a few values with many ties, with none, some or many of NaN and the infinities.
    pub fn input<T: Element>(&mut self, shape: &[usize]) -> Input<T> {
        let specials: &[f64] = match self.rng.u8(..4) {
            _ if is_integer::<T>() => &[i32::MIN as f64, u32::MAX as f64],
            0 => &[f64::NAN],
            1 => &[f64::NEG_INFINITY],
            _ => &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY],
        };
        let rare = 2.0 / shape.iter().product::<usize>().max(8) as f64;
        let share = [0.0, 0.0, 0.0, rare, rare, 0.05, 0.7][self.rng.usize(..7)];
        let (has_ties, scale) = (self.rng.u8(..3) == 0, if is_integer::<T>() { 1e6 } else { 1.0 });
        self.input_of(shape, |rng| match rng.f64() * 6.0 - 2.0 {
            _ if rng.f64() < share => specials[rng.usize(..specials.len())],
            value if has_ties => value.round(),
            value => value * scale,
        })
    }

    pub fn input_of<T: Element>(&mut self, shape: &[usize], mut value: impl FnMut(&mut Rng) -> f64) -> Input<T> {
        let is_channels_last = self.rng.bool();
        let placement = Placement::random(&mut self.rng, shape, is_channels_last).maybe_broadcast(&mut self.rng);
        let surroundings = T::from_f64(if is_integer::<T>() { f64::INFINITY } else { f64::NAN });
        let base = placement.fill(surroundings, |_| T::from_f64(value(&mut self.rng)));
        let values = placement.positions().into_iter().map(|position| base[position].to_f64()).collect();
        Input { data: Data { shape: shape.to_vec(), values }, is_channels_last, placement, base }
    }

    /// Checks that `run` writes what is `expected` and nothing else.
    pub fn verify<T: Element, U: Element>(
        &mut self,
        options: impl Debug,
        x: &Input<T>,
        expected: &Expected,
        run: impl Fn(View<T>, Outputs<U>) -> Result<()>,
    ) {
        let [values, indices] = [(); 2].map(|()| Placement::random(&mut self.rng, &expected.shape, x.is_channels_last));
        let label = format!("{}: {} {options:?}\nfrom {:?}\nto {values:?}", self.label, T::DTYPE, x.placement);
        let attempt = |device: &Device, schedule: Option<Schedule>| {
            let mut value_base = values.upload(device, &values.fill(U::from_f64(POISON), |_| U::from_f64(POISON)));
            let mut index_base = indices.upload(device, &indices.fill(POISON as i32, |_| POISON as i32));
            let outputs =
                Outputs { values: values.view_mut(&mut value_base), indices: indices.view_mut(&mut index_base) };
            let launch = || x.with_view(device, |x| run(x, outputs));
            let (result, mut explanations) = explain(|| pinned(schedule, launch));
            let instance = explanations.first().map(|explanation| explanation.instance.to_string());
            let label = format!("{label}\non {device:?} as {instance:?}");
            match result {
                Err(Error::Schedule { .. }) if schedule.is_some() => return None,
                result => result.unwrap_or_else(|error| panic!("{label}\n{error}")),
            }
            let index = |answer: &Answer| Answer::exact(answer.index.map_or(POISON, |index| index as f64));
            compare(&label, &values, &value_base.to_vec().unwrap(), expected.answers.iter().copied());
            compare(
                &format!("{label}\nin indices"),
                &indices,
                &index_base.to_vec().unwrap(),
                expected.answers.iter().map(index),
            );
            explanations.pop()
        };
        attempt(&Device::cpu(), None);
        let Some((device, by_rule)) = self.adapter.and_then(|device| Some((device, attempt(device, None)?))) else {
            return;
        };
        for &lowering in Lowering::ALL.iter() {
            self.ran.extend(attempt(device, Some(lowering.into())).map(|_| lowering));
        }
        for other in self.rng.fork().choose_multiple(by_rule.alternatives, setting("TILE_TEST_SCHEDULES", 1) as usize) {
            assert!(attempt(device, Some(other)).is_some(), "{label}\n{other} is said to fit, but does not");
        }
    }

    /// Checks that `run` refuses an argument.
    pub fn verify_refusal<T: Element, R: Debug>(
        &mut self,
        options: impl Debug,
        x: &Input<T>,
        run: impl FnOnce(View<T>) -> Result<R>,
    ) {
        let result = x.with_view(self.adapter.unwrap_or(&Device::cpu()), run);
        let label = &self.label;
        assert!(
            matches!(result, Err(Error::Argument { .. })),
            "{label}: {options:?} of {:?}: {result:?}",
            x.data.shape
        );
    }
}

pub fn pinned<R>(schedule: Option<Schedule>, work: impl FnOnce() -> R) -> R {
    match schedule {
        Some(schedule) => schedule.pin(work),
        None => work(),
    }
}

fn compare<U: Element>(label: &str, placement: &Placement, base: &[U], answers: impl Iterator<Item = Answer>) {
    let mut untouched = base.to_vec();
    for (index, (position, answer)) in placement.positions().into_iter().zip(answers).enumerate() {
        assert!(agrees(base[position], answer), "{label}\nelement {index} is {}, not {answer:?}", base[position]);
        untouched[position] = U::from_f64(POISON);
    }
    let stray = untouched.iter().position(|element| element.to_f64() != U::from_f64(POISON).to_f64());
    assert_eq!(stray, None, "{label}\nan element outside the view was written");
}

/// Whether `found` is the answer, but for its slack and one rounding.
pub fn agrees<U: Element>(found: U, Answer { value, slack, .. }: Answer) -> bool {
    let found = found.to_f64();
    if slack == 0.0 || !value.is_finite() {
        return found == value || (found.is_nan() && value.is_nan());
    }
    // bf16 must round to the nearest; the others may take either neighbour.
    let (fraction_bits, least_normal) = match U::DTYPE {
        DType::F16 => (10, 2f64.powi(-14)),
        DType::BF16 => (8, f64::from(f32::MIN_POSITIVE)),
        _ => (23, f64::from(f32::MIN_POSITIVE)),
    };
    let rounding = ((value.abs() + slack).max(least_normal).log2().floor() - f64::from(fraction_bits)).exp2();
    let flushed = if found == 0.0 { least_normal } else { 0.0 };
    let overflowed = found.is_infinite() && found == U::from_f64(value + slack.copysign(value)).to_f64();
    overflowed || (found - value).abs() <= slack + rounding + flushed
}

/// One test that runs [`trials`] of the function of the same name for each element type.
macro_rules! random_tests {
    ($($name:ident<$($T:ty),+>: $on_adapters:literal, $lowerings:expr;)+) => {
        mod agrees_with_the_reference {
            use super::*;
            $(#[test]
            fn $name() {
                crate::harness::trials(stringify!($name), $on_adapters, &$lowerings, &[$(super::$name::<$T>),+]);
            })+
        }
    };
}

pub(crate) use random_tests;
