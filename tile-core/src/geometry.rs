//! Where windows lie over an input.

use crate::tensor::{MAX_ELEMENTS, Shape};
use crate::{Error, Result};
use tile_abi::{MAX_RANK, WindowAxis, gcd};

/// The windows of a launch: what a kernel's `Window` parameter is given.
///
/// It has one entry for each axis of the view that it slides over, with size 1 where nothing is
/// pooled. Mistakes are reported by [`output_shape`](Self::output_shape) and by the launch.
///
/// ```
/// # use tile_core::Geometry;
/// let window = Geometry::sliding([1, 3, 3]).stride([1, 2, 2]).pad([0, 1, 1]);
/// assert_eq!(window.output_shape([8, 112, 112])?, [8, 56, 56]);
/// # Ok::<(), tile_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Geometry(Result<Settings>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "a box would cost each launch an allocation")]
enum Settings {
    Sliding(Sliding),
    Adaptive {
        outputs: Shape,
    },
    /// Over an input of one shape: the first so many of these.
    Laid([WindowAxis; MAX_RANK], usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Sliding {
    size: Shape,
    stride: Shape,
    dilation: Shape,
    pad_begin: Shape,
    pad_end: Shape,
    ceil_mode: bool,
}

impl Geometry {
    /// Windows of `size` taps, with stride 1, dilation 1 and no padding.
    pub fn sliding(size: impl AsRef<[usize]>) -> Self {
        Self(per_axis("window size", size.as_ref(), 1).map(|size| {
            let (ones, zeros) = (size.map(|_| 1), size.map(|_| 0));
            Settings::Sliding(Sliding {
                size,
                stride: ones,
                dilation: ones,
                pad_begin: zeros,
                pad_end: zeros,
                ceil_mode: false,
            })
        }))
    }

    /// Windows that cover the input with `outputs` outputs on each axis: output `i` of `o` takes
    /// `floor(i * n / o) .. ceil((i + 1) * n / o)` of `n` inputs.
    pub fn adaptive(outputs: impl AsRef<[usize]>) -> Self {
        Self(per_axis("output size", outputs.as_ref(), 0).map(|outputs| Settings::Adaptive { outputs }))
    }

    /// The distance between neighbouring windows.
    pub fn stride(self, stride: impl AsRef<[usize]>) -> Self {
        self.set("stride", stride.as_ref(), 1, |sliding| &mut sliding.stride)
    }

    /// The distance between a window's taps.
    pub fn dilation(self, dilation: impl AsRef<[usize]>) -> Self {
        self.set("dilation", dilation.as_ref(), 1, |sliding| &mut sliding.dilation)
    }

    /// The same padding at both ends of each axis.
    pub fn pad(self, pad: impl AsRef<[usize]>) -> Self {
        self.pad_ends(&pad, &pad)
    }

    /// Padding before and after each axis.
    pub fn pad_ends(self, begin: impl AsRef<[usize]>, end: impl AsRef<[usize]>) -> Self {
        self.set("padding", begin.as_ref(), 0, |sliding| &mut sliding.pad_begin).set(
            "padding",
            end.as_ref(),
            0,
            |sliding| &mut sliding.pad_end,
        )
    }

    /// Whether to keep a last window that hangs over the padding. It is still dropped if it would
    /// start past the input.
    pub fn ceil_mode(mut self, ceil_mode: bool) -> Self {
        if let Ok(Settings::Sliding(sliding)) = &mut self.0 {
            sliding.ceil_mode = ceil_mode;
        }
        self
    }

    /// How many windows each axis of an input of this shape has.
    pub fn output_shape(&self, input: impl AsRef<[usize]>) -> Result<Shape> {
        let outputs: Vec<_> = self.over(input.as_ref())?.iter().map(|axis| axis.outputs).collect();
        Shape::new(outputs)
    }

    fn set(self, name: &str, values: &[usize], least: usize, field: fn(&mut Sliding) -> &mut Shape) -> Self {
        Self(self.0.and_then(|settings| {
            let Settings::Sliding(mut sliding) = settings else {
                return Err(Error::argument(name, values, "left out of an adaptive geometry"));
            };
            if values.len() != sliding.size.len() {
                let allowed = format!("{} entries, as the window size is", sliding.size.len());
                return Err(Error::argument(name, values, allowed));
            }
            *field(&mut sliding) = per_axis(name, values, least)?;
            Ok(Settings::Sliding(sliding))
        }))
    }

    /// Windows centred on each element.
    pub(crate) fn around(radii: &[usize]) -> Self {
        let size: Vec<_> = radii.iter().map(|radius| radius.saturating_mul(2).saturating_add(1)).collect();
        Self::sliding(size).pad(radii)
    }

    /// Windows that have been laid already.
    pub(crate) fn laid(axes: &[WindowAxis]) -> Self {
        let all = std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(WindowAxis::plain(1)));
        Self(Ok(Settings::Laid(all, axes.len())))
    }

    /// Lays the windows over an input.
    pub(crate) fn over(&self, input: &[usize]) -> Result<Vec<WindowAxis>> {
        let settings = self.0.clone()?;
        let rank = match settings {
            Settings::Sliding(Sliding { size: entries, .. }) | Settings::Adaptive { outputs: entries } => entries.len(),
            Settings::Laid(_, rank) => rank,
        };
        if input.len() != rank {
            let allowed = format!("of rank {rank}, as the window is");
            return Err(Error::argument("the input's shape", input, allowed));
        }
        let axes = per_axis("the input's shape", input, 0)?;
        let axes = axes.iter().enumerate().map(|(axis, &extent)| match &settings {
            Settings::Sliding(sliding) => sliding.axis(axis, extent),
            Settings::Adaptive { outputs } => adaptive_axis(extent, outputs[axis]),
            Settings::Laid(axes, _) => Ok(axes[axis]),
        });
        let axes = axes.collect::<Result<Vec<_>>>()?;
        let taps = axes.iter().fold(1u128, |taps, axis| taps.saturating_mul(axis.size as u128));
        Error::check_limit("the number of taps in a window", taps, MAX_ELEMENTS as u64)?;
        Ok(axes)
    }

    /// Feeds everything that a plan depends on to a cache key.
    pub(crate) fn write_key(&self, key: &mut Vec<usize>) {
        match &self.0 {
            Ok(Settings::Sliding(Sliding { size, stride, dilation, pad_begin, pad_end, ceil_mode })) => {
                key.extend([usize::from(*ceil_mode), size.len()]);
                for values in [size, stride, dilation, pad_begin, pad_end] {
                    key.extend_from_slice(values);
                }
            }
            Ok(Settings::Adaptive { outputs }) => {
                key.extend([2, outputs.len()]);
                key.extend_from_slice(outputs);
            }
            Err(_) => key.push(3),
            Ok(Settings::Laid(axes, rank)) => {
                key.extend([4, *rank]);
                for &WindowAxis { extent, outputs, size, stride, dilation, pad_begin, pad_end, adaptive } in
                    &axes[..*rank]
                {
                    key.extend([extent, outputs, size, stride, dilation, pad_begin, pad_end, adaptive.into()]);
                }
            }
        }
    }
}

fn per_axis(name: &str, values: &[usize], least: usize) -> Result<Shape> {
    if values.iter().any(|value| !(least..=MAX_ELEMENTS).contains(value)) {
        let allowed = format!("from {least} to {MAX_ELEMENTS} on every axis");
        return Err(Error::argument(name, values, allowed));
    }
    Shape::of_any_size(name, values)
}

impl Sliding {
    fn axis(&self, axis: usize, extent: usize) -> Result<WindowAxis> {
        let mut window = WindowAxis {
            extent,
            outputs: extent,
            size: self.size[axis],
            stride: self.stride[axis],
            dilation: if self.size[axis] == 1 { 1 } else { self.dilation[axis] },
            pad_begin: self.pad_begin[axis],
            pad_end: self.pad_end[axis],
            adaptive: false,
        };
        if window.is_plain() {
            return Ok(window);
        }
        let wide = |value: usize| value as i128;
        let (stride, begin) = (wide(window.stride), wide(window.pad_begin));
        let span = (wide(window.size) - 1) * wide(window.dilation) + 1;
        let padded = wide(extent) + begin + wide(window.pad_end);
        let round_up = if self.ceil_mode { stride - 1 } else { 0 };
        let mut outputs = (padded - span + round_up).div_euclid(stride) + 1;
        if self.ceil_mode && (outputs - 1) * stride >= wide(extent) + begin {
            outputs -= 1;
        }
        if outputs < 1 {
            let allowed = format!("within the padded input's {padded}");
            return Err(Error::argument("the window's span", span, allowed));
        }
        let reach = padded.max((outputs - 1) * stride + span);
        Error::check_limit("the padded length of an axis", reach as u128, MAX_ELEMENTS as u64)?;
        window.outputs = outputs as usize;
        if outputs == 1 {
            // No second window tells strides apart, so they can share a pipeline.
            window.stride = 1;
        }
        Ok(window)
    }
}

fn adaptive_axis(extent: usize, outputs: usize) -> Result<WindowAxis> {
    let base = WindowAxis { outputs, ..WindowAxis::plain(extent) };
    Ok(match (extent, outputs) {
        (_, 0) => base,
        (0, _) => return Err(Error::argument("an adaptive window's input extent", 0, "at least 1")),
        (_, 1) => WindowAxis::spanning(extent),
        _ if extent.is_multiple_of(outputs) => WindowAxis { size: extent / outputs, stride: extent / outputs, ..base },
        // The longest window is the one that starts furthest into an element.
        _ => {
            let size = (extent + outputs - gcd(extent, outputs)).div_ceil(outputs);
            WindowAxis { size, adaptive: true, ..base }
        }
    })
}
