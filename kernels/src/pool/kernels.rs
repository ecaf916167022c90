//! Every pool sees its tensors as batch, channels and four spatial axes, whatever their rank and
//! their order in memory.

use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![
        avg_pool::kernel(),
        max_pool::kernel(),
        min_pool::kernel(),
        max_pool_with_indices::kernel(),
        min_pool_with_indices::kernel(),
        max_pool_column_major::kernel(),
        l1_pool::kernel(),
        l2_pool::kernel(),
        lp_pool::kernel(),
    ]
}

/// A window that lies wholly in the padding averages to 0.
#[tile_kernel(gradient, T = [f32, f16, bf16])]
pub fn avg_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    count_include_pad: bool,
    divisor: Option<i32>,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    let taps = x.windows(window);
    let count = if let Some(divisor) = divisor {
        out.full(divisor)
    } else if count_include_pad {
        taps.padded_count()
    } else {
        taps.count().maximum(1)
    };
    out.store(taps.sum() / count.cast::<f32>());
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn max_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    nan: Nan,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    out.store(x.windows(window).max_with(nan));
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn min_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    nan: Nan,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    out.store(x.windows(window).min_with(nan));
}

/// Indices count within planes of `plane` elements, or else within the whole input.
#[tile_fn]
fn index_within(position: i32, plane: Option<i32>) -> i32 {
    let Some(plane) = plane else { return position };
    if position < 0 { position } else { (position as u32 % plane as u32) as i32 }
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn max_pool_with_indices<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    nan: Nan,
    plane: Option<i32>,
    out: Out<T, (N, C, S, D, H, W)>,
    indices: Out<i32, (N, C, S, D, H, W)>,
) {
    let (values, positions) = x.windows(window).argmax(nan);
    out.store(values);
    indices.store(index_within(positions, plane));
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn min_pool_with_indices<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    nan: Nan,
    plane: Option<i32>,
    out: Out<T, (N, C, S, D, H, W)>,
    indices: Out<i32, (N, C, S, D, H, W)>,
) {
    let (values, positions) = x.windows(window).argmin(nan);
    out.store(values);
    indices.store(index_within(positions, plane));
}

/// Indices count within the whole of `x`, with the first spatial axis varying fastest.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn max_pool_column_major<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    steps: i32,
    depth: i32,
    height: i32,
    width: i32,
    out: Out<T, (N, C, S, D, H, W)>,
    indices: Out<i32, (N, C, S, D, H, W)>,
) {
    let (values, positions) = x.windows(window).argmax(Nan::Propagate);
    let row = positions / width;
    let slice = row / height;
    let volume = slice / depth;
    let plane = volume / steps;
    let index = (((plane * width + positions % width) * height + row % height) * depth + slice % depth) * steps
        + volume % steps;
    out.store(values);
    indices.store(positions.lt(0).select(positions, index));
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn l1_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    out.store(x.windows(window).map(|v| v.abs()).sum());
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn l2_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    out.store(x.windows(window).map(|v| v * v).sum().sqrt());
}

/// Scales each window by its largest magnitude, since a high power of an ordinary value overflows.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn lp_pool<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    p: f32,
    out: Out<T, (N, C, S, D, H, W)>,
) {
    // The widest range over which division is accurate on every adapter.
    const LEAST: f32 = f32::MIN_POSITIVE;
    const GREATEST: f32 = 8.0e37;
    let magnitudes = x.windows(window).map(|v| v.abs());
    let scale = magnitudes.max().clamp(LEAST, GREATEST);
    out.store((magnitudes / scale).map(move |v| v.powf(p)).sum().powf(1.0 / p) * scale);
}
