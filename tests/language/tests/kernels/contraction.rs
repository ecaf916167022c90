//! The contraction lowering under sizes that take each of its paths. The lanes are small integers, so sums are exact.

use crate::products::integers;
use tile_core::prelude::*;
use tile_core::{Explanation, Result, Schedule, explain};
use tile_test_support::{gpus, save_launches};

/// Long register tiles, parts, lanes, a thread with several patches, and thin blocks whose factors are not staged.
const SCHEDULES: [&str; 5] = [
    "contraction:threads=8,run=8,rows=8,width=16,height=32,depth=2",
    "contraction:threads=16,run=4,parts=3,rows=4,width=16,height=8,depth=4",
    "contraction",
    "contraction:threads=1,run=4,rows=4,width=4,height=4,depth=8",
    "contraction:threads=8,run=4,rows=8,width=8,height=8,depth=16",
];

/// Runs `launch` on an adapter under a schedule, and says what ran.
pub fn explained(schedule: &str, launch: impl FnOnce() -> Result<()>) -> Explanation {
    let (launched, mut explanations) = explain(|| schedule.parse::<Schedule>()?.pin(launch));
    launched.unwrap();
    save_launches(&explanations);
    explanations.remove(0)
}

/// The adapters take turns.
pub fn each_schedule<'a>(schedules: &'a [&'a str]) -> impl Iterator<Item = (&'static Device, &'a str)> {
    gpus().iter().cycle().zip(schedules.iter().copied())
}

#[tile_kernel(T = [f32, f16])]
fn spelled<T: Float, M: Grid, N: Grid, K: Whole>(a: In<T, (M, K)>, b: In<T, (N, K)>, out: Out<T, (M, N)>) {
    out.store((a.load().to::<(M, One, K)>() * b.load().to::<(One, N, K)>() * 0.5).sum::<K>());
}

fn check_layout<T: Float + PartialEq>(
    sizes @ [m, k, n]: [usize; 3],
    orders: [[usize; 2]; 3],
    schedules: &[&str],
    narrow: fn(f32) -> T,
) {
    let (a, b) = (integers(m * k, 1), integers(n * k, 2));
    let shapes = [[m, k], [n, k], [m, n]];
    let stored = |own: usize| orders[own].map(|axis| shapes[own][axis]);
    let at = |own: usize, index: [usize; 2]| index[orders[own][0]] * stored(own)[1] + index[orders[own][1]];
    let mut expected = vec![0.0; m * n];
    for (i, j) in (0..m * n).map(|index| (index / n, index % n)) {
        expected[at(2, [i, j])] = (0..k).map(|l| a[at(0, [i, l])] * b[at(1, [j, l])] * 0.5).sum();
    }
    for (device, schedule) in each_schedule(schedules) {
        let tensor = |own, values: &[f32]| {
            Tensor::from_vec(device, stored(own), values.iter().copied().map(narrow).collect()).unwrap()
        };
        let (a, b, mut out) = (tensor(0, &a), tensor(1, &b), tensor(2, &vec![77.0; m * n]));
        let (a, b) = (a.as_view().permute(orders[0]), b.as_view().permute(orders[1]));
        let ran = explained(schedule, || spelled::launch(device, a, b, out.as_view_mut().permute(orders[2])));
        let agrees = out.to_vec().unwrap().into_iter().eq(expected.iter().copied().map(narrow));
        assert!(agrees, "{sizes:?} in {orders:?} under {} on {device}", ran.instance);
    }
}

#[test]
fn a_product_that_is_spelled_out_in_any_layout() {
    let [plain, swapped] = [[0, 1], [1, 0]];
    check_layout([72, 48, 40], [plain, swapped, plain], &SCHEDULES[..2], |x| x);
    check_layout([37, 29, 70], [swapped, plain, swapped], &SCHEDULES[1..3], |x| x);
    check_layout([24, 64, 18], [plain, plain, plain], &SCHEDULES[2..], f16::from_f32);
    check_layout([7, 75, 22], [plain, swapped, plain], &SCHEDULES[4..], |x| x);
    check_layout([22, 19, 13], [swapped, swapped, plain], &SCHEDULES[1..3], f16::from_f32);
}

/// Weights of four bits, two to a byte, with a scale for each output.
#[tile_kernel]
fn quantised<M: Grid, N: Grid, K: Whole, Half: Whole>(
    x: In<f32, (M, K, Half)>,
    packed: In<u8, (N, K, Half)>,
    scale: In<f32, (N, One, One)>,
    residual: InOut<f32, (M, N)>,
) {
    let nibbles = (packed.load() >> (packed.coord::<Half>().cast::<u32>() * 4u32)) & 15u32;
    let weights = (nibbles.cast::<f32>() - 8.0) * scale.load();
    residual.store(residual.load() + x.load().dot::<(K, Half)>(weights).maximum(0.0));
}

#[test]
fn work_before_and_after_is_fused() {
    let ([m, k, n], x) = ([21, 12, 35], integers(21 * 24, 1));
    let (scale, before) = (integers(n, 2), integers(m * n, 3));
    let packed = Vec::from_iter((0..n * k).map(|index| (index * 37) as u8));
    let weight = |j: usize, l: usize| (f32::from(packed[j * k + l / 2] >> (l % 2 * 4) & 15) - 8.0) * scale[j];
    let sum = |index: usize| (0..2 * k).map(|l| x[index / n * 2 * k + l] * weight(index % n, l)).sum::<f32>();
    let expected = Vec::from_iter((0..m * n).map(|index| before[index] + sum(index).max(0.0)));
    for (device, schedule) in each_schedule(&SCHEDULES[1..3]) {
        let (x, scale) = (Tensor::from_slice(device, [m, k, 2], &x), Tensor::from_slice(device, [n, 1, 1], &scale));
        let (x, scale, packed) = (x.unwrap(), scale.unwrap(), Tensor::from_slice(device, [n, k, 1], &packed).unwrap());
        let mut out = Tensor::from_slice(device, [m, n], &before).unwrap();
        let halves = packed.as_view().broadcast([n, k, 2]);
        let ran = explained(schedule, || quantised::launch(device, &x, halves, &scale, &mut out));
        assert!(ran.temporaries.is_empty());
        assert!(out.to_vec().unwrap() == expected, "under {} on {device}", ran.instance);
    }
}

#[tile_kernel]
fn convolve<O: Grid, C: Whole, H: Grid, W: Grid>(
    x: In<f32, Rank<3>>,
    window: Window<(C, H, W)>,
    weights: In<f32, (O, C, Tap, Tap)>,
    out: Out<f32, (O, H, W)>,
) {
    out.store((x.windows(window) * weights.taps()).sum().sum::<C>());
}

#[test]
fn a_convolution_has_no_temporary_and_skips_its_padding() {
    let [o, c, h, w] = [10, 4, 9, 14];
    let (x, mut weights) = (integers(c * h * w, 1), integers(o * c * 9, 2));
    weights[3 * c * 9] = f32::INFINITY;
    let term = |index: usize, tap: usize| {
        let (row, column) = ((index / w % 5 * 2 + tap / 3 % 3).checked_sub(1)?, (index % w + tap % 3).checked_sub(1)?);
        (row < h && column < w).then(|| x[(tap / 9 * h + row) * w + column] * weights[index / (5 * w) * c * 9 + tap])
    };
    let expected = (0..o * 5 * w).map(|index| (0..c * 9).filter_map(|tap| term(index, tap)).sum::<f32>());
    let (expected, window) = (Vec::from_iter(expected), Geometry::sliding([1, 3, 3]).stride([1, 2, 1]).pad([0, 1, 1]));
    for (channels_last, schedules) in [(false, ["contraction", "direct"]), (true, [SCHEDULES[1], "cooperative"])] {
        for (device, schedule) in each_schedule(&schedules) {
            let (to, from) = if channels_last { ([1, 2, 0], [2, 0, 1]) } else { ([0, 1, 2], [0, 1, 2]) };
            let x = Tensor::from_slice(device, [c, h, w], &x).unwrap();
            let x = Tensor::from_vec(device, to.map(|axis| [c, h, w][axis]), x.as_view().permute(to).to_vec().unwrap());
            let (x, weights) = (x.unwrap(), Tensor::from_slice(device, [o, c, 3, 3], &weights).unwrap());
            let mut out = Tensor::zeros(device, to.map(|axis| [o, 5, w][axis])).unwrap();
            let (x, view) = (x.as_view().permute(from), out.as_view_mut().permute(from));
            let ran = explained(schedule, || convolve::launch(device, x, &window, &weights, view));
            assert!(ran.temporaries.is_empty());
            let found = out.as_view().permute(from).to_vec().unwrap();
            let agree = |(a, b): (&f32, &f32)| a == b || (a.is_nan() && b.is_nan());
            assert!(found.iter().zip(&expected).all(agree), "under {} on {device}", ran.instance);
        }
    }
}
