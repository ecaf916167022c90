const $PACK = 4;

fn $decode(word: u32, slot: i32) -> u32 {
    return (word >> u32(8 * slot)) & 0xffu;
}

fn $encode(values: array<u32, 4>) -> u32 {
    return (values[0] & 0xffu) | ((values[1] & 0xffu) << 8u) | ((values[2] & 0xffu) << 16u) | (values[3] << 24u);
}
