struct Uniforms {
    tile_count: i32,
    start_of_x: i32,
    start_of_weights: i32,
    axes_0_extent: i32,
    line_slope_: i32,
    line_offset_: i32,
    start_of_out: i32,
}

@group(0) @binding(0) var<uniform> launch: Uniforms;
@group(0) @binding(1) var<storage> x_buffer: array<array<u32, 1>>;
@group(0) @binding(2) var<storage> weights_buffer: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> out_buffer: array<array<u32, 1>>;

@compute @workgroup_size(256, 1, 1)
fn main(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_invocation_index: u32) {
    let whole_1 = (i32(workgroup_id.x) * 256i) + i32(local_invocation_index);
    if !(u32(whole_1) < u32(launch.tile_count)) {
        return;
    }
    let at_2 = launch.start_of_x + whole_1;
    let v_3 = x_buffer[max(at_2 + (-1i), 0i)][0i];
    let v_4 = x_buffer[max(at_2, 0i)][0i];
    let v_5 = x_buffer[max(at_2 + 1i, 0i)][0i];
    let v_6 = weights_buffer[launch.start_of_weights >> 2u];
    let v_7 = whole_1 + (-1i);
    let v_8 = launch.axes_0_extent - v_7;
    let v_9 = select(0.0f, 0.0f + (bitcast<f32>(v_3) * bitcast<f32>(v_6.x)), (u32(v_7) < u32(launch.axes_0_extent)));
    let v_10 = select(v_9, v_9 + (bitcast<f32>(v_4) * bitcast<f32>(v_6.y)), (1i < v_8));
    let v_11 = select(v_10, v_10 + (bitcast<f32>(v_5) * bitcast<f32>(v_6.z)), (2i < v_8)) * bitcast<f32>(launch.line_slope_);
    out_buffer[launch.start_of_out + whole_1][0i] = bitcast<u32>(v_11 + f32(launch.line_offset_));
}
