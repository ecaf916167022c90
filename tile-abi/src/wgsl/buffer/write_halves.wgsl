fn $put(at: i32, value: $Value) {
    $[at] = u16($bits(value));
}
