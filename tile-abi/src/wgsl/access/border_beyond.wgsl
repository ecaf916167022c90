// A vector that lies outside the input, made of the elements that the border puts there.
fn #beyond(strip: Strip, first: i32) -> $Vector {
    var words = $Vector();
    for (var e = 0; e < $WIDTH; e++) {
        let k = first + e;
        if k >= 0 && k < #LENGTH && (k < strip.pad || k >= INSIDE_END) && strip.live {
            let at = #element(strip, k);
            let word = $[quotient(at, $WIDTH)][remainder(at, $WIDTH) / $PACK];
            let bits = (word >> u32(remainder(at, $PACK) * (32 / $PACK))) & mask_of(32 / $PACK);
            words[e / $PACK] |= bits << u32(e % $PACK * (32 / $PACK));
        }
    }
    return words;
}
