fn invoke(group: vec3<u32>, thread: i32) {
    let place = place_of(group, thread);
    if place.live {
        walk(place);
    }
}
