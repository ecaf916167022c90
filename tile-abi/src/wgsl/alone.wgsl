@compute @workgroup_size(THREADS)
fn main(invocation: Invocation) {
    let place = place_of(invocation);
    if place.live {
        walk(place);
    }
}
