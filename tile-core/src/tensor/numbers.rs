//! Numbers as words of one width, by numpy's rules.

use crate::{DType, Element, bf16, f16};

const MAX_DIGITS: usize = 8;

pub(super) fn format_all<T: Element>(values: &[T], precision: Option<usize>) -> Vec<String> {
    let precision = precision.unwrap_or(MAX_DIGITS).min(MAX_DIGITS);
    let words = match T::DTYPE {
        DType::F32 => floats(bytemuck::cast_slice(values), precision, |value| value as f32),
        DType::F16 => floats(bytemuck::cast_slice(values), precision, f16::from_f64),
        DType::BF16 => floats(bytemuck::cast_slice(values), precision, bf16::from_f64),
        _ => values.iter().map(T::to_string).collect(),
    };
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// Words whose points line up once they are aligned to the right.
fn floats<F: Copy + PartialEq + Into<f64>>(values: &[F], precision: usize, narrow: fn(f64) -> F) -> Vec<String> {
    let finite = || values.iter().map(|&value| value.into()).filter(|value: &f64| value.is_finite());
    let sizes = || finite().map(f64::abs).filter(|&size| size > 0.0);
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = most >= 1e8 || least < narrow(1e-4).into() || most / least > 1e3;

    let with_digits =
        |value: f64, digits: usize| if scientific { format!("{value:.digits$e}") } else { format!("{value:.digits$}") };
    // The fewest digits that tell a value from its neighbours, or that show it to the precision.
    let digits_of = |value: f64| {
        let parsed = |digits| with_digits(value, digits).parse().unwrap_or(value);
        let enough = |&digits: &usize| narrow(parsed(digits)) == narrow(value) || parsed(digits) == parsed(precision);
        (0..precision).find(enough).unwrap_or(precision)
    };
    let widest = finite().map(digits_of).max().unwrap_or(0);

    let word = |value: f64| {
        if !value.is_finite() {
            return value.to_string().to_lowercase();
        }
        let digits = if scientific { widest } else { digits_of(value) };
        let (text, point) = (with_digits(value, digits), if digits == 0 { "." } else { "" });
        match text.split_once('e') {
            Some((mantissa, exponent)) => format!("{mantissa}{point}e{:+03}", exponent.parse().unwrap_or(0)),
            None => format!("{text}{point}{}", " ".repeat(widest - digits)),
        }
    };
    values.iter().map(|&value| word(value.into())).collect()
}
