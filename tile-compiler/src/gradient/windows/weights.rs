//! Has the taps and the outputs of a sum change places, which gives the gradient of its weights.

use super::{Laying, TapSum};
use crate::gradient::Deriver;
use crate::gradient::tensors::{FIRST_OF_TAPS, names};
use crate::ir::{Id, Op, Tap};
use tile_abi::backward::{Relaid, Source, Take};
use tile_abi::{Axis, Border};

impl Deriver<'_> {
    /// The gradient of weights, and a name or `One` for each of their axes.
    pub(in crate::gradient) fn correlate(&mut self, sum: TapSum, weights: usize) -> syn::Result<(Id, Vec<Axis>)> {
        if self.windows[sum.window.index].transposed.is_none() || !self.has_taps(weights) {
            return self.swapped(sum, weights);
        }
        let (sum, turned) = self.transposed(sum, Border::Zero, Some(weights))?;
        let turned = turned.unwrap_or(weights);
        let (gradient, turned_axes) = self.swapped(sum, turned)?;
        let Source::View(_, takes) = &self.tensors[turned].source else { return Ok((gradient, turned_axes)) };
        let name =
            |axis| takes.iter().position(|&take| take == Take::Axis(axis)).map_or(Axis::One, |at| turned_axes[at]);
        Ok((gradient, (0..self.tensors[weights].axes.len()).map(name).collect()))
    }

    fn swapped(&mut self, sum: TapSum, weights: usize) -> syn::Result<(Id, Vec<Axis>)> {
        let (laying, brought) = (self.windows[sum.window.index].clone(), sum.dims.without(sum.window.dims));
        let (rank, own) = (laying.dims.len(), self.own_axes(weights, laying.dims.len()));
        let swapped = Vec::from_iter((0..rank).filter(|&axis| own[axis].0 == Axis::Tap));
        let new_dim = |axis: usize| if swapped.contains(&axis) { FIRST_OF_TAPS + axis } else { laying.dims[axis] };
        let geometry = Relaid { swapped: swapped.clone().into(), ..laying.geometry.clone() };
        let window = self.window(Laying { geometry, dims: (0..rank).map(new_dim).collect(), ..laying.clone() });
        // `old` are the axes of the tensor that go with the old window's, if it is weights of that.
        let read = |this: &mut Self, tensor: usize, old: &[(Axis, Take)]| {
            let axis = |axis: usize| match (old.get(axis), swapped.contains(&axis)) {
                (Some(&(Axis::Tap, take)), true) => (Axis::Dim(new_dim(axis)), take),
                (Some(&(Axis::Tap, take)), false) => (Axis::Tap, take),
                (_, true) => this.along(tensor, laying.dims[axis], Axis::Tap),
                (_, false) => this.along(tensor, laying.dims[axis], Axis::Dim(new_dim(axis))),
            };
            let before = brought.iter().filter_map(|dim| Some((Axis::Dim(dim), this.take(tensor, dim)?)));
            let axes = Vec::from_iter(before.chain((0..rank).map(axis)));
            let view = this.view(tensor, axes);
            Tap::Weight(view, names(&this.tensors[view].axes))
        };

        let term = self.rebuild(sum.term, Self::is_inner, |this, id, _| {
            let tap = match this.graph[id].op {
                _ if swapped.is_empty() => return Ok(None),
                Op::Tap(_, Tap::Weight(tensor, _)) => read(this, tensor, &this.own_axes(tensor, rank)),
                Op::Tap(_, tap) => tap,
                _ if this.is_inner(id) || !this.levels[&id].tile => return Ok(None),
                _ => return Ok(Some(this.as_taps(id, window, |this, tensor| read(this, tensor, &[])))),
            };
            Ok(Some(this.graph.add(Op::Tap(window, tap), this.graph[id].ty, &[])))
        })?;
        let mut axes = self.tensors[weights].axes.clone();
        let first = axes.len() - rank;
        swapped.iter().for_each(|&axis| axes[first + axis] = Axis::Dim(new_dim(axis)));
        let total = self.sum_taps(TapSum { window, term, ..sum });
        Ok((self.sum_along(total, brought.with(window.dims).without(names(&axes))), axes))
    }
}
