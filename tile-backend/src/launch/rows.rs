//! The numbers of a thread that has several rows of outputs.

use super::Problem;
use super::slide::group;
use tile_abi::WindowAxis;

/// The two sides of a thread's tile.
pub const ROWS: &str = "rows";
pub const COLUMNS: &str = "columns";

numbers! {
    /// For each side.
    pub struct Side {
        side_axis: usize,
        side_outputs: usize,
        /// The lines under those, and their windows, or a band of them.
        side_lines: usize,
        side_taps: usize,
        side_stride: usize,
        /// The neighbours that share a core.
        side_group: usize,
        /// Whether every one of them is in the grid.
        side_is_whole: bool,
    }
}

numbers! {
    pub struct Bands {
        bands: usize,
        /// The taps of the whole window, and how many of a band's are among them in every band.
        all_taps: usize,
        whole_taps: usize,
    }
}

numbers! {
    pub struct Runs {
        /// The outputs of a run that share a core.
        run_group: usize,
    }
}

impl Runs {
    pub fn new(problem: &Problem, run: usize, chunk: usize) -> Self {
        let window = problem.window(0);
        let is_dense = window.dilation == 1 && problem.axes[0].taps.len().is_multiple_of(chunk);
        Self { run_group: if is_dense { sharers(problem, WindowAxis { size: chunk, ..window }, run) } else { 1 } }
    }
}

/// Cores keep their lines in registers, which costs more than it saves with a stride or with totals of several words.
fn sharers(problem: &Problem, window: WindowAxis, outputs: usize) -> usize {
    if window.stride == 1 && problem.words() == 1 { group(window, outputs) } else { 1 }
}

impl Side {
    /// A side of one output, whose taps are left to the steps.
    pub const NONE: Self = Self {
        side_axis: 0,
        side_outputs: 1,
        side_lines: 1,
        side_taps: 1,
        side_stride: 1,
        side_group: 1,
        side_is_whole: true,
    };

    pub fn new(problem: &Problem, axis: usize, outputs: usize, bands: usize) -> Self {
        let window = problem.window(axis);
        let band = WindowAxis { size: window.size.div_ceil(bands), ..window };
        Self {
            side_axis: axis,
            side_outputs: outputs,
            side_lines: band.reach(outputs),
            side_taps: band.size,
            side_stride: window.stride,
            side_group: sharers(problem, band, outputs),
            side_is_whole: window.outputs.is_multiple_of(outputs),
        }
    }

    /// The taps of all its outputs.
    pub fn uses(&self) -> usize {
        self.side_outputs * self.side_taps
    }
}
