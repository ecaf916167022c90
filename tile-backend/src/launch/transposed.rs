//! An axis whose outputs each gather from the windows that hold them.
//!
//! To the lowerings that is one more window, whose input is the row of the forward windows, called *sources* here. Its
//! taps go up through those, and so down through the taps of the forward window.

use super::Axis;
use std::ops::Range;
use tile_abi::{Border, WindowAxis, gcd};

numbers! {
    /// For each axis of a pass over transposed windows.
    pub struct Transposing {
        /// A [`Form`], or 0 where each element is its own window.
        form: usize,
        forward_size: usize,
        forward_stride: usize,
        forward_dilation: usize,
        forward_pad: usize,
        forward_padding: usize,
        /// How far the last forward window reaches past the input, and whether it reaches past the padding.
        forward_excess: usize,
        forward_overhangs: bool,
        /// The most windows that hold one place of the padded input.
        holders: usize,
        /// The forward taps from one of those to the next, and what finds the first: see `holders_of` in the library.
        holder_spacing: usize,
        holder_inverse: usize,
        /// A [`Border`], in the order of its declaration.
        forward_border: usize,
    }
}

impl Transposing {
    pub const PLAIN: Self = Self {
        form: 0,
        forward_size: 1,
        forward_stride: 1,
        forward_dilation: 1,
        forward_pad: 0,
        forward_padding: 0,
        forward_excess: 0,
        forward_overhangs: false,
        holders: 1,
        holder_spacing: 1,
        holder_inverse: 0,
        forward_border: 0,
    };
}

/// How an output finds its sources.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// As any sliding window does, so every lowering can run it.
    Even = 1,
    /// They move on by one for each stride of outputs. Which taps meet an output depends on its place in the stride.
    Strided,
    /// As an adaptive window does, since the transpose of one is another.
    Adaptive,
    /// Each tap works that out, at one of the places of the padded input that a border fills from the output.
    Searched,
}

#[derive(Clone, Copy, Debug)]
pub struct Transposed {
    pub forward: WindowAxis,
    pub form: Form,
    pub(super) border: Border,
}

impl Transposed {
    pub fn new(mut forward: WindowAxis, border: Border) -> Self {
        if forward.outputs == 1 && forward.dilation == 1 && forward.size > 1 {
            // No second window tells strides apart, and under this one an output has a single tap.
            forward.stride = forward.size;
        }
        let mut this = Self { forward, form: Form::Searched, border: Border::Zero };
        if forward.extent > 0 && forward.pad_begin + this.excess() > 0 {
            this.border = border;
        }
        let WindowAxis { size, stride, dilation, outputs, pad_begin, .. } = forward;
        let mostly_exist = size.div_ceil(stride) <= 2 * outputs.div_ceil(dilation);
        this.form = match (stride, dilation) {
            _ if forward.adaptive => Form::Adaptive,
            _ if this.border != Border::Zero || !mostly_exist => Form::Searched,
            (1, _) if pad_begin <= (size - 1) * dilation => Form::Even,
            (1, _) | (_, 1) => Form::Strided,
            _ => Form::Searched,
        };
        this
    }

    /// The windows of sources. Those that do not start evenly count as adaptive.
    pub fn window(&self) -> WindowAxis {
        let WindowAxis { extent: outputs, outputs: extent, .. } = self.forward;
        let uneven = WindowAxis { outputs, adaptive: true, ..WindowAxis::plain(extent) };
        let (size, dilation) = (self.holders(), self.apart());
        match self.form {
            Form::Even | Form::Strided => {
                let pad_begin = (-self.start(0)).max(0) as usize;
                WindowAxis { size, dilation, pad_begin, adaptive: self.form == Form::Strided, ..uneven }
            }
            Form::Adaptive => {
                WindowAxis { size: (extent + outputs - gcd(extent, outputs)).div_ceil(outputs), ..uneven }
            }
            Form::Searched => WindowAxis { size: size * self.places(), dilation, ..uneven },
        }
    }

    pub(super) fn spacing(&self) -> usize {
        self.forward.stride / gcd(self.forward.stride, self.forward.dilation)
    }

    /// The distance between two sources of one place.
    pub(super) fn apart(&self) -> usize {
        self.forward.dilation / gcd(self.forward.stride, self.forward.dilation)
    }

    pub(super) fn holders(&self) -> usize {
        let holders = self.forward.size.div_ceil(self.spacing());
        if self.form == Form::Searched {
            holders.min(self.forward.outputs.div_ceil(self.apart())).max(1)
        } else {
            holders
        }
    }

    fn excess(&self) -> usize {
        let last = self.forward.outputs.checked_sub(1).map_or(0, |window| self.forward.last(window) + 1);
        (last - self.forward.extent as i64).max(0) as usize
    }

    /// The most places of the padded input that hold one element.
    fn places(&self) -> usize {
        let (extent, before, after) = (self.forward.extent, self.forward.pad_begin, self.excess());
        match self.border {
            Border::Zero => 1,
            Border::Clamp if extent == 1 => before + after + 1,
            Border::Clamp => before.max(after) + 1,
            Border::Reflect => 2 * (before + extent + after).div_ceil((2 * (extent - 1)).max(1)),
            Border::Wrap => (before + extent + after).div_ceil(extent),
        }
    }

    /// The first source of an output, in the forms whose taps can lie outside the sources.
    pub(super) fn start(&self, output: usize) -> i64 {
        let last = (output + self.forward.pad_begin) / self.forward.stride;
        last as i64 - ((self.holders() - 1) * self.apart()) as i64
    }

    /// The sources that some outputs may read, if any.
    pub fn sources(&self, outputs: &Range<usize>) -> Option<Range<usize>> {
        let WindowAxis { extent, outputs: sources, size, stride, dilation, pad_begin, .. } = self.forward;
        let margin = if self.border == Border::Zero { 0 } else { pad_begin.max(self.excess()) + 1 };
        let (is_low, is_high) = (outputs.start < margin, outputs.end + margin > extent);
        let wraps = self.border == Border::Wrap && (is_low || is_high);
        let first = (outputs.start + pad_begin).saturating_sub((size - 1) * dilation) / stride;
        let end = (outputs.end - 1 + pad_begin) / stride + 1;
        let range = if is_low || wraps { 0 } else { first }..if is_high || wraps { sources } else { end.min(sources) };
        (!range.is_empty()).then_some(range)
    }
}

impl Axis {
    /// If its sources are neither those of a sliding window nor those of an adaptive one.
    pub fn uneven_transposed(&self) -> Option<&Transposed> {
        self.transposed.as_ref().filter(|it| matches!(it.form, Form::Strided | Form::Searched))
    }

    /// Whether it is the transpose of a strided window, and so has several outputs for each source.
    pub(super) fn is_spread(&self) -> bool {
        self.transposed.is_some_and(|it| it.form == Form::Strided && it.forward.stride > 1)
    }

    pub(super) fn transposing(&self) -> Transposing {
        let Some(transposed @ Transposed { forward, form, border }) = self.transposed else {
            return Transposing::PLAIN;
        };
        let known = Transposing { form: form as usize, ..Transposing::PLAIN };
        if form == Form::Adaptive {
            return known;
        }
        Transposing {
            forward_size: forward.size,
            forward_stride: forward.stride,
            forward_dilation: forward.dilation,
            forward_pad: forward.pad_begin,
            forward_padding: forward.pad_begin + forward.pad_end,
            forward_excess: transposed.excess(),
            forward_overhangs: transposed.excess() > forward.pad_end,
            holders: transposed.holders(),
            holder_spacing: transposed.spacing(),
            holder_inverse: modular_inverse(transposed.apart(), transposed.spacing()),
            forward_border: border as usize,
            ..known
        }
    }
}

/// The number whose product with `value` leaves 1 when divided by `modulus`. The two have no common factor.
pub(super) fn modular_inverse(value: usize, modulus: usize) -> usize {
    let (mut larger, mut smaller) = ((modulus as i64, 0_i64), ((value % modulus) as i64, 1_i64));
    while smaller.0 != 0 {
        let times = larger.0 / smaller.0;
        (larger, smaller) = (smaller, (larger.0 - times * smaller.0, larger.1 - times * smaller.1));
    }
    larger.1.rem_euclid(modulus as i64) as usize
}
