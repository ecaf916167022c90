struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
}

fn thread_of(invocation: Invocation) -> i32 {
    return i32(invocation.thread);
}

// Never reached, since SHUFFLED is 1.
fn swapped(word: u32, distance: i32) -> u32 {
    return word;
}
