//! `Option<In<..>>`. A launch is given a flag and a tensor, which for `None` is one element, repeated and never used.

use super::{Argument, Value};
use crate::{Device, Kernel, Result, Storable, Tensor, View};
use tile_abi::{Axis, ParamKind};

/// What a launch takes for an optional input. Only one `Option` is among them, so that `None` needs no type.
#[diagnostic::on_unimplemented(
    message = "an optional input is an `Option<&Tensor<{T}>>` or a `View<{T}>`, not `{Self}`",
    note = "pass a view as it is, without `Some`"
)]
pub trait OptionalInput<'a, T: Storable> {
    /// The input, or a tensor to stand in for it.
    fn or_stand_in(self, device: &Device) -> Result<Given<'a, T>>;
}

pub enum Given<'a, T: Storable> {
    Input(View<'a, T>),
    StandIn(Tensor<T>),
}

impl<'a, T: Storable> OptionalInput<'a, T> for Option<&'a Tensor<T>> {
    fn or_stand_in(self, device: &Device) -> Result<Given<'a, T>> {
        self.map_or_else(|| Tensor::zeros(device, []).map(Given::StandIn), |tensor| Ok(Given::Input(tensor.as_view())))
    }
}

impl<'a, T: Storable> OptionalInput<'a, T> for View<'a, T> {
    fn or_stand_in(self, _: &Device) -> Result<Given<'a, T>> {
        Ok(Given::Input(self))
    }
}

impl<T: Storable> Given<'_, T> {
    pub fn is_given(&self) -> bool {
        matches!(self, Self::Input(_))
    }

    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Input(view) => view.clone(),
            Self::StandIn(tensor) => tensor.as_view(),
        }
    }
}

/// Repeats each stand-in to its parameter's shape. `optional` has the position of each optional input, and whether it
/// was given. A dimension that no given tensor has is empty.
pub fn with_stand_ins<'a, const N: usize>(
    kernel: &Kernel,
    mut arguments: [Argument<'a>; N],
    optional: &[(usize, bool)],
) -> [Argument<'a>; N] {
    let axes = |param: usize| match &kernel.descriptor.params[param].kind {
        ParamKind::Tensor { axes, .. } => &axes[..],
        _ => &[],
    };
    let mut extents = vec![0; kernel.descriptor.dims.len()];
    for (param, argument) in arguments.iter().enumerate().rev() {
        let Value::Tensor { view, .. } = &argument.0 else { continue };
        // A stand-in has no axes yet, and a view with a mistake is refused later.
        let Ok(place) = &view.place else { continue };
        for (axis, &extent) in axes(param).iter().zip(place.shape().iter()) {
            if let Axis::Dim(dim) = *axis {
                extents[dim] = extent;
            }
        }
    }
    for &(param, _) in optional.iter().filter(|(_, is_given)| !is_given) {
        let shape =
            Vec::from_iter(axes(param).iter().map(|axis| if let Axis::Dim(dim) = *axis { extents[dim] } else { 1 }));
        if let Value::Tensor { view, .. } = &mut arguments[param].0 {
            view.place = view.place.clone().and_then(|place| place.broadcast(&shape));
        }
    }
    arguments
}
