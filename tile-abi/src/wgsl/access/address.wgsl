fn #distance(by: Index) -> i32 {
    var outer = 0;
    @each(!inner) outer += by[?] * launch.#stride?;
    return outer + by[0] * launch.#stride0;
}

fn #address(at: Index) -> i32 {
    return launch.#base + #distance(at);
}
