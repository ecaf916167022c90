struct Uniforms {
    tile_count: i32,
    start_of_x: i32,
    start_of_out: i32,
}

@group(0) @binding(0) var<uniform> launch: Uniforms;
@group(0) @binding(1) var<storage> x_buffer: array<array<u32, 1>>;
@group(0) @binding(2) var<storage, read_write> out_buffer: array<array<u32, 1>>;

@compute @workgroup_size(256, 1, 1)
fn main(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_invocation_index: u32) {
    let whole_1 = (i32(workgroup_id.x) * 256i) + i32(local_invocation_index);
    if !(u32(whole_1) < u32(launch.tile_count)) {
        return;
    }
    let bits_2 = x_buffer[launch.start_of_x + whole_1][0i];
    out_buffer[launch.start_of_out + whole_1][0i] = bits_2;
}
