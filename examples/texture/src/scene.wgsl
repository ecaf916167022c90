// One triangle that covers the target.
@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

fn lamp(at: vec2<f32>, centre: vec2<f32>, radius: f32) -> f32 {
    return saturate(radius - distance(at, centre));
}

// Three lamps, far brighter than white, over a dim chequerboard.
@fragment
fn colour(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let at = position.xy;
    let square = vec2<u32>(at) / 20u;
    var light = vec3(0.01 + 0.03 * f32((square.x + square.y) % 2u));
    light += vec3(30.0, 8.0, 1.0) * lamp(at, vec2(110.0, 110.0), 16.0);
    light += vec3(2.0, 14.0, 40.0) * lamp(at, vec2(240.0, 170.0), 10.0);
    light += vec3(20.0, 60.0, 20.0) * lamp(at, vec2(310.0, 70.0), 4.0);
    return vec4(light, 1.0);
}
