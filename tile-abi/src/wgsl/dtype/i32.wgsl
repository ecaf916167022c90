const $PACK = 1;

fn $decode(word: u32, slot: i32) -> i32 {
    return bitcast<i32>(word);
}

fn $encode(values: array<i32, 1>) -> u32 {
    return bitcast<u32>(values[0]);
}
