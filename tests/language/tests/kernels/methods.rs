//! The methods of numbers against std, over their whole ranges. docs/language.md states the bounds that these hold them to.

use tile_core::prelude::*;
use tile_core::{Result, explain};
use tile_test_support::{devices, save_launches};

/// Launches a kernel that has a row of outputs for each of its expressions.
fn rows<T: Element, U: Element>(
    device: &Device,
    count: usize,
    pairs: &[(T, T)],
    launch: impl Fn(&Tensor<T>, &Tensor<T>, &mut Tensor<U>) -> Result<()>,
) -> Vec<Vec<U>> {
    let (a, b) = pairs.iter().copied().unzip();
    let [a, b] = [a, b].map(|values| Tensor::from_vec(device, [pairs.len()], values).unwrap());
    let mut out = Tensor::zeros(device, [count, pairs.len()]).unwrap();
    let (launched, launches) = explain(|| launch(&a, &b, &mut out));
    launched.unwrap();
    save_launches(&launches);
    out.to_vec().unwrap().chunks(pairs.len()).map(<[U]>::to_vec).collect()
}

/// A kernel of some expressions of two tiles.
macro_rules! kernel {
    ($name:ident: $from:ident -> $to:ident |$a:ident, $b:ident| $($value:expr,)*) => {
        #[tile_kernel]
        #[allow(unused_assignments)]
        fn $name<Row: Grid, N: Grid>(first: In<$from, (N,)>, second: In<$from, (N,)>, out: Out<$to, (Row, N)>) {
            let ($a, $b) = (first.load(), second.load());
            let (mut result, mut row) = (out.full(0).cast::<$to>(), 0_i32);
            $(
                result = out.coord::<Row>().eq(row).select($value.cast::<$to>(), result);
                row += 1;
            )*
            out.store(result);
        }
    };
}

fn float_pairs() -> Vec<(f32, f32)> {
    let edges = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 6.0, 8.0, 89.2, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN];
    let edges = Vec::from_iter(edges.into_iter().flat_map(|edge| [edge, -edge]));
    let mut rng = fastrand::Rng::with_seed(5);
    let mut any = |kind: usize| {
        let size = match kind % 4 {
            0 => f32::from_bits(rng.u32(f32::MIN_POSITIVE.to_bits()..f32::MAX.to_bits())),
            1 => 1.0 + (rng.f32() - 0.5) * 0.5_f32.powi(rng.i32(0..24)),
            2 => rng.f32() * 4.5,
            _ => (rng.f32() * 24.0 - 17.0).exp2(),
        };
        if rng.bool() { size } else { -size }
    };
    let random = Vec::from_iter((0..6000).map(|index| (any(index), any(index / 4))));
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).chain(random).collect()
}

/// Each case is an expression, the error that it may have as a share of its value, and what must hold of its operands.
/// It is compared with the same expression on `f64`, or with the one that follows `=>`.
macro_rules! floats {
    ($name:ident: |$a:ident, $b:ident| $($value:expr $(=> $wide:expr)?, $tolerance:expr $(, if $domain:expr)?;)*) => {
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            kernel!($name: f32 -> f32 |$a, $b| $($value,)*);
            type Reference = fn(f64, f64) -> Option<(f64, f64)>;
            let cases: &[(&str, Reference)] = &[$((stringify!($value), |$a, $b| {
                (true $(&& $domain)?).then(|| (f64::from(floats!(@first $($wide,)? $value)), $tolerance))
            })),*];
            let (pairs, mut faults) = (float_pairs(), Vec::new());
            for device in devices() {
                let rows = rows(device, cases.len(), &pairs, |a, b, out| $name::launch(device, a, b, out));
                for ((text, reference), row) in cases.iter().zip(rows) {
                    let fault = |(&(a, b), found): (&(f32, f32), f32)| {
                        let (expected, tolerance) = reference(a.into(), b.into())?;
                        let is_wrong = !is_near(found, expected, tolerance);
                        is_wrong.then(|| format!("{text} is {found:e}, not {expected:e}, for {a:e} and {b:e} on {device}"))
                    };
                    faults.extend(pairs.iter().zip(row).filter_map(fault).take(3));
                }
            }
            assert!(faults.is_empty(), "{faults:#?}");
        }
    };
    (@first $first:expr $(, $second:expr)?) => { $first };
}

/// A subnormal result may be flushed to zero.
fn is_near(found: f32, expected: f64, tolerance: f64) -> bool {
    let error = (f64::from(found) - expected).abs();
    let is_same = found == expected as f32 || (found.is_nan() && expected.is_nan());
    is_same || (expected.is_finite() && error <= (tolerance * expected.abs()).max(f32::MIN_POSITIVE.into()))
}

/// By a series whose terms all have one sign.
fn erf(x: f64) -> f64 {
    let x = x.clamp(-6.0, 6.0);
    let terms = (1..200).scan(x, |term, n| Some(std::mem::replace(term, *term * 2.0 * x * x / f64::from(2 * n + 1))));
    terms.sum::<f64>() * (-x * x).exp() * std::f64::consts::FRAC_2_SQRT_PI
}

/// `exp` itself is only so accurate: WGSL allows it `3 + 2|x|` units in the last place.
fn as_exp(x: f64) -> f64 {
    1e-6 + 2.4e-7 * x.abs().min(90.0)
}

fn is_moderate(x: f64) -> bool {
    (1e-4..1e4).contains(&x.abs())
}

floats! { roots_and_inverse_functions_agree_with_std: |a, b|
    a.cbrt(), 1e-6;
    a.hypot(b), 1e-6;
    a.rsqrt() => a.sqrt().recip(), 1e-6, if a > 0.0 && a.is_finite();
    a.asin(), 1e-6;
    a.acos(), 1e-6;
    a.atan(), 1e-6;
    a.atan2(b), 1e-6;
    a.erf() => erf(a), 1e-6;
    a.zip(b).map(|(x, y)| x.erf() * y.abs().rsqrt()) => erf(a) / b.abs().sqrt(), 2e-6, if is_moderate(b);
}

floats! { exponentials_and_logarithms_agree_with_std: |a, b|
    a.exp_m1(), as_exp(a);
    a.sinh(), as_exp(a);
    a.cosh(), as_exp(a);
    a.ln_1p(), 1e-6;
    a.asinh(), 1e-6;
    a.acosh(), 1e-6;
    a.atanh(), 1e-6;
    a.log10(), 1e-6, if a.is_finite() && a > 0.0 && a.log2().abs() > 1.0;
    a.log(b), 2e-6, if [a, b].iter().all(|x| x.is_finite() && *x > 0.0 && x.log2().abs() > 1.0);
    a.tan(), 1e-5, if (0.1..1.4).contains(&a.abs());
    a.sin_cos().0, 1e-5, if (0.1..1.4).contains(&a.abs());
    a.sin_cos().1, 1e-5, if (0.1..1.4).contains(&a.abs());
}

floats! { arithmetic_on_floats_agrees_with_std: |a, b|
    a.round_ties_even(), 0.0;
    a.fract(), 0.0;
    a.signum(), 0.0;
    a.copysign(b), 0.0, if !b.is_nan();
    a.midpoint(b), 1e-7;
    a.to_degrees(), 2e-7;
    a.to_radians(), 2e-7;
    a.mul_add(b, 1.0) => a * b + 1.0, 2e-7, if a * b > 0.0;
    a.rem_euclid(b), 1e-7;
    a.div_euclid(b) => (a as f32).div_euclid(b as f32), 0.0, if is_moderate(a / b) && is_moderate(b);
    a.div_euclid(b), 1e-6, if (1e7..1e30).contains(&(a / b).abs()) && is_moderate(b);
    a.powi(0), 0.0;
    a.powi(2), 0.0;
    a.powi(-7), 1e-6, if is_moderate(a);
    a.round().powi(b.cast::<i32>()) => a.round().powi(b as i32), 0.0, if a.abs() < 8.0 && (0.0..9.0).contains(&b);
    a.powi(b.cast::<i32>()) => a.powi(b as i32), 2e-7 * b.abs().max(1.0), if (0.5..2.0).contains(&a.abs()) && b.abs() < 99.0;
    a.next_up() => (a as f32).next_up(), 0.0;
    a.next_down() => (a as f32).next_down(), 0.0;
    a.is_subnormal(), 0.0;
    a.is_infinite(), 0.0;
    a.is_normal(), 0.0;
    a.is_sign_negative(), 0.0, if !a.is_nan();
    a.is_sign_positive(), 0.0, if !a.is_nan();
}

floats! { floats_saturate_to_narrow_integers: |a, b|
    a.map(|x| x as u8 as f32) => a as u8, 0.0;
    a.map(|x| f32::from(x as i8)) => a as i8, 0.0;
    a.map(|x| (x * 512.0) as u16 as u32) => (a * 512.0) as u16, 0.0;
    a.map(|x| i32::from((x * 512.0) as i16)) => (a * 512.0) as i16, 0.0;
    a.map(|x| f32::from_be_bytes(x.to_be_bytes())) => a, 0.0;
    a.map(|x| x.to_le_bytes()[2] as u32) => (a as f32).to_le_bytes()[2], 0.0, if !a.is_nan();
    a.zip(b).map(|(x, y)| (-1.0..=y).contains(&x)) => (-1.0..=b).contains(&a), 0.0;
}

fn word_pairs() -> Vec<(u32, u32)> {
    let sizes = [0, 1, 2, 3, 7, 31, 32, 33, 128, 255, 256, 46_341, 65_535, 65_536, 0x1_fffe, 0x7fff_ffff, 1 << 31];
    let edges = Vec::from_iter(sizes.into_iter().flat_map(|size: u32| [size, size.wrapping_neg()]));
    let mut rng = fastrand::Rng::with_seed(5);
    let mut any = || (rng.i32(..) >> rng.u32(..32)).cast_unsigned();
    let random = Vec::from_iter((0..2000).map(|_| (any(), any())));
    let squares = (1..=0xffff_u32).rev().step_by(251).flat_map(|root| [(root * root, 2), (root * root - 1, 3)]);
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).chain(random).chain(squares).collect()
}

/// Each expression is compared with itself in plain Rust, or with the one that follows `=>`.
macro_rules! integers {
    ($name:ident: $ty:ident on tiles |$a:ident, $b:ident| $($value:expr $(=> $plain:expr)?;)*) => {
        integers!($name: $ty |$a, $b| $($value, floats!(@first $($plain,)? $value);)*);
    };
    ($name:ident: $ty:ident on scalars |$a:ident, $b:ident| $($value:expr $(=> $plain:expr)?;)*) => {
        integers!($name: $ty |$a, $b| $($a.zip($b).map(|($a, $b)| $value), floats!(@first $($plain,)? $value);)*);
    };
    ($name:ident: $ty:ident |$a:ident, $b:ident| $($value:expr, $plain:expr;)*) => {
        #[test]
        #[allow(unused_variables, clippy::unnecessary_cast)]
        fn $name() {
            kernel!($name: $ty -> u32 |$a, $b| $($value,)*);
            type Reference = fn($ty, $ty) -> u32;
            let cases: &[(&str, Reference)] = &[$((stringify!($value), |$a, $b| $plain as u32)),*];
            let pairs = Vec::from_iter(word_pairs().into_iter().map(|(a, b)| (a as $ty, b as $ty)));
            for device in devices() {
                let rows = rows(device, cases.len(), &pairs, |a, b, out| $name::launch(device, a, b, out));
                for ((text, reference), row) in cases.iter().zip(rows) {
                    for (&(a, b), found) in pairs.iter().zip(row) {
                        assert_eq!(found, reference(a, b), "{text} for {a} and {b} on {device}");
                    }
                }
            }
        }
    };
}

macro_rules! of_either_sign {
    ($on_tiles:ident, $on_scalars:ident: $ty:ident) => {
        integers! { $on_tiles: $ty on tiles |a, b|
            a.count_ones(); a.count_zeros(); a.leading_zeros(); a.leading_ones(); a.trailing_zeros(); a.trailing_ones();
            a.reverse_bits(); a.swap_bytes(); a.abs_diff(b); a.midpoint(b);
            a.saturating_add(b); a.saturating_sub(b); a.saturating_mul(b);
            a.wrapping_add(b); a.wrapping_sub(b); a.wrapping_mul(b);
            a.rotate_left(b.cast::<u32>()) => a.rotate_left(b as u32);
            a.rotate_right(7);
            a.pow(5) => a.wrapping_pow(5);
            a.ilog2() => a.checked_ilog2().unwrap_or(0);
            a.isqrt() => if a > 0 { a.isqrt() } else { 0 };
            a.div_euclid(b) => a.checked_div_euclid(b).unwrap_or(a);
            a.rem_euclid(b) => a.checked_rem_euclid(b).unwrap_or(0);
        }

        integers! { $on_scalars: $ty on scalars |a, b|
            a.checked_add(b).unwrap_or(77); a.checked_sub(b).unwrap_or(77); a.checked_mul(b).unwrap_or(77);
            a.checked_div(b).unwrap_or(77); a.checked_rem(b).unwrap_or(77); a.checked_neg().unwrap_or(77);
            a.overflowing_add(b).1; a.overflowing_sub(b).1; a.overflowing_mul(b).1; a.overflowing_mul(b).0;
            a.overflowing_neg().1; a.wrapping_neg(); a.wrapping_shl(b as u32); a.wrapping_shr(b as u32);
            a.wrapping_pow(b as u32);
            a.pow(40) => a.wrapping_pow(40);
            a.ilog2() => a.checked_ilog2().unwrap_or(0);
            a.isqrt() => if a > 0 { a.isqrt() } else { 0 };
            a.div_euclid(b) => a.checked_div_euclid(b).unwrap_or(a);
            a.rem_euclid(b) => a.checked_rem_euclid(b).unwrap_or(0);
            a as u8 as i32; a as i8 as i32; a as u16 as i32; a as i16 as i32; a as i8 as u16 as u32;
            (a as i8).max(b as i8) as i32; (a as u8) < b as u8;
            (if a < b { a as u16 } else { 300 }) as u32;
            $ty::from_le_bytes([a as u8, b.to_be_bytes()[1], 7, 255_u8]);
        }
    };
}

of_either_sign!(tiles_of_i32_agree_with_std, scalars_of_i32_agree_with_std: i32);
of_either_sign!(tiles_of_u32_agree_with_std, scalars_of_u32_agree_with_std: u32);

/// Each has few enough expressions for lavapipe to build quickly. Division by 0 is as by 1.
macro_rules! past_the_range {
    ($on_tiles:ident, $on_scalars:ident, $of_powers:ident: $ty:ident) => {
        integers! { $on_tiles: $ty on tiles |a, b|
            a.to_le(); a.to_be(); a.wrapping_neg();
            a.ilog10() => a.checked_ilog10().unwrap_or(0);
            a.ilog(b) => a.checked_ilog(b).unwrap_or(0);
            a.wrapping_div(b) => a.wrapping_div(if b == 0 { 1 } else { b });
            a.wrapping_rem(b) => a.wrapping_rem(if b == 0 { 1 } else { b });
            a.wrapping_div_euclid(b) => a.wrapping_div_euclid(if b == 0 { 1 } else { b });
            a.wrapping_rem_euclid(b) => a.wrapping_rem_euclid(if b == 0 { 1 } else { b });
            a.saturating_div(b) => a.saturating_div(if b == 0 { 1 } else { b });
            a.wrapping_shl(b.cast::<u32>()) => a.wrapping_shl(b as u32);
            a.wrapping_shr(b.cast::<u32>()) => a.wrapping_shr(b as u32);
            a.unbounded_shl(b.cast::<u32>()) => a.unbounded_shl(b as u32);
            a.unbounded_shr(b.cast::<u32>()) => a.unbounded_shr(b as u32);
            a.wrapping_pow(3); a.saturating_pow(3);
        }

        integers! { $on_scalars: $ty on scalars |a, b|
            a.checked_div_euclid(b).unwrap_or(77); a.checked_rem_euclid(b).unwrap_or(77);
            a.checked_shl(b as u32).unwrap_or(77); a.checked_shr(b as u32).unwrap_or(77);
            a.overflowing_shl(b as u32).1; a.overflowing_shr(b as u32).0;
            a.overflowing_div(b).1 => b != 0 && a.overflowing_div(b).1;
            a.overflowing_rem(b).0 => if b == 0 { 0 } else { a.overflowing_rem(b).0 };
            a.overflowing_div_euclid(b).0 => if b == 0 { a } else { a.overflowing_div_euclid(b).0 };
            a.overflowing_rem_euclid(b).1 => b != 0 && a.overflowing_rem_euclid(b).1;
            a.wrapping_div(b) => if b == 0 { a } else { a.wrapping_div(b) };
            a.saturating_div(b) => if b == 0 { a } else { a.saturating_div(b) };
            $ty::from_le(a); $ty::from_be(a); $ty::from_ne_bytes(b.to_ne_bytes());
        }

        integers! { $of_powers: $ty on scalars |a, b|
            a.checked_pow(b as u32).unwrap_or(77); a.saturating_pow(b as u32); a.overflowing_pow(b as u32).1;
            a.checked_ilog(b).unwrap_or(77); a.checked_ilog2().unwrap_or(77); a.checked_ilog10().unwrap_or(77);
            a.ilog(3) => a.checked_ilog(3).unwrap_or(0);
            a.ilog10() => a.checked_ilog10().unwrap_or(0);
        }
    };
}

past_the_range!(tiles_of_i32_overflow_as_in_std, scalars_of_i32_overflow_as_in_std, powers_of_i32_agree_with_std: i32);
past_the_range!(tiles_of_u32_overflow_as_in_std, scalars_of_u32_overflow_as_in_std, powers_of_u32_agree_with_std: u32);

integers! { methods_of_tiles_of_i32_alone_agree_with_std: i32 on tiles |a, b|
    a.is_positive(); a.is_negative(); a.cast_unsigned(); a.wrapping_abs(); a.saturating_abs(); a.saturating_neg();
    a.wrapping_add_unsigned(b.cast_unsigned()); a.wrapping_sub_unsigned(b.cast_unsigned());
    a.saturating_add_unsigned(b.cast_unsigned()); a.saturating_sub_unsigned(b.cast_unsigned());
}

integers! { methods_of_tiles_of_u32_alone_agree_with_std: u32 on tiles |a, b|
    a.wrapping_add_signed(b.cast_signed()); a.wrapping_sub_signed(b.cast_signed());
    a.saturating_add_signed(b.cast_signed()); a.saturating_sub_signed(b.cast_signed());
    a.next_multiple_of(b) => u64::from(a).next_multiple_of(b.max(1).into());
}

integers! { methods_of_i32_alone_agree_with_std: i32 on scalars |a, b|
    a.signum(); a.unsigned_abs(); a.is_positive(); a.is_negative(); a.cast_unsigned();
    a.wrapping_abs(); a.saturating_abs(); a.saturating_neg();
    a.checked_abs().unwrap_or(77); a.overflowing_abs().1; a.checked_isqrt().unwrap_or(77);
    a.checked_add_unsigned(b as u32).unwrap_or(77); a.checked_sub_unsigned(b as u32).unwrap_or(77);
    a.overflowing_add_unsigned(b as u32).1; a.overflowing_sub_unsigned(b as u32).1;
}

integers! { methods_of_u32_alone_agree_with_std: u32 on scalars |a, b|
    a.is_power_of_two(); a.is_multiple_of(b); a.cast_signed();
    a.next_power_of_two() => a.checked_next_power_of_two().unwrap_or(0);
    a.div_ceil(b) => if b == 0 { a } else { a.div_ceil(b) };
    a.next_multiple_of(b) => u64::from(a).next_multiple_of(b.max(1).into());
    a.checked_next_multiple_of(b).unwrap_or(77); a.checked_next_power_of_two().unwrap_or(77);
    a.checked_add_signed(b as i32).unwrap_or(77); a.checked_sub_signed(b as i32).unwrap_or(77);
    a.overflowing_add_signed(b as i32).1; a.overflowing_sub_signed(b as i32).1; a.checked_signed_diff(b).unwrap_or(77);
    a.carrying_add(b, a % 2 == 1).0; a.carrying_add(b, true).1; a.borrowing_sub(b, true).0; a.borrowing_sub(b, true).1;
    a.carrying_mul(b, a).0; a.carrying_mul(b, a).1; a.carrying_mul_add(b, a, b).1;
    f32::from_bits(a).is_subnormal();
}

#[tile_kernel]
fn only_erf<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| if cfg!(any()) { x.rsqrt() } else { x.erf() }));
}

#[test]
fn a_module_has_only_the_functions_that_it_calls() {
    let wgsl = only_erf::kernel().wgsl().concat();
    assert!(wgsl.contains("fn erf(") && !wgsl.contains("fn rsqrt(") && !wgsl.contains("fn ln_1p("), "{wgsl}");
}
