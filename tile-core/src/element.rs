use crate::DType;
use half::{bf16, f16};

/// A type that tensors store.
pub trait Element: bytemuck::Pod + Send + Sync + std::fmt::Debug + std::fmt::Display {
    /// The type as a value.
    const DTYPE: DType;
}

/// An element that kernels compute with.
pub trait Num: Element {}

/// `f32`, `f16` or `bf16`.
pub trait Float: Num {}

impl Element for f32 {
    const DTYPE: DType = DType::F32;
}
impl Element for f16 {
    const DTYPE: DType = DType::F16;
}
impl Element for bf16 {
    const DTYPE: DType = DType::BF16;
}
impl Element for i32 {
    const DTYPE: DType = DType::I32;
}
impl Element for u32 {
    const DTYPE: DType = DType::U32;
}
impl Element for u8 {
    const DTYPE: DType = DType::U8;
}
impl Num for f32 {}
impl Num for f16 {}
impl Num for bf16 {}
impl Num for i32 {}
impl Num for u32 {}
impl Float for f32 {}
impl Float for f16 {}
impl Float for bf16 {}
