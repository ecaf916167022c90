// The built-ins are parameters, since naga's HLSL misses those of subgroups in a struct.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) member: u32,
) {
    // Local ids are not promised to follow subgroups, so threads are numbered by subgroup.
    invoke(group, i32(subgroup) * SUBGROUP + i32(member));
}

fn swapped(word: u32, distance: i32) -> u32 {
    return subgroupShuffleXor(word, u32(distance));
}
