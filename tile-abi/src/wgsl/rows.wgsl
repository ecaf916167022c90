// A thread makes ROWS runs, one under another along axis DOWN. A round goes down the COLUMN lines
// of inputs under them, and gives each line to every window that holds it.
fn walk_rows(place: Place) {
    var rows = array<array<$Total, RUN>, ROWS>();
    @repeat(ROWS) rows[?] = $identities();
    for (var round = 0; round < launch.rounds; round++) {
        let top = step_of(place, round, 0);
        @repeat(COLUMN) take_line(&rows, place, step_down(top, ?), ?);
    }
    @repeat(ROWS) finish(row_of(place, ?), rows[?]);
}

fn row_of(place: Place, row: i32) -> Place {
    var out = place.out;
    out[DOWN] += row;
    return place_at(out, WHOLE_ROWS || row == 0 || in_grid(out));
}

fn step_down(top: Step, line: i32) -> Step {
    var step = top;
    step.offset[DOWN] += line;
    return step;
}

fn holds(row: i32, line: i32) -> bool {
    return below(line - row * DOWN_STRIDE, DOWN_SIZE);
}

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation) {
    let place = place_of(invocation);
    if place.live {
        walk_rows(place);
    }
}
