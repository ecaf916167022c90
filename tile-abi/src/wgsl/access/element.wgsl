// Where element `k` of a strip is.
fn #element(strip: Strip, k: i32) -> i32 {
    return #address(strip.origin) + #distance(offset_of(strip, k));
}
