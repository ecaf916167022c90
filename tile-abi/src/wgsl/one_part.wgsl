// Neither is reached, since SPLIT is false.
fn $save(place: Place, own: array<$Total, RUN>) {}

fn $merge(place: Place) -> array<$Total, RUN> {
    return $identities();
}
