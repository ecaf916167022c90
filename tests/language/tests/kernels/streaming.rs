//! Attention, as authors write it, under the streaming lowering.

use crate::contraction::{each_schedule, explained};
use crate::products::integers;
use tile_core::Result;
use tile_core::prelude::*;
use tile_test_support::gpus;

/// The second has parts, and two groups of keys a thread. The third stages nothing, and has lanes share each score.
const SCHEDULES: [&str; 3] = [
    "streaming",
    "streaming:threads=4,parts=3,block=16,rows=4,width=8,height=8,depth=2",
    "streaming:threads=4,lanes=2,parts=2,block=16,rows=4,width=16,height=4,depth=4",
];

const HEADS: usize = 2;

/// Launches with queries, keys and values of `sizes`, and compares with a softmax of `score(product, query, key)`.
#[track_caller]
fn check(
    sizes @ [queries, keys, features]: [usize; 3],
    launch: impl Fn(&Device, &[Tensor<f32>; 3], &mut Tensor<f32>) -> Result<()>,
    score: impl Fn(f64, usize, usize) -> f64,
) {
    let lengths = [queries, keys, keys];
    let inputs = [0, 1, 2].map(|own| integers(HEADS * lengths[own] * features, own as u64));
    let at =
        |own: usize, head: usize, row: usize, d| f64::from(inputs[own][(head * lengths[own] + row) * features + d]);
    let row = |(head, query)| {
        let product = |key| (0..features).map(|d| at(0, head, query, d) * at(1, head, key, d)).sum();
        let scores = Vec::from_iter((0..keys).map(|key| score(product(key), query, key)));
        let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights = Vec::from_iter(scores.iter().map(|score| (score - top).exp()));
        let weighted = |d| (0..keys).map(|key| weights[key] * at(2, head, key, d)).sum::<f64>();
        Vec::from_iter((0..features).map(|d| weighted(d) / weights.iter().sum::<f64>()))
    };
    let expected = Vec::from_iter((0..HEADS * queries).map(|index| (index / queries, index % queries)).flat_map(row));
    for (device, schedule) in each_schedule(&SCHEDULES) {
        let tensor = |own: usize| Tensor::from_slice(device, [HEADS, lengths[own], features], &inputs[own]).unwrap();
        let (inputs, mut out) = ([0, 1, 2].map(tensor), tensor(0));
        let ran = explained(schedule, || launch(device, &inputs, &mut out));
        assert!(ran.temporaries.is_empty());
        for (index, (found, expected)) in out.to_vec().unwrap().into_iter().zip(&expected).enumerate() {
            let agrees = (f64::from(found) - expected).abs() <= 2e-5 || (found.is_nan() && expected.is_nan());
            assert!(agrees, "output {index} of {sizes:?} is {found}, not {expected}, under {}", ran.instance);
        }
    }
}

/// Values have the keys' own dimension, and the weights are divided before they meet them.
#[tile_kernel]
fn textbook<H: Grid, Q: Grid, K: Whole, D: Whole>(
    q: In<f32, (H, Q, D)>,
    k: In<f32, (H, K, D)>,
    v: In<f32, (H, K, D)>,
    out: Out<f32, (H, Q, D)>,
) {
    let scores = q.load().dot::<D>(k.load()) / 8.0;
    let e = (scores - scores.max::<K>()).exp();
    out.store((e / e.sum::<K>()).dot::<K>(v.load()));
}

#[test]
fn the_textbook_form_streams() {
    for sizes in [[19, 70, 12], [1, 300, 5]] {
        check(sizes, |device, [q, k, v], out| textbook::launch(device, q, k, v, out), |product, _, _| product / 8.0);
    }
}

/// A cap, a bias, and a window of the `reach` keys up to each query's own, which lies `shift` further on.
#[tile_kernel]
fn windowed<H: Grid, Q: Grid, K: Whole, D: Whole, E: Grid>(
    q: In<f32, (H, Q, D)>,
    k: In<f32, (H, K, D)>,
    v: In<f32, (H, K, E)>,
    shift: i32,
    reach: i32,
    out: Out<f32, (H, Q, E)>,
) {
    let products = q.load().dot::<D>(k.load());
    let back = products.coord::<Q>() + shift - products.coord::<K>();
    let scores = (products / 32.0).tanh() * 4.0 - back.cast::<f32>() / 8.0;
    let scores = (back.ge(0) & back.abs().lt(reach)).select(scores, f32::NEG_INFINITY);
    let e = (scores - scores.max::<K>()).exp();
    out.store(e.dot::<K>(v.load()) / e.sum::<K>());
}

#[test]
fn a_change_to_the_scores_keeps_the_form() {
    // In the last two, some rows see no key, and sums wrap.
    for (shift, reach) in [(0, i32::MAX), (30, 9), (-5, 20), (i32::MAX - 20, 50)] {
        check(
            [37, 75, 8],
            |device, [q, k, v], out| windowed::launch(device, q, k, v, shift, reach, out),
            |product, query, key| match (query as i32).wrapping_add(shift).wrapping_sub(key as i32) {
                back if (0..reach).contains(&back) => (product / 32.0).tanh() * 4.0 - f64::from(back) / 8.0,
                _ => f64::NEG_INFINITY,
            },
        );
    }
}

#[test]
fn blocks_that_a_mask_removes_are_not_read() {
    for device in gpus() {
        let q = Tensor::zeros(device, [1, 8, 8]).unwrap();
        let values = Vec::from_iter((0..512 * 8).map(|index| if index < 256 * 8 { 3.0 } else { f32::NAN }));
        let (v, mut out) =
            (Tensor::from_vec(device, [1, 512, 8], values).unwrap(), Tensor::zeros(device, [1, 8, 8]).unwrap());
        windowed::launch(device, &q, &v, &v, 0, i32::MAX, &mut out).unwrap();
        assert!(out.to_vec().unwrap().into_iter().all(|found| (found - 3.0).abs() < 1e-5), "on {device}");
    }
}
