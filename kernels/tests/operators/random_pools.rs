//! Every pool over random geometry, types, layouts and views.

use crate::harness::{Input, Trial, random_tests};
use crate::reference::{self, Answer, Slide, Span, Window, adaptive_spans, first_extreme, flatten, noise};
use tile_core::Lowering::{Cooperative, Direct, Split, Staged};
use tile_core::{Float, bf16, f16};
use tile_kernels::onnx::{self, AutoPad, StorageOrder};
use tile_kernels::*;

random_tests! {
    average<f32, f16, bf16>: 24, [Direct, Staged, Cooperative, Split];
    largest<f32, f16, bf16>: 15, [Direct, Staged, Cooperative, Split];
    smallest<f16, bf16, f32>: 9, [Direct];
    adaptive_average<bf16, f32, f16>: 9, [Direct];
    adaptive_largest<f16, f32, bf16>: 6, [Direct];
    global<f32, bf16, f16>: 6, [Direct, Cooperative];
    onnx_average<f32, f16, bf16>: 12, [Direct];
    onnx_largest<bf16, f16, f32>: 9, [Direct];
    onnx_norm<f32, f16, bf16>: 9, [Direct];
}

const MOST_ELEMENTS: usize = 4000;
/// Keeps the reference loops quick.
const MOST_TAPS: usize = 60_000;
const NO_INDEX: Option<fn(&[usize]) -> usize> = None;

/// An input and the windows over it.
struct Setup<T> {
    x: Input<T>,
    slides: Vec<Slide>,
    ceil_mode: bool,
}

fn input<T: Float>(trial: &mut Trial, leading: usize, spatial: usize) -> Input<T> {
    let mut shape = trial.shape(leading + spatial, MOST_ELEMENTS);
    trial.maybe_empty(&mut shape[..leading]);
    trial.input(&shape)
}

impl<T: Float> Setup<T> {
    fn pytorch(trial: &mut Trial, spatial: usize, may_dilate: bool) -> Self {
        let leading = if trial.rng.u8(..5) == 0 { 1 } else { 2 };
        Self::new(trial, leading, spatial, may_dilate, |rng, kernel| [rng.usize(..=kernel / 2); 2])
    }

    /// With the `auto_pad` that gives its padding.
    fn onnx(trial: &mut Trial) -> (Self, AutoPad) {
        let spatial = trial.rng.usize(1..=4);
        let mut setup = Self::new(trial, 2, spatial, true, |rng, kernel| {
            [(); 2].map(|()| if rng.bool() { rng.usize(..=kernel.min(3) + 1) } else { 0 })
        });
        let auto_pad = [AutoPad::SameUpper, AutoPad::SameLower, AutoPad::Valid].get(trial.rng.usize(..7)).copied();
        for (slide, &extent) in setup.slides.iter_mut().zip(&setup.x.data.shape[2..]) {
            let reach = (extent.div_ceil(slide.stride) - 1) * slide.stride + (slide.kernel - 1) * slide.dilation + 1;
            let total = reach.saturating_sub(extent);
            slide.pads = match auto_pad {
                Some(AutoPad::SameUpper) => [total / 2, total - total / 2],
                Some(AutoPad::SameLower) => [total - total / 2, total / 2],
                Some(_) => [0, 0],
                None => slide.pads,
            };
        }
        (setup, auto_pad.unwrap_or_default())
    }

    fn new(
        trial: &mut Trial,
        leading: usize,
        spatial: usize,
        may_dilate: bool,
        pads: fn(&mut fastrand::Rng, usize) -> [usize; 2],
    ) -> Self {
        let x = input(trial, leading, spatial);
        let (rng, mut taps_left) = (&mut trial.rng, MOST_TAPS / x.data.values.len().max(1));
        let slide = |&extent: &usize| {
            let dilation = if may_dilate && rng.u8(..4) == 0 { rng.usize(2..4) } else { 1 };
            let fitting = extent.div_ceil(dilation);
            let kernel = match rng.u8(..20) {
                0 => fitting + 1,
                1 => fitting,
                2..=4 => rng.usize(1..=fitting),
                _ => rng.usize(2..=5).min(fitting),
            };
            let stride = [1, 1, 2, 2, 3, kernel, kernel + 1][rng.usize(..7)].max(kernel.div_ceil(taps_left.max(1)));
            taps_left /= kernel.div_ceil(stride);
            Slide { kernel, stride, dilation, pads: pads(rng, kernel) }
        };
        let slides = x.data.shape[leading..].iter().map(slide).collect();
        Self { x, slides, ceil_mode: rng.bool() }
    }

    fn list(&self, field: impl Fn(&Slide) -> usize) -> Vec<usize> {
        self.slides.iter().map(field).collect()
    }

    fn array<const D: usize>(&self, field: impl Fn(&Slide) -> usize) -> [usize; D] {
        self.list(field).try_into().unwrap()
    }

    /// None if the window does not fit.
    fn spans(&self) -> Option<Vec<Vec<Span>>> {
        let extents = &self.x.data.shape[self.x.data.shape.len() - self.slides.len()..];
        let spans = self.slides.iter().zip(extents).map(|(slide, &extent)| slide.spans(extent, self.ceil_mode));
        spans.map(|spans| (!spans.is_empty()).then_some(spans)).collect()
    }
}

/// Checks `$run`, and the shape function of `$pool`, against `$answer`.
macro_rules! verify {
    ($trial:ident, $x:expr, $spans:expr, $pool:ident, $answer:expr, $run:expr) => {
        match $spans {
            None => $trial.verify_refusal(&$pool, &$x, |x| $pool.output_shape(x.shape()?)),
            Some(spans) => {
                let expected = reference::pool(&$x.data, &spans, $answer);
                assert_eq!(*$pool.output_shape(&$x.data.shape).unwrap(), *expected.shape, "{:?}", $pool);
                $trial.verify::<T, T>(&$pool, &$x, &expected, $run);
            }
        }
    };
}

/// Evaluates `$body` for a random `D` of 1, 2 or 3, with each `$function` as the operator of that rank.
macro_rules! any_rank {
    ($trial:ident, $($function:ident = [$one:ident, $two:ident, $three:ident],)+ $body:block) => {
        match $trial.rng.u8(..4) {
            0 => any_rank!(@1, $($one as $function),+; $body),
            1 | 2 => any_rank!(@2, $($two as $function),+; $body),
            _ => any_rank!(@3, $($three as $function),+; $body),
        }
    };
    (@$rank:literal, $($operator:ident as $function:ident),+; $body:block) => {{
        const D: usize = $rank;
        use tile_kernels::{$($operator as $function),+};
        $body
    }};
}

fn mean_of(window: &Window, count_include_pad: bool) -> Answer {
    let count = if count_include_pad { window.padded } else { window.values.len() };
    Answer::quotient(&window.values, count.max(1) as f64)
}

/// The largest value after multiplying by `sign`, with what `number` makes of its place.
fn extreme_of(window: &Window, sign: f64, nan: Nan, number: Option<impl Fn(&[usize]) -> usize>) -> Answer {
    let last_nan = window.values.iter().rposition(|value| value.is_nan());
    let first_extreme = first_extreme(&window.values, sign);
    let winner = if nan == Nan::Propagate { last_nan.or(first_extreme) } else { first_extreme.or(last_nan) };
    let index = number.map(|number| winner.map_or(-1, |tap| number(&window.places[tap]) as i64));
    Answer { index, ..Answer::exact(winner.map_or(-sign * f64::INFINITY, |tap| window.values[tap])) }
}

fn within_plane(shape: &[usize], spatial: usize) -> impl Fn(&[usize]) -> usize {
    move |place| flatten(place.iter().zip(shape).skip(shape.len() - spatial))
}

fn average<T: Float>(trial: &mut Trial) {
    any_rank!(trial, run = [avg_pool1d_into, avg_pool2d_into, avg_pool3d_into], {
        let setup = Setup::<T>::pytorch(trial, D, false);
        let (count_include_pad, divisor) = (trial.rng.bool(), [7, -3].get(trial.rng.usize(..8)).copied());
        let pool = AvgPool::<D>::new(setup.array(|slide| slide.kernel))
            .stride(setup.array::<D>(|slide| slide.stride))
            .padding(setup.array::<D>(|slide| slide.pads[0]))
            .ceil_mode(setup.ceil_mode)
            .count_include_pad(count_include_pad)
            .divisor_override(divisor);
        let answer = |window: Window| match divisor {
            Some(divisor) => Answer::quotient(&window.values, divisor.into()),
            None => mean_of(&window, count_include_pad),
        };
        verify!(trial, setup.x, setup.spans(), pool, answer, |x, out| run(x, pool, out.values));
    });
}

macro_rules! extreme_pool {
    ($name:ident, $sign:literal, $values:tt, $located:tt) => {
        fn $name<T: Float>(trial: &mut Trial) {
            any_rank!(trial, values = $values, located = $located, {
                let setup = Setup::<T>::pytorch(trial, D, true);
                let (nan, has_indices) =
                    (if trial.rng.bool() { Nan::Propagate } else { Nan::Ignore }, trial.rng.bool());
                let pool = MaxPool::<D>::new(setup.array(|slide| slide.kernel))
                    .stride(setup.array::<D>(|slide| slide.stride))
                    .padding(setup.array::<D>(|slide| slide.pads[0]))
                    .dilation(setup.array::<D>(|slide| slide.dilation))
                    .ceil_mode(setup.ceil_mode)
                    .nan(nan);
                let number = within_plane(&setup.x.data.shape, D);
                let answer = |window| extreme_of(&window, $sign, nan, has_indices.then_some(&number));
                verify!(trial, setup.x, setup.spans(), pool, answer, |x, out| match has_indices {
                    true => located(x, pool, out.values, out.indices),
                    false => values(x, pool, out.values),
                });
            });
        }
    };
}

extreme_pool!(
    largest,
    1.0,
    [max_pool1d_into, max_pool2d_into, max_pool3d_into],
    [max_pool1d_with_indices_into, max_pool2d_with_indices_into, max_pool3d_with_indices_into]
);
extreme_pool!(
    smallest,
    -1.0,
    [min_pool1d_into, min_pool2d_into, min_pool3d_into],
    [min_pool1d_with_indices_into, min_pool2d_with_indices_into, min_pool3d_with_indices_into]
);

fn adaptive<T: Float, const D: usize>(trial: &mut Trial) -> (Input<T>, AdaptivePool<D>, Vec<Vec<Span>>) {
    let leading = trial.rng.usize(1..=2);
    let x = input(trial, leading, D);
    let extents = &x.data.shape[leading..];
    let mut size = std::array::from_fn(|axis| trial.rng.usize(1..=extents[axis].min(20) + 3));
    trial.maybe_empty(&mut size);
    let spans = extents.iter().zip(size).map(|(&extent, outputs)| adaptive_spans(extent, outputs)).collect();
    (x, AdaptivePool::new(size), spans)
}

fn adaptive_average<T: Float>(trial: &mut Trial) {
    any_rank!(trial, run = [adaptive_avg_pool1d_into, adaptive_avg_pool2d_into, adaptive_avg_pool3d_into], {
        let (x, pool, spans) = adaptive::<T, D>(trial);
        verify!(trial, x, Some(spans), pool, |window| mean_of(&window, false), |x, out| run(x, pool, out.values));
    });
}

fn adaptive_largest<T: Float>(trial: &mut Trial) {
    any_rank!(
        trial,
        values = [adaptive_max_pool1d_into, adaptive_max_pool2d_into, adaptive_max_pool3d_into],
        located = [
            adaptive_max_pool1d_with_indices_into,
            adaptive_max_pool2d_with_indices_into,
            adaptive_max_pool3d_with_indices_into
        ],
        {
            let ((x, pool, spans), has_indices) = (adaptive::<T, D>(trial), trial.rng.bool());
            let number = within_plane(&x.data.shape, D);
            let answer = |window| extreme_of(&window, 1.0, Nan::Propagate, has_indices.then_some(&number));
            verify!(trial, x, Some(spans), pool, answer, |x, out| match has_indices {
                true => located(x, pool, out.values, out.indices),
                false => values(x, pool, out.values),
            });
        }
    );
}

fn global<T: Float>(trial: &mut Trial) {
    let spatial = trial.rng.usize(1..=4);
    let x = input::<T>(trial, 2, spatial);
    let spans: Vec<_> = x.data.shape[2..].iter().map(|&extent| adaptive_spans(extent, 1)).collect();
    let means = reference::pool(&x.data, &spans, |window| mean_of(&window, false));
    let largest = reference::pool(&x.data, &spans, |window| extreme_of(&window, 1.0, Nan::Propagate, NO_INDEX));
    assert_eq!(*global_pool_shape(&x.data.shape).unwrap(), *means.shape);
    trial.verify("average", &x, &means, |x, out| global_avg_pool_into(x, out.values));
    trial.verify("max", &x, &largest, |x, out| global_max_pool_into(x, out.values));
}

/// A random input, and a `$Pool` with random windows over it.
macro_rules! onnx_setup {
    ($trial:ident, $Pool:ident) => {{
        let (setup, auto_pad) = Setup::<T>::onnx($trial);
        let pool = onnx::$Pool::new(setup.list(|slide| slide.kernel))
            .strides(setup.list(|slide| slide.stride))
            .dilations(setup.list(|slide| slide.dilation))
            .ceil_mode(setup.ceil_mode);
        let pads = [setup.list(|slide| slide.pads[0]), setup.list(|slide| slide.pads[1])].concat();
        (setup, if auto_pad == AutoPad::NotSet { pool.pads(pads) } else { pool.auto_pad(auto_pad) })
    }};
}

fn onnx_average<T: Float>(trial: &mut Trial) {
    let ((setup, pool), count_include_pad) = (onnx_setup!(trial, AveragePool), trial.rng.bool());
    let pool = pool.count_include_pad(count_include_pad);
    let answer = |window| mean_of(&window, count_include_pad);
    verify!(trial, setup.x, setup.spans(), pool, answer, |x, out| onnx::average_pool_into(x, &pool, out.values));
}

fn onnx_largest<T: Float>(trial: &mut Trial) {
    let (setup, pool) = onnx_setup!(trial, MaxPool);
    let order = [StorageOrder::RowMajor, StorageOrder::ColumnMajor].get(trial.rng.usize(..3)).copied();
    let pool = pool.storage_order(order.unwrap_or_default());
    let number = |place: &[usize]| {
        let mut axes: Vec<_> = place.iter().zip(&setup.x.data.shape).collect();
        if order == Some(StorageOrder::ColumnMajor) {
            axes[2..].reverse();
        }
        flatten(axes)
    };
    let answer = |window| extreme_of(&window, 1.0, Nan::Propagate, order.is_some().then_some(&number));
    verify!(trial, setup.x, setup.spans(), pool, answer, |x, out| match order {
        Some(_) => onnx::max_pool_with_indices_into(x, &pool, out.values, out.indices),
        None => onnx::max_pool_into(x, &pool, out.values),
    });
}

fn onnx_norm<T: Float>(trial: &mut Trial) {
    /// `powf` goes through `log2` and `exp2`.
    const POWER_ERROR: f64 = 1e-5;
    let ((setup, pool), p) = (onnx_setup!(trial, LpPool), [1, 2, 3, 7, 30][trial.rng.usize(..5)]);
    let pool = pool.p(p);
    let answer = |Window { values, .. }| {
        let norm = values.iter().map(|value| value.abs().powf(p.into())).sum::<f64>().powf(1.0 / f64::from(p));
        Answer::within(norm, (noise(values.len()) + POWER_ERROR) * norm)
    };
    verify!(trial, setup.x, setup.spans(), pool, answer, |x, out| onnx::lp_pool_into(x, &pool, out.values));
}
