fn #beyond(strip: Strip, first: i32) -> $Vector {
    return $Vector();
}
