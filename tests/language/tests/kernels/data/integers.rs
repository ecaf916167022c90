//! Tensors of integers of 8 and 16 bits.

use super::{everywhere, in_every_placement, noise};
use tile_core::prelude::*;
use tile_test_support::devices;

#[tile_kernel(T = [u16, i16, i8])]
fn halve<T: Element, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store((x.load().cast::<i32>() / 2 * 3).cast::<T>());
}

#[test]
fn loads_keep_their_sign_and_stores_wrap() {
    macro_rules! each {
        ($($ty:ty),*) => {$(
            let plain = |x: $ty| (i32::from(x) / 2 * 3) as $ty;
            in_every_placement(|index| noise(index) as $ty, |device, x, out| halve::launch(device, x, out), plain);
        )*};
    }
    each!(u16, i16, i8);
}

#[tile_kernel]
fn lowest<N: Grid>(x: In<i8, (N,)>, levels: In<i16, Rank<1>>, out: Out<i16, (N,)>) {
    let least = x.around([1]).border(Border::Reflect).min();
    out.store(least * 300 + levels.gather([least & 3], -1));
}

#[test]
fn windows_and_gathers_are_signed() {
    let (x, levels) = (Vec::from_iter((0..64).map(|index| noise(index) as i8)), [-30_000_i16, 7, -2]);
    let plain = |index: usize| {
        let least = i32::from(x[index.abs_diff(1)].min(x[index]).min(x[(index + 1).min(125 - index)]));
        (least * 300 + levels.get(least as usize & 3).map_or(-1, |&level| i32::from(level))) as i16
    };
    everywhere(&Vec::from_iter((0..64).map(plain)), |device| {
        let (x, levels) = (Tensor::from_slice(device, [64], &x)?, Tensor::from_slice(device, [3], &levels)?);
        let mut out = Tensor::zeros(device, [64])?;
        lowest::launch(device, &x, &levels, &mut out)?;
        out.to_vec()
    });
}

#[tile_kernel]
fn quantized<M: Grid, N: Grid, K: Whole>(a: In<i16, (M, K)>, b: In<i8, (N, K)>, out: Out<f32, (M, N)>) {
    out.store(a.load().cast::<f32>().dot::<K>(b.load().cast::<f32>()));
}

#[test]
fn the_factors_of_a_product_are_signed() {
    for depth in [16, 7] {
        let a = Vec::from_iter((0..9 * depth).map(|index| noise(index) as i16 / 16));
        let b = Vec::from_iter((0..10 * depth).map(|index| noise(index) as i8));
        let term = |at: usize, k| f32::from(a[at / 10 * depth + k]) * f32::from(b[at % 10 * depth + k]);
        everywhere(&Vec::from_iter((0..90).map(|at| (0..depth).map(|k| term(at, k)).sum::<f32>())), |device| {
            let (a, b) = (Tensor::from_slice(device, [9, depth], &a)?, Tensor::from_slice(device, [10, depth], &b)?);
            let mut out = Tensor::zeros(device, [9, 10])?;
            quantized::launch(device, &a, &b, &mut out)?;
            out.to_vec()
        });
    }
}

#[test]
fn casts_of_tensors_are_those_of_rust() {
    macro_rules! casts {
        ($values:expr; $($to:ty),*) => {$(
            everywhere(&$values.map(|value| value as $to), |device| {
                Tensor::from_slice(device, [$values.len()], &$values)?.cast::<$to>()?.to_vec()
            });
        )*};
    }
    casts!([f32::NAN, -1e9_f32, -129.5, -1.9, 127.9, 40_000.0, f32::INFINITY]; u16, i16, i8);
    casts!([i32::MIN, -129, -1, 200, 70_000]; u16, i16, i8);
    casts!([i16::MIN, -129, -1, 200, i16::MAX]; f32, u32, u8, u16, i8);
    casts!([0_u16, 128, 40_000]; f32, i32, i16);
    casts!([i8::MIN, -1, i8::MAX]; u16, i32);
}

#[test]
fn they_print_with_their_type() {
    let x = Tensor::from_slice(&Device::cpu(), [2], &[-128_i8, 5]).unwrap();
    assert_eq!(format!("{x:?}"), "Tensor([-128,    5], shape=[2], dtype=i8, device=CPU)");
}

#[tile_kernel(T = [i8, i16, i32])]
fn as_unsigned<T: Element, N: Grid>(x: In<T, (N,)>, divisors: In<u8, (N,)>, out: Out<[u32; 4], (N,)>) {
    let pairs = x.load().cast::<i32>().cast::<u32>().zip(divisors.load().cast::<u32>());
    out.store(pairs.map(|(x, d)| [(x as f32).to_bits(), (x as i64 as f32).to_bits(), x / d, x.isqrt()]));
}

/// NVIDIA's driver 580 took the narrow ones as signed, wherever it converted them to floats.
#[test]
fn a_negative_integer_wraps_on_its_way_through_u32() {
    fn check<T: Element + Into<i32>>(values: &[T]) {
        let results = |x: u32| [(x as f32).to_bits(), (x as f32).to_bits(), x / 26, x.isqrt()];
        let expected = Vec::from_iter(values.iter().map(|&value| results(value.into() as u32)));
        for device in devices() {
            let (shape, divisors) = ([values.len()], vec![26; values.len()]);
            let (x, mut out) =
                (Tensor::from_slice(device, shape, values).unwrap(), Tensor::zeros(device, shape).unwrap());
            as_unsigned::launch(device, &x, &Tensor::from_vec(device, shape, divisors).unwrap(), &mut out).unwrap();
            assert_eq!(out.to_vec().unwrap(), expected, "on {device}");
        }
    }
    check(&[-2_i8, -128, 127]);
    check(&[-6_i16, -129, -32_768, 32_767]);
    check(&[i32::MIN, -385, -384, 0x0100_0001, 0x0100_0003, i32::MAX]);
}
