// One triangle that covers the target.
@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

// A chequerboard of squares 10 pixels wide.
@fragment
fn colour(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let square = vec2<u32>(position.xy) / 10u;
    return vec4(vec3(f32((square.x + square.y) % 2u)), 1.0);
}
