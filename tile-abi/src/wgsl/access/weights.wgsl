fn #follows_taps(axis: u32) -> bool {
    return ((#TAP_AXES >> axis) & 1) != 0;
}

// The weights of a step. Those of a live output all exist, so their loads have no guard, and can be merged.
fn #strip(place: Place, step: Step) -> Strip {
    var origin = Index();
    var offset = Index();
    origin[0] = select(place.out[0], step.tap[0], #follows_taps(0u));
    @each(!inner) origin[?] = select(place.out[?], 0, #follows_taps(?u));
    @each(!inner) offset[?] = select(0, step.tap[?], #follows_taps(?u));
    return Strip(origin, offset, true, false, 0, 0, ZERO);
}

// Which of them goes with tap `c` of output `r`.
fn #slot(r: i32, c: i32) -> i32 {
    return select(r, c, #follows_taps(0u));
}
