//! `#[tile_fn]`s that are generic, or take tiles, windows, tensors, arrays and structs.

use crate::check;
use std::ops::{Add, AddAssign, Div, Neg, Shl};
use tile_core::prelude::*;
use tile_test_language::{Metric, distance, point, shares};

#[tile_fn]
fn is_small(x: f32) -> bool {
    x < 1.0
}

#[tile_fn]
fn weight(class: u32, heavy: bool) -> f32 {
    if heavy { class as f32 * 10.0 } else { class as f32 }
}

#[tile_kernel]
fn unannotated<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let small = x.load().map(is_small);
    out.store(weight(small.select(1, 2), small) + weight(4_000_000_000, false) / 1e9);
}

#[test]
fn callers_need_no_annotation_and_may_pass_tiles_for_scalars() {
    check(&[0.5_f32, 3.0], |device, x, out| unannotated::launch(device, x, out), &[14.0, 6.0_f32]);
}

#[tile_fn]
fn tangle<T>(a: T, b: T) -> T
where
    T: Copy + AddAssign + Add<Output = T> + Div<Output = T> + Neg<Output = T>,
{
    let mut total = -a;
    total += a / b;
    total + b
}

#[tile_fn]
fn doubled<T: Shl<u32, Output = T>>(a: T) -> T {
    a << 33_u32
}

#[tile_fn]
fn inner<const N: usize>(a: &[f32; N], b: [f32; N]) -> f32 {
    (0..N).map(|index| a[index] * b[index]).sum()
}

#[tile_kernel]
fn generic<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let float = tangle(6.0, 2.0) + inner(&[1.0, 2.0], [3.0, 4.0]) + inner(&[1.0; 5], [2.0; 5]);
    out.store(x.load().map(|x| tangle(x, 0) + doubled(x) + float as i32));
}

#[test]
fn a_generic_function_wraps_for_integers_as_other_code_does() {
    check(&[5, i32::MIN], |device, x, out| generic::launch(device, x, out), &[30, 20]);
    assert_eq!((tangle(6.0_f64, 2.0), tangle(i32::MIN, -1)), (-1.0, -1));
}

#[tile_kernel]
fn batched<B: Grid, Row: Grid, Col: Whole>(x: In<f32, (B, Row, Col)>, out: Out<f32, (B, Row, Col)>) {
    let (share, total) = shares(x.load() * 1024.0);
    out.store(share + total);
}

#[tile_fn]
fn lowered_often<D: Whole>(mut x: Tile<f32, (D,)>, by: Tile<f32, (D,)>) -> Tile<f32, (D,)> {
    for _ in 0..40 {
        x = x - x.min::<D>() + by;
    }
    dbg!(x);
    x
}

#[tile_kernel]
fn carried<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, by: In<f32, (Col,)>, out: Out<f32, (Row, Col)>) {
    out.store(lowered_often(x.load(), by.load()));
}

#[test]
fn a_function_on_tiles_runs_under_leading_dimensions() {
    let launch = |device: &Device, x: &Tensor<f32>, out: &mut Tensor<f32>| {
        batched::launch(device, x.as_view().reshape([2, 1, 2]), out.as_view_mut().reshape([2, 1, 2]))
    };
    check(&[1.0, 3.0, 4.0, 4.0], launch, &[4.25, 4.75, 8.5, 8.5]);
}

#[test]
fn its_loops_carry_those_dimensions_too() {
    let launch = |device: &Device, x: &Tensor<f32>, out: &mut Tensor<f32>| {
        let by = Tensor::from_slice(device, [2], &[0.0, 1.0])?;
        carried::launch(device, x.as_view().reshape([2, 2]), &by, out.as_view_mut().reshape([2, 2]))
    };
    check(&[1.0, 3.0, 5.0, 5.0], launch, &[0.0, 42.0, 0.0, 40.0]);
}

#[tile_fn]
fn project<K: Whole, N: Grid>(x: Tile<f32, (K,)>, weights: Tile<f32, (K, N)>) -> Tile<f32, (N,)> {
    x.dot::<K>(weights).maximum(0.0)
}

#[tile_fn]
fn rounded<T: Float>(x: Tile<f32, ()>) -> Tile<f32, ()> {
    x.cast::<T>()
}

#[tile_kernel]
fn layer<N: Grid, M: Grid, K: Whole>(x: In<f32, (M, K)>, weights: In<f32, (K, N)>, out: Out<f32, (M, N)>) {
    out.store(rounded::<bf16>(project(x.load(), weights.load())));
}

#[test]
fn a_function_can_multiply_matrices_and_round_to_a_type() {
    let launch = |device: &Device, x: &Tensor<f32>, out: &mut Tensor<f32>| {
        let x = x.as_view().reshape([2, 2]);
        layer::launch(device, &x, &x, out.as_view_mut().reshape([2, 2]))
    };
    check(&[1.0, -2.0, 3.0, 17.0], launch, &[0.0, 0.0, 54.0, 284.0]);
}

#[tile_fn]
fn squared<N: Grid>(taps: Windows<f32, (N,)>) -> Windows<f32, (N,)> {
    taps * taps
}

#[tile_fn]
fn store_energy<T: Float, N: Grid>(x: In<T, (N,)>, extra: Option<Tile<f32, (N,)>>, out: Out<T, (N,)>) {
    let energy = squared(x.around([1])).sum();
    out.store(if let Some(extra) = extra { energy + extra } else { energy });
}

#[tile_kernel(T = [f32, f16])]
fn energy<T: Float, N: Grid>(x: In<T, (N,)>, twice: bool, out: Out<T, (N,)>) {
    store_energy(x, if twice { Some(x.load()) } else { None }, out);
}

#[test]
fn functions_take_and_give_windows_and_tensors() {
    check(&[1.0_f32, 2.0, 3.0], |device, x, out| energy::launch(device, x, false, out), &[5.0, 14.0, 13.0_f32]);
    check(&[1.0_f32, 2.0, 3.0], |device, x, out| energy::launch(device, x, true, out), &[6.0, 16.0, 16.0_f32]);
}

#[tile_kernel]
fn measure<N: Grid>(x: In<f32, (N,)>, metric: Metric, out: Out<f32, (N,)>) {
    let points = point(x.load(), -3.0);
    out.store(distance(points, metric) + points.map(|it| distance(it, Metric::Squared)) * 100.0);
}

#[test]
fn structs_enums_and_constants_of_another_crate_stay_private() {
    for (metric, first) in [(Metric::Taxicab, 7.0), (Metric::Chessboard, 4.0), (Metric::Squared, 25.0_f32)] {
        check(&[4.0_f32], |device, x, out| measure::launch(device, x, metric, out), &[2500.0 + first]);
    }
}

/// It shares its name with one of std's macros, and the next with one of this module's.
#[tile_fn]
fn line(x: f32) -> f32 {
    later(x) + 1.0
}

macro_rules! later {
    () => {
        line!()
    };
}

#[tile_fn]
fn later(x: f32) -> f32 {
    x * 2.0
}

#[test]
fn functions_may_come_later_stand_in_a_block_or_be_named_like_a_macro() {
    #[tile_kernel]
    fn local<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
        out.store(outer(later(line(x.load()))));
    }

    #[tile_fn]
    fn outer(x: f32) -> f32 {
        innermost(x)
    }

    #[tile_fn]
    fn innermost(x: f32) -> f32 {
        const OFFSET: f32 = STEP;
        x + OFFSET
    }

    const STEP: f32 = 0.5;
    check(&[1.0_f32], |device, x, out| local::launch(device, x, out), &[6.5_f32]);
    assert_eq!(later!(), line!());
}

macro_rules! many {
    ($($name:ident)*) => {
        $(#[tile_fn] fn $name(x: f32) -> f32 { x + 1.0 })*

        #[tile_kernel]
        fn all_of_them<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
            let y = x.load();
            $(let y = y.map($name);)*
            out.store(y);
        }
    };
}

many!(
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9
    e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 g0 g1 g2 g3 g4 g5 g6 g7 g8 g9 h0 h1 h2 h3 h4 h5 h6 h7 h8 h9 k0 k1 k2 k3 k4 k5 k6 k7 k8 k9
    m0 m1 m2 m3 m4 m5 m6 m7 m8 m9 n0 n1 n2 n3 n4 n5 n6 n7 n8 n9
);

#[test]
fn a_kernel_can_call_a_hundred_functions() {
    check(&[1.0_f32], |device, x, out| all_of_them::launch(device, x, out), &[101.0_f32]);
}
