// A function hides the constant from the shader compiler, which refuses an infinity even in code that never runs.
fn float_of(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

// WGSL may assume that no float is NaN, so the bits are tested.
fn is_nan(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

fn is_finite(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u;
}

fn eq_f32(a: f32, b: f32) -> bool {
    return (a == b) & !(is_nan(a) | is_nan(b));
}

fn lt_f32(a: f32, b: f32) -> bool {
    return (a < b) & !(is_nan(a) | is_nan(b));
}

fn le_f32(a: f32, b: f32) -> bool {
    return (a <= b) & !(is_nan(a) | is_nan(b));
}

fn maximum(a: f32, b: f32) -> f32 {
    return select(max(a, b), float_of(0x7fc00000u), is_nan(a) | is_nan(b));
}

fn minimum(a: f32, b: f32) -> f32 {
    return select(min(a, b), float_of(0x7fc00000u), is_nan(a) | is_nan(b));
}

fn max_number(a: f32, b: f32) -> f32 {
    return select(select(max(a, b), a, is_nan(b)), b, is_nan(a));
}

fn min_number(a: f32, b: f32) -> f32 {
    return select(select(min(a, b), a, is_nan(b)), b, is_nan(a));
}

// Turns a float's bits into an integer of the same order, and back.
fn flipped(bits: i32) -> i32 {
    return bits ^ ((bits >> 31u) & 0x7fffffff);
}

// The same in fewer operations, with minus infinity at the bottom. The negative NaNs wrap round to the positive ones.
fn mirrored(bits: i32) -> i32 {
    return select(bits, 0x7f800000 - bits, (bits < 0));
}

// An integer whose maximum is the float's. All NaNs are above infinity if they propagate, else below minus infinity, but
// above the identity.
fn key_of(x: f32, propagate: bool) -> i32 {
    let bits = bitcast<i32>(x);
    return select(max(flipped(bits) + 0x7fffff, -0x7fffffff), mirrored(bits), propagate);
}

fn value_of(key: i32, propagate: bool) -> f32 {
    let number = select(bitcast<f32>(flipped(key - 0x7fffff)), float_of(0xff800000u), key < -0x7fffffff);
    return select(number, bitcast<f32>(mirrored(key)), propagate);
}

// WGSL's own rounds ties to even.
fn round_away(x: f32) -> f32 {
    let whole = trunc(x);
    return select(whole, whole + sign(x), is_finite(x) & (abs(x - whole) >= 0.5));
}

// Some drivers overflow on the way to 1.
fn safe_tanh(x: f32) -> f32 {
    return select(tanh(clamp(x, -15.0, 15.0)), x, is_nan(x));
}

// WGSL's own is defined for a positive base only.
fn powf(base: f32, exponent: f32) -> f32 {
    let size = abs(base);
    let infinity = float_of(0x7f800000u);
    var power = exp2(exponent * log2(size));
    if size == 0.0 || !is_finite(size) || !is_finite(exponent) {
        power = select(0.0, infinity, (size > 1.0) == (exponent > 0.0));
    }
    let is_whole = trunc(exponent) == exponent;
    let is_odd = is_whole & (trunc(exponent * 0.5) != exponent * 0.5);
    power = select(power, 1.0, size == 1.0);
    power = bitcast<f32>(bitcast<u32>(power) | select(0u, bitcast<u32>(base) & 0x80000000u, is_odd));
    let has_no_root = (base < 0.0) & is_finite(base) & !is_whole;
    power = select(power, float_of(0x7fc00000u), has_no_root | is_nan(base) | is_nan(exponent));
    return select(power, 1.0, eq_f32(exponent, 0.0) | eq_f32(base, 1.0));
}

// `a * b % m`, for `a` and `b` below an `m` of at most 24 bits. The guess at the quotient is within 64 of it, so
// what is left fits a word, whatever the products lose.
fn product_mod(a: u32, b: u32, m: u32) -> u32 {
    let guess = u32((f32(a) * f32(b)) / f32(m));
    return (((a * b) + (64u * m)) - (guess * m)) % m;
}

// WGSL's own is as inexact as the quotient. This one works on the significands, which are `gap` bits apart.
fn rem_f32(a: f32, b: f32) -> f32 {
    let bits = vec2(bitcast<u32>(a), bitcast<u32>(b)) & vec2(0x7fffffffu);
    let scales = max(bits >> vec2(23u), vec2(1u)) - vec2(1u);
    let significands = bits - (scales << vec2(23u));
    let m = max(significands.y, 1u);
    let gap = scales.x - min(scales.x, scales.y);
    var rest = (significands.x << (gap & 7u)) % m;
    if gap > 7u {
        let power = (1u << (gap >> 3u)) % m;
        let square = product_mod(power, power, m);
        let fourth = product_mod(square, square, m);
        rest = product_mod(rest, product_mod(fourth, fourth, m), m);
    }
    let shift = min(countLeadingZeros(rest) - 8u, scales.y);
    let size = select((rest << shift) + ((scales.y - shift) << 23u), 0u, rest == 0u);
    let result = select(size, bits.x, bits.x < bits.y) | (bitcast<u32>(a) & 0x80000000u);
    return bitcast<f32>(select(result, 0x7fc00000u, !is_finite(a) | is_nan(b) | (bits.y == 0u)));
}

// Vulkan leaves the remainder of negative numbers undefined.
fn rem_i32(a: i32, b: i32) -> i32 {
    return select(a - (a / b) * b, 0, (b == 0) | (b == -1));
}

fn i32_from_f32(x: f32) -> i32 {
    return select(select(i32(clamp(x, -0x1p31f, 0x1.fffffep30f)), 0x7fffffff, x >= 0x1p31f), 0, is_nan(x));
}

fn u32_from_f32(x: f32) -> u32 {
    return select(select(u32(clamp(x, 0.0, 0x1.fffffep31f)), 0xffffffffu, x >= 0x1p32f), 0u, is_nan(x));
}
