//! `dot` on tiles, against plain loops. The lanes are small integers, so every order of a sum gives the same.

use tile_core::Result;
use tile_core::prelude::*;
use tile_test_support::devices;

pub fn integers(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f32::from(rng.i8(-4..=4))).collect()
}

/// Launches on each device with the inputs as vectors. Each output must be within `tolerance`, or the same if not finite.
#[track_caller]
pub fn check_near<const N: usize>(
    inputs: [&[f32]; N],
    launch: impl Fn(&Device, &[Tensor<f32>; N], &mut Tensor<f32>) -> Result<()>,
    expected: &[f32],
    tolerance: f32,
) {
    for device in devices() {
        let inputs = inputs.map(|input| Tensor::from_slice(device, [input.len()], input).unwrap());
        let mut out = Tensor::from_vec(device, [expected.len()], vec![-77.0; expected.len()]).unwrap();
        launch(device, &inputs, &mut out).unwrap();
        for (index, (found, &expected)) in out.to_vec().unwrap().into_iter().zip(expected).enumerate() {
            let agrees =
                found == expected || (found - expected).abs() <= tolerance || (found.is_nan() && expected.is_nan());
            assert!(agrees, "output {index} is {found} on {device}, not {expected}");
        }
    }
}

/// Row-major, from the factors by row and depth, and by depth and column.
fn product(
    [rows, depth, columns]: [usize; 3],
    a: impl Fn(usize, usize) -> f32,
    b: impl Fn(usize, usize) -> f32,
) -> Vec<f32> {
    let sum = |index| (0..depth).map(|k| a(index / columns, k) * b(k, index % columns)).sum();
    (0..rows * columns).map(sum).collect()
}

#[tile_kernel]
fn matmul<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, K)>, b: In<f32, (K, N)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K>(b.load()));
}

#[test]
fn a_product_of_any_sizes() {
    for [m, k, n] in [[1, 1, 1], [3, 0, 5], [0, 4, 5], [1, 67, 33], [37, 41, 43], [261, 5, 259], [7, 20_011, 6]] {
        let (a, b) = (integers(m * k, 1), integers(k * n, 2));
        check_near(
            [&a, &b],
            |device, [a, b], out| matmul::launch(device, a.view([m, k]), b.view([k, n]), out.view_mut([m, n])),
            &product([m, k, n], |i, j| a[i * k + j], |i, j| b[i * n + j]),
            0.0,
        );
    }
}

#[test]
fn a_product_of_transposed_and_broadcast_views() {
    let ([m, k, n], a, b) = ([19, 35, 21], integers(19 * 35, 1), integers(35, 2));
    check_near(
        [&a, &b],
        |device, [a, b], out| {
            let (a, b) = (a.view([k, m]).permute([1, 0]), b.view([k, 1]).broadcast([k, n]));
            matmul::launch(device, a, b, out.view_mut([m, n]))
        },
        &product([m, k, n], |i, j| a[j * m + i], |i, _| b[i]),
        0.0,
    );
}

#[test]
fn a_nan_or_an_infinity_reaches_only_its_row_or_column() {
    let ([m, k, n], mut a, mut b) = ([19, 35, 21], vec![1.0; 19 * 35], vec![2.0; 35 * 21]);
    (a[18 * k + 34], b[3 * n + 20]) = (f32::NAN, f32::INFINITY);
    check_near(
        [&a, &b],
        |device, [a, b], out| matmul::launch(device, a.view([m, k]), b.view([k, n]), out.view_mut([m, n])),
        &product([m, k, n], |i, j| a[i * k + j], |i, j| b[i * n + j]),
        0.0,
    );
}

/// The annotations are for rustc to check, in code that the macro never evaluates too.
#[tile_kernel]
fn orders<B: Grid, M: Grid, N: Grid, K: Whole>(
    a: In<f32, (B, M, K)>,
    b: In<f32, (B, N, K)>,
    shared: In<f32, (K, One, N)>,
    out: Out<f32, (B, M, N)>,
) {
    let batched: Tile<f32, (B, M, N)> = a.load().dot::<K>(b.load());
    let reversed: Tile<f32, (N, B, M)> = shared.load().dot::<(K,)>(a.load());
    if false {
        println!("{:?}", b.load().dot::<K>(b.load()));
        let _: Tile<f32, (B, N, M)> = b.load().dot::<K>(a.load()).exp();
    }
    let spelled = (a.load().to::<(B, M, N, K)>() * b.load().to::<(B, One, N, K)>()).sum::<K>();
    out.store(batched + reversed.to::<(B, M, N)>() + 3.0 * spelled.to::<(B, M, N)>());
}

#[test]
fn names_are_matched_in_any_order() {
    let [m, k, n] = [17, 31, 18];
    let (a, b, shared) = (integers(2 * m * k, 1), integers(2 * n * k, 2), integers(k * n, 3));
    let of_batch = |batch: usize| {
        product(
            [m, k, n],
            |i, j| a[(batch * m + i) * k + j],
            |i, j| 4.0 * b[(batch * n + j) * k + i] + shared[i * n + j],
        )
    };
    check_near(
        [&a, &b, &shared],
        |device, [a, b, shared], out| {
            orders::launch(
                device,
                a.view([2, m, k]),
                b.view([2, n, k]),
                shared.view([k, 1, n]),
                out.view_mut([2, m, n]),
            )
        },
        &[of_batch(0), of_batch(1)].concat(),
        0.0,
    );
}

/// Each row less its sum, so that the product is used twice.
#[tile_kernel]
fn twice_summed<M: Grid, N: Whole, K: Whole, L: Whole>(
    a: In<f32, (K, M, L)>,
    b: In<f32, (L, K, N)>,
    out: Out<f32, (M, N)>,
) {
    let y = a.load().dot::<(K, L)>(b.load());
    let whole = a.load().cast::<i32>().dot::<(L, K)>(b.load().cast::<i32>());
    out.store(y - y.sum::<N>() + whole.cast::<f32>());
}

#[test]
fn two_dimensions_of_floats_and_of_integers() {
    let [m, k, l, n] = [23, 7, 5, 19];
    let (a, b) = (integers(k * m * l, 1), integers(l * k * n, 2));
    let y = product([m, k * l, n], |i, j| a[(j / l * m + i) * l + j % l], |i, j| b[(i % l * k + i / l) * n + j]);
    check_near(
        [&a, &b],
        |device, [a, b], out| twice_summed::launch(device, a.view([k, m, l]), b.view([l, k, n]), out.view_mut([m, n])),
        &Vec::from_iter(y.chunks(n).flat_map(|row| row.iter().map(|y| 2.0 * y - row.iter().sum::<f32>()))),
        0.0,
    );
}

#[tile_kernel]
fn attention<B: Grid, Q: Grid, K: Whole, D: Whole, E: Grid>(
    q: In<f32, (B, Q, D)>,
    k: In<f32, (B, K, D)>,
    v: In<f32, (B, K, E)>,
    scale: f32,
    out: Out<f32, (B, Q, E)>,
) {
    let scores = q.load().dot::<D>(k.load()) * scale;
    let scores = scores.coord::<K>().le(scores.coord::<Q>()).select(scores, f32::NEG_INFINITY);
    let weights = (scores - scores.max::<K>()).exp();
    out.store((weights / weights.sum::<K>()).dot::<K>(v.load()));
}

#[test]
fn causal_attention() {
    let [queries, keys, depth, width] = [37, 45, 9, 7];
    let (q, k, v) = (integers(2 * queries * depth, 1), integers(2 * keys * depth, 2), integers(2 * keys * width, 3));
    let of_batch = |batch: usize| {
        let (q, k, v) = (&q[batch * queries * depth..], &k[batch * keys * depth..], &v[batch * keys * width..]);
        let scores = product([queries, depth, keys], |i, j| q[i * depth + j], |i, j| k[j * depth + i]);
        let weight = |i: usize, j: usize| if j <= i { (scores[i * keys + j] * 0.125).exp() } else { 0.0 };
        let totals = product([queries, keys, 1], weight, |_, _| 1.0);
        product([queries, keys, width], |i, j| weight(i, j) / totals[i], |i, j| v[i * width + j])
    };
    check_near(
        [&q, &k, &v],
        |device, [q, k, v], out| {
            let (q, k, v) = (q.view([2, queries, depth]), k.view([2, keys, depth]), v.view([2, keys, width]));
            attention::launch(device, q, k, v, 0.125, out.view_mut([2, queries, width]))
        },
        &[of_batch(0), of_batch(1)].concat(),
        2e-5,
    );
}

#[test]
fn dot_compiles_as_a_product_and_a_sum_do() {
    let passes = |value: &str| {
        let params = "a: In<f32, (M, One, K)>, b: In<f32, (N, K)>, window: Window<(N, K)>, w: In<f32, (M, Tap, K)>";
        let source =
            format!("fn f<M: Grid, N: Grid, K: Whole>({params}, out: Out<f32, (M, N)>) {{ out.store({value}); }}");
        let kernel = tile_compiler::compile(Default::default(), source.parse().unwrap()).unwrap();
        Vec::from_iter(kernel.variants[0].programs[0].passes.iter().map(|pass| pass.fingerprint))
    };
    assert_eq!(passes("a.load().dot::<K>(b.load())"), passes("(a.load() * b.load().to::<(One, N, K)>()).sum::<K>()"));
    assert_eq!(
        passes("b.windows(window).dot::<K>(w.taps())"),
        passes("(b.windows(window) * w.taps()).sum().sum::<K>()")
    );
}
