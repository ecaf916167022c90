const $PACK = 1;

fn $decode(word: u32, slot: i32) -> u32 {
    return word;
}

fn $encode(values: array<u32, 1>) -> u32 {
    return values[0];
}
