struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) member: u32,
}

// Local ids are not promised to follow subgroups, so threads are numbered by subgroup.
fn thread_of(invocation: Invocation) -> i32 {
    return i32(invocation.subgroup) * SUBGROUP + i32(invocation.member);
}

fn swapped(word: u32, distance: i32) -> u32 {
    return subgroupShuffleXor(word, u32(distance));
}
