// What a line adds to each window of a run.
fn line_of(step: Step) -> array<$Total, RUN> {
    var inputs = $counted(step, $inputs(step));
    var totals = array<$Total, RUN>();
    for (var r = 0; r < RUN; r++) {
        totals[r] = inputs[r * STRIDE];
        for (var c = 1; c < CHUNK; c++) {
            totals[r] = $include(totals[r], inputs[r * STRIDE + c * DILATION], is_tap(step, c));
        }
    }
    return totals;
}

fn take_line(place: Place, step: Step, tap: i32, line: array<$Total, RUN>, earlier: array<$Total, RUN>) -> array<$Total, RUN> {
    @if(SINGLE_ROUND) {
        // This spares the sum with an identity, which a driver must keep for the sign of zero.
        if tap == 0 {
            return line;
        }
    }
    var totals = earlier;
    var later = line;
    for (var r = 0; r < RUN; r++) {
        totals[r] = $combine(totals[r], later[r]);
    }
    return totals;
}
