//! A reduction sees its input as the axes that it keeps and the axes that it reduces.

use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![
        mean::kernel(),
        integer_mean::kernel(),
        sum::kernel(),
        max::kernel(),
        min::kernel(),
        argmax::kernel(),
        argmin::kernel(),
    ]
}

/// Huge values are summed apart and scaled down, so that the mean of finite values is finite and
/// tiny ones still count. Infinities and NaN go with the huge, where the type has any.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn mean<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, may_be_huge: bool, out: Out<T, (Keep,)>) {
    // 2⁶⁴
    const HUGE: f32 = 1.844_674_4e19;
    const HUGE_BITS: u32 = (127 + 64) << 23;
    let x = x.load().cast::<f32>();
    let is_huge = move |v: f32| may_be_huge & (v.to_bits() << 1 >= HUGE_BITS << 1);
    let parts = x.map(move |v| if is_huge(v) { (0.0, v * (1.0 / HUGE)) } else { (v, 0.0) });
    let totals = parts.reduce::<Reduce>((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    let count = len::<Reduce>() as f32;
    // The CPU has a fixed cost for each step on a tile, so these are one.
    let finish = move |(ordinary, huge): (f32, f32)| {
        // Rounding can carry the mean of values near `f32::MAX` past it.
        let huge_mean = (huge / count).clamp(f32::MIN / HUGE, f32::MAX / HUGE) * HUGE;
        let mean = if huge.is_finite() { ordinary / count + huge_mean } else { huge };
        if count == 0.0 { f32::NAN } else { mean }
    };
    out.store(totals.map(finish).cast::<T>());
}

#[tile_kernel(T = [i32, u32])]
pub fn integer_mean<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    let total = x.load().cast::<i64>().sum::<Reduce>();
    out.store((total / len::<Reduce>() as i64).cast::<T>());
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn sum<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    out.store(x.load().sum::<Reduce>());
}

#[tile_kernel(gradient, T = [f32, f16, bf16, i32, u32])]
pub fn max<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    out.store(x.load().max::<Reduce>());
}

#[tile_kernel(gradient, T = [f32, f16, bf16, i32, u32])]
pub fn min<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    out.store(x.load().min::<Reduce>());
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn argmax<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<i32, (Keep,)>) {
    out.store(x.load().argmax::<Reduce>());
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn argmin<T: Num, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<i32, (Keep,)>) {
    out.store(x.load().argmin::<Reduce>());
}
