//! Random views into larger tensors.

use crate::reference::indices;
use fastrand::Rng;
use tile_core::{Device, Element, Tensor, View, ViewMut};

/// Where a tensor's elements lie within a base tensor.
#[derive(Clone, Debug)]
pub struct Placement {
    shape: Vec<usize>,
    axes: Vec<Axis>,
    /// The axes from slowest to fastest.
    order: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    before: usize,
    /// 1 where the axis is broadcast.
    stored: usize,
    step: usize,
    after: usize,
}

impl Axis {
    fn end(&self) -> usize {
        self.before + self.stored * self.step
    }
}

macro_rules! select {
    ($placement:ident, $view:expr) => {{
        let place_of = |axis| $placement.order.iter().position(|&other| other == axis).unwrap();
        let view = $view.permute((0..$placement.axes.len()).map(place_of).collect::<Vec<_>>());
        let axes = $placement.axes.iter().enumerate();
        axes.fold(view, |view, (index, axis)| view.slice(index, axis.before..axis.end()).step(index, axis.step))
    }};
}

impl Placement {
    pub fn dense(shape: &[usize]) -> Self {
        let axes = shape.iter().map(|&stored| Axis { before: 0, stored, step: 1, after: 0 }).collect();
        Self { shape: shape.to_vec(), axes, order: (0..shape.len()).collect() }
    }

    /// Dense in either layout half the time, as the fast paths need, and otherwise anything.
    pub fn random(rng: &mut Rng, shape: &[usize], is_channels_last: bool) -> Self {
        let mut placement = Self::dense(shape);
        if is_channels_last && shape.len() > 2 {
            placement.order[1..].rotate_left(1);
        }
        if let Some(&slowest) = placement.order.first() {
            placement.axes[slowest].after = 1;
            placement.axes[slowest].before = rng.usize(..2);
        }
        if rng.bool() {
            for axis in placement.axes.iter_mut().filter(|_| shape.iter().product::<usize>() < 20_000) {
                match rng.u8(..6) {
                    0 => axis.step = rng.usize(2..4),
                    1 | 2 => (axis.before, axis.after) = (rng.usize(..3), rng.usize(..3)),
                    _ => {}
                }
            }
            if rng.u8(..3) == 0 {
                rng.shuffle(&mut placement.order);
            }
        }
        placement
    }

    /// Sometimes repeats one axis, which only an input may.
    pub fn maybe_broadcast(mut self, rng: &mut Rng) -> Self {
        if let Some(axis) = self.axes.get_mut(rng.usize(..40)).filter(|axis| axis.stored > 0) {
            axis.stored = 1;
        }
        self
    }

    /// The base's elements: `surroundings`, but for `value(i)` at the view's `i`th element.
    pub fn fill<T: Element>(&self, surroundings: T, mut value: impl FnMut(usize) -> T) -> Vec<T> {
        let mut base = vec![surroundings; self.base_shape().iter().product()];
        for (index, position) in self.positions().into_iter().enumerate() {
            base[position] = value(index);
        }
        base
    }

    /// Where each element is in the base.
    pub fn positions(&self) -> Vec<usize> {
        let base_shape = self.base_shape();
        let position = |index: Vec<usize>| {
            self.order.iter().zip(&base_shape).fold(0, |position, (&axis, extent)| {
                let Axis { before, stored, step, .. } = self.axes[axis];
                position * extent + before + index[axis] % stored * step
            })
        };
        indices(&self.shape).into_iter().map(position).collect()
    }

    pub fn upload<T: Element>(&self, device: &Device, base: &[T]) -> Tensor<T> {
        Tensor::from_slice(device, self.base_shape(), base).unwrap()
    }

    pub fn view<'a, T: Element>(&self, base: &'a Tensor<T>) -> View<'a, T> {
        select!(self, base.as_view()).broadcast(&self.shape)
    }

    pub fn view_mut<'a, T: Element>(&self, base: &'a mut Tensor<T>) -> ViewMut<'a, T> {
        select!(self, base.as_view_mut())
    }

    fn base_shape(&self) -> Vec<usize> {
        self.order.iter().map(|&axis| self.axes[axis].end() + self.axes[axis].after).collect()
    }
}
