fn #load(strip: Strip) -> array<$Value, #LENGTH> {
    var values = array<$Value, #LENGTH>();
    let shift = firstTrailingBit(u32($WIDTH));
    let first = (#address(strip.origin) - #LEAD) >> shift;
    let further = #distance(strip.offset) >> shift;
    for (var v = 0; v < (#LEAD + #LENGTH + $WIDTH - 1) / $WIDTH; v++) {
        var words = $Vector();
        if reaches(strip, v * $WIDTH - #LEAD) {
            words = $[first + (further + v)];
        } else {
            words = #beyond(strip, v * $WIDTH - #LEAD);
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
