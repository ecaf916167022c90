//! Checks a launch's arguments against the kernel's signature and against each other.

use super::{Argument, Value};
use crate::tensor::{MAX_ELEMENTS, Storage, Strided, merged};
use crate::{DType, Device, Error, Geometry, Result, Shape};
use tile_abi::WindowAxis;
use tile_abi::{Axis, Descriptor, ParamKind, Radius, Reduction, Role, Scalar, Space, Window, WindowSource};
use tile_backend::launch::Transposed;

const NOT_SLID_ALONG: &str = "one that the window does not slide along";

/// A launch whose arguments agree with its kernel.
pub(crate) struct Call<'a> {
    pub kernel: &'a Descriptor,
    /// One for each of the kernel's parameters.
    pub arguments: &'a [Argument<'a>],
    /// The extent of each of the kernel's dimensions.
    pub extents: Vec<usize>,
    /// The axes of each of the kernel's windows.
    pub windows: Vec<Vec<WindowAxis>>,
}

/// A tensor argument.
#[derive(Clone, Copy)]
pub(crate) struct TensorArgument<'a> {
    pub name: &'a str,
    pub role: Role,
    pub axes: &'a [Axis],
    pub dtype: DType,
    pub storage: &'a Storage,
    pub place: &'a Strided,
}

impl<'a> Call<'a> {
    /// The arguments have passed [`check_ownership`].
    pub fn new(kernel: &'a Descriptor, arguments: &'a [Argument<'a>]) -> Result<Self> {
        let mut call = Self { kernel, arguments, extents: Vec::new(), windows: Vec::new() };
        call.extents = call.named_extents()?;
        call.windows = kernel.windows.iter().map(|window| call.lay_window(window)).collect::<Result<_>>()?;
        call.check_gathered()?;
        Ok(call)
    }

    /// A shader finds such an element by one stride for each axis.
    fn check_gathered(&self) -> Result<()> {
        let passes = self.kernel.variants.iter().take(1).flat_map(|variant| variant.programs[0].passes.iter());
        let gathered = passes.flat_map(|pass| pass.scalars.iter()).filter_map(|(_, scalar)| match *scalar {
            Scalar::Stride(param, axis) => Some((param, axis)),
            _ => None,
        });
        for target in self.tensors().filter(|tensor| tensor.role == Role::Scatter && tensor.place.elements() > 0) {
            if let Some(axis) = (0..target.axes.len()).find(|&axis| target.is_grouped(axis)) {
                return Err(target.wrongly_grouped(axis, "left ungrouped, for a `Scatter`"));
            }
        }
        for (param, axis) in gathered {
            if self.tensor(param).is_grouped(axis) && self.tensor(param).place.elements() > 0 {
                return Err(self.tensor(param).wrongly_grouped(axis, "left ungrouped, for `gather` or `at`"));
            }
        }
        Ok(())
    }

    /// The argument of a parameter that is a tensor.
    pub fn tensor(&self, param: usize) -> TensorArgument<'a> {
        self.as_tensor(param).expect("the compiler refers to tensor parameters only")
    }

    pub fn tensors(&self) -> impl Iterator<Item = TensorArgument<'a>> {
        (0..self.arguments.len()).filter_map(|param| self.as_tensor(param))
    }

    /// The position of a parameter among the tensors.
    pub fn tensors_before(&self, param: usize) -> usize {
        (0..param).filter_map(|earlier| self.as_tensor(earlier)).count()
    }

    /// Whether no output has an element, or the grid has no point.
    pub fn is_empty(&self) -> bool {
        self.tensors().all(|tensor| tensor.role == Role::In || tensor.place.elements() == 0)
            || self.kernel.dims.iter().zip(&self.extents).any(|(dim, &extent)| !dim.whole && extent == 0)
    }

    /// Whether a `Whole` dimension is that of a `Scatter` alone, as the bins of a histogram are.
    pub fn is_only_scattered_along(&self, dim: usize) -> bool {
        self.kernel.dims[dim].whole
            && self.tensors().all(|tensor| tensor.role == Role::Scatter || !tensor.axes.contains(&Axis::Dim(dim)))
            && self.kernel.windows.iter().all(|window| !window.dims.contains(&dim))
            && self.kernel.reductions.iter().all(|reduction| !reduction.along.contains(&dim))
    }

    fn as_tensor(&self, param: usize) -> Option<TensorArgument<'a>> {
        let declared = &self.kernel.params[param];
        match (&declared.kind, &self.arguments[param].0) {
            (ParamKind::Tensor { role, axes }, Value::Tensor { view, dtype, .. }) => Some(TensorArgument {
                name: &declared.name,
                role: *role,
                axes,
                dtype: *dtype,
                storage: view.storage,
                place: view.place.as_ref().ok()?,
            }),
            _ => None,
        }
    }

    fn named_extents(&self) -> Result<Vec<usize>> {
        let mut found: Vec<Option<(usize, &str)>> = vec![None; self.kernel.dims.len()];
        for tensor in self.tensors() {
            let shape = tensor.place.shape();
            if shape.len() != tensor.axes.len() {
                return Err(tensor.wrong_shape(format_args!("of rank {}", tensor.axes.len())));
            }
            for (position, (&axis, &extent)) in tensor.axes.iter().zip(shape.iter()).enumerate() {
                match axis {
                    Axis::Dim(dim) => {
                        let (known, source) = *found[dim].get_or_insert((extent, tensor.name));
                        if known != extent {
                            let name = &self.kernel.dims[dim].name;
                            let allowed = format_args!("{known} along axis {position}, as `{name}` is in `{source}`");
                            return Err(tensor.wrong_shape(allowed));
                        }
                    }
                    Axis::One if extent != 1 => {
                        return Err(tensor.wrong_shape(format_args!("1 along axis {position}, which is `One`")));
                    }
                    Axis::One | Axis::Tap | Axis::Free => {}
                }
            }
        }
        // A `Whole` dimension may be named by a window alone.
        for window in self.kernel.windows.iter().filter(|window| window.transposed.is_none()) {
            if window.dims.iter().any(|&dim| found[dim].is_none()) {
                for (&dim, axis) in window.dims.iter().zip(self.window_axes(window)?) {
                    found[dim].get_or_insert((axis.outputs, ""));
                }
            }
        }
        let extents: Vec<_> = found.into_iter().map(|found| found.map_or(1, |(extent, _)| extent)).collect();
        Error::check_limit("the product of the `Whole` extents", self.whole_points(&extents), MAX_ELEMENTS as u64)?;
        Ok(extents)
    }

    /// Where reductions along dimensions are all that a kernel has, only the dimensions that meet in one count together.
    fn whole_points(&self, extents: &[usize]) -> u128 {
        let points = |has: &dyn Fn(usize) -> bool| {
            let whole = (0..extents.len()).filter(|&dim| self.kernel.dims[dim].whole && has(dim));
            whole.fold(1u128, |points, dim| points.saturating_mul(extents[dim] as u128))
        };
        let mut passes = self.kernel.variants.iter().take(1).flat_map(|variant| variant.programs[0].passes.iter());
        if !passes.all(|pass| matches!(pass.space, Space::None | Space::Dims(_)) && pass.scatter.is_none()) {
            return points(&|dim| !self.is_only_scattered_along(dim));
        }
        let of = |it: &Reduction| points(&|dim| it.operands.iter().chain([&it.along]).any(|dims| dims.contains(&dim)));
        self.kernel.reductions.iter().map(of).max().unwrap_or(1)
    }

    fn window_axes(&self, window: &Window) -> Result<Vec<WindowAxis>> {
        let input = match window.transposed {
            None => self.tensor(window.inputs[0]).place.shape(),
            Some(_) => {
                Shape::of_any_size("the shape", &Vec::from_iter(window.dims.iter().map(|&dim| self.extents[dim])))?
            }
        };
        match &window.source {
            WindowSource::Around(radii) => {
                Geometry::around(&radii.iter().map(|&radius| self.radius(radius)).collect::<Result<Vec<_>>>()?)
                    .over(&input)
            }
            WindowSource::Param(param) => match self.arguments[*param].0 {
                Value::Geometry(geometry) => geometry.over(&input),
                _ => unreachable!("`check_ownership` matched arguments with parameters"),
            },
        }
    }

    fn radius(&self, radius: Radius) -> Result<usize> {
        match radius {
            Radius::Fixed(count) => Ok(count.among(&self.kernel.constants)),
            Radius::Param(param, is_signed) => match self.arguments[param].0 {
                Value::Scalar { bits: radius @ ..=Radius::MAX, .. } => Ok(radius as usize),
                Value::Scalar { bits, .. } => {
                    let (name, allowed) = (&self.kernel.params[param].name, format_args!("from 0 to {}", Radius::MAX));
                    let value = if is_signed { i64::from(bits as i32) } else { bits.into() };
                    Err(Error::argument(format_args!("the radius `{name}`"), value, allowed))
                }
                _ => unreachable!("`check_ownership` matched arguments with parameters"),
            },
        }
    }

    fn lay_window(&self, window: &Window) -> Result<Vec<WindowAxis>> {
        let axes = self.window_axes(window)?;
        let first = self.tensor(window.inputs[0]);
        for input in window.inputs.iter().map(|&param| self.tensor(param)) {
            if input.place.shape() != first.place.shape() {
                let allowed = format_args!("{}, as `{}` under the same window is", first.place.shape(), first.name);
                return Err(input.wrong_shape(allowed));
            }
            if let Some(axis) = (0..axes.len()).find(|&axis| !axes[axis].is_plain() && input.is_grouped(axis)) {
                return Err(input.wrongly_grouped(axis, NOT_SLID_ALONG));
            }
        }
        let outputs = Shape::new(axes.iter().map(|axis| axis.outputs).collect::<Vec<_>>())?;
        let given: Vec<_> = window.dims.iter().map(|&dim| self.extents[dim]).collect();
        if let Some(border) = window.transposed {
            if outputs != first.place.shape() {
                return Err(first.wrong_shape(format_args!("{outputs}, the number of windows over {given:?}")));
            }
            let holders = axes.iter().map(|&axis| Transposed::new(axis, border).window().size as u128);
            let what = "the number of taps that may hold one element";
            Error::check_limit(what, holders.fold(1, u128::saturating_mul), MAX_ELEMENTS as u64)?;
        } else if *outputs != *given {
            let allowed = format_args!("{outputs}, the number of windows over `{}`", first.name);
            return Err(Error::argument("the output's shape", given, allowed));
        }
        if window.sliding_only && axes.iter().any(|axis| axis.adaptive) {
            let allowed = "sliding, as the kernel uses weights or single taps";
            return Err(Error::argument("the geometry", format_args!("adaptive"), allowed));
        }
        for weights in window.weights.iter().map(|&param| self.tensor(param)) {
            for (position, axis) in axes.iter().enumerate() {
                let own = window.axis_of_weights(weights.axes, position);
                if weights.axes[own] == Axis::Tap && weights.place.shape()[own] != axis.size {
                    return Err(weights.wrong_shape(format_args!("{} along axis {own}, as the window is", axis.size)));
                } else if !axis.is_plain() && weights.is_grouped(own) && weights.place.elements() > 0 {
                    return Err(weights.wrongly_grouped(own, NOT_SLID_ALONG));
                }
            }
        }
        Ok(axes)
    }
}

impl TensorArgument<'_> {
    fn is_grouped(&self, axis: usize) -> bool {
        merged(self.place.axis(axis)).len() > 1
    }

    fn wrongly_grouped(&self, axis: usize, allowed: &str) -> Error {
        Error::argument(format_args!("the grouped axis of `{}`", self.name), axis, allowed)
    }

    fn wrong_shape(&self, allowed: impl std::fmt::Display) -> Error {
        Error::argument(format_args!("the shape of `{}`", self.name), self.place.shape(), allowed)
    }
}

/// The checks that depend on which tensors are passed, and so are made again for a cached plan.
pub(crate) fn check_ownership(device: &Device, kernel: &Descriptor, arguments: &[Argument]) -> Result<()> {
    if arguments.len() != kernel.params.len() {
        return Err(Error::argument("the number of arguments", arguments.len(), kernel.params.len()));
    }
    for (param, argument) in kernel.params.iter().zip(arguments) {
        match (&param.kind, &argument.0) {
            (ParamKind::Tensor { role, .. }, Value::Tensor { view, exclusive, .. })
                if *exclusive == (*role != Role::In) =>
            {
                view.place.as_ref().map_err(Error::clone)?;
                if view.storage.device != *device {
                    return Err(Error::WrongDevice { name: param.name.to_string() });
                }
            }
            (ParamKind::Geometry, Value::Geometry(_))
            | (
                ParamKind::Number(_) | ParamKind::Optional(_) | ParamKind::Flag | ParamKind::Nan,
                Value::Scalar { .. },
            ) => {}
            _ => return Err(Error::argument("the argument for", &param.name, "of its parameter's kind")),
        }
    }
    Ok(())
}
