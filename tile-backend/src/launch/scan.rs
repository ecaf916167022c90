//! The numbers of a scan.

use super::h100;
use super::walk::Walk;

/// What one of a scan's dispatches does.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// Saves the total of each part.
    Totals,
    Scans,
    /// Merges the parts of the folds that take the scan's results.
    Merges,
}

numbers! {
    pub struct Scanning {
        duty: usize,
        has_parts: bool,
        /// Whether neighbouring lanes load neighbouring steps. Otherwise each loads a stretch of its own.
        is_striped: bool,
        /// Whether a round that ends before the line does has code of its own.
        spares_masks: bool,
        /// The stages in which lanes exchange their totals, and the bits of a lane's number that each settles.
        stages: usize,
        stage_bits: usize,
        radix: usize,
        /// The totals that workgroup memory has room for: those of the stages, and those of striped steps.
        stage_cells: usize,
        step_cells: usize,
    }
}

/// The numbers from which the others follow.
pub struct Choices {
    pub duty: Duty,
    pub has_parts: bool,
    pub is_striped: bool,
    pub spares_masks: bool,
}

impl Scanning {
    /// For a workgroup of `walk`, whose lanes take `depth` steps in a round.
    pub fn new(choices: Choices, walk: Walk, depth: usize) -> Self {
        let (Choices { duty, has_parts, is_striped, spares_masks }, Walk { threads, lanes, .. }) = (choices, walk);
        let radix = h100::SCAN_RADIX;
        let stage_bits = radix.ilog2() as usize;
        let stages = (lanes.ilog2() as usize).div_ceil(stage_bits);
        Self {
            duty: duty as usize,
            has_parts,
            is_striped,
            spares_masks,
            stages,
            stage_bits,
            radix,
            stage_cells: (0..stages).map(|stage| threads >> (stage * stage_bits)).sum::<usize>().max(1),
            // The odd length of a lane's stretch puts its neighbours' in other banks.
            step_cells: if is_striped { threads * (depth + 1) } else { 1 },
        }
    }
}
