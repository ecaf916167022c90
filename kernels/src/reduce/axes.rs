//! Which axes a reduction takes, and how that groups its tensors.

use crate::operator::{checked, wrong_shape};
use tile_core::{Element, Error, Result, Shape, View, ViewMut};

/// The axes that a reduction takes. An axis or a list of axes alone converts to this.
///
/// ```
/// # use tile_kernels::Axes;
/// assert_eq!(Axes::new([0, -1]).output_shape([2, 3, 4])?, [3]);
/// assert_eq!(Axes::all().keepdims(true).output_shape([2, 3, 4])?, [1, 1, 1]);
/// # Ok::<(), tile_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Axes {
    /// `None` is all of them.
    listed: Option<Vec<isize>>,
    keepdims: bool,
}

impl Axes {
    /// Negative axes count from the end. As in PyTorch, an empty list means all of them.
    pub fn new(axes: impl AsRef<[isize]>) -> Self {
        let axes = axes.as_ref();
        Self { listed: (!axes.is_empty()).then(|| axes.to_vec()), keepdims: false }
    }

    /// Every axis.
    pub fn all() -> Self {
        Self { listed: None, keepdims: false }
    }

    /// No axis, so that each element is reduced alone.
    pub(crate) fn none() -> Self {
        Self { listed: Some(Vec::new()), keepdims: false }
    }

    /// Whether the reduced axes stay, with extent 1. The default is `false`.
    pub fn keepdims(mut self, keepdims: bool) -> Self {
        self.keepdims = keepdims;
        self
    }

    /// The shape of the result for an input of this shape, or why the axes would be refused.
    pub fn output_shape(&self, input: impl AsRef<[usize]>) -> Result<Shape> {
        Ok(self.over(&Shape::new(input)?)?.output)
    }

    pub(crate) fn over(&self, &input: &Shape) -> Result<Reduction> {
        let rank = input.len();
        let mut is_reduced = vec![self.listed.is_none(); rank.max(1)];
        let listed = self.listed.as_deref().unwrap_or_default();
        for &axis in listed {
            let refuse = |allowed: &str| match listed {
                [axis] => Error::argument("axis", axis, allowed),
                _ => Error::argument("axes", listed, allowed),
            };
            // A tensor of rank 0 takes 0 and -1, as if it had one axis.
            let count = is_reduced.len() as isize;
            if !(-count..count).contains(&axis) {
                return Err(refuse(&format!("from {} to {} for a tensor of shape {input}", -count, count - 1)));
            }
            let axis = axis.rem_euclid(count) as usize;
            if std::mem::replace(&mut is_reduced[axis], true) {
                return Err(refuse(&format!("a list without repeats; it has axis {axis} twice")));
            }
        }
        let (reduced, kept) = (0..rank).partition(|&axis| is_reduced[axis]);
        let extent = |axis| if is_reduced[axis] { self.keepdims.then_some(1) } else { Some(input[axis]) };
        let output = Shape::new((0..rank).filter_map(extent).collect::<Vec<_>>())?;
        Ok(Reduction { input, output, kept, reduced })
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        Self::new([axis])
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        Self::new(axes)
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self::new(axes)
    }
}

impl From<&Axes> for Axes {
    fn from(axes: &Axes) -> Self {
        axes.clone()
    }
}

/// [`Axes`] that have been checked against an input's shape.
pub(crate) struct Reduction {
    input: Shape,
    output: Shape,
    kept: Vec<usize>,
    reduced: Vec<usize>,
}

impl Reduction {
    pub fn shape(&self) -> Shape {
        self.output
    }

    /// The kept axes, then the reduced ones.
    pub fn groups(&self) -> [&[usize]; 2] {
        [&self.kept, &self.reduced]
    }

    /// Refuses an empty reduced axis, for an `operator` that has no value there.
    pub fn of_something(&self, operator: &str) -> Result<&Self> {
        match self.reduced.iter().find(|&&axis| self.input[axis] == 0) {
            Some(axis) if self.output.elements() > 0 => {
                let allowed = format_args!("at least 1 along axis {axis}, as there is no {operator} of nothing");
                Err(wrong_shape("x", &self.input, allowed))
            }
            _ => Ok(self),
        }
    }

    /// The tensors as a reduction's kernel sees them.
    pub fn views<'a, 'b, T: Element, U: Element>(
        &self,
        x: View<'a, T>,
        out: ViewMut<'b, U>,
    ) -> Result<(View<'a, T>, ViewMut<'b, U>)> {
        let every_axis: Vec<_> = (0..self.output.len()).collect();
        Ok((x.group(&self.groups()), checked("out", out, self.output)?.group(&[&every_axis])))
    }
}

/// Both tensors as matrices whose rows run along `axis`.
pub(crate) fn as_rows<'a, 'b, T: Element>(
    x: View<'a, T>,
    axis: isize,
    out: ViewMut<'b, T>,
) -> Result<(View<'a, T>, ViewMut<'b, T>)> {
    let shape = x.shape()?;
    let rows = Axes::from(axis).over(&shape)?;
    Ok((x.group(&rows.groups()), checked("out", out, shape)?.group(&rows.groups())))
}
