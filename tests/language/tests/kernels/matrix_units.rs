//! Contractions of halves. The tests that are ignored need an adapter with matrix units: `.ci/mesa` runs them on one.

use crate::products::integers;
use std::sync::LazyLock;
use tile_core::prelude::*;
use tile_core::{DeviceOptions, Result, Schedule, explain};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open(&DeviceOptions::new().matrix_units(true)).unwrap());

fn has_fragments(schedule: Schedule) -> bool {
    schedule.to_string().contains("fragment=")
}

/// Calls `check` under the rule's schedule, which must use the matrix units, and then with each change to its sizes.
fn each_schedule(changes: &[&str], check: impl Fn()) -> String {
    let schedule = explain(&check).1.pop().unwrap().passes[0];
    assert!(has_fragments(schedule), "{schedule}");
    changes.iter().for_each(|change| under(&format!("{schedule},{change}"), &check));
    schedule.to_string()
}

fn under(schedule: &str, check: impl Fn()) {
    schedule.parse::<Schedule>().unwrap().pin(check);
}

fn halves(device: &Device, shape: impl AsRef<[usize]>, values: &[f32]) -> Tensor<f16> {
    Tensor::from_vec(device, shape, values.iter().copied().map(f16::from_f32).collect()).unwrap()
}

#[tile_kernel(T = [f32, f16, bf16])]
fn product<T: Float, M: Grid, N: Grid, K: Whole>(a: In<T, (M, K)>, b: In<T, (K, N)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K>(b.load()));
}

#[tile_kernel]
fn scaled_first<M: Grid, N: Grid, K: Whole>(a: In<f16, (M, K)>, b: In<f16, (K, N)>, out: Out<f32, (M, N)>) {
    out.store((a.load() * 1000.0).dot::<K>(b.load()));
}

/// Bytes are exact as halves, and the author has rounded the floats.
#[tile_kernel]
fn mixed<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, K)>, b: In<u8, (K, N)>, out: Out<f32, (M, N)>) {
    out.store((a.load() / 3.0).cast::<f16>().maximum(0.0).dot::<K>(b.load().cast::<f32>()));
}

#[test]
fn matrix_units_take_only_factors_that_are_exact_as_halves() -> Result<()> {
    fn square<T: tile_core::Element>(device: &Device) -> Tensor<T> {
        Tensor::zeros(device, [256, 256]).unwrap()
    }
    let uses_units = |launch: &dyn Fn() -> Result<()>| {
        let (launched, ran) = explain(launch);
        launched.map(|()| has_fragments(ran[0].passes[0]))
    };
    let (with, without) = (&tile_core::__private::dry_h100_with_matrix_units()?, &tile_core::__private::dry_h100()?);
    let plain = |on| product::launch(on, &square::<f16>(on), &square(on), &mut square(on));
    assert!(uses_units(&|| plain(with))? && !uses_units(&|| plain(without))?);
    assert!(uses_units(&|| mixed::launch(with, &square(with), &square(with), &mut square(with)))?);
    assert!(!uses_units(&|| product::launch(with, &square::<bf16>(with), &square(with), &mut square(with)))?);
    assert!(!uses_units(&|| product::launch(with, &square::<f32>(with), &square(with), &mut square(with)))?);
    assert!(!uses_units(&|| scaled_first::launch(with, &square(with), &square(with), &mut square(with)))?);
    Ok(())
}

#[test]
#[ignore = "needs matrix units"]
fn a_product_is_exact_in_any_layout() {
    let [plain, swapped] = [[0, 1], [1, 0]];
    let cases: [(_, _, &[&str]); 4] = [
        ([72, 136, 40], [plain, plain, plain], &["parts=2"]),
        ([67, 77, 53], [plain, swapped, plain], &["parts=2"]),
        ([66, 100, 44], [swapped, plain, swapped], &[]),
        ([88, 64, 56], [swapped, swapped, plain], &[]),
    ];
    for (sizes @ [m, k, n], orders, changes) in cases {
        let (shapes, a, b) = ([[m, k], [k, n], [m, n]], integers(m * k, 1), integers(n * k, 2));
        let stored = |own: usize| orders[own].map(|axis| shapes[own][axis]);
        let at = |own: usize, index: [usize; 2]| index[orders[own][0]] * stored(own)[1] + index[orders[own][1]];
        let mut expected = vec![0.0; m * n];
        for (i, j) in (0..m * n).map(|index| (index / n, index % n)) {
            expected[at(2, [i, j])] = (0..k).map(|l| a[at(0, [i, l])] * b[at(1, [l, j])]).sum();
        }
        each_schedule(changes, || {
            let (a, b) = (halves(&DEVICE, stored(0), &a), halves(&DEVICE, stored(1), &b));
            let (a, b) = (a.as_view().permute(orders[0]), b.as_view().permute(orders[1]));
            let mut out = Tensor::from_vec(&DEVICE, stored(2), vec![77.0; m * n]).unwrap();
            product::launch(&DEVICE, a, b, out.as_view_mut().permute(orders[2])).unwrap();
            assert!(out.to_vec().unwrap() == expected, "{sizes:?} in {orders:?}");
        });
    }
}

#[test]
#[ignore = "needs matrix units"]
fn work_before_a_cast_is_fused() {
    let ([m, k, n], a) = ([64, 72, 60], Vec::from_iter(integers(64 * 72, 1).into_iter().map(|value| value * 3.0)));
    let b = Vec::from_iter((0..k * n).map(|index| (index * 37) as u8));
    let term = |index: usize, l: usize| (a[index / n * k + l] / 3.0).max(0.0) * f32::from(b[l * n + index % n]);
    let expected = Vec::from_iter((0..m * n).map(|index| (0..k).map(|l| term(index, l)).sum::<f32>()));
    each_schedule(&[], || {
        let (a, b) = (Tensor::from_slice(&DEVICE, [m, k], &a), Tensor::from_slice(&DEVICE, [k, n], &b));
        let mut out = Tensor::zeros(&DEVICE, [m, n]).unwrap();
        mixed::launch(&DEVICE, &a.unwrap(), &b.unwrap(), &mut out).unwrap();
        assert!(out.to_vec().unwrap() == expected);
    });
}

/// A row's scores rise with the key if its slope does, so that its top is raised again and again.
#[tile_kernel]
fn sloped<Q: Grid, K: Whole, D: Whole, E: Grid>(
    q: In<f16, (Q, D)>,
    k: In<f16, (K, D)>,
    v: In<f16, (K, E)>,
    slope: In<f32, (Q, One)>,
    out: Out<f32, (Q, E)>,
) {
    let products = q.load().dot::<D>(k.load());
    let scores = products / 16.0 + slope.load() * (products.coord::<K>() + 1).cast::<f32>();
    let e = (scores - scores.max::<K>()).exp();
    out.store(e.dot::<K>(v.load()) / e.sum::<K>());
}

#[test]
#[ignore = "needs matrix units"]
fn attention_keeps_up_with_scores_that_rise() {
    let [queries, keys, inner, features] = [45, 150, 20, 24];
    let (q, k, v) = (integers(queries * inner, 0), integers(keys * inner, 1), integers(keys * features, 2));
    let mut slopes = Vec::from_iter((0..queries).map(|row| [0.0, 0.05, -0.3, 0.25, 2.0][row / 9]));
    slopes[..3].copy_from_slice(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    let row = |query: usize| {
        let product = |key: usize| (0..inner).map(|d| q[query * inner + d] * k[key * inner + d]).sum::<f32>();
        let scores = Vec::from_iter((0..keys).map(|key| product(key) / 16.0 + slopes[query] * (key + 1) as f32));
        let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let weights = Vec::from_iter(scores.iter().map(|score| f64::from(score - top).exp()));
        let weighted = |e: usize| (0..keys).map(|key| weights[key] * f64::from(v[key * features + e])).sum::<f64>();
        Vec::from_iter((0..features).map(|e| weighted(e) / weights.iter().sum::<f64>()))
    };
    let expected = Vec::from_iter((0..queries).flat_map(row));
    // Each weight is rounded to a half.
    let slack = f64::from(v.iter().fold(0.0, |most: f32, value| most.max(value.abs()))) * 2f64.powi(-11) + 1e-4;
    let check = || {
        let (q, k) = (halves(&DEVICE, [queries, inner], &q), halves(&DEVICE, [keys, inner], &k));
        let (v, slopes) = (halves(&DEVICE, [keys, features], &v), Tensor::from_slice(&DEVICE, [queries, 1], &slopes));
        let mut out = Tensor::zeros(&DEVICE, [queries, features]).unwrap();
        sloped::launch(&DEVICE, &q, &k, &v, &slopes.unwrap(), &mut out).unwrap();
        for (index, (found, expected)) in out.to_vec().unwrap().into_iter().zip(&expected).enumerate() {
            let agrees = (f64::from(found) - expected).abs() <= slack || (found.is_nan() && expected.is_nan());
            assert!(agrees, "output {index} is {found}, not {expected}");
        }
    };
    let schedule = each_schedule(&["parts=3"], check);
    // In lavapipe, only a workgroup of one subgroup ever skips the rescaling.
    let size =
        |name: &str| schedule.split([':', ',']).find_map(|it| it.strip_prefix(name)?.parse::<usize>().ok()).unwrap();
    let (fragment, subgroups) = (size("fragment="), size("height=") / size("fragment="));
    under(&format!("{schedule},threads={},height={fragment}", size("threads=") / subgroups), check);
}
