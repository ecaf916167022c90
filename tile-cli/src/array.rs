//! Numbers on the host, with a type that is known only at run time.

use anyhow::{Result, bail};
use std::borrow::Cow;
use tile_core::{DType, Element, Shape};

/// The element types that operators take.
pub const DTYPES: [DType; 5] = [DType::F32, DType::F16, DType::BF16, DType::I32, DType::U32];

/// Noise repeats, as drawing is slower than copying. No extent is likely to be a multiple of this prime.
pub const NOISE_PERIOD: usize = 1_048_573;

/// Evaluates `$body` with `$T` as the element type of one of [`DTYPES`].
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!($dtype, $T => $body, F32 f32, F16 tile_core::f16, BF16 tile_core::bf16, I32 i32, U32 u32)
    };
    ($dtype:expr, $T:ident => $body:expr, $($variant:ident $element:ty),+) => {
        match $dtype {
            $(tile_core::DType::$variant => {
                type $T = $element;
                $body
            })+
            other => unreachable!("{other} is not among `DTYPES`"),
        }
    };
}

pub(crate) use with_element;

pub fn parse_dtype(name: &str) -> Result<DType> {
    match DTYPES.into_iter().find(|dtype| dtype.name() == name) {
        Some(dtype) => Ok(dtype),
        None => bail!("dtype is {name:?}, but must be {}", crate::output::one_of(DTYPES)),
    }
}

pub fn is_integer(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::U32)
}

/// Elements in row-major order.
pub struct Array {
    pub dtype: DType,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn new<T: Element>(shape: Shape, elements: &[T]) -> Self {
        Self { dtype: T::DTYPE, shape, bytes: bytemuck::cast_slice(elements).to_vec() }
    }

    /// Rounds each value to `dtype`.
    pub fn from_values(dtype: DType, shape: Shape, values: impl Iterator<Item = f64>) -> Self {
        with_element!(dtype, T => Self::new(shape, &values.map(<T as Element>::from_f64).collect::<Vec<_>>()))
    }

    /// Seeded noise. Its mean is not 0, so that a wrong divisor or a lost term shows.
    pub fn noise(dtype: DType, shape: Shape, seed: u64) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let scale = if is_integer(dtype) { 500.0 } else { 1.0 };
        let values = (0..NOISE_PERIOD.min(shape.elements())).map(|_| (rng.f64() * 4.0 - 1.0) * scale);
        Self::repeating(dtype, shape, values)
    }

    /// Seeded indices, drawn evenly from `0..end`.
    pub fn indices(shape: Shape, end: usize, seed: u64) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::repeating(
            DType::I32,
            shape,
            (0..NOISE_PERIOD.min(shape.elements())).map(|_| rng.usize(..end.max(1)) as f64),
        )
    }

    /// `values`, over and over.
    pub fn repeating(dtype: DType, shape: Shape, values: impl Iterator<Item = f64>) -> Result<Self> {
        let mut array = Self::from_values(dtype, shape, values);
        let length = shape.elements() * dtype.size();
        array.bytes.truncate(length);
        array.bytes.try_reserve_exact(length - array.bytes.len())?;
        while array.bytes.len() < length {
            array.bytes.extend_from_within(..array.bytes.len().min(length - array.bytes.len()));
        }
        Ok(array)
    }

    /// `T` is the array's own type.
    pub fn elements<T: Element>(&self) -> Cow<'_, [T]> {
        bytemuck::try_cast_slice(&self.bytes)
            .map_or_else(|_| Cow::Owned(bytemuck::pod_collect_to_vec(&self.bytes)), Cow::Borrowed)
    }

    pub fn values(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        let each = self.bytes.chunks_exact(self.dtype.size());
        with_element!(self.dtype, T => Box::new(each.map(bytemuck::pod_read_unaligned).map(<T as Element>::to_f64)))
    }
}
