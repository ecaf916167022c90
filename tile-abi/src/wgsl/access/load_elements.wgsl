fn #load(strip: Strip) -> array<$Value, #LENGTH> {
    var values = array<$Value, #LENGTH>();
    for (var k = 0; k < #LENGTH; k++) {
        let at = element_of(strip, k);
        values[k] = $get(#address(at), reaches(strip, at[0]));
    }
    return values;
}
