// Only for a buffer whose vectors hold one element.
fn $put(at: i32, value: $Value) {
    $[at][0] = $bits(value);
}
