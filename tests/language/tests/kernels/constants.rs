//! Constants from outside a body, and const parameters.

use crate::check;
use tile_core::prelude::*;
use tile_core::{Error, Lowering, Result, Schedule, explain};
use tile_test_language::{damped, decay};
use tile_test_support::{gpus, save_launches};

/// [`check`], which also saves the shaders for other compilers.
#[track_caller]
fn agrees<T: Element, U: Element + PartialEq>(
    input: &[T],
    launch: impl Fn(&Device, &Tensor<T>, &mut Tensor<U>) -> Result<()>,
    expected: &[U],
) {
    save_launches(&explain(|| check(input, launch, expected)).1);
}

const HALF: f32 = 0.5;
const THREE: i32 = 3;
const BITS: u32 = 4;
const SIDE: usize = 5;
const WIDE: i64 = -(5 << 40);
const PRECISE: f64 = 0.25;
const BYTE: u8 = 200;
const IS_ON: bool = true;
static OFFSET: f32 = 100.0;

trait Unit {
    const METRES: f32;
}

struct Span;

impl Unit for Span {
    const METRES: f32 = 0.25;
}

#[tile_kernel]
fn of_each_type<N: Grid>(x: In<i32, (N,)>, out: Out<f32, (N,)>) {
    const LOCAL: f32 = HALF * 4.0;
    let x = x.load();
    let whole = (x * THREE - -THREE * 2 + ((x.cast::<i64>() + WIDE) >> 40).cast::<i32>()).cast::<f32>();
    let bits = x.map(|x| ((x as u32) << BITS | (u8::MAX as u32) >> (BITS + 3)) + (x as u8).max(BYTE) as u32);
    let scale = if IS_ON && SIDE > 4 && HALF < <Span as Unit>::METRES * 4.0 { LOCAL } else { HALF };
    out.store(whole * scale + bits.cast::<f32>() + OFFSET + PRECISE as f32 + (SIDE * SIDE / 2) as f32 * Span::METRES);
}

#[test]
fn constants_take_their_types_from_their_uses() {
    let plain = |x: i32| ((x * 3 + 6 - 5) * 2 + (x << 4 | 1) + x.max(200)) as f32 + 103.25;
    agrees(&[0, 7, 250], |device, x, out| of_each_type::launch(device, x, out), &[0, 7, 250].map(plain));
}

const ZERO: i32 = 0;
const LOWEST: i32 = i32::MIN;
const ALL: u32 = u32::MAX;
const HUGE: f32 = f32::INFINITY;
const UNDEFINED: f32 = f32::NAN;

#[tile_fn]
fn awkward(x: i32) -> i32 {
    x / ZERO
        + (x ^ LOWEST)
        + (x as u32 & ALL) as i32
        + i32::from(x as f32 * 2.0 < HUGE && (UNDEFINED >= HALF) == (HUGE < HALF))
}

/// WGSL refuses each of these in a constant expression, or has no literal for it.
#[tile_kernel]
fn awkward_values<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let x = x.load();
    let own = x / ZERO + (x ^ LOWEST) + (x.cast::<u32>() & ALL).cast::<i32>();
    out.store(own + (x.cast::<f32>() + HUGE).maximum(UNDEFINED).is_nan().cast::<i32>() + x.map(awkward));
}

#[test]
fn any_bits_can_be_a_constant() {
    agrees(&[1, -5], |device, x, out| awkward_values::launch(device, x, out), &[8, -28]);
}

struct Settings {
    gain: f32,
    limits: (i32, i32),
}

const SETTINGS: Settings = Settings { gain: 2.0, limits: (-4, 9) };
const MATRIX: [[f32; 2]; 2] = [[1.0, 2.0], [3.0, 4.0]];
const TAPS: [f32; 12] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0];
/// The macro has items of these names.
const KERNEL: [u32; 2] = [1000, 2000];
const DESCRIPTOR: usize = 1;

#[tile_kernel]
fn of_parts<N: Grid>(x: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| {
        let ((low, high), [_, second]) = (SETTINGS.limits, MATRIX);
        let mut total = x.clamp(low, high) as f32 * SETTINGS.gain + second[0] * MATRIX[0][1];
        for index in 0..12 {
            total += TAPS[index] * index as f32;
        }
        let steps: [u32; 2] = KERNEL;
        for step in steps {
            total += step as f32;
        }
        total
            + match x {
                THREE => KERNEL[DESCRIPTOR] as f32,
                LOWEST..ZERO => TAPS.len() as f32,
                _ => 0.0,
            }
    }));
}

#[test]
fn arrays_tuples_and_structs_give_their_parts() {
    let expected = [-8.0 + 12.0, 6.0 + 2000.0, 18.0].map(|own: f32| own + 6.0 + 572.0 + 3000.0);
    agrees(&[-7, 3, 20], |device, x, out| of_parts::launch(device, x, out), &expected);
}

#[test]
fn helpers_and_kernels_of_another_crate_read_its_private_constants() {
    #[tile_kernel]
    fn twice_damped<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
        out.store(x.load().map(damped).map(|x| damped(x + HALF)));
    }
    agrees(&[4096.0_f32], |device, x, out| twice_damped::launch(device, x, out), &[4.5 / 1024.0_f32]);
    agrees(&[64.0_f32], |device, x, out| decay::launch::<f32, 3>(device, x, out), &[8.0_f32]);
}

#[tile_kernel]
fn counts<const TURNS: usize, const FIRST: i32, const IS_DOUBLED: bool, N: Grid>(
    x: In<i32, (N,)>,
    out: Out<i32, (N,)>,
) {
    let mut total = x.load();
    for turn in 1..=TURNS {
        for _ in 0..SIDE - 3 {
            total += turn as i32;
        }
    }
    for step in (-FIRST..FIRST * 2 + 1).rev().step_by(2) {
        total = total * 3 + step;
    }
    out.store(if IS_DOUBLED { total * 2 } else { total });
}

#[test]
fn each_value_of_a_const_parameter_has_its_own_loops() {
    let plain = |turns: i32, first: i32| {
        let steps = (-first..first * 2 + 1).rev().step_by(2);
        steps.fold(7 + turns * (turns + 1), |total, step| total * 3 + step)
    };
    agrees(&[7], |device, x, out| counts::launch::<3, 2, false>(device, x, out), &[plain(3, 2)]);
    agrees(&[7], |device, x, out| counts::launch::<1100, 3, true>(device, x, out), &[plain(1100, 3) * 2]);
    agrees(&[7], |device, x, out| counts::launch::<0, -1, false>(device, x, out), &[7]);
}

/// Each turn is a dispatch or more.
#[tile_kernel]
fn add_sums<const TURNS: u32, N: Whole>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let mut x = x.load();
    for turn in 0..TURNS {
        x += x.sum::<N>() + turn as i32;
    }
    out.store(x);
}

#[test]
fn a_loop_with_reductions_can_end_at_a_constant() {
    agrees(&[1, 2], |device, x, out| add_sums::launch::<0>(device, x, out), &[1, 2]);
    agrees(&[1, 2], |device, x, out| add_sums::launch::<1>(device, x, out), &[4, 5]);
    agrees(&[1, 2], |device, x, out| add_sums::launch::<3>(device, x, out), &[45, 46]);
}

#[tile_kernel]
fn spread<const R: usize, N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let taps = x.around([R]).border(Border::Clamp);
    out.store(taps.sum() * 1000 + taps.at([R as i32]) * 100 + taps.at([-1]) * 10 + x.around([SIDE - 4]).count());
}

#[test]
fn a_radius_can_be_a_constant() {
    let x = [1, 2, 3, 4];
    agrees(&x, |device, x, out| spread::launch::<1>(device, x, out), &[4212, 6313, 9423, 11_432]);
    agrees(&x, |device, x, out| spread::launch::<2>(device, x, out), &[8312, 11_413, 14_423, 17_432]);
}

const LONG: u32 = 16_000;

#[tile_fn]
fn count_up(mut x: u32) -> u32 {
    for _ in 0..LONG {
        x = x * 3 + 1;
    }
    x
}

#[tile_kernel]
fn counts_up<const TIMES: u32, N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let mut x = x.load();
    for _ in 0..TIMES {
        x = x.map(count_up);
    }
    out.store(x);
}

/// lavapipe would stop the thread in silence.
#[test]
fn a_launch_counts_the_turns_that_constants_give_a_helper() {
    agrees(&[1_u32], |device, x, out| counts_up::launch::<2>(device, x, out), &[count_up(count_up(1))]);
    for gpu in gpus() {
        let (x, mut out) = (Tensor::zeros(gpu, [1]).unwrap(), Tensor::zeros(gpu, [1]).unwrap());
        assert!(counts_up::launch::<5>(gpu, &x, &mut out).is_err(), "on {gpu}");
    }
}

#[test]
fn the_header_has_the_values_under_their_names() {
    let wgsl = of_each_type::kernel().wgsl().concat();
    assert!(wgsl.contains("const THREE_ = 3i;"), "{wgsl}");
    assert!(spread::kernel::<7>().wgsl().concat().contains("const PAD = array(7i"));
}

#[tile_kernel]
fn scaled_product<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, K)>, b: In<f32, (N, K)>, out: Out<f32, (M, N)>) {
    out.store((a.load() + HALF).dot::<K>(b.load()) * SETTINGS.gain);
}

#[tile_kernel]
fn local_attention<Q: Grid, K: Whole, D: Whole, E: Grid>(
    query: In<f32, (Q, D)>,
    key: In<f32, (K, D)>,
    value: In<f32, (K, E)>,
    out: Out<f32, (Q, E)>,
) {
    let scores = query.load().dot::<D>(key.load()) * HALF;
    let scores = (scores.coord::<Q>() - scores.coord::<K>()).abs().le(THREE).select(scores, f32::NEG_INFINITY);
    let weights = (scores - scores.max::<K>()).exp();
    out.store(weights.dot::<K>(value.load()) / weights.sum::<K>());
}

#[tile_kernel]
fn scaled_box<const R: usize, H: Grid, W: Grid>(x: In<f32, (H, W)>, out: Out<f32, (H, W)>) {
    out.store((x.around([R, R]) * HALF).sum() + OFFSET);
}

#[tile_kernel]
fn scaled_sums<H: Grid, W: Whole>(x: In<f32, (H, W)>, out: Out<f32, (H, W)>) {
    out.store((x.load() * HALF).cumsum::<W>() + OFFSET);
}

#[tile_kernel]
fn scaled_shift<H: Grid, W: Grid>(x: In<f32, (H, W)>, out: Scatter<f32, (H, W)>) {
    out.max([x.coord::<H>(), x.coord::<W>() + THREE], x.load() * HALF);
}

#[test]
fn every_lowering_reads_constants() {
    type Launch = fn(&Tensor<f32>, &mut Tensor<f32>) -> Result<()>;
    let launches: [Launch; 5] = [
        |x, out| scaled_product::launch(x.device(), x, x, out),
        |x, out| local_attention::launch(x.device(), x, x, x, out),
        |x, out| scaled_sums::launch(x.device(), x, out),
        |x, out| scaled_shift::launch(x.device(), x, out),
        |x, out| scaled_box::launch::<2>(x.device(), x, out),
    ];
    let (values, mut ran) = (Vec::from_iter((0..400).map(|at| (at * 7 % 11) as f32 / 16.0)), Vec::new());
    for launch in launches {
        let run = |device: &Device| {
            let mut out = Tensor::zeros(device, [20, 20])?;
            launch(&Tensor::from_slice(device, [20, 20], &values)?, &mut out).and_then(|()| out.to_vec())
        };
        let expected = run(&Device::cpu()).unwrap();
        for (gpu, &lowering) in gpus().iter().take(1).flat_map(|gpu| Lowering::ALL.iter().map(move |it| (gpu, it))) {
            let (found, launches) = explain(|| Schedule::from(lowering).pin(|| run(gpu)));
            if !matches!(found, Err(Error::Schedule { .. })) {
                let agrees = found.unwrap().iter().zip(&expected).all(|(found, own)| (found - own).abs() < 1e-4);
                assert!(agrees, "{} on {gpu}", launches[0].instance);
                save_launches(&launches);
                ran.push(lowering);
            }
        }
    }
    assert!(gpus().is_empty() || Lowering::ALL.iter().all(|lowering| ran.contains(lowering)), "only {ran:?} ran");
}

/// Kernels whose modules are the same to the byte, though their helpers differ.
macro_rules! twins {
    ($($module:ident $step:literal)*) => {$(
        mod $module {
            use tile_core::prelude::*;

            #[tile_fn]
            fn step(x: i32) -> i32 {
                x + $step
            }

            #[tile_kernel]
            pub fn stepped<const GAIN: i32, N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
                out.store(x.load().map(step) * GAIN);
            }
        }
    )*};
}

twins!(first 1 second 2);

#[test]
fn kernels_with_const_parameters_keep_their_own_pipelines() {
    check(&[1], |device, x, out| first::stepped::launch::<10>(device, x, out), &[20]);
    check(&[1], |device, x, out| second::stepped::launch::<10>(device, x, out), &[30]);
}
