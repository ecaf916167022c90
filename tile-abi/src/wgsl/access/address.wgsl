fn #address(at: Index) -> i32 {
    var address = launch.#base;
    @each(!inner) address += at[?] * launch.#stride?;
    return address + at[0] * launch.#stride0;
}
