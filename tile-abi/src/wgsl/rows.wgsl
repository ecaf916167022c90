// A thread makes ROWS runs, one under another along axis DOWN. A round goes down the COLUMN lines
// of inputs under them, and gives each line to every window that holds it.
fn walk_rows(place: Place) {
    @repeat(ROWS) let row? = row_of(place, ?);
    @repeat(ROWS) var totals? = $identities();
    for (var round = 0; round < launch.rounds; round++) {
        let top = step_of(place, round, 0);
        @repeat(COLUMN) {
            let step? = step_down(top, ?);
            let line? = line_of(step?);
            @holders(?) totals@row = take_line(row@row, step?, @tap, line?, totals@row);
        }
    }
    @repeat(ROWS) finish(row?, totals?);
}

fn row_of(place: Place, row: i32) -> Place {
    var out = place.out;
    out[DOWN] += row;
    return place_at(out, WHOLE_ROWS || row == 0 || in_grid(out));
}

fn invoke(group: vec3<u32>, thread: i32) {
    let place = place_of(group, thread);
    if place.live {
        walk_rows(place);
    }
}
