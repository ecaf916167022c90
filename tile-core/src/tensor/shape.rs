use crate::{Error, Result};
use std::fmt;
use std::ops::Deref;
use tile_abi::MAX_RANK;

pub(crate) use tile_abi::MAX_ELEMENTS;

/// The extents of a tensor's axes, of which there are at most 8. It dereferences to `[usize]`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    rank: usize,
    /// Zero past `rank`.
    extents: [usize; MAX_RANK],
}

impl Shape {
    /// Refuses more than 8 axes, and 2³¹ elements or more. Axes of extent 0 count as 1 here, so
    /// that no product of extents can overflow.
    pub fn new(extents: impl AsRef<[usize]>) -> Result<Self> {
        let shape = Self::of_any_size("the shape", extents.as_ref())?;
        let elements = shape.iter().fold(1u128, |product, &extent| product.saturating_mul(extent.max(1) as u128));
        let what = format_args!("the number of elements in shape {shape}");
        Error::check_limit(what, elements, MAX_ELEMENTS as u64)?;
        Ok(shape)
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.iter().product()
    }

    /// One number an axis, whatever their product.
    pub(crate) fn of_any_size(name: &str, values: &[usize]) -> Result<Self> {
        let mut shape = Self { rank: values.len(), ..Self::default() };
        let Some(extents) = shape.extents.get_mut(..values.len()) else {
            return Err(Error::argument(name, values, format_args!("of at most {MAX_RANK} axes")));
        };
        extents.copy_from_slice(values);
        Ok(shape)
    }

    pub(crate) fn map(mut self, f: impl Fn(usize) -> usize) -> Self {
        for extent in self.as_mut_slice() {
            *extent = f(*extent);
        }
        self
    }

    pub(crate) fn as_mut_slice(&mut self) -> &mut [usize] {
        &mut self.extents[..self.rank]
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.extents[..self.rank]
    }
}

impl AsRef<[usize]> for Shape {
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Shape {
    fn eq(&self, other: &[usize; N]) -> bool {
        **self == *other
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// How a tensor of shape `[N, C, spatial…]` lies in memory. Its shape, and the order of the
/// elements that go in and come out, are the same in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Row-major, as the shape reads.
    #[default]
    ChannelsFirst,
    /// Axis 1 varies fastest. With fewer than three axes this is row-major too.
    ChannelsLast,
}
