fn $identities() -> array<$Total, RUN> {
    var totals = array<$Total, RUN>();
    for (var r = 0; r < RUN; r++) {
        totals[r] = $identity();
    }
    return totals;
}

fn $include(total: $Total, value: $Total, counts: bool) -> $Total {
    if counts {
        return $combine(total, value);
    }
    return total;
}

fn $masked(value: $Total, counts: bool) -> $Total {
    if counts {
        return value;
    }
    return $identity();
}

// Adds a round's short sums to the long ones, which keeps rounding errors small.
fn $join(earlier: array<$Total, RUN>, later: array<$Total, RUN>) -> array<$Total, RUN> {
    var totals = earlier;
    var partial = later;
    if SINGLE_ROUND {
        return partial;
    }
    for (var r = 0; r < RUN; r++) {
        totals[r] = $combine(totals[r], partial[r]);
    }
    return totals;
}
