const F32 = 0i; const F16 = 1i; const BF16 = 2i;

fn decode_float(format: i32, word: u32, slot: i32) -> f32 {
    let bits = select(word, select(word << 16u, word & 0xffff0000u, slot == 1), format == BF16);
    return select(bitcast<f32>(bits), select(unpack2x16float(word).x, unpack2x16float(word).y, slot == 1), format == F16);
}

// WGSL does not define the packing of what rounds past 65504.
fn f16_bits(bits: u32) -> u32 {
    let special = ((bits >> 16u) & 0x8000u) | select(0x7c00u, 0x7e00u, (bits & 0x7fffffffu) > 0x7f800000u);
    let finite = pack2x16float(vec2(clamp(bitcast<f32>(bits), -65504.0, 65504.0), 0.0));
    return select(finite, special, (bits & 0x7fffffffu) >= 0x477ff000u);
}

// Rounds the upper half to nearest even. The carry would turn some NaNs into other values.
fn bf16_nearest(bits: u32) -> u32 {
    return select(bits + 0x7fffu + ((bits >> 16u) & 1u), 0x7fc00000u, (bits & 0x7fffffffu) > 0x7f800000u);
}

fn encode_floats(format: i32, low: f32, high: f32, exact_pack: bool, is_rounded: bool) -> u32 {
    let bits = vec2(bitcast<u32>(low), bitcast<u32>(high));
    let halves = select(f16_bits(bits.x) | (f16_bits(bits.y) << 16u), pack2x16float(vec2(low, high)), exact_pack);
    let tops = select(vec2(bf16_nearest(bits.x), bf16_nearest(bits.y)), bits, is_rounded);
    return select(select(bits.x, (tops.x >> 16u) | (tops.y & 0xffff0000u), format == BF16), halves, format == F16);
}

// By its bits, since NVIDIA's driver takes packing and unpacking again to change nothing.
fn nearest_f16(value: f32) -> f32 {
    let bits = bitcast<u32>(value);
    let magnitude = bits & 0x7fffffffu;
    let normal = (magnitude + 0xfffu + ((magnitude >> 13u) & 1u)) & 0xffffe000u;
    let subnormal = bitcast<u32>(round(bitcast<f32>(min(magnitude, 0x38800000u)) * 0x1p24f) * 0x1p-24f);
    let special = select(0x7f800000u, 0x7fc00000u, magnitude > 0x7f800000u);
    let rounded = select(select(normal, subnormal, (magnitude < 0x38800000u)), special, magnitude >= 0x477ff000u);
    return bitcast<f32>((bits & 0x80000000u) | rounded);
}

fn nearest(format: i32, value: f32) -> f32 {
    let top = bitcast<f32>(bf16_nearest(bitcast<u32>(value)) & 0xffff0000u);
    return select(select(value, top, format == BF16), nearest_f16(value), format == F16);
}

// For a value from 0 to 2²³. The sum leaves it in the low bits, in fewer operations than naga's checked conversion.
fn whole_in_low_bits(value: f32) -> u32 {
    return bitcast<u32>(trunc(value) + 0x1p23f);
}

fn encode_bytes(a: u32, b: u32, c: u32, d: u32) -> u32 {
    return (a & 0xffu) | ((b & 0xffu) << 8u) | ((c & 0xffu) << 16u) | (d << 24u);
}

fn encode_halves(low: u32, high: u32) -> u32 {
    return (low & 0xffffu) | (high << 16u);
}

fn f16_value(bits: u32) -> f32 {
    return unpack2x16float(bits).x;
}

// Kind 1 is from sRGB to linear light, and kind 2 the way back.
fn curve(kind: i32, value: f32) -> f32 {
    let linear = select(pow((max(value, 0.0) + 0.055) / 1.055, 2.4), value / 12.92, value <= 0.04045);
    let coded = select(1.055 * pow(max(value, 0.0031308), 1.0 / 2.4) - 0.055, value * 12.92, value <= 0.0031308);
    return select(select(value, linear, kind == 1), coded, kind == 2);
}
