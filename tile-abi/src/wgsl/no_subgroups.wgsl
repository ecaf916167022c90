@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    invoke(group, i32(thread));
}

// Never reached, since SHUFFLED is 1.
fn swapped(word: u32, distance: i32) -> u32 {
    return word;
}
