// Other threads may be writing the rest of the word.
fn $put(at: i32, value: $Value) {
    let shift = u32(remainder(at, $PACK) * (32 / $PACK));
    atomicAnd(&$[quotient(at, $PACK)], ~(mask_of(32 / $PACK) << shift));
    atomicOr(&$[quotient(at, $PACK)], $bits(value) << shift);
}
