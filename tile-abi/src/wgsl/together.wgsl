// Threads past the end of the grid take part too, since there are barriers ahead.
fn invoke(group: vec3<u32>, thread: i32) {
    walk(place_of(group, thread));
}
