// Where element `k` of a strip is, in a tensor that starts again for each window along axis 0.
fn #element(strip: Strip, k: i32) -> i32 {
    var origin = strip.origin;
    var offset = along(strip.offset, k);
    offset[0] = remainder(select(origin[0], 0, CHUNK == launch.size0) + offset[0], launch.size0);
    origin[0] = 0;
    return #address(origin) + #distance(offset);
}
