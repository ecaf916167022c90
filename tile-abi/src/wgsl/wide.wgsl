// A 64-bit integer: the low word, then the high.
alias I64 = vec2<u32>;

fn i64_from_i32(x: i32) -> I64 {
    return bitcast<I64>(vec2(x, x >> 31u));
}

fn is_negative(a: I64) -> bool {
    return a.y >= 0x80000000u;
}

fn add_i64(a: I64, b: I64) -> I64 {
    let low = a.x + b.x;
    return I64(low, a.y + b.y + u32(low < a.x));
}

fn sub_i64(a: I64, b: I64) -> I64 {
    return I64(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn neg_i64(a: I64) -> I64 {
    return sub_i64(I64(), a);
}

fn abs_i64(a: I64) -> I64 {
    return select(a, neg_i64(a), is_negative(a));
}

fn mul_i64(a: I64, b: I64) -> I64 {
    let halves = vec4(a.x & 0xffffu, a.x >> 16u, b.x & 0xffffu, b.x >> 16u);
    let middle = halves.y * halves.z + ((halves.x * halves.z) >> 16u);
    let carry = (halves.x * halves.w + (middle & 0xffffu)) >> 16u;
    return I64(a.x * b.x, halves.y * halves.w + (middle >> 16u) + carry + a.x * b.y + a.y * b.x);
}

fn shl_i64(a: I64, amount: u32) -> I64 {
    let bits = amount & 31u;
    let shifted = I64(a.x << bits, (a.y << bits) | ((a.x >> 1u) >> (31u - bits)));
    return select(shifted, I64(0u, shifted.x), amount >= 32u);
}

fn shr_i64(a: I64, amount: u32) -> I64 {
    let bits = amount & 31u;
    let high = bitcast<i32>(a.y) >> bits;
    return select(I64((a.x >> bits) | ((a.y << 1u) << (31u - bits)), bitcast<u32>(high)), i64_from_i32(high), amount >= 32u);
}

fn lt_u64(a: I64, b: I64) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn eq_i64(a: I64, b: I64) -> bool {
    return all(a == b);
}

fn lt_i64(a: I64, b: I64) -> bool {
    return lt_u64(a, b) != (is_negative(a) != is_negative(b));
}

fn le_i64(a: I64, b: I64) -> bool {
    return !lt_i64(b, a);
}

fn max_i64(a: I64, b: I64) -> I64 {
    return select(a, b, lt_i64(a, b));
}

fn min_i64(a: I64, b: I64) -> I64 {
    return select(b, a, lt_i64(a, b));
}

// Rounds once: the bits that are shifted out leave a mark in the last place.
fn f32_from_u64(a: I64) -> f32 {
    let zeros = countLeadingZeros(a.y);
    let top = shl_i64(a, zeros);
    return f32(top.y | u32(top.x != 0u)) * bitcast<f32>((159u - zeros) << 23u);
}

fn f32_from_i64(a: I64) -> f32 {
    let size = f32_from_u64(abs_i64(a));
    return select(size, -size, is_negative(a));
}

// For 0 <= x < 2^64.
fn u64_from_f32(x: f32) -> I64 {
    let bits = bitcast<u32>(x);
    let digits = I64((bits & 0x7fffffu) | 0x800000u, 0u);
    return select(shl_i64(digits, (bits >> 23u) - 150u), I64(u32(min(x, 0x1p24f)), 0u), x < 0x1p24f);
}

fn i64_from_f32(x: f32) -> I64 {
    let size = u64_from_f32(min(abs(x), 0x1p63f));
    let positive = select(size, I64(0xffffffffu, 0x7fffffffu), is_negative(size));
    return select(select(positive, neg_i64(size), x < 0.0), I64(), is_nan(x));
}

// A guess at the quotient that is never too high, and right to 18 bits.
fn refined(quotient: I64, a: I64, b: I64) -> I64 {
    let rest = f32_from_u64(sub_i64(a, mul_i64(quotient, b)));
    return add_i64(quotient, u64_from_f32(rest * (0x1.ffffcp-1f / f32_from_u64(b))));
}

// It has no loop, since some drivers cap the iterations of an invocation.
fn div_i64(dividend: I64, divisor: I64) -> I64 {
    let a = abs_i64(dividend);
    let b = select(abs_i64(divisor), I64(1u, 0u), all(divisor == I64()));
    var size = I64(a.x / b.x, 0u);
    if (a.y | b.y) != 0u {
        let guess = refined(refined(refined(refined(I64(), a, b), a, b), a, b), a, b);
        size = add_i64(guess, I64(u32(!lt_u64(sub_i64(a, mul_i64(guess, b)), b)), 0u));
    }
    return select(size, neg_i64(size), is_negative(dividend) != is_negative(divisor));
}

fn rem_i64(a: I64, b: I64) -> I64 {
    return select(sub_i64(a, mul_i64(div_i64(a, b), b)), I64(), all(b == I64()));
}
