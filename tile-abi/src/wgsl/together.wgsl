// Threads past the end of the grid take part too, since there are barriers ahead.
@compute @workgroup_size(THREADS)
fn main(invocation: Invocation) {
    walk(place_of(invocation));
}
