//! Lets a loop use wide vectors where the processor has them, whatever the build's target.

/// Runs `work`, which must be `#[inline(always)]` to be compiled for each instruction set. What it
/// writes is a parameter so that the optimiser knows that nothing else points there.
#[inline(always)]
pub(crate) fn vectorised<T: ?Sized>(to: &mut T, work: impl FnOnce(&mut T)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn wide<T: ?Sized>(to: &mut T, work: impl FnOnce(&mut T)) {
            work(to);
        }

        // SAFETY: the processor has both features.
        return unsafe { wide(to, work) };
    }
    work(to);
}

/// Sets each of `to` to `f` of its partner in `from`.
pub(crate) fn map<A: Copy, U>(to: &mut [U], from: &[A], f: impl Fn(A) -> U) {
    vectorised(
        to,
        #[inline(always)]
        |to| {
            for (to, &from) in to.iter_mut().zip(from) {
                *to = f(from);
            }
        },
    );
}

/// Sets each of `to` to `f` of its partners in `left` and `right`.
pub(crate) fn zip<A: Copy, B: Copy, U>(to: &mut [U], left: &[A], right: &[B], f: impl Fn(A, B) -> U) {
    vectorised(
        to,
        #[inline(always)]
        |to| {
            for (to, (&left, &right)) in to.iter_mut().zip(left.iter().zip(right)) {
                *to = f(left, right);
            }
        },
    );
}

/// Starts to load the memory that lies `distance` bytes after `items`, whatever that is.
#[inline(always)]
pub(crate) fn prefetch_beyond<T>(items: &[T], distance: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in (distance..distance + size_of_val(items)).step_by(crate::tensor::LINE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every such processor has the instruction, and it faults at no address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(items.as_ptr().wrapping_byte_add(line).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, distance);
}
