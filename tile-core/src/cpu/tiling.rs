//! Orders a kernel's dimensions as they lie in memory, and cuts the grid into tiles.

use super::address::Place;
use super::block::{BLOCK_LANES, Block, Slots, Span};
use super::product::is_worth_blocking;
use crate::call::Call;
use crate::tensor::Run;
use std::cmp::Reverse;
use tile_abi::WindowAxis;
use tile_abi::{Axis, Reduction, Role};
use tile_backend::launch::Transposed;

/// What a tile leaves for slower dimensions that are folded, so that a fold takes several rows at once.
const FOLDED_ROWS: usize = 16;
/// A tile is not narrowed below this to make more programs, or to suit a transposed tensor.
const NARROWEST: usize = 64;
/// The most blocks of input in a tile of a kernel that only reduces.
const BATCHED_BLOCKS: usize = 16;
/// Enough to balance a large machine. The tiles set the order of sums, so they do not depend on the
/// number of threads.
const MANY_PROGRAMS: usize = 64;
/// The most lanes in the result of a fold, where a smaller tile can see to that.
const FOLDED_LANES: usize = 1 << 20;
/// The rows and the columns of a matrix product in a tile: enough to use each lane of a factor many times.
const PRODUCT_SIDE: usize = 256;

pub(crate) struct Tiling {
    /// The slot of each dimension.
    pub slot_of: Vec<usize>,
    /// By slot.
    cuts: Vec<Cut>,
}

#[derive(Clone, Copy)]
struct Cut {
    dim: usize,
    extent: usize,
    tile: usize,
    whole: bool,
    /// The innermost run of the largest tensor that varies along the dimension.
    run: Option<Run>,
    /// Whether another tensor is contiguous along it.
    contiguous: bool,
    /// The most taps that a window has along it.
    taps: usize,
    /// The inputs that each further output adds.
    advance: usize,
}

impl Tiling {
    pub fn new(call: &Call) -> Self {
        let mut tiling = Self::of_lanes(call);
        for cut in tiling.cuts.iter_mut().filter(|cut| call.is_only_scattered_along(cut.dim)) {
            (cut.extent, cut.tile) = (call.extents[cut.dim], call.extents[cut.dim]);
        }
        tiling
    }

    /// A dimension that is only scattered along counts for nothing here.
    fn of_lanes(call: &Call) -> Self {
        let mut cuts = survey(call);
        cuts.sort_by_key(|cut| (cut.run.map_or(usize::MAX, |run| run.stride), Reverse(cut.dim)));
        let mut slot_of = vec![0; cuts.len()];
        cuts.iter().enumerate().for_each(|(slot, cut)| slot_of[cut.dim] = slot);
        let mut tiling = Self { slot_of, cuts };
        if tiling.fit_products(&call.kernel.reductions) {
            return tiling;
        }
        tiling.fill_cache();
        let is_whole = |axis: &Axis| matches!(*axis, Axis::Dim(dim) if call.kernel.dims[dim].whole);
        if !call.tensors().any(|tensor| tensor.role != Role::In && tensor.axes.iter().any(is_whole)) {
            tiling.batch_rows();
        }
        tiling.spread();
        tiling.bound_folds();
        tiling
    }

    pub fn programs(&self) -> usize {
        self.cuts.iter().map(Cut::tiles).product()
    }

    /// The tiles of different programs do not overlap.
    pub fn tile(&self, mut program: usize) -> Block {
        let mut block = Block::point();
        for (slot, cut) in self.cuts.iter().enumerate() {
            let start = program % cut.tiles() * cut.tile;
            program /= cut.tiles();
            block[slot] = Span::new(start, cut.tile.min(cut.extent - start));
        }
        block
    }

    /// Gives a kernel with a large matrix product square tiles of it, or says that there is none.
    fn fit_products(&mut self, reductions: &[Reduction]) -> bool {
        let slots = |dims: &[usize]| dims.iter().map(|&dim| self.slot_of[dim]).collect::<Slots>();
        let grid: Slots = (0..self.cuts.len()).filter(|&slot| !self.cuts[slot].whole).collect();
        // The slots of each side of a product, and of all that a program may hold.
        let (mut sides, mut held) = (Vec::new(), vec![grid]);
        for Reduction { along, operands } in reductions {
            let [a, b] = [operands.first(), operands.last()].map(|dims| slots(dims.map_or(&[], |dims| dims)));
            let (rows, columns, along) = (a.minus(b), b.minus(a), slots(along));
            let summed = along.minus(rows).minus(columns);
            let depth = self.cuts.iter().fold(self.lanes(summed), |depth, cut| depth.saturating_mul(cut.taps));
            if is_worth_blocking(self.lanes(rows), self.lanes(columns), depth) {
                sides.extend([rows, columns].map(|side| side.iter().filter(|&slot| grid.has(slot)).collect::<Slots>()));
                held.push(a.union(b).minus(summed));
            } else {
                held.push(a.union(b));
            }
        }
        if sides.is_empty() {
            return false;
        }
        grid.iter().for_each(|slot| self.cuts[slot].tile = 1);
        let on_a_side = sides.iter().fold(Slots::default(), |all, &side| all.union(side));
        let bounds = sides.iter().map(|&side| (side, PRODUCT_SIDE)).chain(held.iter().map(|&it| (it, FOLDED_LANES)));
        self.grow(on_a_side, bounds);
        self.grow(grid.minus(on_a_side), held.iter().map(|&it| (it, PRODUCT_SIDE * PRODUCT_SIDE)));
        true
    }

    /// Lengthens the tile along each of `slots` in turn, as far as bounds on its lanes along some slots allow.
    fn grow(&mut self, slots: Slots, bounds: impl Iterator<Item = (Slots, usize)> + Clone) {
        for slot in slots.iter() {
            let bounds = bounds.clone().filter(|(bounded, _)| bounded.has(slot));
            let room = bounds.map(|(bounded, most)| most / self.lanes(bounded).max(1)).min();
            self.cuts[slot].tile = even_part(self.cuts[slot].extent, room.unwrap_or(1).max(1));
        }
    }

    fn lanes(&self, slots: Slots) -> usize {
        slots.iter().fold(1, |lanes, slot| lanes.saturating_mul(self.cuts[slot].tile))
    }

    /// Gives each dimension as much as is left of a block, from the fastest on.
    fn fill_cache(&mut self) {
        let mut room = BLOCK_LANES;
        for slot in 0..self.cuts.len() {
            let slower = self.cuts[slot + 1..].iter();
            let folded = slower.clone().fold(1, |rows, cut| (rows * cut.folded_rows()).min(FOLDED_ROWS));
            let transposed = slot == 0 && slower.clone().any(|cut| cut.contiguous && !cut.whole);
            let cut = &mut self.cuts[slot];
            if !cut.whole {
                let mut longest = if transposed { 2 * NARROWEST } else { (room / folded / cut.advance).max(1) };
                // A tile within one run of a grouped axis is read in place.
                if let Some(run) = cut.run.filter(|run| folded > 1 && (8..cut.extent).contains(&run.extent)) {
                    longest = even_part(run.extent, longest);
                    cut.tile = longest.min(cut.extent);
                } else {
                    cut.tile = even_part(cut.extent, longest);
                }
            }
            room /= cut.tile.saturating_mul(cut.advance).max(1);
        }
    }

    /// A kernel that reduces rows ends with steps on a few lanes, which cost as much for one row as
    /// for many.
    fn batch_rows(&mut self) {
        let Some(folded) = self.cuts.iter().position(|cut| cut.whole && cut.extent > 1) else { return };
        let blocks = self.work().div_ceil(BLOCK_LANES).max(1);
        if let Some(cut) = self.cuts[folded..].iter_mut().find(|cut| cut.tiles() > 1) {
            cut.tile = even_part(cut.extent, cut.tile * (BATCHED_BLOCKS / blocks).max(1));
        }
    }

    /// Halves tiles that hold much work until there are enough of them.
    fn spread(&mut self) {
        for slot in (0..self.cuts.len()).rev() {
            // A long fold is shared out by itself, and streams best at full width.
            let parts = |cut: &Cut| self.programs().saturating_mul(cut.extent / FOLDED_ROWS);
            let folds = self.cuts.iter().any(|cut| cut.whole && parts(cut) >= MANY_PROGRAMS);
            let narrowest = if slot > 0 {
                1
            } else if folds {
                BLOCK_LANES
            } else {
                2 * NARROWEST
            };
            while !self.cuts[slot].whole
                && self.cuts[slot].tile >= 2 * narrowest
                && self.programs() < MANY_PROGRAMS
                && self.work() > 4 * BLOCK_LANES
            {
                self.cuts[slot].tile = self.cuts[slot].tile.div_ceil(2);
            }
        }
    }

    /// The result of a fold is kept whole, and may still have every other `Whole` dimension.
    fn bound_folds(&mut self) {
        let whole = || self.cuts.iter().filter(|cut| cut.whole && cut.extent > 1).map(|cut| cut.extent);
        let mut room = FOLDED_LANES / (whole().fold(1, usize::saturating_mul) / whole().min().unwrap_or(1));
        for cut in self.cuts.iter_mut().filter(|cut| !cut.whole) {
            cut.tile = cut.tile.min(room.max(1));
            room /= cut.tile;
        }
    }

    fn work(&self) -> usize {
        self.cuts.iter().fold(1, |work, cut| work.saturating_mul(cut.tile).saturating_mul(cut.taps))
    }
}

impl Cut {
    fn tiles(&self) -> usize {
        if self.whole { 1 } else { self.extent.div_ceil(self.tile) }
    }

    fn folded_rows(&self) -> usize {
        if self.whole { self.extent } else { self.taps }.clamp(1, FOLDED_ROWS)
    }

    fn note_window(&mut self, axis: &WindowAxis) {
        let advance = if axis.adaptive || axis.outputs == 1 { axis.size } else { axis.stride.min(axis.size) };
        (self.taps, self.advance) = (self.taps.max(axis.size), self.advance.max(advance));
    }

    fn note_run(&mut self, run: Run) {
        if run.stride > 0 {
            self.contiguous |= self.run.is_some() && run.stride == 1;
            self.run.get_or_insert(run);
        }
    }
}

/// The length that covers `extent` in as few parts as `longest` does, most evenly.
fn even_part(extent: usize, longest: usize) -> usize {
    extent.div_ceil(extent.div_ceil(longest).max(1)).max(1)
}

fn survey(call: &Call) -> Vec<Cut> {
    let cut = |(dim, &extent): (usize, &usize)| {
        let (whole, extent) = (call.kernel.dims[dim].whole, if call.is_only_scattered_along(dim) { 1 } else { extent });
        Cut { dim, extent, tile: extent, whole, run: None, contiguous: false, taps: 1, advance: 1 }
    };
    let mut cuts: Vec<_> = call.extents.iter().enumerate().map(cut).collect();
    let mut views = Vec::new();
    for (window, axes) in call.kernel.windows.iter().zip(&call.windows) {
        for (&dim, &axis) in window.dims.iter().zip(axes) {
            cuts[dim].note_window(&window.transposed.map_or(axis, |border| Transposed::new(axis, border).window()));
        }
        let dims: Vec<_> = window.dims.iter().map(|&dim| Axis::Dim(dim)).collect();
        views.extend(window.inputs.iter().map(|&param| (call.tensor(param).place, dims.clone())));
    }
    views.extend(call.tensors().map(|tensor| (tensor.place, tensor.axes.to_vec())));
    views.sort_by_key(|(view, _)| Reverse(view.elements()));
    for (view, axes) in views {
        let place = Place::new(view);
        for (position, axis) in axes.into_iter().enumerate() {
            if let Axis::Dim(dim) = axis {
                cuts[dim].note_run(place.run(position));
            }
        }
    }
    cuts
}
