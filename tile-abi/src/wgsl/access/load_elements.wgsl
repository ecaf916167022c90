fn #load(strip: Strip) -> array<$Value, #LENGTH> {
    var values = array<$Value, #LENGTH>();
    var at = strip.at;
    for (var k = 0; k < #LENGTH; k++) {
        at[0] = bordered(strip.at[0] + k, strip.end, strip.border);
        values[k] = $get(address(#SLOT, #STEP, at), reaches(strip, at[0]));
    }
    return values;
}
