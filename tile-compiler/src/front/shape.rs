//! Shapes: reading them, printing them, and the rules between them.

use super::signature::{MAX_SHAPE, Signature};
use super::{refuse, types};
use crate::ir::Dims;
use quote::ToTokens;
use tile_abi::Axis;

pub type Shape = Vec<Axis>;

pub fn dims(shape: &[Axis]) -> Dims {
    names(shape).collect()
}

pub fn names(shape: &[Axis]) -> impl Iterator<Item = usize> {
    shape.iter().filter_map(|axis| if let Axis::Dim(dim) = axis { Some(*dim) } else { None })
}

/// Whether a tile can have this shape.
pub fn is_tile_shape(shape: &[Axis]) -> bool {
    !shape.iter().any(|axis| matches!(axis, Axis::Tap | Axis::Free))
}

pub fn reduced(shape: &[Axis], dim: usize) -> Shape {
    shape.iter().map(|&axis| if axis == Axis::Dim(dim) { Axis::One } else { axis }).collect()
}

/// As in numpy, shapes are matched from their ends.
pub fn broadcast(a: &[Axis], b: &[Axis]) -> Option<Shape> {
    let rank = a.len().max(b.len());
    let [a, b] = [a, b].map(|shape| std::iter::repeat_n(&Axis::One, rank - shape.len()).chain(shape));
    let join = |(&a, &b)| if a == b || b == Axis::One { Some(a) } else { (a == Axis::One).then_some(b) };
    let shape: Shape = a.zip(b).map(join).collect::<Option<_>>()?;
    (names(&shape).count() == dims(&shape).iter().count()).then_some(shape)
}

impl Signature {
    pub(super) fn shape(&self, ty: &syn::Type) -> syn::Result<Shape> {
        let syn::Type::Tuple(tuple) = types::ungrouped(ty) else {
            return match types::rank(ty) {
                Some(rank @ 0..=MAX_SHAPE) => Ok(vec![Axis::Free; rank]),
                Some(_) => {
                    refuse(ty, format_args!("a shape has at most {MAX_SHAPE} axes: join some with `View::group`"))
                }
                None => refuse(ty, "a shape is a tuple of dimensions, such as `(Row, Col)` or `(N,)` with its comma"),
            };
        };
        let mut shape = Shape::new();
        for entry in &tuple.elems {
            let axis = match types::head(entry).0.as_str() {
                _ if let Ok(dim) = self.dim(entry) => Axis::Dim(dim),
                "One" => Axis::One,
                "Tap" => Axis::Tap,
                _ => Axis::Dim(self.dim(entry)?),
            };
            if matches!(axis, Axis::Dim(_)) && shape.contains(&axis) {
                let name = entry.to_token_stream();
                return refuse(
                    entry,
                    format_args!("`{name}` is in this shape twice: give each axis a dimension of its own"),
                );
            } else if shape.len() == MAX_SHAPE {
                return refuse(
                    entry,
                    format_args!("a shape has at most {MAX_SHAPE} axes: join some with `View::group`"),
                );
            }
            shape.push(axis);
        }
        Ok(shape)
    }

    pub(super) fn tile_shape(&self, ty: &syn::Type) -> syn::Result<Shape> {
        match self.shape(ty)? {
            shape if is_tile_shape(&shape) => Ok(shape),
            _ => refuse(ty, "only an `In` can have `Tap` or `Rank` in its shape: name each axis"),
        }
    }

    pub(super) fn dim(&self, ty: &syn::Type) -> syn::Result<usize> {
        let (name, _) = types::head(ty);
        match self.dims.iter().position(|dim| dim.name == name) {
            Some(dim) => Ok(dim),
            None if self.constants.iter().any(|param| param.ident == name) => refuse(
                ty,
                format_args!(
                    "extents are known only at launch: declare `{name}: Grid` or `{name}: Whole`, with no `const`"
                ),
            ),
            None if name.is_empty() => refuse(ty, "expected the name of a dimension"),
            None => {
                refuse(ty, format_args!("`{name}` is not a dimension: declare it as `{name}: Grid` or `{name}: Whole`"))
            }
        }
    }

    /// As the author would write it.
    pub(super) fn show(&self, shape: &[Axis]) -> String {
        let name = |axis: &Axis| match axis {
            Axis::Dim(dim) => self.dims[*dim].name.to_string(),
            other => format!("{other:?}"),
        };
        match shape {
            [Axis::Free, ..] => format!("Rank<{}>", shape.len()),
            [only] => format!("({},)", name(only)),
            _ => format!("({})", shape.iter().map(name).collect::<Vec<_>>().join(", ")),
        }
    }
}
