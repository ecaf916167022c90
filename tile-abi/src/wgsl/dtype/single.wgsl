// One element, in the low bits.
fn $bits(value: $Value) -> u32 {
    var values = array<$Value, $PACK>();
    values[0] = value;
    return $encode(values);
}
