fn take_line(rows: ptr<function, array<array<$Total, RUN>, ROWS>>, place: Place, step: Step, line: i32) {
    let inputs = $inputs(step);
    @repeat(ROWS) if holds(?, line) { (*rows)[?] = $take(row_of(place, ?), as_tap(step, line - ? * DOWN_STRIDE), inputs, (*rows)[?]); }
}

fn as_tap(step: Step, tap: i32) -> Step {
    var numbered = step;
    numbered.tap[DOWN] = tap;
    return numbered;
}
