fn $get(at: i32, present: bool) -> $Value {
    var word = 0u;
    if present {
        word = $[quotient(at, $WIDTH)][remainder(at, $WIDTH) / $PACK];
    }
    return $decode(word, remainder(at, $PACK));
}
