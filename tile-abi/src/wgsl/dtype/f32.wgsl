const $PACK = 1;

fn $decode(word: u32, slot: i32) -> f32 {
    return bitcast<f32>(word);
}

fn $encode(values: array<f32, 1>) -> u32 {
    return bitcast<u32>(values[0]);
}

fn $round(value: f32) -> f32 {
    return value;
}
