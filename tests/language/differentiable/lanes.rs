//! Element-wise work: operators, the methods of `f32`, closures, branches, loops and functions.

use super::array::shape;
use super::{Argument, Generator};

pub type Formula = (&'static str, fn(f64, f64) -> f64);

/// What tiles and scalars both have. Each keeps its methods inside their domains.
pub const FORMULAS: &[Formula] = &[
    ("a + b", |a, b| a + b),
    ("a - b * 0.5", |a, b| a - b * 0.5),
    ("-a * b", |a, b| -a * b),
    ("a / (b * b + 0.5)", |a, b| a / (b * b + 0.5)),
    ("(a + 0.1).abs() % (b * b + 0.7)", |a, b| (a + 0.1).abs() % (b * b + 0.7)),
    ("(a + 0.1).rem_euclid(b * b + 0.7)", |a, b| (a + 0.1).rem_euclid(b * b + 0.7)),
    ("(a * a + 0.5).sqrt() * (b * b + 0.5).rsqrt()", |a, b| ((a * a + 0.5) / (b * b + 0.5)).sqrt()),
    ("(a * a + 0.5).cbrt() + (b * b + 0.5).recip()", |a, b| (a * a + 0.5).cbrt() + (b * b + 0.5).recip()),
    ("a.tanh().exp() + b.sin().exp2()", |a, b| a.tanh().exp() + b.sin().exp2()),
    ("a.cos().exp_m1() * (b * b).ln_1p()", |a, b| a.cos().exp_m1() * (b * b).ln_1p()),
    ("(a * a + 0.5).ln() - (b * b + 0.5).log2()", |a, b| (a * a + 0.5).ln() - (b * b + 0.5).log2()),
    ("(a * a + 0.5).log(b * b + 2.0) + (a * a + 1.0).log10()", |a, b| {
        (a * a + 0.5).log(b * b + 2.0) + (a * a + 1.0).log10()
    }),
    ("(a * a + 0.5).powf(b.sin())", |a, b| (a * a + 0.5).powf(b.sin())),
    ("a.tanh().powi(3) + (b * b + 1.0).powi(-2)", |a, b| a.tanh().powi(3) + (b * b + 1.0).powi(-2)),
    ("a.sin().tan() + b.atan()", |a, b| a.sin().tan() + b.atan()),
    ("(a.sin() * 0.8).asin() * (b.cos() * 0.8).acos()", |a, b| (a.sin() * 0.8).asin() * (b.cos() * 0.8).acos()),
    ("a.atan2(b * b + 0.5) + (a * a + 0.5).hypot(b)", |a, b| a.atan2(b * b + 0.5) + (a * a + 0.5).hypot(b)),
    ("a.sin().sinh() * b.sin().cosh()", |a, b| a.sin().sinh() * b.sin().cosh()),
    ("a.asinh() + (b * b + 1.5).acosh()", |a, b| a.asinh() + (b * b + 1.5).acosh()),
    ("(a.sin() * 0.8).atanh().midpoint(b)", |a, b| (a.sin() * 0.8).atanh().midpoint(b)),
    ("a.sin().erf() + b.to_radians()", |a, b| erf(a.sin()) + b.to_radians()),
    ("(a + 0.1).copysign(b + 0.1) + (b + 0.1).fract()", |a, b| (a + 0.1).copysign(b + 0.1) + (b + 0.1).fract()),
    ("a.mul_add(b, a) + (b + 0.1).floor() * (a + 0.1).signum()", |a, b| {
        a * b + a + (b + 0.1).floor() * (a + 0.1).signum()
    }),
    ("a.clamp(-0.7, 0.6) * b", |a, b| a.clamp(-0.7, 0.6) * b),
];

const ON_TILES: &[Formula] = &[
    ("a.maximum(b)", f64::max),
    ("a.minimum(b) + a.maximum(0.13)", |a, b| a.min(b) + a.max(0.13)),
    ("a.lt(0.13).select(b, a * b)", |a, b| if a < 0.13 { b } else { a * b }),
    ("a.gt(0.13).select(a.ln(), b)", |a, b| if a > 0.13 { a.ln() } else { b }),
    ("PROGRAM_blend(a, b)", blend),
    ("PROGRAM_ratio(a, b)", ratio),
];

pub const ON_SCALARS: &[Formula] = &[
    ("if a > 0.13 { a.sqrt() * b } else if b < 0.13 { -a } else { 0.5 }", |a, b| match (a > 0.13, b < 0.13) {
        (true, _) => a.sqrt() * b,
        (_, true) => -a,
        _ => 0.5,
    }),
    ("a.max(b) - b.min(0.13)", |a, b| a.max(b) - b.min(0.13)),
    ("[a, b, a * b][(a.abs() + 0.13) as usize % 3]", |a, b| [a, b, a * b][(a.abs() + 0.13) as usize % 3]),
    ("{ let mut s = a; for i in 0..12 { s = 0.5 * s.sin() + b / (i + 1) as f32; } s }", |a, b| {
        (0..12).fold(a, |s, i| 0.5 * s.sin() + b / f64::from(i + 1))
    }),
    (
        "{ let (mut s, mut t) = (a * a + 0.13, b); while s < 5.0 { (s, t) = (s * 1.5 + t * t, t.sin()); } s.ln() + t }",
        |a, b| {
            let (mut s, mut t) = (a * a + 0.13, b);
            while s < 5.0 {
                (s, t) = (s * 1.5 + t * t, t.sin());
            }
            s.ln() + t
        },
    ),
];

/// For a magnitude of at most 1.
fn erf(x: f64) -> f64 {
    let powers = (1..20).scan(x, |power, n| Some((std::mem::replace(power, -*power * x * x / f64::from(n)), n)));
    powers.map(|(power, n)| power / f64::from(2 * n - 1)).sum::<f64>() * std::f64::consts::FRAC_2_SQRT_PI
}

fn blend(a: f64, b: f64) -> f64 {
    if b < 0.13 { a * b } else { a.sin() + b }
}

fn ratio(a: f64, b: f64) -> f64 {
    a / (b * b + 1.0)
}

/// The second hides its arguments, so that only its `backward` can give their gradients.
pub fn functions(program: &str) -> String {
    let text = "#[tile_fn]
fn PROGRAM_blend(a: f32, b: f32) -> f32 { if b < 0.13 { return a * b; } a.sin() + b }
#[tile_fn]
fn PROGRAM_slopes(_a: f32, b: f32, ratio: f32, gradient: f32) -> (f32, f32) {
    (gradient / (b * b + 1.0), -2.0 * gradient * ratio * b / (b * b + 1.0))
}
#[tile_fn(backward = PROGRAM_slopes)]
fn PROGRAM_ratio(a: f32, b: f32) -> f32 { (a / (b * b + 1.0)).stop_gradient() }
";
    text.replace("PROGRAM", program)
}

impl Generator {
    pub fn scalar_formula(&mut self) -> Formula {
        let list = if self.rng.bool() { FORMULAS } else { ON_SCALARS };
        list[self.rng.usize(..list.len())]
    }

    pub fn by_lane(&mut self, program: &str) {
        let (a, b) = (self.operand(), if self.rng.usize(..3) == 0 { self.load() } else { self.operand() });
        self.tiles[b].is_used = true;
        let dims = self.tiles[a].dims | self.tiles[b].dims;
        let (mut text, mut formula) = match self.rng.usize(..5) {
            0 | 1 => {
                Some(self.scalar_formula()).map(|(text, it)| (format!("a.zip(b).map(|(a, b)| {text})"), it)).unwrap()
            }
            kind => {
                let list = if kind == 2 { ON_TILES } else { FORMULAS };
                let (text, formula) = list[self.rng.usize(..list.len())];
                (text.replace("PROGRAM", program), formula)
            }
        };
        let mut factor = 1.0;
        if self.rng.usize(..5) == 0 {
            let (is_set, number) = (self.rng.bool(), 0.5 + self.rng.f32());
            let (flag, name) =
                (self.param("bool", Argument::Flag(is_set)), self.param("f32", Argument::Number(number)));
            text = format!("if {flag} {{ ({text}) * {name} }} else {{ a - b }}");
            if is_set { factor = f64::from(number) } else { formula = |a, b| a - b }
        }
        let text = format!("{{ let (a, b) = (t{a}.to::<{0}>(), t{b}.to::<{0}>()); {text} }}", shape(dims));
        self.define(dims, &text, move |values, at| factor * formula(values.tiles[a].at(at), values.tiles[b].at(at)));
    }
}
