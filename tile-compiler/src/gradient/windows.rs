//! The gradients of what windows read. Each is a sum over the same pairs of a window and a tap, walked in another order.
//!
//! | Gradient of | A point is | Its taps are | What the old points had is |
//! |---|---|---|---|
//! | The input | An element | Those that lie on it: the windows are transposed | The new input |
//! | Weights | A tap | That tap of each window: taps and outputs change places | The new weights |

use super::Deriver;
use super::tensors::{FIRST_OF_INPUT, FIRST_OF_TAPS, input_axes, names};
use crate::front::Interface;
use crate::ir::{Dims, Fold, Id, Op, Over, Tap, Type, Window};
use tile_abi::backward::{Extent, Relaid, Take};
use tile_abi::{Axis, Border, Memory};

/// What one of the graph's windows stands for.
#[derive(Clone, PartialEq)]
pub struct Laying {
    pub geometry: Relaid,
    /// In the order of its axes.
    pub dims: Vec<usize>,
    /// A tensor of the shape that it is laid on.
    pub input: usize,
    pub transposed: Option<Border>,
    /// Whether the author's windows meet their weights in the padding too, which a contraction is faster for.
    pub weighs_padding: bool,
}

pub fn of_interface(interface: &Interface) -> Vec<Laying> {
    let laying = |(window, own): (usize, &tile_abi::Window)| {
        let (before, swapped, plain, without) = Default::default();
        let geometry = Relaid { window, before, swapped, plain, without };
        Laying {
            geometry,
            dims: own.dims.to_vec(),
            input: own.inputs[0],
            transposed: own.transposed,
            weighs_padding: false,
        }
    };
    interface.windows.iter().enumerate().map(laying).collect()
}

impl Deriver<'_> {
    fn window(&mut self, laying: Laying) -> Window {
        let dims = laying.dims.iter().copied().collect();
        let index = self.windows.iter().position(|other| *other == laying).unwrap_or_else(|| {
            self.windows.push(laying);
            self.windows.len() - 1
        });
        Window { index, dims, folded: Dims::default() }
    }

    /// The tiles that a term for each tap is made of, and its taps.
    pub(super) fn leaves(&mut self, term: Id) -> Vec<Id> {
        self.find_levels(term);
        let mut leaves = self.graph.reachable_through(&[term], |id| self.is_inner(id));
        leaves.retain(|&id| matches!(self.graph[id].op, Op::Tap(..)) || (!self.is_inner(id) && self.levels[&id].tile));
        leaves
    }

    /// A tile as taps. `read` gives the tap that reads a tensor.
    fn as_taps(&mut self, tile: Id, window: Window, mut read: impl FnMut(&mut Self, usize) -> Tap) -> Id {
        let ty = self.graph[tile].ty;
        let is_word = matches!(ty, Type::F32 | Type::I32 | Type::U32);
        let words = if is_word { vec![tile] } else { self.graph.split_into_words(&[tile]) };
        let tap = |word: Id| {
            let tensor = self.holding(word);
            let tap = read(self, tensor);
            self.graph.add(Op::Tap(window, tap), self.graph[word].ty, &[])
        };
        let taps = Vec::from_iter(words.into_iter().map(tap));
        if is_word { taps[0] } else { self.graph.join_words(&[ty], |_, word| taps[word])[0] }
    }

    fn weight(&mut self, of: usize, axes: Vec<(Axis, Take)>) -> Tap {
        let view = self.view(of, axes);
        Tap::Weight(view, names(&self.tensors[view].axes))
    }

    /// The axes of weights that go with those of a window, which are their last.
    pub(super) fn own_axes(&self, weights: usize, rank: usize) -> Vec<(Axis, Take)> {
        let axes = &self.tensors[weights].axes;
        (axes.len() - rank..axes.len()).map(|index| (axes[index], Take::Axis(index))).collect()
    }

    /// A tensor's axis for a dimension, or else one that broadcasts.
    fn along(&self, tensor: usize, dim: usize, axis: Axis) -> (Axis, Take) {
        self.take(tensor, dim).map_or((Axis::One, Take::One), |take| (axis, take))
    }

    fn brought_axes(&self, tensor: usize, dims: impl Iterator<Item = usize>) -> Vec<(Axis, Take)> {
        dims.filter_map(|dim| Some((Axis::Dim(dim), self.take(tensor, dim)?))).collect()
    }

    /// The gradient of the input under a border, along [`input_axes`]. The fold's result has `dims`.
    pub(super) fn spread(
        &mut self,
        (fold, old): (Fold, Window),
        border: Border,
        term: Id,
        dims: Dims,
    ) -> syn::Result<Id> {
        let (laying, brought) = (self.windows[old.index].clone(), dims.without(old.dims));
        let rank = laying.dims.len();
        // Weights with taps are read at the element, which is the window's place only where the window does not slide.
        let (mut named, mut varying) = (Dims::default(), Dims::default());
        for leaf in self.leaves(term) {
            match self.graph[leaf].op {
                Op::Tap(_, Tap::Weight(tensor, dims)) if self.has_taps(tensor) => named = named.with(dims),
                Op::Tap(_, Tap::Weight(_, dims)) => varying = varying.with(dims),
                Op::Tap(..) => {}
                _ => varying = varying.with(self.graph.dims(leaf)),
            }
        }
        let axes_of = |dims: Dims| {
            Vec::from_iter((0..rank).filter(|&axis| names(&[Axis::Dim(laying.dims[axis])]).overlaps(dims)))
        };
        // Such an axis that only weights vary along is one that they bring, as a convolution's channels are.
        let (plain, without) = (axes_of(named), axes_of(named.without(varying)));
        let kept = Vec::from_iter((0..rank).filter(|axis| !without.contains(axis) || without.len() == rank));
        let without = Vec::from_iter((0..rank).filter(|axis| !kept.contains(axis)));
        let places = Vec::from_iter(brought.iter().chain(kept.iter().map(|&axis| laying.dims[axis])));
        let over_places = |this: &mut Self, tensor| {
            let axis = |&dim: &usize| (Axis::Free, this.take(tensor, dim).unwrap_or(Take::Repeat(Extent::Dim(dim))));
            let axes = Vec::from_iter(places.iter().map(axis));
            this.view(tensor, axes)
        };
        let (blank, before) = (self.blank(), brought.iter().collect());
        let new = Laying {
            geometry: Relaid { before, plain: plain.into(), without: without.clone().into(), ..laying.geometry },
            dims: brought.iter().chain(kept.iter().map(|axis| FIRST_OF_INPUT + axis)).collect(),
            input: over_places(self, blank),
            transposed: Some(border),
            weighs_padding: !fold.skips,
        };
        let new = self.window(new);
        let read = |this: &mut Self, tensor| Tap::Input { param: over_places(this, tensor), border: Border::Zero };

        let is_open = |this: &Self, id| this.is_inner(id) || this.is_scaled_by_count(id, old);
        let term = self.rebuild(term, is_open, |this, id, _| {
            let (op, ty) = (this.graph[id].op, this.graph[id].ty);
            let tap = match op {
                Op::Tap(_, Tap::IsInside) if border == Border::Zero => return Ok(Some(this.graph.boolean(true))),
                Op::Tap(_, Tap::Input { param, border: own }) if border == Border::Zero || own == border => {
                    let element = this.renamed(param, &input_axes(rank));
                    return Ok(Some(this.tensors[param].contents.unwrap_or_else(|| this.load(element))));
                }
                Op::Tap(_, Tap::Weight(tensor, _)) if this.has_taps(tensor) => {
                    let mut own = this.own_axes(tensor, rank);
                    for (axis, (name, _)) in
                        own.iter_mut().enumerate().filter(|(_, (name, _))| matches!(name, Axis::Dim(_)))
                    {
                        *name = Axis::Dim(FIRST_OF_INPUT + axis);
                    }
                    let first = without.iter().map(|&axis| own[axis]).filter(|(name, _)| matches!(name, Axis::Dim(_)));
                    let middle = brought.iter().map(|dim| this.along(tensor, dim, Axis::Dim(dim)));
                    let axes = first.chain(middle).chain(kept.iter().map(|&axis| own[axis])).collect();
                    this.weight(tensor, axes)
                }
                Op::Tap(_, Tap::Weight(tensor, _)) => read(this, tensor),
                Op::Tap(..) => {
                    let why = "no gradient is derived where windows that have different borders are combined";
                    return this.refuse(term, &format!("{why}: give them one, or reduce each first"));
                }
                Op::Count { window, padded } if window == old => Tap::Count { padded },
                _ if is_open(this, id) || !this.levels[&id].tile => return Ok(None),
                _ => return Ok(Some(this.as_taps(id, new, read))),
            };
            Ok(Some(this.graph.add(Op::Tap(new, tap), ty, &[])))
        })?;
        let sum = self.graph.add(Op::Fold(Fold { over: Over::Window(new), skips: true, ..fold }), Type::F32, &[term]);
        Ok(self.sum_along(sum, brought))
    }

    /// Whether a tile is made of its window's counts and at most one tensor, as an average's gradient is. Computing that
    /// for each tap is faster than reading it from memory.
    fn is_scaled_by_count(&self, tile: Id, window: Window) -> bool {
        let (mut counts, mut loads) = (0, 0);
        for id in self.graph.reachable(&[tile], false) {
            match self.graph[id].op {
                Op::Count { window: own, .. } if own == window => counts += 1,
                Op::Load(..) => loads += 1,
                Op::Count { .. } | Op::Fold(_) | Op::Loop(..) | Op::Coordinate(_) | Op::Read(_) | Op::Round(_) => {
                    return false;
                }
                _ => {}
            }
        }
        counts > 0 && loads <= 1
    }

    fn has_taps(&self, weights: usize) -> bool {
        self.tensors[weights].axes.contains(&Axis::Tap)
    }

    /// The gradient of weights, and its axes.
    pub(super) fn correlate(
        &mut self,
        (fold, old): (Fold, Window),
        weights: usize,
        term: Id,
        dims: Dims,
    ) -> syn::Result<(Id, Vec<Axis>)> {
        let (laying, brought) = (self.windows[old.index].clone(), dims.without(old.dims));
        let (rank, own) = (laying.dims.len(), self.own_axes(weights, laying.dims.len()));
        let swapped = Vec::from_iter((0..rank).filter(|&axis| own[axis].0 == Axis::Tap));
        let new_dim = |axis: usize| if swapped.contains(&axis) { FIRST_OF_TAPS + axis } else { laying.dims[axis] };
        let geometry = Relaid { swapped: swapped.clone().into(), ..laying.geometry.clone() };
        let new = self.window(Laying { geometry, dims: (0..rank).map(new_dim).collect(), ..laying.clone() });
        // `taps` are the axes of the tensor that go with the old window's, if it is weights of that.
        let read = |this: &mut Self, tensor: usize, taps: &[(Axis, Take)]| {
            let axis = |axis: usize| match (taps.get(axis), swapped.contains(&axis)) {
                (Some(&(Axis::Tap, take)), true) => (Axis::Dim(new_dim(axis)), take),
                (Some(&(Axis::Tap, take)), false) => (Axis::Tap, take),
                (_, true) => this.along(tensor, laying.dims[axis], Axis::Tap),
                (_, false) => this.along(tensor, laying.dims[axis], Axis::Dim(new_dim(axis))),
            };
            let axes = this.brought_axes(tensor, brought.iter()).into_iter().chain((0..rank).map(axis)).collect();
            this.weight(tensor, axes)
        };

        let term = self.rebuild(term, Self::is_inner, |this, id, _| {
            let tap = match this.graph[id].op {
                _ if swapped.is_empty() => return Ok(None),
                Op::Tap(_, Tap::Weight(tensor, _)) => read(this, tensor, &this.own_axes(tensor, rank)),
                Op::Tap(_, tap) => tap,
                _ if this.is_inner(id) || !this.levels[&id].tile => return Ok(None),
                _ => return Ok(Some(this.as_taps(id, new, |this, tensor| read(this, tensor, &[])))),
            };
            Ok(Some(this.graph.add(Op::Tap(new, tap), this.graph[id].ty, &[])))
        })?;
        let mut axes = self.tensors[weights].axes.clone();
        let first = axes.len() - rank;
        swapped.iter().for_each(|&axis| axes[first + axis] = Axis::Dim(new_dim(axis)));
        let sum = self.graph.add(Op::Fold(Fold { over: Over::Window(new), ..fold }), Type::F32, &[term]);
        Ok((self.sum_along(sum, brought.with(new.dims).without(names(&axes))), axes))
    }

    /// A value with only what the language can say: no marks, and tensors for the numbers and the positions of taps.
    pub(super) fn plain(&mut self, root: Id) -> syn::Result<Id> {
        self.rebuild(
            root,
            |_, _| true,
            |this, id, operands| {
                let (op, ty) = (this.graph[id].op, this.graph[id].ty);
                let (window, tap) = match op {
                    _ if this.is_marker(id) => return Ok(Some(operands[0])),
                    Op::Fold(Fold { over: Over::Window(window), .. }) | Op::Tap(window, _)
                        if this
                            .forward
                            .described
                            .windows
                            .get(window.index)
                            .is_some_and(|it| it.transposed.is_some()) =>
                    {
                        return this.refuse(id, TRANSPOSED);
                    }
                    Op::Fold(Fold { skips: true, .. }) => {
                        let operands =
                            operands.iter().map(|&part| this.inside(part)).collect::<syn::Result<Vec<_>>>()?;
                        this.graph.line = this.graph.line_of(id);
                        return Ok(Some(this.graph.add(op, ty, &operands)));
                    }
                    Op::Tap(window, Tap::Number(axis)) => (window, this.tap_numbers(window, vec![axis])),
                    Op::Tap(window, Tap::Position(border)) => {
                        (window, Tap::Input { param: this.positions(this.windows[window.index].input), border })
                    }
                    Op::Load(Memory::Temporary(_), _) => {
                        unreachable!("a function's `backward` has been given its gradient")
                    }
                    _ => return Ok(None),
                };
                Ok(Some(this.graph.add(Op::Tap(window, tap), ty, &[])))
            },
        )
    }

    /// What a term is for the taps inside the input.
    pub(super) fn inside(&mut self, term: Id) -> syn::Result<Id> {
        self.rebuild(term, Self::is_inner, |this, id, _| {
            Ok(match this.graph[id].op {
                Op::Tap(_, Tap::IsInside) => Some(this.graph.boolean(true)),
                Op::Tap(window, Tap::Input { param, .. }) => Some(this.graph.add(
                    Op::Tap(window, Tap::Input { param, border: Border::Zero }),
                    this.graph[id].ty,
                    &[],
                )),
                _ => None,
            })
        })
    }
}

pub const TRANSPOSED: &str = "no gradient is derived for transposed windows: write it as a kernel, with `windows`";
