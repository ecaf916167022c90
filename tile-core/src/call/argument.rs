use crate::tensor::RawView;
use crate::{Element, Geometry, Storable, View, ViewMut};

/// One argument of a launch, without its type.
pub struct Argument<'a>(pub(crate) Value<'a>);

#[allow(clippy::large_enum_variant, reason = "a box would cost each launch an allocation")]
pub(crate) enum Value<'a> {
    /// `exclusive` says that it came from a [`ViewMut`].
    Tensor {
        view: RawView<'a>,
        dtype: crate::DType,
        exclusive: bool,
    },
    Geometry(&'a Geometry),
    /// A number's bits, and whether a flag or an option is set.
    Scalar {
        bits: u32,
        set: bool,
    },
}

impl<'a> Argument<'a> {
    /// For `In`.
    pub fn input<T: Storable>(view: View<'a, T>) -> Self {
        Self(Value::Tensor { view: view.raw, dtype: T::STORED, exclusive: false })
    }

    /// For `Out` and `InOut`.
    pub fn output<T: Storable>(view: ViewMut<'a, T>) -> Self {
        Self(Value::Tensor { view: view.raw, dtype: T::STORED, exclusive: true })
    }

    /// For `Window`.
    pub fn geometry(geometry: &'a Geometry) -> Self {
        Self(Value::Geometry(geometry))
    }

    /// For `f32`, `i32` and `u32`.
    pub fn number<T: Element<Value = T>>(number: T) -> Self {
        Self::optional(Some(number))
    }

    /// For an `Option` of a number.
    pub fn optional<T: Element<Value = T>>(number: Option<T>) -> Self {
        Self(Value::Scalar { bits: number.map_or(0, bytemuck::cast), set: number.is_some() })
    }

    /// For `bool`, and for `Nan`, where `true` is `Nan::Propagate`.
    pub fn flag(set: bool) -> Self {
        Self(Value::Scalar { bits: 0, set })
    }
}
