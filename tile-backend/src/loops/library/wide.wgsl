// In these a 64-bit integer is its low word, then its high one.
fn i64_from_i32(x: i32) -> vec2u {
    return bitcast<vec2u>(vec2(x, x >> 31u));
}

fn is_negative(a: vec2u) -> bool {
    return a.y >= 0x80000000u;
}

fn add_i64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn sub_i64(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn neg_i64(a: vec2u) -> vec2u {
    return sub_i64(vec2u(), a);
}

fn abs_i64(a: vec2u) -> vec2u {
    return select(a, neg_i64(a), is_negative(a));
}

fn mul_i64(a: vec2u, b: vec2u) -> vec2u {
    let halves = vec4(a.x & 0xffffu, a.x >> 16u, b.x & 0xffffu, b.x >> 16u);
    let middle = halves.y * halves.z + ((halves.x * halves.z) >> 16u);
    let carry = (halves.x * halves.w + (middle & 0xffffu)) >> 16u;
    return vec2u(a.x * b.x, halves.y * halves.w + (middle >> 16u) + carry + a.x * b.y + a.y * b.x);
}

fn shl_i64(a: vec2u, amount: u32) -> vec2u {
    let bits = amount & 31u;
    let shifted = vec2u(a.x << bits, (a.y << bits) | ((a.x >> 1u) >> (31u - bits)));
    return select(shifted, vec2u(0u, shifted.x), amount >= 32u);
}

fn shr_i64(a: vec2u, amount: u32) -> vec2u {
    let bits = amount & 31u;
    let high = bitcast<i32>(a.y) >> bits;
    return select(vec2u((a.x >> bits) | ((a.y << 1u) << (31u - bits)), bitcast<u32>(high)), i64_from_i32(high), amount >= 32u);
}

fn lt_u64(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn eq_i64(a: vec2u, b: vec2u) -> bool {
    return all(a == b);
}

fn lt_i64(a: vec2u, b: vec2u) -> bool {
    return lt_u64(a, b) != (is_negative(a) != is_negative(b));
}

fn le_i64(a: vec2u, b: vec2u) -> bool {
    return !lt_i64(b, a);
}

fn max_i64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, lt_i64(a, b));
}

fn min_i64(a: vec2u, b: vec2u) -> vec2u {
    return select(b, a, lt_i64(a, b));
}

// Rounds once: the bits that are shifted out leave a mark in the last place.
fn f32_from_u64(a: vec2u) -> f32 {
    let zeros = countLeadingZeros(a.y);
    let top = shl_i64(a, zeros);
    return f32(top.y | u32(top.x != 0u)) * bitcast<f32>((159u - zeros) << 23u);
}

fn f32_from_i64(a: vec2u) -> f32 {
    let size = f32_from_u64(abs_i64(a));
    return select(size, -size, is_negative(a));
}

// For 0 <= x < 2^64.
fn u64_from_f32(x: f32) -> vec2u {
    let bits = bitcast<u32>(x);
    let digits = vec2u((bits & 0x7fffffu) | 0x800000u, 0u);
    return select(shl_i64(digits, (bits >> 23u) - 150u), vec2u(u32(min(x, 0x1p24f)), 0u), x < 0x1p24f);
}

fn i64_from_f32(x: f32) -> vec2u {
    let size = u64_from_f32(min(abs(x), 0x1p63f));
    let positive = select(size, vec2u(0xffffffffu, 0x7fffffffu), is_negative(size));
    return select(select(positive, neg_i64(size), x < 0.0), vec2u(), is_nan(x));
}

// A guess at the quotient that is never too high, and right to 18 bits.
fn refined(quotient: vec2u, a: vec2u, b: vec2u) -> vec2u {
    let rest = f32_from_u64(sub_i64(a, mul_i64(quotient, b)));
    return add_i64(quotient, u64_from_f32(rest * (0x1.ffffcp-1f / f32_from_u64(b))));
}

fn div_i64(dividend: vec2u, divisor: vec2u) -> vec2u {
    let a = abs_i64(dividend);
    let b = select(abs_i64(divisor), vec2u(1u, 0u), all(divisor == vec2u()));
    var size = vec2u(a.x / b.x, 0u);
    if (a.y | b.y) != 0u {
        let guess = refined(refined(refined(refined(vec2u(), a, b), a, b), a, b), a, b);
        size = add_i64(guess, vec2u(u32(!lt_u64(sub_i64(a, mul_i64(guess, b)), b)), 0u));
    }
    return select(size, neg_i64(size), is_negative(dividend) != is_negative(divisor));
}

fn rem_i64(a: vec2u, b: vec2u) -> vec2u {
    return select(sub_i64(a, mul_i64(div_i64(a, b), b)), vec2u(), all(b == vec2u()));
}
