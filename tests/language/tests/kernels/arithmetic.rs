//! Arithmetic that plain Rust would panic on, or that WGSL leaves open.

use crate::check;
use tile_core::prelude::*;

#[tile_kernel(T = [i32, u32])]
fn operate<T: Num, N: Grid>(a: In<T, (N,)>, b: In<T, (N,)>, operator: u32, out: Out<T, (N,)>) {
    out.store(a.load().zip(b.load()).map(|(a, b)| match operator {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a / b,
        _ => a % b,
    }));
}

fn check_operator<T: Num + PartialEq>(operator: u32, a: [T; 3], b: [T; 3], expected: [T; 3]) {
    let launch = |device: &Device, x: &Tensor<T>, out: &mut Tensor<T>| {
        operate::launch(device, x.as_view().slice(0, ..3), x.as_view().slice(0, 3..), operator, out)
    };
    check(&[a, b].concat(), launch, &expected);
}

#[test]
fn operators_wrap_inside_closures() {
    const MIN: i32 = i32::MIN;
    const MAX: i32 = i32::MAX;
    check_operator(0, [MAX, MIN, 1], [1, -1, 2], [MIN, MAX, 3]);
    check_operator(1, [0, 5, 1], [1, 2, u32::MAX], [u32::MAX, 3, 2]);
    check_operator(2, [MAX, MIN, 1 << 16], [2, -1, 1 << 16], [-2, MIN, 0]);
    check_operator(3, [7, MIN, -7], [0, -1, 2], [7, MIN, -3]);
    check_operator(4, [7, MIN, -7], [0, -1, 2], [0, 0, -1]);
    check_operator(3, [7, u32::MAX, 0], [0, 2, 0], [7, MAX as u32, 0]);
}

#[tile_kernel]
fn edges<N: Grid>(x: In<i32, (N,)>, operation: u32, out: Out<i32, (N,)>) {
    out.store(x.load().map(|mut lane| match operation {
        0 => -lane,
        1 => lane.abs(),
        2 => lane << 33,
        3 => 64_i32 >> lane,
        4 => lane / 0 + lane % 0,
        5 => lane.clamp(5, 3),
        6 => (i64::from(lane) * i64::MAX >> 1) as i32,
        _ => {
            lane += {
                lane = 1;
                i32::MAX
            };
            lane
        }
    }));
}

#[test]
fn nothing_panics_on_the_cpu() {
    const MIN: i32 = i32::MIN;
    let expected = [[MIN, -34], [MIN, 34], [0, 68], [64, 16], [MIN, 34], [3, 3], [1 << 30, -17], [MIN, MIN]];
    for (operation, expected) in (0..).zip(expected) {
        check(&[MIN, 34], |device, x, out| edges::launch(device, x, operation, out), &expected);
    }
}

#[tile_kernel]
fn remainder<N: Grid>(x: In<f32, (N,)>, divisor: f32, out: Out<f32, (N,)>) {
    out.store(x.load() % divisor);
}

#[test]
fn the_remainder_of_a_multiple_is_zero() {
    let input = Vec::from_iter((-500..500).map(|number| number as f32));
    for divisor in [3.0, -7.0, 41.0, 0.75, f32::INFINITY] {
        let expected = Vec::from_iter(input.iter().map(|x| x % divisor));
        check(&input, |device, x, out| remainder::launch(device, x, divisor, out), &expected);
    }
}

#[tile_kernel]
fn remainder_bits<N: Grid>(a: In<f32, (N,)>, b: In<f32, (N,)>, out: Out<u32, (N,)>) {
    let rest = a.load() % b.load();
    out.store(rest.is_nan().select(1_u32, rest.to_bits()));
}

#[test]
fn a_remainder_is_exact_for_any_quotient() {
    let edges = [0.0, 1e-45, 1e-39, f32::MIN_POSITIVE, 0.1, 1.0, -7.0, 360.0, 1e9, -1e10, f32::MAX];
    let edges = [&edges[..], &[f32::INFINITY, f32::NAN]].concat();
    let mut pairs = Vec::from_iter(edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])));
    let mut rng = fastrand::Rng::with_seed(0);
    pairs.extend((0..20_000).map(|_| [(); 2].map(|()| f32::from_bits(rng.u32(..)))));
    let input = Vec::from_iter([0, 1].iter().flat_map(|&side| pairs.iter().map(move |pair| pair[side])));
    let expected = Vec::from_iter(pairs.iter().map(|[a, b]| if (a % b).is_nan() { 1 } else { (a % b).to_bits() }));
    let launch = |device: &Device, x: &Tensor<f32>, out: &mut Tensor<u32>| {
        remainder_bits::launch(device, x.as_view().slice(0, ..pairs.len()), x.as_view().slice(0, pairs.len()..), out)
    };
    check(&input, launch, &expected);
}

#[tile_kernel]
fn against_totals<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<u32, (Row, Col)>) {
    let x = x.load();
    let product = x.reduce::<Col>(1.0, |a, b| a * b);
    let nans = (x - x.sum::<Col>()).is_nan() & (x / product).is_nan() & (x - x.max::<Col>()).is_nan();
    out.store(nans.cast::<u32>());
}

#[tile_kernel]
fn against_window<N: Grid>(x: In<f32, (N,)>, out: Out<u32, (N,)>) {
    let centre = x.around([0]);
    out.store((centre.sum() / centre.reduce(1.0, |a, b| a * b)).is_nan().cast::<u32>());
}

#[test]
fn the_total_of_one_element_does_not_cancel_it() {
    let (input, expected) = ([f32::INFINITY, f32::NAN, 2.0], [1, 1, 0u32]);
    check(&input, |device, x, out| against_totals::launch(device, x.view([3, 1]), out.view_mut([3, 1])), &expected);
    check(&input, |device, x, out| against_window::launch(device, x, out), &expected);
}

#[tile_kernel]
fn divide_wide<N: Grid, Word: Whole>(x: In<u32, Rank<2>>, out: Out<u32, (N, Word)>) {
    let word = |index: i32| x.gather([out.coord::<N>(), out.full(index)], 0).cast::<i64>();
    let (a, b) = (word(0) | word(1) << 32, word(2) | word(3) << 32);
    let which = out.coord::<Word>();
    out.store((which.lt(2).select(a / b, a % b) >> (which * 32).cast::<i64>()).cast::<u32>());
}

#[test]
fn wide_division_is_exact() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut number = || (rng.i64(..) >> rng.u32(..64)).wrapping_add(rng.i64(-1..=1));
    let mut pairs = vec![[i64::MIN, -1], [i64::MIN, 1], [i64::MAX, i64::MIN], [i64::MIN, i64::MIN], [5, 0]];
    for _ in 0..10_000 {
        let (a, b) = (number(), number());
        pairs.extend([[a, b], [a - a.checked_rem(b).unwrap_or(0), b]]);
    }
    let results = pairs.iter().map(|&[a, b]| [a.checked_div(b).unwrap_or(a), a.checked_rem(b).unwrap_or(0)]);
    let words = |pair: [i64; 2]| pair.into_iter().flat_map(|number| [number as u32, (number >> 32) as u32]);
    let (input, shape) = (Vec::from_iter(pairs.iter().copied().flat_map(words)), [pairs.len(), 4]);
    let expected = Vec::from_iter(results.flat_map(words));
    check(&input, |device, x, out| divide_wide::launch(device, x.view(shape), out.view_mut(shape)), &expected);
}

#[tile_kernel(T = [f32, f16, bf16])]
fn round_to<T: Float, N: Grid>(x: In<f32, (N,)>, out: Out<u32, (N,)>) {
    let rounded = x.load().cast::<T>();
    out.store(rounded.is_nan().select(1_u32, rounded.to_bits()));
}

fn check_rounding<T: Float>() {
    let edges = [0.0, 1.0 + 1.0 / 2048.0, 1.0 + 3.0 / 2048.0, 65519.0, 65520.0, 9.3e18, f32::INFINITY, f32::NAN];
    let ties = (1..8).map(|halves| halves as f32 * 2f32.powi(-25));
    let spread = (0x3200_0000..0x4900_0000).step_by(99_991).map(f32::from_bits);
    let input = Vec::from_iter(edges.into_iter().chain(ties).chain(spread).flat_map(|value| [value, -value]));
    let bits = |&value: &f32| if value.is_nan() { 1 } else { (T::from_f64(value.into()).to_f64() as f32).to_bits() };
    check(&input, |device, x, out| round_to::launch::<T>(device, x, out), &Vec::from_iter(input.iter().map(bits)));
}

#[test]
fn a_cast_rounds_to_nearest_even_though_nothing_is_stored_in_that_type() {
    check_rounding::<f32>();
    check_rounding::<f16>();
    check_rounding::<bf16>();
}

#[tile_kernel]
fn within_circle<N: Grid>(x: In<f32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|x| u32::from(x * x + x * x <= 8.0) + 2 * u32::from(x * x < 4.0)));
}

#[tile_kernel]
fn narrowed_and_clamped<N: Grid>(x: In<f32, (N,)>, out: Out<i32, (N,)>) {
    let whole = x.load().map(|x| x as u8 as i32 * 1000 + x as i8 as i32);
    out.store(x.load().clamp(-1.0, 2.5).is_nan().select(whole - 1, whole));
}

#[test]
fn the_short_forms_of_comparisons_clamps_and_casts_know_nan() {
    let x = [-0.0, -1.5, 2.0, -2.5, 300.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN];
    check(&x, |device, x, out| within_circle::launch(device, x, out), &[3, 3, 1, 0, 0, 0, 0, 0, 0_u32]);
    let expected = [0, -1, 2002, -2, 255_127, 255_127, -128, -1, -1];
    check(&x, |device, x, out| narrowed_and_clamped::launch(device, x, out), &expected);
}
