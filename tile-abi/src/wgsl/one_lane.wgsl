// The total of one element is that element, and a driver that sees so takes `x - total` for 0 and `x / total` for 1,
// even where `x` is NaN. It cannot know that the top bit of a uniform is clear.
fn $across(place: Place, own: array<$Total, RUN>, broadcast: bool) -> array<$Total, RUN> {
    var totals = own;
    if SINGLE_ROUND && (UNROLL * CHUNK == 1) {
        for (var r = 0; r < RUN; r++) {
            var words = $pack(totals[r]);
            for (var w = 0; w < $WORDS; w++) {
                words[w] ^= u32(launch.tiles) >> 31u;
            }
            totals[r] = $unpack(words);
        }
    }
    return totals;
}
