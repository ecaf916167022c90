//! The language's arithmetic, as docs/language.md states it.

use super::choice::Choose;
use fastrand::Rng;
use std::cmp::Ordering;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    F32,
    I32,
    U32,
    I64,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F32,
    F16,
    Bf16,
    I32,
    U32,
    U8,
    U16,
    I16,
    I8,
}

/// The sign of a zero and the bits of a NaN are never known.
#[derive(Clone, Copy, Debug)]
pub enum Lane {
    F32(f32),
    I32(i32),
    U32(u32),
    I64(i64),
    Bool(bool),
    /// A float, and how far from it a device may be.
    Near(f32, f32),
    Unknown,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

const FLOAT_EDGES: &[f32] = &[-0.0, 255.5, 256.0, 257.0, 259.0, 2049.0, 65504.0, 65520.0, 0.499_999_97, 8_388_609.0];
const INTEGER_EDGES: &[i64] = &[0xff, 0x100, 0xffff, 0x100_0001, 0x7fff_ffff, 1 << 31, 0xffff_ffff, 1 << 32, i64::MAX];
pub const SPECIALS: &[f32] = &[f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY];

impl Type {
    pub const ALL: &[Self] = &[Self::F32, Self::F32, Self::I32, Self::U32, Self::I64, Self::Bool];
    pub const NUMBERS: &[Self] = &[Self::F32, Self::F32, Self::I32, Self::U32, Self::I64];

    pub fn is_integer(self) -> bool {
        !matches!(self, Self::F32 | Self::Bool)
    }

    pub fn operators(self) -> &'static [&'static str] {
        match self {
            Self::F32 => &["+", "+", "-", "-", "*", "*", "/", "%"],
            Self::Bool => &["&", "|", "^"],
            _ => &["+", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"],
        }
    }

    /// Those that keep the type.
    pub fn functions(self) -> &'static [&'static str] {
        match self {
            Self::F32 => &["-", "abs", "floor", "ceil", "round", "trunc", "round_ties_even", "fract", "signum"],
            Self::I32 => &["-", "abs", "!", "signum", "reverse_bits", "swap_bytes", "isqrt"],
            Self::U32 => {
                &["!", "reverse_bits", "swap_bytes", "isqrt", "count_ones", "leading_zeros", "trailing_zeros", "ilog10"]
            }
            Self::I64 => &["-", "abs", "!"],
            Self::Bool => &["!"],
        }
    }

    /// Those of two values of the type that keep it, and that both scalars and tiles have.
    pub fn methods(self) -> &'static [&'static str] {
        match self {
            Self::F32 => &["copysign", "rem_euclid"],
            Self::I32 | Self::U32 => {
                &["saturating_add", "saturating_sub", "saturating_mul", "rem_euclid", "div_euclid", "midpoint"]
            }
            Self::I64 => &["wrapping_mul"],
            Self::Bool => &[],
        }
    }

    pub fn of(self, number: i64) -> Lane {
        if self == Self::Bool { Lane::Bool(number & 1 == 1) } else { Lane::I64(number).cast(self) }
    }

    pub fn small(self, rng: &mut Rng) -> Lane {
        match self {
            Self::F32 => Lane::F32(f32::from(rng.i8(-9..=9)) / rng.pick(&[1.0, 1.0, 2.0, 4.0])),
            Self::U32 => Lane::U32(rng.u32(..40)),
            _ => self.of(rng.i64(-9..=9)),
        }
    }

    /// A value at or near where something overflows, rounds or is not a number.
    pub fn extreme(self, rng: &mut Rng) -> Lane {
        let sign = rng.pick(&[1, -1]);
        match (self, rng.u8(..3)) {
            (Self::F32, 0) => Lane::F32(rng.pick(SPECIALS)),
            (Self::F32, 1) => Lane::F32(rng.pick(FLOAT_EDGES) * sign as f32),
            (Self::F32, _) => Lane::F32((rng.pick(INTEGER_EDGES) * sign) as f32 * rng.pick(&[0.75, 1.0, 1.0, 2.0])),
            (_, 0) => self.of(rng.i64(..) >> rng.u32(..48)),
            _ => self.of((rng.pick(INTEGER_EDGES) * sign).wrapping_add(rng.i64(-1..=1))),
        }
    }

    pub fn random(self, rng: &mut Rng) -> Lane {
        if rng.one_in(if self == Self::F32 { 12 } else { 4 }) { self.extreme(rng) } else { self.small(rng) }
    }

    /// The result of a maximum of nothing, or of a minimum.
    pub fn limit(self, lowest: bool) -> Lane {
        Lane::F32(if lowest { f32::NEG_INFINITY } else { f32::INFINITY }).cast(self)
    }
}

impl Element {
    pub const ALL: &[Self] =
        &[Self::F32, Self::F16, Self::Bf16, Self::I32, Self::U32, Self::U8, Self::U16, Self::I16, Self::I8];

    pub fn lane(self) -> Type {
        match self {
            Self::I32 | Self::I16 | Self::I8 => Type::I32,
            Self::U32 | Self::U16 | Self::U8 => Type::U32,
            _ => Type::F32,
        }
    }

    pub fn is_narrow_integer(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::I16 | Self::I8)
    }

    /// What a store leaves.
    pub fn round(self, lane: Lane) -> Lane {
        match (self, lane) {
            _ if self.is_narrow_integer() => self.cast(lane),
            (Self::Bf16, Lane::F32(x)) if x.is_finite() => {
                let (below, rest) = (x.to_bits() >> 16, x.to_bits() & 0xffff);
                let up = rest > 0x8000 || (rest == 0x8000 && below % 2 == 1);
                Lane::F32(f32::from_bits((below + u32::from(up)) << 16))
            }
            (Self::F16, Lane::F32(x)) if x.is_finite() && x != 0.0 => match x.abs() {
                65520.0.. => Lane::F32(f32::INFINITY.copysign(x)),
                0.000_1.. if x.to_bits().trailing_zeros() >= 13 => lane,
                size => Lane::Near(x, size / 1024.0 + 0.000_1),
            },
            (Self::F16 | Self::Bf16, Lane::Near(x, error)) if x.abs() < 60000.0 => {
                Lane::Near(x, error + x.abs() / 128.0 + 0.000_1)
            }
            (Self::F16 | Self::Bf16, Lane::Near(..)) => Lane::Unknown,
            _ => lane,
        }
    }

    /// `cast::<Self>()`.
    pub fn cast(self, lane: Lane) -> Lane {
        match self.is_narrow_integer() {
            true => lane.narrowed(&self.to_string()).cast(self.lane()),
            false => self.round(lane.cast(self.lane())),
        }
    }
}

macro_rules! integer {
    ($op:expr, $a:expr, $b:expr) => {
        match $op {
            "+" => $a.wrapping_add($b),
            "-" => $a.wrapping_sub($b),
            "*" | "wrapping_mul" => $a.wrapping_mul($b),
            "saturating_add" => $a.saturating_add($b),
            "saturating_sub" => $a.saturating_sub($b),
            "saturating_mul" => $a.saturating_mul($b),
            "midpoint" => $a.midpoint($b),
            "div_euclid" => $a.checked_div_euclid($b).unwrap_or($a),
            "rem_euclid" => $a.checked_rem_euclid($b).unwrap_or(0),
            "/" | "%" if $b == 0 => [$a, 0][usize::from($op == "%")],
            "/" => $a.wrapping_div($b),
            "%" => $a.wrapping_rem($b),
            "&" => $a & $b,
            "|" => $a | $b,
            "^" => $a ^ $b,
            "<<" => $a.wrapping_shl($b as u32),
            ">>" => $a.wrapping_shr($b as u32),
            "max" | "maximum" => $a.max($b),
            "min" | "minimum" => $a.min($b),
            other => unreachable!("integers have no {other}"),
        }
    };
}

impl Lane {
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::Near(..) | Self::Unknown)
    }

    pub fn is_nan(self) -> bool {
        matches!(self, Self::F32(x) if x.is_nan())
    }

    pub fn truth(self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(truth) } else { None }
    }

    pub fn integer(self) -> Option<i64> {
        match self {
            Self::I32(x) => Some(x.into()),
            Self::U32(x) => Some(x.into()),
            Self::I64(x) => Some(x),
            Self::Bool(x) => Some(x.into()),
            _ => None,
        }
    }

    /// The value of an element.
    pub fn to_f64(self) -> f64 {
        if let Self::F32(x) = self { x.into() } else { self.integer().expect("elements are exact") as f64 }
    }

    /// Whether a device may give `found` for this.
    pub fn allows(self, found: f64) -> bool {
        match self {
            Self::Unknown => true,
            Self::Near(x, error) => (found - f64::from(x)).abs() <= error.into(),
            _ => found == self.to_f64() || (found.is_nan() && self.is_nan()),
        }
    }

    /// Rust for it, which has its type wherever it stands.
    pub fn literal(self) -> String {
        let text = match self {
            Self::F32(x) if x.is_nan() => "f32::NAN".to_owned(),
            Self::F32(f32::INFINITY) => "f32::INFINITY".to_owned(),
            Self::F32(f32::NEG_INFINITY) => "f32::NEG_INFINITY".to_owned(),
            Self::F32(x) => format!("{x:?}"),
            Self::I32(x) => format!("{x}_i32"),
            Self::U32(x) => format!("{x}_u32"),
            Self::I64(x) => format!("{x}_i64"),
            Self::Bool(x) => x.to_string(),
            Self::Near(..) | Self::Unknown => unreachable!("constants are exact"),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    /// Rust's `as`.
    pub fn cast(self, to: Type) -> Self {
        macro_rules! convert {
            ($x:expr) => {
                match to {
                    Type::F32 => Self::F32($x as f32),
                    Type::I32 => Self::I32($x as i32),
                    Type::U32 => Self::U32($x as u32),
                    _ => Self::I64($x as i64),
                }
            };
        }
        match (self, self.integer()) {
            (Self::F32(x), _) => convert!(x),
            (_, Some(x)) => convert!(x),
            (Self::Near(..), _) if to == Type::F32 => self,
            _ => Self::Unknown,
        }
    }

    /// `as` a narrow integer, which any wider one holds.
    pub fn narrowed(self, to: &str) -> Self {
        macro_rules! convert {
            ($x:expr) => {
                Self::I32(match to {
                    "u8" => ($x as u8).into(),
                    "i8" => ($x as i8).into(),
                    "u16" => ($x as u16).into(),
                    _ => ($x as i16).into(),
                })
            };
        }
        match (self, self.integer()) {
            (Self::F32(x), _) => convert!(x),
            (_, Some(x)) => convert!(x),
            _ => Self::Unknown,
        }
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        self.truth().map_or(Self::Unknown, |truth| if truth { then } else { otherwise })
    }

    pub fn unary(self, op: &str) -> Self {
        match (op, self) {
            (_, Self::F32(x)) => float_unary(op, x),
            ("-", Self::I32(x)) => Self::I32(x.wrapping_neg()),
            ("-", Self::I64(x)) => Self::I64(x.wrapping_neg()),
            ("abs", Self::I32(x)) => Self::I32(x.wrapping_abs()),
            ("abs", Self::I64(x)) => Self::I64(x.wrapping_abs()),
            ("signum", Self::I32(x)) => Self::I32(x.signum()),
            ("isqrt", Self::I32(x)) => Self::I32(x.checked_isqrt().unwrap_or(0)),
            ("reverse_bits" | "swap_bytes", Self::I32(_)) => self.cast(Type::U32).unary(op).cast(Type::I32),
            ("isqrt", Self::U32(x)) => Self::U32(x.isqrt()),
            ("reverse_bits", Self::U32(x)) => Self::U32(x.reverse_bits()),
            ("swap_bytes", Self::U32(x)) => Self::U32(x.swap_bytes()),
            ("ilog10", Self::U32(x)) => Self::U32(x.checked_ilog10().unwrap_or(0)),
            ("count_ones", Self::U32(x)) => Self::U32(x.count_ones()),
            ("leading_zeros", Self::U32(x)) => Self::U32(x.leading_zeros()),
            ("trailing_zeros", Self::U32(x)) => Self::U32(x.trailing_zeros()),
            ("!", Self::I32(x)) => Self::I32(!x),
            ("!", Self::U32(x)) => Self::U32(!x),
            ("!", Self::I64(x)) => Self::I64(!x),
            ("!", Self::Bool(x)) => Self::Bool(!x),
            ("from_bits", Self::U32(x)) => exactly(f32::from_bits(x).into()),
            _ => Self::Unknown,
        }
    }

    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::F32(a), Self::F32(b)) => a.partial_cmp(&b),
            _ => Some(self.integer()?.cmp(&other.integer()?)),
        }
    }

    pub fn binary(self, op: &str, other: Self) -> Self {
        if !self.is_exact() || !other.is_exact() {
            return Self::Unknown;
        }
        let is = |test: fn(Ordering) -> bool| self.order(other).is_some_and(test);
        match (op, self, other) {
            ("==" | "eq", ..) => Self::Bool(is(Ordering::is_eq)),
            ("!=" | "ne", ..) => Self::Bool(!is(Ordering::is_eq)),
            ("<" | "lt", ..) => Self::Bool(is(Ordering::is_lt)),
            ("<=" | "le", ..) => Self::Bool(is(Ordering::is_le)),
            (">" | "gt", ..) => Self::Bool(is(Ordering::is_gt)),
            (">=" | "ge", ..) => Self::Bool(is(Ordering::is_ge)),
            (_, Self::F32(a), Self::F32(b)) => float_binary(op, a, b),
            (_, Self::I32(a), Self::I32(b)) => Self::I32(integer!(op, a, b)),
            (_, Self::U32(a), Self::U32(b)) => Self::U32(integer!(op, a, b)),
            (_, Self::I64(a), Self::I64(b)) => Self::I64(integer!(op, a, b)),
            ("&", Self::Bool(a), Self::Bool(b)) => Self::Bool(a & b),
            ("|", Self::Bool(a), Self::Bool(b)) => Self::Bool(a | b),
            ("^", Self::Bool(a), Self::Bool(b)) => Self::Bool(a ^ b),
            _ => unreachable!("{self:?} {op} {other:?} is not well typed"),
        }
    }
}

/// `x`, if an `f32` holds it and no device flushes it to zero.
fn exactly(x: f64) -> Lane {
    let narrow = x as f32;
    if x.is_nan() || (f64::from(narrow) == x && !narrow.is_subnormal()) { Lane::F32(narrow) } else { Lane::Unknown }
}

fn about(x: f32, absolute: f32) -> Lane {
    if x == 0.0 || (1e-30..1e30).contains(&x.abs()) { Lane::Near(x, x.abs() * 1e-4 + absolute) } else { Lane::Unknown }
}

fn is_power_of_two(x: f32) -> bool {
    (1e-30..1e30).contains(&x.abs()) && x.to_bits().trailing_zeros() >= 23
}

fn float_unary(op: &str, x: f32) -> Lane {
    match op {
        "-" => Lane::F32(-x),
        "abs" => Lane::F32(x.abs()),
        "floor" => Lane::F32(x.floor()),
        "ceil" => Lane::F32(x.ceil()),
        "round" => Lane::F32(x.round()),
        "trunc" => Lane::F32(x.trunc()),
        "round_ties_even" => Lane::F32(x.round_ties_even()),
        "fract" if x.is_finite() => Lane::F32(x.fract()),
        "signum" if x != 0.0 => Lane::F32(x.signum()),
        "cbrt" => about(x.cbrt(), 0.0),
        "atan" => about(x.atan(), 0.0),
        "asin" => about(x.asin(), 0.0),
        "asinh" => about(x.asinh(), 0.0),
        "ln_1p" => about(x.ln_1p(), 0.0),
        "exp_m1" => about(x.exp_m1(), 0.0),
        "cosh" => about(x.cosh(), 0.0),
        "is_nan" => Lane::Bool(x.is_nan()),
        "is_finite" => Lane::Bool(x.is_finite()),
        "to_bits" if x != 0.0 && !x.is_nan() => Lane::U32(x.to_bits()),
        "recip" => float_binary("/", 1.0, x),
        "tanh" => about(x.tanh(), 1e-4),
        "exp" if x == f32::NEG_INFINITY => Lane::F32(0.0),
        "exp" if x.abs() < 60.0 => about(x.exp(), 0.0),
        "exp2" if x.abs() < 60.0 => about(x.exp2(), 0.0),
        "sqrt" if x > 0.0 => about(x.sqrt(), 0.0),
        "ln" if x > 0.0 => about(x.ln(), 1e-6),
        "log2" if x > 0.0 => about(x.log2(), 1e-6),
        "sin" if x.abs() <= 3.0 => about(x.sin(), 5e-4),
        "cos" if x.abs() <= 3.0 => about(x.cos(), 5e-4),
        _ => Lane::Unknown,
    }
}

fn float_binary(op: &str, a: f32, b: f32) -> Lane {
    let (wide_a, wide_b) = (f64::from(a), f64::from(b));
    match op {
        "maximum" | "minimum" if a.is_nan() || b.is_nan() => Lane::F32(f32::NAN),
        "max" | "maximum" => Lane::F32(a.max(b)),
        "min" | "minimum" => Lane::F32(a.min(b)),
        "powf" if a != 0.0 && [0.0, 1.0].contains(&a.powf(b)) && !a.is_normal() => Lane::F32(a.powf(b)),
        "powf" if a != 0.0 && a.powf(b).is_nan() => Lane::F32(f32::NAN),
        "powf" if a != 0.0 && a.powf(b) != 0.0 => about(a.powf(b), 0.0),
        "%" => exactly((a % b).into()),
        "rem_euclid" if a % b < 0.0 => sum(&[exactly((a % b).into()), Lane::F32(b.abs())], Type::F32),
        "rem_euclid" => exactly((a % b).into()),
        "copysign" if b != 0.0 && !b.is_nan() => Lane::F32(a.copysign(b)),
        "hypot" => about(a.hypot(b), 0.0),
        "atan2" if a != 0.0 => about(a.atan2(b), 0.0),
        // A driver may take `x - x` and `x * 0` for 0, and `x / x` for 1.
        _ if !a.is_finite() && !b.is_finite() => Lane::Unknown,
        "*" | "/" if (a == 0.0 || b == 0.0) && !(a * b).is_finite() => Lane::Unknown,
        "+" => sum(&[Lane::F32(a), Lane::F32(b)], Type::F32),
        "-" => sum(&[Lane::F32(a), Lane::F32(-b)], Type::F32),
        "*" => exactly(wide_a * wide_b),
        "/" if is_power_of_two(b) => exactly(wide_a / wide_b),
        "/" if b.is_normal() && b.abs() < 1e30 => about(a / b, 1e-30),
        _ => Lane::Unknown,
    }
}

/// The sum, if it is the same in every order.
pub fn sum(lanes: &[Lane], ty: Type) -> Lane {
    if ty != Type::F32 || !lanes.iter().all(|lane| lane.is_exact()) {
        return lanes.iter().fold(ty.of(0), |total, &lane| total.binary("+", lane));
    }
    let (mut total, mut size, mut grain) = (0.0, 0.0, f64::INFINITY);
    for x in lanes.iter().map(|lane| lane.to_f64()) {
        total += x;
        if x.is_finite() && x != 0.0 {
            size += x.abs();
            // The weight of its last bit that is set.
            grain = grain
                .min(x.abs() / ((x.to_bits() << 12 >> 12 | 1 << 52) >> x.to_bits().trailing_zeros().min(52)) as f64);
        }
    }
    let is_exact = size < grain * 16_777_216.0 && grain > 1e-30;
    if size < 1e38 && (is_exact || !total.is_finite()) { exactly(total) } else { Lane::Unknown }
}
