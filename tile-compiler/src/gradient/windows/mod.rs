//! The gradients of what windows read. Each is a sum over the same pairs of a window and a tap, walked in another order.
//!
//! | Gradient of | A point is | Its taps are | What the old points had is |
//! |---|---|---|---|
//! | The input | An element | Those that lie on it: the windows are transposed | The new input |
//! | Weights | A tap | That tap of each window: taps and outputs change places | The new weights |
//!
//! The transpose of transposed windows is windows, so their gradients are the same two.

mod inputs;
mod weights;

use super::Deriver;
use crate::front::Interface;
use crate::ir::{Binary, Dims, Fold, FoldKind, Id, Op, Over, Tap, Type, Window};
use tile_abi::backward::{Relaid, Take};
use tile_abi::{Axis, Border, Measure, Scalar};

/// A sum of floats over the taps of a window.
#[derive(Clone, Copy, PartialEq)]
pub struct TapSum {
    pub window: Window,
    pub skips: bool,
    /// Those of its result.
    pub dims: Dims,
    pub term: Id,
}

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

    pub(super) fn sum_taps(&mut self, TapSum { window, skips, term, .. }: TapSum) -> Id {
        self.graph.add(Op::Fold(Fold { over: Over::Window(window), skips, kind: FoldKind::Sum }), Type::F32, &[term])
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

    /// The axes of weights that go with those of a window, which are their last.
    pub(super) fn own_axes(&self, weights: usize, rank: usize) -> Vec<(Axis, Take)> {
        let axes = &self.tensors[weights].axes;
        (axes.len() - rank..axes.len()).map(|index| (axes[index], Take::Axis(index))).collect()
    }

    /// A tensor's axis for a dimension, or else one that broadcasts.
    fn along(&self, tensor: usize, dim: usize, axis: Axis) -> (Axis, Take) {
        self.take(tensor, dim).map_or((Axis::One, Take::One), |take| (axis, take))
    }

    fn has_taps(&self, weights: usize) -> bool {
        self.tensors[weights].axes.contains(&Axis::Tap)
    }

    /// A value with only what the language can say: no marks, and tensors for the numbers and the positions of taps.
    pub(super) fn plain(&mut self, root: Id) -> syn::Result<Id> {
        let change = |this: &mut Self, id, operands: &[Id]| {
            let (op, ty) = (this.graph[id].op, this.graph[id].ty);
            let (window, tap) = match op {
                _ if this.is_marker(id) => return Ok(Some(operands[0])),
                Op::Fold(Fold { skips: true, .. }) => {
                    let operands = operands.iter().map(|&part| this.inside(part)).collect::<syn::Result<Vec<_>>>()?;
                    this.graph.line = this.graph.line_of(id);
                    return Ok(Some(this.graph.add(op, ty, &operands)));
                }
                Op::Binary(Binary::And | Binary::Eq) => {
                    let test = this.graph.add(op, ty, operands);
                    return Ok(this.test_of_number(test));
                }
                Op::Tap(window, Tap::Position(border)) => {
                    (window, Tap::Input { param: this.positions(this.windows[window.index].input), border })
                }
                _ => return Ok(None),
            };
            Ok(Some(this.graph.add(Op::Tap(window, tap), ty, &[])))
        };
        self.rebuild(root, |_, _| true, change)
    }

    /// `at` tests a tap's number along each axis in turn. One test of its row-major number needs only one tensor.
    fn test_of_number(&mut self, test: Id) -> Option<Id> {
        let (graph, mut rest, mut wanted) = (&self.graph, Some(test), Vec::new());
        let window = loop {
            let (earlier, last) = match (graph[rest?].op, &graph[rest?].operands[..]) {
                (Op::Binary(Binary::And), &[earlier, last]) => (Some(earlier), last),
                _ => (None, rest?),
            };
            let (Op::Binary(Binary::Eq), &[number, own]) = (graph[last].op, &graph[last].operands[..]) else {
                return None;
            };
            let Op::Tap(window, Tap::Number(axis)) = graph[number].op else { return None };
            if axis + wanted.len() + 1 != window.dims.iter().count() {
                return None;
            }
            wanted.insert(0, own);
            rest = earlier;
            if axis == 0 {
                break window;
            }
        };
        let (mut number, mut tests) = (self.graph.constant(Type::I32, 0), Vec::new());
        for (axis, own) in wanted.into_iter().enumerate() {
            let size = self.graph.add(Op::Uniform(Scalar::Window(window.index, axis, Measure::Size)), Type::I32, &[]);
            let start = self.graph.binary(Binary::Mul, number, size);
            number = self.graph.binary(Binary::Add, start, own);
            tests.push(self.graph.binary(Binary::Lt, own, size));
        }
        let numbers = self.tap_numbers(window);
        tests.push(self.graph.binary(Binary::Eq, numbers, number));
        Some(self.graph.all(tests.into_iter().chain(rest)))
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
