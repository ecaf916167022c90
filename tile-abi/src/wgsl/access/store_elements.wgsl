fn #store(strip: Strip, results: array<$Value, #LENGTH>) {
    var values = results;
    for (var k = 0; k < #LENGTH; k++) {
        if reaches(strip, k) {
            $put(#element(strip, k), values[k]);
        }
    }
}
