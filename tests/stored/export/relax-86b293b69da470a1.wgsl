struct Uniforms {
    tile_count: i32,
    start_of_temporary: i32,
    start_of_temporary2: i32,
}

@group(0) @binding(0) var<uniform> launch: Uniforms;
@group(0) @binding(1) var<storage> temporary_buffer: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> temporary2_buffer: array<vec4<u32>>;

@compute @workgroup_size(256, 1, 1)
fn main(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_invocation_index: u32) {
    if !(u32((i32(workgroup_id.x) * 256i) + i32(local_invocation_index)) < u32(launch.tile_count)) {
        return;
    }
    let v_1 = temporary_buffer[launch.start_of_temporary >> 2u];
    let v_2 = v_1.x;
    let v_3 = v_1.y;
    let v_4 = v_1.z;
    let v_5 = v_1.w;
    let v_6 = i32(v_2);
    let v_7 = i32(v_3);
    let v_8 = max(max(i32(-2147483648), (v_6 ^ ((v_6 >> 31u) & 2147483647i)) + (-8388607i)), (v_7 ^ ((v_7 >> 31u) & 2147483647i)) + (-8388607i));
    let v_9 = i32(v_4);
    let v_10 = i32(v_5);
    let v_11 = max(max(v_8, (v_9 ^ ((v_9 >> 31u) & 2147483647i)) + (-8388607i)), (v_10 ^ ((v_10 >> 31u) & 2147483647i)) + (-8388607i));
    let v_12 = v_11 + 8388607i;
    let v_13 = bitcast<f32>(v_12 ^ ((v_12 >> 31u) & 2147483647i));
    let v_14 = vec4<u32>(bitcast<u32>(0.5f * (bitcast<f32>(v_2) + v_13)), bitcast<u32>(0.5f * (bitcast<f32>(v_3) + v_13)), bitcast<u32>(0.5f * (bitcast<f32>(v_4) + v_13)), bitcast<u32>(0.5f * (bitcast<f32>(v_5) + v_13)));
    temporary2_buffer[launch.start_of_temporary2 >> 2u] = v_14;
}
