struct Uniforms {
    tile_count: i32,
    start_of_total: i32,
    start_of_x: i32,
    times_: i32,
}

@group(0) @binding(0) var<uniform> launch: Uniforms;
@group(0) @binding(1) var<storage, read_write> total_buffer: array<array<u32, 1>>;
@group(0) @binding(2) var<storage> x_buffer: array<array<u32, 1>>;

@compute @workgroup_size(256, 1, 1)
fn main(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_invocation_index: u32) {
    let whole_1 = (i32(workgroup_id.x) * 256i) + i32(local_invocation_index);
    if !(u32(whole_1) < u32(launch.tile_count)) {
        return;
    }
    let at_2 = launch.start_of_total + whole_1;
    let v_3 = total_buffer[at_2][0i];
    let v_4 = x_buffer[launch.start_of_x + whole_1][0i];
    total_buffer[at_2][0i] = bitcast<u32>(bitcast<f32>(v_3) + (bitcast<f32>(launch.times_) * bitcast<f32>(v_4)));
}
