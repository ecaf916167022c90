// WGSL's own inverse and hyperbolic functions may be wrong in the fourth digit, and lose all digits near 0.
fn copysign(size: f32, like: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(size) & 0x7fffffffu) | (bitcast<u32>(like) & 0x80000000u));
}

fn is_sign_negative(x: f32) -> bool {
    return bitcast<i32>(x) < 0;
}

fn is_infinite(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) == 0x7f800000u;
}

fn is_normal(x: f32) -> bool {
    return is_finite(x) & ((bitcast<u32>(x) & 0x7f800000u) != 0u);
}

fn nan_if(fails: bool, x: f32) -> f32 {
    return select(x, float_of(0x7fc00000u), fails);
}

fn signum(x: f32) -> f32 {
    return nan_if(is_nan(x), copysign(1.0, x));
}

fn hypot(a: f32, b: f32) -> f32 {
    let size = max(abs(a), abs(b));
    let scale = select(select(vec2(1.0), vec2(0x1p90f, 0x1p-90f), size < 0x1p-50f), vec2(0x1p-70f, 0x1p70f), size > 0x1p60f);
    let x = a * scale.x;
    let y = b * scale.x;
    let root = nan_if(is_nan(a) | is_nan(b), sqrt(x * x + y * y) * scale.y);
    return select(root, float_of(0x7f800000u), is_infinite(a) | is_infinite(b));
}

// One step of Newton's method mends the logarithm's error.
fn cbrt(x: f32) -> f32 {
    let guess = exp2(log2(abs(x)) * 0.33333334);
    let root = guess + (abs(x) / (guess * guess) - guess) * 0.33333334;
    // lavapipe 25.0 gets `copysign` wrong under this choice.
    return select(x, select(root, -root, x < 0.0), is_normal(x));
}

// A minimax fit in the first octant. A divisor must be below 2^126.
fn angle_of(y: f32, x: f32) -> f32 {
    let most = max(abs(x), abs(y));
    let scale = select(1.0, 0.125, most > 0x1p100f);
    var t = select((min(abs(x), abs(y)) * scale) / (most * scale), 0.0, (most == 0.0) | is_infinite(most));
    t = select(t, 1.0, is_infinite(x) & is_infinite(y));
    let s = t * t;
    let high = ((0.002920603 * s - 0.0163676) * s + 0.043211374) * s - 0.075521775;
    var angle = ((((high * s + 0.10665989) * s - 0.14211051) * s + 0.19993773) * s - 0.33333153) * s * t + t;
    angle = select(angle, 1.5707964 - angle, abs(y) > abs(x));
    angle = select(angle, 3.1415927 - angle, is_sign_negative(x));
    return nan_if(is_nan(x) | is_nan(y), copysign(angle, y));
}

fn other_leg(x: f32) -> f32 {
    return nan_if(!le_f32(abs(x), 1.0), sqrt((1.0 - x) * (1.0 + x)));
}

// Near 0 it is the series of 2 atanh(x / (2 + x)).
fn ln_1p(x: f32) -> f32 {
    let t = x / (2.0 + x);
    let s = t * t;
    let series = (((((s * 0.15384616 + 0.18181819) * s + 0.22222222) * s + 0.2857143) * s + 0.4) * s + 0.6666667) * s + 2.0;
    var result = select(log(1.0 + x), series * t, (x > -0.5) & (x < 1.0));
    result = select(result, x, (abs(x) < 1e-10) | is_infinite(x));
    return nan_if(!le_f32(-1.0, x), select(result, float_of(0xff800000u), x == -1.0));
}

fn exp_m1(x: f32) -> f32 {
    let high = ((x * 2.4801588e-5 + 1.984127e-4) * x + 0.0013888889) * x + 0.008333334;
    let series = ((((high * x + 0.041666668) * x + 0.16666667) * x + 0.5) * x + 1.0) * x;
    return select(exp(x) - 1.0, series, lt_f32(abs(x), 0.5));
}

// e^|x| / 2, which is finite a little beyond e^|x|.
fn half_exp(x: f32) -> f32 {
    return exp2(abs(x) * 1.442695 - 1.0);
}

fn sinh_f32(x: f32) -> f32 {
    let s = x * x;
    let series = ((((s * 2.7557319e-6 + 1.984127e-4) * s + 0.008333334) * s + 0.16666667) * s + 1.0) * x;
    let grown = half_exp(x);
    return select(copysign(grown - 0.25 / grown, x), series, lt_f32(abs(x), 1.0));
}

fn cosh_f32(x: f32) -> f32 {
    let grown = half_exp(x);
    return grown + 0.25 / grown;
}

fn asinh_f32(x: f32) -> f32 {
    let size = abs(x);
    let near = ln_1p(size + (x * x) / (1.0 + sqrt(1.0 + x * x)));
    return select(x, copysign(select(log(size) + 0.6931472, near, size < 4096.0), x), is_finite(x));
}

fn acosh_f32(x: f32) -> f32 {
    let t = x - 1.0;
    let result = select(log(x) + 0.6931472, ln_1p(t + sqrt(t * (x + 1.0))), x < 4096.0);
    return nan_if(!le_f32(1.0, x), select(x, result, is_finite(x)));
}

fn atanh_f32(x: f32) -> f32 {
    let size = abs(x);
    let result = select(0.5 * ln_1p((2.0 * size) / (1.0 - size)), float_of(0x7f800000u), size == 1.0);
    return nan_if(!le_f32(size, 1.0), copysign(result, x));
}

// Minimax fits of erf(x) / x below 1, and of log2(1 - erf(x)) from there to 4, where erf rounds to 1.
fn erf(x: f32) -> f32 {
    let s = x * x;
    let near = ((((-0.00056313246 * s + 0.0049175294) * s - 0.026711294) * s + 0.1128018) * s - 0.37612325) * s + 1.1283791;
    let t = min(abs(x), 4.0);
    let tail = ((((-0.001659437 * t + 0.02131835) * t - 0.12786649) * t - 0.94423574) * t - 1.6121176) * t - 0.0038558745;
    return nan_if(is_nan(x), select(copysign(1.0 - exp2(tail), x), near * x, t < 1.0));
}

// A driver turns a sum of halves into half of a sum, which can overflow.
fn midpoint(a: f32, b: f32) -> f32 {
    let is_large = is_finite(a) & is_finite(b) & (abs(a + b) > 1e38);
    return select((a + b) * 0.5, max(a, b) - abs(a - b) * 0.5, is_large);
}

fn rem_euclid(a: f32, b: f32) -> f32 {
    let rest = rem_f32(a, b);
    // A comparison may take a subnormal for 0.
    return select(rest, rest + abs(b), (bitcast<u32>(rest) > 0x80000000u));
}

// A device's `6.0 / 3.0` may be below 2, so the whole part of the quotient is taken from the exact remainder.
fn div_euclid(a: f32, b: f32) -> f32 {
    let rest = rem_f32(a, b);
    let whole = trunc(select(round((a - rest) / b) + rest / b, a / b, is_nan(rest)));
    return select(whole, whole - signum(b), lt_f32(rest, 0.0));
}

fn swap_bytes(x: u32) -> u32 {
    return (x << 24u) | ((x & 0xff00u) << 8u) | ((x >> 8u) & 0xff00u) | (x >> 24u);
}

// The float's root is within 1 of it.
fn isqrt(x: u32) -> u32 {
    let guess = min(u32(sqrt(f32(x))), 0xffffu);
    return (guess - u32(guess * guess > x)) + u32((guess < 0xffffu) & ((guess + 1u) * (guess + 1u) <= x));
}

// Inside a function, none of these is a constant expression, which WGSL would refuse if it were not finite.
fn rsqrt(x: f32) -> f32 { return inverseSqrt(x); }

fn tan_f32(x: f32) -> f32 { return tan(x); }

fn round_ties_even(x: f32) -> f32 { return round(x); }

fn count_ones(x: u32) -> u32 { return countOneBits(x); }

fn leading_zeros(x: u32) -> u32 { return countLeadingZeros(x); }

fn trailing_zeros(x: u32) -> u32 { return countOneBits(~x & (x - 1u)); }

fn reversed_bits(x: u32) -> u32 { return reverseBits(x); }
