//! A fold over the few channels of a pixel, seen as a window that slides along the row of pixels. A thread can then take
//! a run of pixels, and move whole vectors.

use super::axes::Axis;
use super::problem::Problem;
use crate::geometry::WindowAxis;
use crate::tensor::MAX_ELEMENTS;
use tile_abi::{IndexedBy, Space, Usage};

/// Each length has pipelines of its own.
const MAX_CHANNELS: usize = 4;

impl Problem<'_> {
    pub(super) fn with_short_fold_as_window(mut self) -> Self {
        if let Some((axis, repeating)) = self.short_fold_as_window() {
            self.axes.splice(..2, [axis]);
            self.tap_axes = repeating.into_iter().map(usize::from).collect();
        }
        self
    }

    /// The axis that replaces the first two, and whether each access starts again at every pixel.
    fn short_fold_as_window(&self) -> Option<(Axis, Vec<bool>)> {
        let ([channels, pixels, others @ ..], Space::Dims(_)) = (&self.axes[..], &self.pass.space) else { return None };
        let (size, outputs) = (channels.window.size, pixels.window.outputs);
        let extent = size.checked_mul(outputs).filter(|&extent| extent <= MAX_ELEMENTS)?;
        let fits = (2..=MAX_CHANNELS).contains(&size)
            && !pixels.is_folded()
            && !others.iter().any(Axis::is_folded)
            && (channels.strides[self.lead], pixels.strides[self.lead]) == (1, size);
        if !fits {
            return None;
        }
        let motion = |(index, access): (usize, &tile_abi::Access)| {
            let (by_channel, by_pixel) = (channels.strides[index], pixels.strides[index]);
            // Pieces of a buffer are worked out for accesses that do not start again.
            let is_whole = self.operand_of(index).is_none_or(|operand| self.is_bound_whole(operand.placement.bytes));
            match access.by {
                IndexedBy::Output => Some((by_pixel, false)),
                _ if by_channel.checked_mul(size) == Some(by_pixel) => Some((by_channel, false)),
                _ => (by_pixel == 0 && access.usage != Usage::Store && is_whole).then_some((by_channel, true)),
            }
        };
        let (strides, repeating) = self.pass.accesses.iter().enumerate().map(motion).collect::<Option<(_, _)>>()?;
        Some((Axis::new(WindowAxis { outputs, size, stride: size, ..WindowAxis::plain(extent) }, strides), repeating))
    }
}
