// The weights of a step. Those of a live output all exist, so their loads have no guard, and can be merged.
fn #strip(place: Place, step: Step) -> Strip {
    var origin = Index();
    var offset = Index();
    @each(!#TAP_AXES) origin[?] = place.out[?];
    @each(#TAP_AXES & inner) origin[0] = step.tap[0];
    @each(#TAP_AXES & !inner) offset[?] = step.tap[?];
    return Strip(origin, offset, true, false, 0, 0, ZERO);
}

// Which of them goes with tap `c` of output `r`.
fn #slot(r: i32, c: i32) -> i32 {
    @each(#TAP_AXES & inner) return c;
    @each(!#TAP_AXES & inner) return r;
}
