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
        /// The tables of totals in workgroup memory. That of the stages has a row for each value of a lane's digit, and
        /// that of striped steps one for each thread.
        digits: usize,
        stage_cells: usize,
        step_rows: usize,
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
        let groups = |stage: usize| threads / lanes * (lanes >> (stage * stage_bits)).div_ceil(radix);
        // A warp writes a share of itself to each row, and that much of a skew puts those in different banks.
        let skewed =
            (0..stages).map(groups).sum::<usize>().next_multiple_of(2 * h100::WARP / radix) + h100::WARP / radix;
        Self {
            duty: duty as usize,
            has_parts,
            is_striped,
            spares_masks,
            stages,
            stage_bits,
            radix,
            digits: radix.min(lanes),
            stage_cells: skewed,
            step_rows: if is_striped { threads } else { 1 },
            // The odd length of a lane's stretch puts its neighbours' in other banks.
            step_cells: if is_striped { depth + 1 } else { 1 },
        }
    }
}
