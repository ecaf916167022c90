fn $get(at: i32, present: bool) -> $Value {
    var word = 0u;
    if present {
        word = atomicLoad(&$[quotient(at, $PACK)]);
    }
    return $decode(word, remainder(at, $PACK));
}
