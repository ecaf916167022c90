//! The arguments of `backward`, and the launches that it comes to.

use crate::{assert_close, random, varied, vector, written};
use tile_core::__private::dry_h100;
use tile_core::prelude::*;
use tile_core::{Layout, Lowering, Result, check_gradient, explain};
use tile_test_support::devices;

const OFFSET: f32 = 1.5;

#[derive(Clone, Copy, TileValue)]
struct Settings {
    gain: f32,
    squares: bool,
}

#[tile_kernel(gradient(x, state, bias), T = [f32, f16, i32])]
fn everything<T: Num, const R: usize, N: Grid>(
    x: In<T, (N,)>,
    mask: In<f32, (N,)>,
    bias: Option<In<f32, (N,)>>,
    settings: Settings,
    signs: Out<i32, (N,)>,
    state: InOut<f32, (N,)>,
    out: Out<T, (N,)>,
) {
    let near = x.around([R]).cast::<f32>().sum() * settings.gain * OFFSET * mask.load();
    let old = state.load();
    signs.store(near.signum().cast::<i32>());
    state.store(if settings.squares { old * old } else { old });
    out.store(if let Some(bias) = bias { near + old * bias.load() } else { near }.cast::<T>());
}

#[test]
fn backward_takes_each_kind_of_parameter() -> Result<()> {
    for device in devices() {
        let halves = |values: [f32; 3]| vector(device, &values.map(f16::from_f32));
        let (x, dy) = (halves([1.0, 2.0, 3.0]), halves([1.0, 2.0, 4.0]));
        let [mask, bias, state, after] =
            [[1.0, 1.0, 0.5], [3.0; 3], [1.0, 2.0, 3.0], [10.0; 3]].map(|it| vector(device, &it));
        let (mut dx, mut db, mut ds) = (halves([9.0; 3]), Tensor::zeros(device, [3])?, Tensor::zeros(device, [3])?);
        let settings = Settings { gain: 2.0, squares: true };
        let (a, b, c) = (Some(dx.as_view_mut()), Some(db.as_view_mut()), Some(ds.as_view_mut()));
        everything::backward::<f16, 1>(device, &x, &mask, Some(&bias), settings, &state, &after, &dy, a, b, c)?;
        assert_eq!(dx.to_vec()?, [9.0, 15.0, 12.0].map(f16::from_f32));
        assert_eq!((db.to_vec()?, ds.to_vec()?), (vec![1.0, 4.0, 12.0], vec![23.0, 46.0, 72.0]));
        let unbiased = |ds: Option<ViewMut<f32>>| {
            everything::backward::<f16, 0>(device, &x, &mask, None, settings, &state, &after, &dy, None, None, ds)
        };
        assert_eq!(written(device, &[3], unbiased), [20.0, 40.0, 60.0]);
    }
    Ok(())
}

#[tile_kernel(gradient)]
fn linear<M: Grid, N: Grid, K: Whole>(x: In<f32, (M, K)>, w: In<f32, (K, N)>, b: In<f32, (N,)>, out: Out<f32, (M, N)>) {
    out.store((x.load().dot::<K>(w.load()) + b.load()).maximum(0.0));
}

#[tile_kernel(gradient)]
fn conv<N: Grid, O: Grid, C: Whole, H: Grid, W: Grid>(
    x: In<f32, Rank<4>>,
    window: Window<(N, C, H, W)>,
    weights: In<f32, (O, One, C, Tap, Tap)>,
    out: Out<f32, (N, O, H, W)>,
) {
    out.store(x.windows(window).border(Border::Constant(0.0)).dot::<C>(weights.taps()));
}

#[tile_kernel(gradient)]
fn average<N: Grid, C: Grid, W: Grid>(x: In<f32, Rank<3>>, window: Window<(N, C, W)>, out: Out<f32, (N, C, W)>) {
    let taps = x.windows(window);
    out.store(taps.sum() / taps.count().cast::<f32>());
}

/// The kernel and the lowering of each launch, and its number of temporaries.
fn plan(launch: impl FnOnce() -> Result<()>) -> Vec<(String, Lowering, usize)> {
    let (outcome, launches) = explain(launch);
    outcome.unwrap();
    launches
        .iter()
        .map(|it| (it.instance.kernel().to_owned(), it.instance.schedule().lowering(), it.temporaries.len()))
        .collect()
}

#[test]
fn each_wanted_gradient_of_a_product_is_a_contraction() -> Result<()> {
    let device = &dry_h100()?;
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(device, shape).unwrap();
    let contraction = |name: &str, temporaries| vec![(name.to_owned(), Lowering::Contraction, temporaries)];

    let [x, w, b, dy, mut dx, mut dw] =
        [&[512, 256][..], &[256, 384], &[384], &[512, 384], &[512, 256], &[256, 384]].map(zeros);
    let backward = |dx, dw| linear::backward(device, &x, &w, &b, &dy, dx, dw, None);
    assert_eq!(plan(|| backward(None, None)), []);
    assert_eq!(plan(|| backward(Some(dx.as_view_mut()), None)), contraction("linear_backward_x", 1));
    assert_eq!(plan(|| backward(None, Some(dw.as_view_mut()))), contraction("linear_backward_w", 1));

    for stride in [1, 2] {
        let window = Geometry::sliding([1, 1, 3, 3]).stride([1, 1, stride, stride]).pad([0, 0, 1, 1]);
        let shapes = [&[256, 256, 56, 56][..], &[128, 1, 256, 3, 3], &[256, 128, 56 / stride, 56 / stride]];
        let ([x, w, dy], [mut dx, mut dw, _]) = (shapes.map(zeros), shapes.map(zeros));
        let backward = |dx, dw| conv::backward(device, &x, &window, &w, &dy, dx, dw);
        assert_eq!(plan(|| backward(Some(dx.as_view_mut()), None)), contraction("conv_backward_x", 0));
        assert_eq!(plan(|| backward(None, Some(dw.as_view_mut()))), contraction("conv_backward_weights", 0));
    }
    assert_eq!(average::backward_kernels().len(), 1);
    Ok(())
}

#[test]
fn views_may_be_grouped_and_extents_empty() -> Result<()> {
    for device in devices() {
        let window = Geometry::sliding([1, 1, 2]).stride([1, 1, 2]).ceil_mode(true);
        let dy = Tensor::from_slice_in(device, [2, 2, 3, 2], Layout::ChannelsLast, &varied(24, 1))?;
        let x = random(device, &[2, 6, 3], 2);
        let grouped = dy.as_view().group(&[&[0], &[1, 2], &[3]]);
        let expected = Vec::from_iter(varied(24, 1).chunks(2).flat_map(|it| [it[0] / 2.0, it[0] / 2.0, it[1]]));
        assert_close(
            &written(device, &[2, 6, 3], |dx| average::backward(device, &x, &window, grouped, dx)),
            &expected,
            1e-6,
        );

        let [x, w, b, dy] = [&[0, 2][..], &[2, 3], &[3], &[0, 3]].map(|shape| random(device, shape, 3));
        assert_eq!(written(device, &[2, 3], |dw| linear::backward(device, &x, &w, &b, &dy, None, dw, None)), [0.0; 6]);
        let [x, w, dy] = [&[0, 1, 3, 3][..], &[1, 1, 1, 2, 2], &[0, 1, 2, 2]].map(|shape| random(device, shape, 4));
        let window = Geometry::sliding([1, 1, 2, 2]);
        assert_eq!(
            written(device, &[1, 1, 1, 2, 2], |dw| conv::backward(device, &x, &window, &w, &dy, None, dw)),
            [0.0; 4]
        );
        let [x, w, dy] = [&[1, 1, 0, 2][..], &[1, 1, 1, 1, 2], &[1, 1, 0, 1]].map(|shape| random(device, shape, 5));
        let window = Geometry::sliding([1, 1, 1, 2]);
        assert_eq!(
            written(device, &[1, 1, 1, 1, 2], |dw| conv::backward(device, &x, &window, &w, &dy, None, dw)),
            [0.0; 2]
        );
    }
    Ok(())
}

#[test]
fn a_wrong_argument_is_refused_before_anything_is_written() -> Result<()> {
    for device in devices() {
        let [x, w, b, dy] = [&[2, 3][..], &[3, 4], &[4], &[2, 4]].map(|shape| random(device, shape, 1));
        let (mut dx, mut short) = (random(device, &[2, 3], 2), random(device, &[3], 2));
        let mut refusal = |dy, db| {
            linear::backward(device, &x, &w, &b, dy, Some(dx.as_view_mut()), None, db).unwrap_err().to_string()
        };
        assert_eq!(
            refusal(&x, None),
            "the shape of `out_gradient` is [2, 3], but must be 4 along axis 1, as `N` is in `w`"
        );
        assert_eq!(
            refusal(&dy, Some(short.as_view_mut())),
            "the shape of `b_gradient` is [3], but must be [4], as that of `b` is"
        );
        let mut elsewhere = random(devices().iter().find(|other| *other != device).unwrap_or(&Device::cpu()), &[4], 2);
        if elsewhere.device() != device {
            assert_eq!(
                refusal(&dy, Some(elsewhere.as_view_mut())),
                "`b_gradient` is on another device than the launch"
            );
        }
        assert_eq!(dx.to_vec()?, varied(6, 2));

        let [x, w, dy, mut dx] =
            [&[1, 2, 1, 1][..], &[1, 1, 2, 1, 1], &[1; 4], &[1, 2, 1, 1]].map(|it| random(device, it, 1));
        let across_channels = Geometry::sliding([1, 3, 1, 1]).pad([0, 1, 0, 0]);
        let error = conv::backward(device, &x, across_channels, &w, &dy, Some(dx.as_view_mut()), None).unwrap_err();
        assert!(error.to_string().contains("`C`, but must be one that the window does not slide along"), "{error}");
    }
    Ok(())
}

#[tile_kernel(gradient)]
fn upsample<N: Grid, O: Grid, C: Whole, W: Grid>(
    x: In<f32, Rank<3>>,
    window: Window<(N, C, W)>,
    weights: In<f32, (O, One, C, Tap)>,
    out: Out<f32, (N, O, W)>,
) {
    out.store(x.transposed_windows(window).border(Border::Constant(0.0)).dot::<C>(weights.taps()));
}

#[test]
fn a_transposed_convolution_has_gradients_that_are_contractions() -> Result<()> {
    let window = Geometry::sliding([1, 1, 4]).stride([1, 1, 2]).pad([0, 0, 1]);
    for device in devices() {
        let (x, w) = (random(device, &[2, 3, 4], 1), random(device, &[2, 1, 3, 4], 2));
        let launch = |x: &Tensor<f32>, w: &Tensor<f32>, y: &mut Tensor<f32>| upsample::launch(device, x, &window, w, y);
        let checks = [
            check_gradient(
                &x,
                [2, 2, 8],
                |x, y| launch(x, &w, y),
                |dy, dx| upsample::backward(device, &x, &window, &w, dy, Some(dx), None),
            )?,
            check_gradient(
                &w,
                [2, 2, 8],
                |w, y| launch(&x, w, y),
                |dy, dw| upsample::backward(device, &x, &window, &w, dy, None, Some(dw)),
            )?,
        ];
        assert!(checks.iter().all(|check| check.error < 1e-3), "{checks:?}");
    }
    let (device, shapes) = (&dry_h100()?, [&[32, 128, 512][..], &[64, 1, 128, 4], &[32, 64, 1024]]);
    let [[x, w, dy], [mut dx, mut dw, _]] = [0, 1].map(|_| shapes.map(|shape| Tensor::zeros(device, shape).unwrap()));
    let plan =
        plan(|| upsample::backward(device, &x, &window, &w, &dy, Some(dx.as_view_mut()), Some(dw.as_view_mut())));
    assert_eq!(Vec::from_iter(plan.iter().map(|it| (it.1, it.2))), [(Lowering::Contraction, 0); 2]);
    Ok(())
}

/// Only `gate` has `C` for an axis, and the gradient of `x` does not read it.
#[tile_kernel(gradient)]
fn both_ways<C: Whole, W: Whole>(
    x: In<f32, Rank<2>>,
    up: Window<(C, W)>,
    other: In<f32, Rank<2>>,
    down: Window<(C, W)>,
    gate: In<f32, (C, W)>,
    out: Out<f32, (W,)>,
) {
    let spread = x.transposed_windows(up).sum().sum::<C>();
    let pooled = (other.windows(down) * spread.to::<(C, W)>()).sum().sum::<C>();
    out.store(pooled * pooled + gate.load().sum::<C>());
}

#[test]
fn a_gradient_may_lay_windows_both_ways_over_a_dimension_that_it_has_no_tensor_for() -> Result<()> {
    let (up, down) = (Geometry::sliding([1, 2]).stride([1, 2]), Geometry::sliding([1, 3]));
    for device in devices() {
        let (x, other, gate) = (random(device, &[3, 2], 1), random(device, &[3, 6], 2), random(device, &[3, 4], 3));
        let check = check_gradient(
            &x,
            [4],
            |x, y| both_ways::launch(device, x, &up, &other, &down, &gate, y),
            |dy, dx| both_ways::backward(device, &x, &up, &other, &down, &gate, dy, Some(dx), None, None),
        )?;
        assert!(check.error < 1e-3, "{check:?}");
    }
    Ok(())
}

#[tile_kernel(gradient(keys))]
fn attention<Q: Grid, K: Whole, D: Whole, E: Grid>(
    queries: In<f32, (Q, D)>,
    keys: In<f32, (K, D)>,
    values: In<f32, (K, E)>,
    out: Out<f32, (Q, E)>,
) {
    let scores = queries.load().dot::<D>(keys.load());
    let weights = (scores - scores.max::<K>().stop_gradient()).exp();
    out.store(weights.dot::<K>(values.load()) / weights.sum::<K>());
}

#[test]
fn a_gradient_may_sum_along_more_dimensions_than_its_kernel() -> Result<()> {
    let device = &dry_h100()?;
    let (tokens, mut gradient) = (Tensor::zeros(device, [1024, 64])?, Tensor::zeros(device, [1024, 64])?);
    let (outcome, launches) =
        explain(|| attention::backward(device, &tokens, &tokens, &tokens, &tokens, Some(gradient.as_view_mut())));
    outcome?;
    let scores = launches.iter().flat_map(|launch| &launch.temporaries).filter(|it| it.bytes >= 4 * 1024 * 1024);
    assert_eq!(Vec::from_iter(scores.map(|it| it.bytes)), [4 * 1024 * 1024; 2]);
    for device in devices() {
        let [queries, keys, values] = [1, 2, 3].map(|seed| random(device, &[5, 3], seed));
        let forward = |keys: &Tensor<f32>, y: &mut Tensor<f32>| attention::launch(device, &queries, keys, &values, y);
        let check = check_gradient(&keys, [5, 3], forward, |dy, dk| {
            attention::backward(device, &queries, &keys, &values, dy, Some(dk))
        })?;
        assert!(check.error < 1e-3, "{check:?}");
    }
    Ok(())
}

#[tile_kernel(gradient(a))]
fn crowded<N: Grid>(
    a: In<f32, (N,)>,
    b: In<f32, (N,)>,
    c: In<f32, (N,)>,
    d: In<f32, (N,)>,
    e: In<f32, (N,)>,
    f: In<f32, (N,)>,
    g: In<f32, (N,)>,
    out: Out<f32, (N,)>,
) {
    out.store((a.load() * b.load() + c.load() * d.load() + e.load() * f.load() + g.load()).powi(2));
}

#[test]
fn a_kernel_that_takes_all_of_webgpus_buffers_has_a_gradient() {
    for device in devices() {
        let x = &vector(device, &[1.0, 2.0]);
        assert_eq!(written(device, &[2], |da| crowded::backward(device, x, x, x, x, x, x, x, x, da)), [8.0, 112.0]);
    }
}
