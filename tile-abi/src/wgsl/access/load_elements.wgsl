fn #load(strip: Strip) -> array<$Value, #LENGTH> {
    var values = array<$Value, #LENGTH>();
    for (var k = 0; k < #LENGTH; k++) {
        values[k] = $get(#element(strip, k), reaches(strip, offset_of(strip, k)[0] - strip.offset[0]));
    }
    return values;
}
