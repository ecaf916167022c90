const $PACK = 2;

fn $decode(word: u32, slot: i32) -> f32 {
    return bitcast<f32>(select(word << 16u, word & 0xffff0000u, slot == 1));
}

// Rounds the upper half to nearest even. The carry would turn some NaNs into other values.
fn $nearest(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits + 0x7fffu + ((bits >> 16u) & 1u), 0x7fc00000u, (bits & 0x7fffffffu) > 0x7f800000u);
}

fn $encode(values: array<f32, 2>) -> u32 {
    return ($nearest(values[0]) >> 16u) | ($nearest(values[1]) & 0xffff0000u);
}

fn $round(value: f32) -> f32 {
    return bitcast<f32>($nearest(value) & 0xffff0000u);
}
