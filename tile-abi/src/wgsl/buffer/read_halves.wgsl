fn $get(at: i32, present: bool) -> $Value {
    var word = 0u;
    if present {
        word = u32($[at]);
    }
    return $decode(word, 0);
}
