struct Uniforms {
    tile_count: i32,
    start_of_x: i32,
    start_of_out: i32,
    probe_turns: i32,
    overrun_word: i32,
}

@group(0) @binding(0) var<uniform> launch: Uniforms;
@group(0) @binding(1) var<storage> x_buffer: array<array<u32, 1>>;
@group(0) @binding(2) var<storage, read_write> out_buffer: array<array<u32, 1>>;
@group(0) @binding(3) var<storage, read_write> overruns: array<u32>;

@compute @workgroup_size(256, 1, 1)
fn main(@builtin(workgroup_id) workgroup_id: vec3<u32>, @builtin(local_invocation_index) local_invocation_index: u32) {
    let whole_1 = (i32(workgroup_id.x) * 256i) + i32(local_invocation_index);
    if !(u32(whole_1) < u32(launch.tile_count)) {
        return;
    }
    let start_2 = x_buffer[launch.start_of_x + whole_1][0i];
    var v_3 = start_2;
    var v_4 = 0u;
    var v_5 = true;
    var v_6 = 0u;
    loop {
        let number2_7 = v_3;
        let turns2_8 = v_4;
        let v_9 = v_6;
        if !(v_9 < 16385u) {
            break;
        }
        if number2_7 == 1u {
            v_5 = false;
            break;
        }
        v_3 = select((number2_7 * 3u) + 1u, number2_7 / 2u, (number2_7 % 2u) == 0u);
        v_4 = turns2_8 + 1u;
        v_6 = v_9 + 1u;
    }
    out_buffer[launch.start_of_out + whole_1][0i] = v_4;
    let v_10 = u32(launch.probe_turns);
    var v_11 = launch.probe_turns;
    var v_12 = 0u;
    loop {
        let v_13 = v_11;
        let v_14 = v_12;
        if !(v_14 < v_10) {
            break;
        }
        v_11 = v_13 + (-1i);
        v_12 = v_14 + 1u;
    }
    if v_5 | (0i < v_11) {
        overruns[launch.overrun_word] = 1u;
    }
}
