fn line_of(step: Step) -> $Inputs {
    return $inputs(step);
}

fn take_line(place: Place, step: Step, tap: i32, line: $Inputs, earlier: array<$Total, RUN>) -> array<$Total, RUN> {
    var numbered = step;
    numbered.tap[DOWN] = tap;
    return $take(place, numbered, line, earlier);
}
