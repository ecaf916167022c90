fn $across(place: Place, own: array<$Total, RUN>, broadcast: bool) -> array<$Total, RUN> {
    return own;
}
