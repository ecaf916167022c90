fn #load(strip: Strip) -> array<$Value, #LENGTH> {
    var values = array<$Value, #LENGTH>();
    let first = (#address(strip.at) - #LEAD) >> firstTrailingBit(u32($WIDTH));
    for (var v = 0; v < (#LEAD + #LENGTH + $WIDTH - 1) / $WIDTH; v++) {
        var words = $Vector();
        if reaches(strip, strip.at[0] + (v * $WIDTH - #LEAD)) {
            words = $[first + v];
        }
        for (var e = 0; e < $WIDTH; e++) {
            let k = v * $WIDTH + e - #LEAD;
            if k >= 0 && k < #LENGTH {
                values[k] = $decode(words[e / $PACK], e % $PACK);
            }
        }
    }
    return values;
}
