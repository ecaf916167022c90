fn take_line(rows: ptr<function, array<array<$Total, RUN>, ROWS>>, place: Place, step: Step, line: i32) {
    var inputs = $inputs(step);
    for (var r = 0; r < RUN; r++) {
        var total = $masked(inputs[r * STRIDE], $counts(step, r * STRIDE));
        for (var c = 1; c < CHUNK; c++) {
            let k = r * STRIDE + c * DILATION;
            total = $include(total, inputs[k], is_tap(step, c) & $counts(step, k));
        }
        @repeat(ROWS) if holds(?, line) { (*rows)[?][r] = follow((*rows)[?][r], total, line == ? * DOWN_STRIDE); }
    }
}

// Spares the sum with an identity, which a driver must keep for the sign of zero.
fn follow(earlier: $Total, later: $Total, is_first_line: bool) -> $Total {
    if SINGLE_ROUND && is_first_line {
        return later;
    }
    return $combine(earlier, later);
}
