fn #store(strip: Strip, results: array<$Value, #LENGTH>) {
    var values = results;
    let first = quotient(#address(strip.origin), $WIDTH) + quotient(#distance(strip.offset), $WIDTH);
    for (var v = 0; v < #LENGTH / $WIDTH; v++) {
        var words = $Vector();
        for (var w = 0; w < $WIDTH / $PACK; w++) {
            var packed = array<$Value, $PACK>();
            for (var e = 0; e < $PACK; e++) {
                packed[e] = values[v * $WIDTH + w * $PACK + e];
            }
            words[w] = $encode(packed);
        }
        if reaches(strip, v * $WIDTH) {
            @if(#PARTIAL) {
                // Rows start on a vector, so what follows a row's end is no other thread's to write.
                let left = strip.end - strip.origin[0] - (strip.offset[0] + v * $WIDTH);
                if left < $WIDTH {
                    var old = $[first + v];
                    for (var w = 0; w < $WIDTH / $PACK; w++) {
                        let fresh = mask_of((left - w * $PACK) * (32 / $PACK));
                        words[w] = (words[w] & fresh) | (old[w] & ~fresh);
                    }
                }
            }
            $[first + v] = words;
        }
    }
}
