fn $first(place: Place, part: i32, r: i32) -> i32 {
    let output = output_number_of_address(along(place.out, r));
    return ($BEFORE * launch.parts + part * $WORDS) * launch.outputs + output * $WORDS;
}

// Leaves this workgroup's part of the fold for a later dispatch.
fn $save(place: Place, own: array<$Total, RUN>) {
    var totals = own;
    for (var r = 0; r < RUN; r++) {
        if place.lane == 0 && reaches(outputs_of(place), r) {
            let words = $pack(totals[r]);
            @repeat(#) parts[$first(place, launch.first_part + place.part, r) + ?] = words[?];
        }
    }
}

// Combines this lane's share of the parts that an earlier dispatch left.
fn $merge(place: Place) -> array<$Total, RUN> {
    var totals = $identities();
    for (var i = 0; i < MERGES; i++) {
        let part = i * LANES + place.lane;
        for (var r = 0; r < RUN; r++) {
            // With no branch round them, the loads are all in flight at once.
            let exists = (part < launch.parts) & reaches(outputs_of(place), r);
            var words = array<u32, $WORDS>();
            @repeat(#) words[?] = parts[select(0, $first(place, part, r), exists) + ?];
            totals[r] = $include(totals[r], $unpack(words), exists);
        }
    }
    return totals;
}
