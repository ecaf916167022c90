//! Kernels as authors write them.

use super::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

#[tile_kernel(T = [bf16])]
fn saxpy<T: Float, N: Grid>(a: f32, x: In<T, (N,)>, y: InOut<T, (N,)>) {
    y.store(a * x.load() + y.load());
}

#[test]
fn an_in_out_is_loaded_and_stored_through_a_strided_view() {
    let (x, mut y) = (tensor(&[2], &[1.0, 2.0].map(bf16::from_f32)), tensor(&[4], &[bf16::ONE; 4]));
    saxpy::launch(&Device::cpu(), 3.0, &x, y.as_view_mut().slice(0, 1..).step(0, 2)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [1.0, 4.0, 1.0, 7.0].map(bf16::from_f32));
}

#[tile_kernel(T = [f32])]
fn avg_pool<T: Float, W: Grid>(
    x: In<T, Rank<1>>,
    win: Window<(W,)>,
    include_pad: bool,
    divisor: Option<i32>,
    out: Out<T, (W,)>,
) {
    let w = x.windows(win).cast::<f32>();
    let n = if let Some(d) = divisor {
        out.full(d)
    } else if include_pad {
        w.padded_count()
    } else {
        w.count().maximum(1)
    };
    out.store((w.sum() / n.cast::<f32>()).cast::<T>());
}

#[test]
fn padding_is_counted_but_not_the_overhang_of_ceil_mode() {
    let x = tensor(&[6], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let win = Geometry::sliding([3]).stride([2]).pad([1]).ceil_mode(true);
    let pool =
        |include_pad, divisor| written(&[4], |cpu, out| avg_pool::launch(cpu, &x, &win, include_pad, divisor, out));
    assert_eq!(pool(true, None), [1.0, 3.0, 5.0, 3.0]);
    assert_eq!(pool(false, None), [1.5, 3.0, 5.0, 6.0]);
    assert_eq!(pool(true, Some(-1)), [-3.0, -9.0, -15.0, -6.0]);
}

#[tile_kernel(T = [f32, i32, u32])]
fn mean<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    let sum = x.load().cast::<T::Acc>().sum::<Reduce>();
    out.store((sum / splat(len::<Reduce>()).cast::<T::Acc>()).cast::<T>());
}

fn mean_of<T: Num>(x: View<T>) -> Vec<T> {
    let rows = x.shape().unwrap()[0];
    written(&[rows], |cpu, out| mean::launch(cpu, x, out))
}

#[test]
fn means_of_any_group_of_axes() {
    let x = scrambled::<i32>(&[9, 5, 3, 1100]);
    let groups: [[&[usize]; 2]; 5] =
        [[&[1], &[0, 2, 3]], [&[0, 3], &[1, 2]], [&[1, 2, 3], &[0]], [&[], &[3, 2, 1, 0]], [&[3, 0, 1], &[2]]];
    for groups in groups {
        let view = x.as_view().slice(3, 1..).group(&groups);
        let (rows, len) = (view.to_vec().unwrap(), view.shape().unwrap()[1]);
        let expected: Vec<_> = rows.chunks(len).map(|row| row.iter().sum::<i32>() / len as i32).collect();
        assert_eq!(mean_of(view), expected, "{groups:?}");
    }
}

#[test]
fn sums_neither_stall_nor_overflow() {
    assert_eq!(mean_of(tensor(&[1], &[1.0]).as_view().broadcast([1, 20_000_000])), [1.0]);
    assert_eq!(mean_of(tensor(&[1, 2], &[u32::MAX, u32::MAX - 2]).as_view()), [u32::MAX - 1]);
    assert_same(&mean_of(tensor::<f32>(&[2, 0], &[]).as_view()), &[f32::NAN; 2]);
}

#[tile_kernel]
fn softmax<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    let x = x.load();
    let e = (x - x.max::<Col>()).exp();
    out.store(e / e.sum::<Col>());
}

#[test]
fn softmax_of_short_and_long_rows() {
    for len in [7, 70_001] {
        let x = scrambled::<f32>(&[3, len]);
        let found = written(&[3, len], |cpu, out| softmax::launch(cpu, &x, out));
        for (row, found) in x.to_vec().unwrap().chunks(len).zip(found.chunks(len)) {
            let sum: f64 = row.iter().map(|x| x.to_f64().exp()).sum();
            assert!(row.iter().zip(found).all(|(x, found)| (x.to_f64().exp() / sum - found.to_f64()).abs() < 1e-7));
        }
    }
}

#[tile_kernel]
fn welford<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, mean: Out<f32, (Row,)>, var: Out<f32, (Row,)>) {
    let (n, m, m2) = x
        .load()
        .map(|v| (1.0, v, 0.0))
        .reduce::<Col>((0.0, 0.0, 0.0), |(na, ma, sa), (nb, mb, sb)| {
            let (d, f) = (mb - ma, nb / (na + nb).max(1.0));
            (na + nb, ma + d * f, sa + sb + d * d * na * f)
        })
        .unzip();
    mean.store(m);
    var.store(m2 / n);
}

#[test]
fn a_reduction_of_tuples_feeds_two_outputs() {
    let (x, mut mean) = (tensor(&[1, 2], &[1.0, 5.0]), tensor(&[1], &[0.0]));
    let var = written(&[1], |cpu, out| welford::launch(cpu, &x, &mut mean, out));
    assert_eq!((mean.to_vec().unwrap(), var), (vec![3.0], vec![4.0]));
}

#[tile_kernel(T = [u8])]
fn transpose<T: Element, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, out: Out<T, (Col, Row)>) {
    out.store(x.load());
}

#[test]
fn a_store_matches_by_name() {
    let x = scrambled::<u8>(&[301, 259]);
    let found = written(&[259, 301], |cpu, out| transpose::launch(cpu, &x, out));
    assert_eq!(found, x.as_view().permute([1, 0]).to_vec().unwrap());
}

#[tile_kernel]
fn depthwise<W: Grid, C: Grid>(x: In<f32, Rank<2>>, win: Window<(W, C)>, k: In<f32, (Tap, C)>, out: Out<f32, (W, C)>) {
    out.store((x.windows(win) * k.taps()).sum());
}

#[test]
fn weights_follow_taps_and_names() {
    for size in [3, 41] {
        let (x, k, win) =
            (scrambled::<f32>(&[50, 2]), scrambled(&[size, 2]), Geometry::sliding([size, 1]).pad([size / 2, 0]));
        let found = written(&[50, 2], |cpu, out| depthwise::launch(cpu, &x, &win, &k, out));
        let (x, k): (Vec<f32>, Vec<f32>) = (x.to_vec().unwrap(), k.to_vec().unwrap());
        let term = |at: usize, tap: usize| Some(x.get((at + 2 * tap).checked_sub(size - 1)?)? * k[2 * tap + at % 2]);
        let expected: Vec<f32> = (0..100).map(|at| (0..size).filter_map(|tap| term(at, tap)).sum()).collect();
        assert_eq!(found, expected);
    }
}

#[tile_kernel]
fn life<H: Grid, W: Grid>(x: In<u32, (H, W)>, out: Out<u32, (H, W)>) {
    let n = x.around([1, 1]).sum() - x.load();
    out.store((n.eq(3) | n.eq(2) & x.load().eq(1)).cast::<u32>());
}

#[test]
fn a_blinker_turns() {
    let x = tensor::<u32>(&[3, 3], &[0, 0, 0, 1, 1, 1, 0, 0, 0]);
    let found = written(&[3, 3], |cpu, out| life::launch(cpu, &x, out));
    assert_eq!(found, [0, 1, 0, 0, 1, 0, 0, 1, 0]);
}

#[tile_fn]
fn relu(x: f32) -> f32 {
    x.max(0.0)
}

#[tile_kernel(T = [f16])]
fn bias_relu<T: Float, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, b: In<T, (Col,)>, out: Out<T, (Row, Col)>) {
    out.store((x.load().cast::<f32>() + b.load().cast::<f32>()).map::<f32>(relu).cast::<T>());
}

#[test]
fn a_suffix_broadcasts() {
    let halves = |values: &[f32]| values.iter().copied().map(f16::from_f32).collect::<Vec<_>>();
    let (x, b) = (tensor(&[2, 2], &halves(&[1.0, 2.0, 3.0, 4.0])), tensor(&[2], &halves(&[10.0, -3.0])));
    let found = written(&[2, 2], |cpu, out| bias_relu::launch(cpu, &x, &b, out));
    assert_eq!(found, halves(&[11.0, 0.0, 13.0, 1.0]));
}

/// Each lane's distance from its row's maximum, but that maximum's index in its place.
#[tile_kernel(T = [i32])]
fn below_max<T: Num, Row: Grid, Col: Whole>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    let (lanes, best) = (x.load(), x.load().argmax::<Col>());
    let distance = lanes.max::<Col>().zip(lanes).map(|(max, lane)| max - lane);
    out.store(x.coord::<Col>().eq(best).select(best.cast::<T::Value>(), distance).cast::<T>());
}

#[test]
fn code_is_generic_over_num() {
    let x = tensor(&[2, 3], &[1, 7, 7, i32::MIN, i32::MIN, i32::MIN]);
    let found = written(&[2, 3], |cpu, out| below_max::launch(cpu, &x, out));
    assert_eq!(found, [6, 1, 0, 0, 0, 0]);
}

#[tile_kernel]
fn quotients<N: Grid>(x: In<i32, (N,)>, by: i32, out: Out<i32, (N,)>) {
    out.store(x.load().map(|lane| -(lane / by).abs() + lane % by + (lane << (by + 33)) * i32::MAX));
}

#[test]
fn integers_wrap_inside_closures_too() {
    let x = tensor(&[2], &[i32::MIN, 7]);
    let divided = |by| written(&[2], |cpu, out| quotients::launch(cpu, &x, by, out));
    assert_eq!(divided(0), [i32::MIN, -7 - 14]);
    assert_eq!(divided(-1), [0, i32::MAX - 13]);
}

#[test]
fn one_long_row_is_shared_by_threads_without_changing_a_bit() {
    let values: Vec<f32> = (0..300_001).map(|index| (index as f32).sin()).collect();
    let x = tensor(&[1, values.len()], &values);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| written(&x.shape(), |cpu, out| softmax::launch(cpu, &x, out)))
    };
    assert!(on(1) == on(5));
}

#[test]
fn a_fold_of_one_output_reaches_a_second_thread() {
    static SEEN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let meet = |lane: i32| {
        let thread = rayon::current_thread_index().unwrap();
        if !SEEN[thread].swap(true, Ordering::SeqCst) {
            let start = Instant::now();
            while !SEEN[1 - thread].load(Ordering::SeqCst) {
                assert!(start.elapsed().as_secs() < 60, "the other thread took no part");
                std::thread::yield_now();
            }
        }
        lane + len::<R>()
    };
    let x = tensor(&[1, 1 << 17], &vec![1 - (1 << 17); 1 << 17]);
    let found = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
        output::<i32>("in:ar out:a", vec![input(&x)], &[1], |p| {
            p.output::<i32, (A,)>(1).store(p.input::<i32, (A, R)>(0).load().map(meet).sum::<R>());
        })
    });
    assert_eq!(found, [1 << 17]);
}

#[test]
fn every_length_and_width_of_a_fold_takes_each_lane_once() {
    let lens = (1..70).chain([255, 256, 257, 1023, 4097, 24_577]);
    for (len, width) in lens.flat_map(|len| [1, 3, 70].map(|width| (len, width))).filter(|(a, b)| a * b < 300_000) {
        let x = scrambled::<i32>(&[3, len, width]);
        let view = x.as_view().group(&[&[0, 2], &[1]]);
        let expected: Vec<i32> = view.to_vec().unwrap().chunks(len).map(|row| row.iter().sum()).collect();
        let found = output::<i32>("in:ar out:a", vec![Argument::input(view)], &[3 * width], |p| {
            p.output::<i32, (A,)>(1).store(p.input::<i32, (A, R)>(0).load().sum::<R>());
        });
        assert_eq!(found, expected, "{len} rows of {width}");
    }
}

#[tile_kernel(T = [f16, i32])]
fn sum_of_squares<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<i32, (Keep,)>) {
    let pairs = x.load().cast::<i32>().map(|v| (v * v, 1));
    let (squares, count) = pairs.reduce::<Reduce>((0, 0), |a, b| (a.0 + b.0, a.1 + b.1)).unzip();
    out.store(squares + count);
}

fn check_squares<T: Num>(shape: [usize; 3], step: usize, [keep, reduce]: [&[usize]; 2]) {
    let x = scrambled::<T>(&shape);
    let view = || x.as_view().slice(2, 1..shape[2]).step(2, step).group(&[keep, reduce]);
    let (rows, values) = (view().shape().unwrap()[0], view().to_vec().unwrap());
    let total = |row: &[T]| row.iter().map(|v| (v.to_f64() as i32).pow(2) + 1).sum::<i32>();
    let found = written(&[rows], |device, out| sum_of_squares::launch(device, view(), out));
    assert_eq!(found, Vec::from_iter(values.chunks(values.len() / rows).map(total)), "{shape:?} {step} {reduce:?}");
}

#[test]
fn a_fold_takes_each_lane_of_a_large_view_once() {
    let shapes = [[3, 70, 531], [2, 9, 5000], [5, 600, 40], [3, 2, 70_000], [150, 2, 900]];
    for (shape, step) in shapes.map(|shape| (shape, 1)).into_iter().chain([([2, 40, 1500], 2)]) {
        for groups in [[&[0, 1][..], &[2]], [&[0, 2], &[1]], [&[1], &[0, 2]], [&[2], &[0, 1]]] {
            check_squares::<i32>(shape, step, groups);
            check_squares::<f16>(shape, step, groups);
        }
    }
}
