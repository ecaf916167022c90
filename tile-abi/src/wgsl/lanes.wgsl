const $EXCHANGED = RUN * $WORDS * (THREADS / SHUFFLED);
var<workgroup> $exchange: array<u32, $EXCHANGED>;

fn $cell(place: Place, row: i32, r: i32, w: i32) -> i32 {
    return ((r * $WORDS + w) * (LANES / SHUFFLED) + row) * (THREADS / LANES) + place.slot;
}

fn $publish(place: Place, row: i32, own: array<$Total, RUN>) {
    var totals = own;
    for (var r = 0; r < RUN; r++) {
        var words = $pack(totals[r]);
        for (var w = 0; w < $WORDS; w++) {
            $exchange[$cell(place, row, r, w)] = words[w];
        }
    }
}

// Combines `count` published rows that lie `stride` apart.
fn $collect(place: Place, first: i32, stride: i32, count: i32) -> array<$Total, RUN> {
    var totals = $identities();
    for (var i = 0; i < count; i++) {
        for (var r = 0; r < RUN; r++) {
            var words = array<u32, $WORDS>();
            for (var w = 0; w < $WORDS; w++) {
                words[w] = $exchange[$cell(place, first + i * stride, r, w)];
            }
            totals[r] = $combine(totals[r], $unpack(words));
        }
    }
    return totals;
}

// Combines what the lanes of each output hold: by shuffles inside a subgroup, then in at most two
// rounds through workgroup memory. Lane 0 gets the result, and every lane if `broadcast`.
fn $across(place: Place, own: array<$Total, RUN>, broadcast: bool) -> array<$Total, RUN> {
    var totals = own;
    for (var bit = 0; bit < firstTrailingBit(SHUFFLED); bit++) {
        for (var r = 0; r < RUN; r++) {
            var words = $pack(totals[r]);
            for (var w = 0; w < $WORDS; w++) {
                words[w] = swapped(words[w], INNER << u32(bit));
            }
            totals[r] = $combine(totals[r], $unpack(words));
        }
    }
    if LANES > SHUFFLED {
        let row = quotient(place.lane, SHUFFLED);
        let leads = remainder(place.lane, SHUFFLED) == 0;
        if leads {
            $publish(place, row, totals);
        }
        workgroupBarrier();
        if LANES > SHUFFLED * FINALISTS {
            if leads && row < FINALISTS {
                $publish(place, row, $collect(place, row, FINALISTS, LANES / SHUFFLED / FINALISTS));
            }
            workgroupBarrier();
        }
        if broadcast || place.lane == 0 {
            totals = $collect(place, 0, 1, FINALISTS);
        }
    }
    return totals;
}
