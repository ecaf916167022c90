const $PACK = 2;

fn $decode(word: u32, slot: i32) -> f32 {
    let pair = unpack2x16float(word);
    return select(pair.x, pair.y, slot == 1);
}

// WGSL does not define the packing of what rounds past 65504.
fn $half(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let magnitude = bits & 0x7fffffffu;
    let special = ((bits >> 16u) & 0x8000u) | select(0x7c00u, 0x7e00u, magnitude > 0x7f800000u);
    let finite = pack2x16float(vec2(clamp(value, -65504.0, 65504.0), 0.0));
    return select(finite, special, magnitude >= 0x477ff000u);
}

fn $encode(values: array<f32, 2>) -> u32 {
    @if(EXACT_PACK) return pack2x16float(vec2(values[0], values[1]));
    @if(!EXACT_PACK) return $half(values[0]) | ($half(values[1]) << 16u);
}

// By its bits, since NVIDIA's driver takes packing and unpacking again to change nothing.
fn $round(value: f32) -> f32 {
    let bits = bitcast<u32>(value);
    let magnitude = bits & 0x7fffffffu;
    let normal = (magnitude + 0xfffu + ((magnitude >> 13u) & 1u)) & 0xffffe000u;
    let subnormal = bitcast<u32>(round(bitcast<f32>(min(magnitude, 0x38800000u)) * 0x1p24f) * 0x1p-24f);
    let special = select(0x7f800000u, 0x7fc00000u, magnitude > 0x7f800000u);
    let rounded = select(select(normal, subnormal, magnitude < 0x38800000u), special, magnitude >= 0x477ff000u);
    return bitcast<f32>((bits & 0x80000000u) | rounded);
}
