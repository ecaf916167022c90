//! Transposes a sum over taps, which gives the gradient of its input.

use super::{Laying, TapSum};
use crate::gradient::Deriver;
use crate::gradient::tensors::{FIRST_OF_INPUT, input_axes, names};
use crate::ir::{Dims, Id, Op, Tap, Type, Window};
use tile_abi::backward::{Relaid, Take};
use tile_abi::{Axis, Border};

/// The axes of a window, as those of its transpose.
struct Turn {
    /// The names that weights brought. They become its first axes.
    brought: Dims,
    /// Those that only weights vary along, as a convolution's channels. Weights now bring them.
    without: Vec<usize>,
    kept: Vec<usize>,
    /// The old dimension of each new axis.
    places: Vec<usize>,
}

impl Deriver<'_> {
    /// The gradient of an input that is read under a border, along [`input_axes`].
    pub(in crate::gradient) fn spread(&mut self, sum: TapSum, border: Border) -> syn::Result<Id> {
        let (turned, _) = self.transposed(sum, border, None)?;
        let total = self.sum_taps(turned);
        Ok(self.sum_along(total, sum.dims.without(sum.window.dims)))
    }

    /// The same terms, at the elements that they read. It also gives what some `weights` that have taps have become.
    pub(super) fn transposed(
        &mut self,
        sum: TapSum,
        border: Border,
        weights: Option<usize>,
    ) -> syn::Result<(TapSum, Option<usize>)> {
        let (old, laying) = (sum.window, self.windows[sum.window.index].clone());
        let (turn, plain) = self.turn(sum, weights);
        let (blank, before, rank) = (self.blank(), turn.brought.iter().collect(), laying.dims.len());
        let new = Laying {
            geometry: Relaid { before, plain: plain.into(), without: turn.without.clone().into(), ..laying.geometry },
            dims: turn.brought.iter().chain(turn.kept.iter().map(|axis| FIRST_OF_INPUT + axis)).collect(),
            input: self.over_places(&turn, blank),
            transposed: laying.transposed.is_none().then_some(border),
            weighs_padding: !sum.skips && laying.transposed.is_none(),
        };
        let (new, new_border) = (self.window(new), laying.transposed.unwrap_or(Border::Zero));
        let read = |this: &mut Self, tensor| Tap::Input { param: this.over_places(&turn, tensor), border: new_border };

        let is_open = |this: &Self, id| this.is_inner(id) || this.is_scaled_by_count(id, old);
        let term = self.rebuild(sum.term, is_open, |this, id, _| {
            let tap = match this.graph[id].op {
                Op::Tap(_, Tap::IsInside) if border == Border::Zero => return Ok(Some(this.graph.boolean(true))),
                Op::Tap(_, Tap::Input { param, border: own }) if border == Border::Zero || own == border => {
                    let element = this.renamed(param, &input_axes(rank));
                    return Ok(Some(this.tensors[param].contents.unwrap_or_else(|| this.load(element))));
                }
                Op::Tap(_, Tap::Weight(tensor, _)) if this.has_taps(tensor) => {
                    let turned = this.turned_weights(&turn, tensor);
                    Tap::Weight(turned, names(&this.tensors[turned].axes))
                }
                Op::Tap(_, Tap::Weight(tensor, _)) => read(this, tensor),
                Op::Tap(_, Tap::Count { padded }) => {
                    return Ok(Some(this.graph.add(Op::Count { window: new, padded }, Type::I32, &[])));
                }
                Op::Tap(..) => {
                    let why = "no gradient is derived where windows that have different borders are combined";
                    return this.refuse(sum.term, &format!("{why}: give them one, or reduce each first"));
                }
                Op::Count { window, padded } if window == old => Tap::Count { padded },
                _ if is_open(this, id) || !this.levels[&id].tile => return Ok(None),
                _ => return Ok(Some(this.as_taps(id, new, read))),
            };
            Ok(Some(this.graph.add(Op::Tap(new, tap), this.graph[id].ty, &[])))
        })?;
        let skips = laying.transposed.is_none_or(|border| border == Border::Zero && sum.skips);
        let turned = TapSum { window: new, skips, dims: turn.brought.with(names(&input_axes(rank))), term };
        Ok((turned, weights.map(|weights| self.turned_weights(&turn, weights))))
    }

    /// Gives the axes that weights with taps have names for, too. Those are read at the element, which is the place of its
    /// window only if the window does not slide.
    fn turn(&mut self, sum: TapSum, weights: Option<usize>) -> (Turn, Vec<usize>) {
        let mut named = weights.map(|weights| names(&self.tensors[weights].axes)).unwrap_or_default();
        let mut varying = Dims::default();
        for leaf in self.leaves(sum.term) {
            match self.graph[leaf].op {
                Op::Tap(_, Tap::Weight(tensor, dims)) if self.has_taps(tensor) => named = named.with(dims),
                Op::Tap(_, Tap::Weight(_, dims)) => varying = varying.with(dims),
                Op::Tap(..) => {}
                _ => varying = varying.with(self.graph.dims(leaf)),
            }
        }
        let (dims, brought) = (&self.windows[sum.window.index].dims, sum.dims.without(sum.window.dims));
        let is_among = |axis: usize, some: Dims| some.iter().any(|dim| dim == dims[axis]);
        let plain = Vec::from_iter((0..dims.len()).filter(|&axis| is_among(axis, named)));
        let goes = |axis: &usize| is_among(*axis, named.without(varying)) && plain.len() < dims.len();
        let (without, kept): (_, Vec<_>) = (0..dims.len()).partition(goes);
        let places = brought.iter().chain(kept.iter().map(|&axis| dims[axis])).collect();
        (Turn { brought, without, kept, places }, plain)
    }

    /// A tensor with an element for each of the old points.
    fn over_places(&mut self, turn: &Turn, tensor: usize) -> usize {
        let axes = Vec::from_iter(turn.places.iter().map(|&dim| (Axis::Free, self.take_or_repeat(tensor, dim))));
        self.view(tensor, axes)
    }

    fn turned_weights(&mut self, turn: &Turn, tensor: usize) -> usize {
        let own = self.own_axes(tensor, turn.without.len() + turn.kept.len());
        let renamed = |&axis: &usize| match own[axis] {
            (Axis::Dim(_), take) => (Axis::Dim(FIRST_OF_INPUT + axis), take),
            other => other,
        };
        let first = turn.without.iter().map(renamed).filter(|(axis, _)| matches!(axis, Axis::Dim(_)));
        let middle = turn.brought.iter().map(|dim| self.along(tensor, dim, Axis::Dim(dim)));
        let axes: Vec<(Axis, Take)> = first.chain(middle).chain(turn.kept.iter().map(renamed)).collect();
        self.view(tensor, axes)
    }

    /// Whether a tile is made of its window's counts and at most one tensor, as an average's gradient is. Computing that
    /// for each tap saves a scratch tensor.
    fn is_scaled_by_count(&self, tile: Id, window: Window) -> bool {
        if !self.levels[&tile].count {
            return false;
        }
        let ops = Vec::from_iter(self.graph.reachable(&[tile], false).into_iter().map(|id| self.graph[id].op));
        let is_simple = |op: &Op| match *op {
            Op::Count { window: own, .. } => own == window,
            op => !matches!(op, Op::Fold(_) | Op::Loop(..) | Op::Coordinate(_) | Op::Read(_) | Op::Round(_)),
        };
        ops.iter().all(is_simple) && ops.iter().filter(|op| matches!(op, Op::Load(..))).count() <= 1
    }
}
