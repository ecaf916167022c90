fn #store(strip: Strip, results: array<$Value, #LENGTH>) {
    var values = results;
    for (var k = 0; k < #LENGTH; k++) {
        if reaches(strip, strip.at[0] + k) {
            $put(#address(along(strip.at, k)), values[k]);
        }
    }
}
