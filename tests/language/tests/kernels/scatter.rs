//! Outputs that are written at computed indices.

use tile_core::prelude::*;
use tile_core::{Error, Result, explain};
use tile_test_support::{devices, gpus, save_launches};

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
fn totals<T: Num, N: Grid, Bins: Whole>(
    index: In<i32, (N,)>,
    x: In<T, (N,)>,
    sums: Scatter<T, (Bins,)>,
    lows: Scatter<T, (Bins,)>,
    highs: Scatter<T, (Bins,)>,
) {
    sums.add([index.load()], x.load());
    lows.min([index.load()], x.load());
    highs.max([index.load()], x.load());
}

/// Each target is every other element of a tensor of ones. The sums are exact in `f64`, and are rounded once.
#[track_caller]
fn check<T: Num>(bins: usize, terms: &[(i32, f64)]) {
    let (index, values): (Vec<_>, Vec<_>) = terms.iter().map(|&(at, value)| (at, T::from_f64(value))).unzip();
    let propagating =
        |pick: fn(f64, f64) -> f64| move |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { pick(a, b) };
    let combiners: [&dyn Fn(f64, f64) -> f64; 3] = [&|a, b| a + b, &propagating(f64::min), &propagating(f64::max)];
    let expected = combiners.map(|combine| {
        let mut totals = vec![1.0; 2 * bins];
        for (&at, value) in index.iter().zip(&values).filter(|&(&at, _)| (0..bins as i32).contains(&at)) {
            totals[2 * at as usize] = combine(totals[2 * at as usize], value.to_f64());
        }
        format!("{:?}", Vec::from_iter(totals.into_iter().map(T::from_f64)))
    });
    for device in devices() {
        let index = Tensor::from_slice(device, [terms.len()], &index).unwrap();
        let x = Tensor::from_slice(device, [terms.len()], &values).unwrap();
        let mut targets = [(); 3].map(|()| Tensor::full(device, [2 * bins], T::from_f64(1.0)).unwrap());
        let [sums, lows, highs] = targets.each_mut().map(|target| target.as_view_mut().step(0, 2));
        let (launched, launches) = explain(|| totals::launch(device, &index, &x, sums, lows, highs));
        launched.unwrap();
        save_launches(&launches);
        let found = targets.map(|target| format!("{:?}", target.to_vec().unwrap()));
        assert_eq!(found, expected, "for {} on {device}", T::DTYPE);
    }
}

/// Some of the indices are out of range at each end.
fn random_terms(count: usize, bins: i32, values: std::ops::Range<i32>) -> Vec<(i32, f64)> {
    let mut random = fastrand::Rng::with_seed(1);
    let extremes = [(i32::MIN, 5.0), (i32::MAX, 5.0)];
    (0..count).map(|_| (random.i32(-2..bins + 2), random.i32(values.clone()).into())).chain(extremes).collect()
}

#[test]
fn few_bins_and_many_start_from_the_tensor_and_leave_out_what_is_out_of_range() {
    for (bins, count) in [(7, 40_001), (3000, 2000)] {
        check::<i32>(bins, &random_terms(count, bins as i32, -99..99));
        check::<u32>(bins, &random_terms(count, bins as i32, 0..99));
        check::<f32>(bins, &random_terms(count, bins as i32, -99..99));
    }
}

#[test]
fn halves_are_summed_in_f32() {
    // In `bf16` a sum of ones would stall at 256.
    check::<bf16>(2, &vec![(1, 1.0); 1023]);
    check::<f16>(600, &[vec![(1, 2047.0)], vec![(1, 0.25); 8]].concat());
}

#[test]
fn what_is_not_finite_reaches_only_its_own_element() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let terms = [
        (0, inf),
        (0, 3.0),
        (1, -inf),
        (1, -inf),
        (2, inf),
        (2, -inf),
        (3, 1.0),
        (3, nan),
        (3, inf),
        (4, 0.5),
        (9, nan),
    ];
    check::<f32>(6, &terms);
    check::<f32>(6, &terms.repeat(100));
}

#[test]
fn sums_of_floats_keep_their_scale() {
    let scaled = |exponent: i32| [3.0, -1.25, 100.5].map(|value| value * 2_f64.powi(exponent));
    let terms = [(0, 100), (1, 0), (2, -10), (3, -120)].map(|(at, exponent)| scaled(exponent).map(|value| (at, value)));
    check::<f32>(4, terms.as_flattened());
}

#[test]
fn nothing_may_be_scattered_or_scattered_to() {
    check::<i32>(3, &[]);
    check::<f32>(3, &[]);
    check::<f32>(0, &[(0, 1.0)]);
}

/// Shares each value among the cells around a place, as bilinear weights say.
#[tile_kernel]
fn splat_points<N: Whole, H: Whole, W: Whole>(
    places: In<[f32; 2], (N,)>,
    values: InOut<f32, (N,)>,
    skips_lower: bool,
    grid: Scatter<f32, (H, W)>,
) {
    let (y, x) = places.load().map(|[y, x]| (y, x)).unzip();
    let weights = values.load();
    values.store(values.full(0.0));
    for row in 0..2 {
        if row == 1 && skips_lower {
            break;
        }
        for column in 0..2 {
            let share = (1.0 - (y.fract() - row as f32).abs()) * (1.0 - (x.fract() - column as f32).abs());
            grid.add([y.cast::<i32>() + row, x.cast::<i32>() + column], weights * share);
        }
    }
}

#[test]
fn a_kernel_may_scatter_in_loops_and_branches_and_after_a_store() -> Result<()> {
    for (device, skips_lower) in devices().iter().flat_map(|device| [(device, false), (device, true)]) {
        let places = Tensor::from_slice(device, [2], &[[0.25_f32, 0.5], [1.0, 1.75]])?;
        let (mut values, mut grid) = (Tensor::from_slice(device, [2], &[8.0, 4.0])?, Tensor::zeros(device, [2, 2])?);
        splat_points::launch(device, &places, &mut values, skips_lower, grid.as_view_mut().permute([1, 0]))?;
        let lower = if skips_lower { 0.0 } else { 1.0 };
        assert_eq!(grid.permute([1, 0]).to_vec()?, [3.0, 3.0, lower, lower + 1.0], "on {device}");
        assert_eq!(values.to_vec()?, [0.0; 2]);

        let (places, mut values) = (places.slice(0, ..0), values.as_view_mut().slice(0, ..0));
        splat_points::launch(device, places, &mut values, skips_lower, &mut grid)?;
        assert_eq!(grid.to_vec()?[0], 3.0);
    }
    Ok(())
}

#[tile_fn]
fn tally<N: Whole, Bins: Whole>(index: Tile<i32, (N,)>, counts: Scatter<u32, (Bins,)>) {
    counts.add([index], 1);
}

#[tile_kernel]
fn count_lanes<N: Whole, Bins: Whole>(x: In<u8, (N,)>, counts: Scatter<u32, (Bins,)>) {
    tally(x.load().map(|_| 1), counts);
}

#[test]
fn every_lane_counts_even_if_nothing_is_loaded() -> Result<()> {
    // The product of the two extents is more than `Whole` dimensions may otherwise have.
    for (device, length) in devices().iter().flat_map(|device| [(device, 70_000), (device, 0)]) {
        let mut counts = Tensor::zeros(device, [70_000])?;
        count_lanes::launch(device, &Tensor::zeros(device, [length])?, &mut counts)?;
        assert_eq!(counts.slice(0, ..3).to_vec()?, [0, length as u32, 0], "on {device}");
    }
    Ok(())
}

#[tile_kernel]
fn count_pairs<A: Grid, B: Grid>(a: In<i32, (A, One)>, b: In<i32, (B,)>, count: Scatter<u32, (One,)>) {
    count.add([a.load() - b.load()], 1);
}

#[test]
fn a_grouped_target_and_too_many_lanes_are_refused() -> Result<()> {
    for device in devices() {
        let (x, mut counts) = (Tensor::zeros(device, [4])?, Tensor::zeros(device, [2, 3])?);
        let refused = count_lanes::launch(device, &x, counts.as_view_mut().group(&[&[1, 0]]));
        assert!(refused.unwrap_err().to_string().contains("left ungrouped, for a `Scatter`"));
    }
    for device in gpus() {
        let (x, mut count) = (Tensor::zeros(device, [1 << 16])?, Tensor::zeros(device, [1])?);
        let refused = count_pairs::launch(device, x.view([1 << 16, 1]), &x, &mut count);
        assert!(matches!(refused, Err(Error::TooLarge { .. })), "{refused:?}");
    }
    Ok(())
}

#[tile_kernel(T = [f32, bf16])]
fn add_terms<T: Float, N: Grid, Bins: Whole>(index: In<i32, (N,)>, x: In<T, (N,)>, sums: Scatter<T, (Bins,)>) {
    sums.add([index.load()], x.load());
}

#[test]
fn the_adapters_float_atomics_are_used_unless_the_bins_are_few() -> Result<()> {
    fn uses_them<T: Float>(bins: usize) -> Result<bool> {
        let gpu = &tile_core::__private::dry_h100()?;
        let (index, x) = (Tensor::zeros(gpu, [1 << 20])?, Tensor::<T>::zeros(gpu, [1 << 20])?);
        let mut sums = Tensor::zeros(gpu, [bins])?;
        let (launched, launches) = explain(|| add_terms::launch(gpu, &index, &x, &mut sums));
        save_launches(&launches);
        launched.map(|()| launches[0].modules.iter().any(|wgsl| wgsl.contains("atomic<f32>")))
    }
    assert!(uses_them::<f32>(1 << 18)? && uses_them::<bf16>(1 << 18)?);
    assert!(!uses_them::<f32>(16)?);
    Ok(())
}

#[tile_kernel]
fn add_to_nearest<N: Grid, K: Whole, D: Whole>(
    points: In<f32, (N, D)>,
    centres: In<f32, (K, D)>,
    sums: Scatter<f32, (K, D)>,
    counts: Scatter<u32, (K,)>,
) {
    let offsets = points.load().to::<(N, One, D)>() - centres.load();
    let nearest = (offsets * offsets).sum::<D>().argmin::<K>().to::<(N, One)>();
    sums.add([nearest, points.coord::<D>()], points.load());
    counts.add([nearest], 1);
}

#[test]
fn a_fold_that_several_scatters_need_is_made_once() {
    const POINTS: usize = 640;
    for gpu in gpus() {
        let points =
            Tensor::from_vec(gpu, [POINTS, 2], (0..2 * POINTS).map(|at| (at / 2 % 16) as f32).collect()).unwrap();
        let centres = Tensor::from_vec(gpu, [16, 2], (0..32).map(|at| (at / 2) as f32).collect()).unwrap();
        let (mut sums, mut counts) = (Tensor::zeros(gpu, [16, 2]).unwrap(), Tensor::zeros(gpu, [16]).unwrap());
        let (launched, launches) = explain(|| add_to_nearest::launch(gpu, &points, &centres, &mut sums, &mut counts));
        launched.unwrap();
        assert_eq!(counts.to_vec().unwrap(), [40; 16]);
        assert_eq!(sums.to_vec().unwrap(), Vec::from_iter((0..32).map(|at| (at / 2 * 40) as f32)));
        assert_eq!(launches[0].temporaries.iter().filter(|it| it.bytes >= 4 * POINTS as u64).count(), 1, "on {gpu}");
    }
}

/// `totals` is wanted as it is, and inside another fold, where it runs as two loops.
#[tile_kernel]
fn add_totals<N: Whole, M: Whole, A: Whole, B: Whole, Bins: Whole>(
    x: In<f32, (N, A)>,
    y: In<f32, (M, B)>,
    index: In<i32, (N, M)>,
    sums: Scatter<f32, (Bins,)>,
) {
    let products = x.load().to::<(N, M, A, B)>() * y.load().to::<(N, M, A, B)>();
    let totals = products.max::<B>().sum::<A>().to::<(N, M)>();
    sums.add([index.load()], totals * totals.max::<M>() + 1.0);
}

#[test]
fn a_scattered_fold_may_also_run_inside_another() {
    for device in devices() {
        let x = Tensor::from_slice(device, [2, 2], &[1.0, 2.0, 3.0, 1.0]).unwrap();
        let y = Tensor::from_slice(device, [2, 2], &[1.0, 2.0, 0.0, 1.0]).unwrap();
        let index = Tensor::from_slice(device, [2, 2], &[1, 0, 2, 2]).unwrap();
        let mut sums = Tensor::zeros(device, [3]).unwrap();
        add_totals::launch(device, &x, &y, &index, &mut sums).unwrap();
        assert_eq!(sums.to_vec().unwrap(), [19.0, 37.0, 98.0], "on {device}");
    }
}

/// Moves the positive elements of each row to its start.
#[tile_kernel(T = [f32, bf16, i32])]
fn keep_positive<T: Num, R: Grid, N: Whole, Room: Whole>(
    x: In<T, (R, N)>,
    kept: Scatter<T, (R, Room)>,
    counts: Out<i32, (R,)>,
    ends: Out<i32, (R,)>,
) {
    let is_kept = x.load().cast::<f32>().gt(0.0);
    let places = is_kept.cast::<i32>().scan_exclusive::<N>(0, |a, b| a + b);
    kept.add([x.coord::<R>(), is_kept.select(places, -1)], x.load());
    counts.store(is_kept.cast::<i32>().sum::<N>());
    ends.store(is_kept.select(places + 1, 0).max::<N>().maximum(0));
}

fn check_compaction<T: Num>([rows, length, room]: [usize; 3], is_transposed: bool) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..rows * length).map(|_| f64::from(random.i8(-9..9))));
    let at =
        |row: usize, column: usize| values[if is_transposed { column * rows + row } else { row * length + column }];
    let positive = |row| (0..length).map(move |column| at(row, column)).filter(|&value| value > 0.0);
    let expected = Vec::from_iter((0..rows).flat_map(|row| positive(row).chain(std::iter::repeat(0.0)).take(room)));
    let expected_counts = Vec::from_iter((0..rows).map(|row| positive(row).count() as i32));
    for device in devices() {
        let (stored, order) = if is_transposed { ([length, rows], [1, 0]) } else { ([rows, length], [0, 1]) };
        let x = Tensor::from_vec(device, stored, values.iter().copied().map(T::from_f64).collect())?;
        let mut kept = Tensor::<T>::zeros(device, [rows, room])?;
        let (mut counts, mut ends) = (Tensor::full(device, [rows], -1)?, Tensor::full(device, [rows], -1)?);
        let (launched, launches) =
            explain(|| keep_positive::launch(device, x.permute(order), &mut kept, &mut counts, &mut ends));
        launched?;
        save_launches(&launches);
        assert!(kept.to_vec()?.into_iter().map(T::to_f64).eq(expected.iter().copied()), "{stored:?} on {device}");
        assert_eq!([counts.to_vec()?, ends.to_vec()?], [&expected_counts[..]; 2], "{stored:?} on {device}");
    }
    Ok(())
}

#[test]
fn a_scan_may_say_where_to_scatter() -> Result<()> {
    for shape in [[3, 1001, 700], [1, 900_001, 300_000], [2, 5000, 9], [2, 0, 4], [2, 7, 0]] {
        check_compaction::<i32>(shape, false)?;
    }
    check_compaction::<i32>([37, 90, 60], true)?;
    check_compaction::<f32>([3, 1001, 700], false)?;
    check_compaction::<bf16>([3, 1001, 700], false)
}

#[test]
fn a_scan_scatters_and_counts_in_its_own_pass_unless_the_bins_are_few() -> Result<()> {
    let gpu = &tile_core::__private::dry_h100()?;
    for (room, is_one_pass) in [(1 << 19, true), (16, false)] {
        let (x, mut kept) = (Tensor::zeros(gpu, [1, 1 << 20])?, Tensor::<f32>::zeros(gpu, [1, room])?);
        let (mut counts, mut ends) = (Tensor::zeros(gpu, [1])?, Tensor::zeros(gpu, [1])?);
        let (launched, launches) = explain(|| keep_positive::launch(gpu, &x, &mut kept, &mut counts, &mut ends));
        launched?;
        save_launches(&launches);
        assert_eq!((launches[0].passes.len() == 1, launches[0].temporaries.is_empty()), (is_one_pass, is_one_pass));
    }
    Ok(())
}
