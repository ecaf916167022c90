//! A workgroup computes a tile down its columns, and stores it along its rows, so that both its loads and its stores are
//! adjacent. For inputs that run along axis 1, as a transpose's do. A schedule calls it `direct`, with `height` above 1.
//!
//! ```text
//! for each tile of WIDTH × HEIGHT outputs, on one workgroup
//!     for each run, with neighbouring threads one under another
//!         compute it, and put the words that will be stored into workgroup memory
//!     barrier
//!     for each run, with neighbouring threads side by side, store it
//! ```

use super::direct;
use super::{Lower, Sizes, in_one_phase};
use crate::launch::crossed::Crossing;
use crate::launch::vectors::WORD_BYTES;
use crate::launch::walk::Walk;
use crate::launch::{MAX_REGISTERS, Mapping, Problem, binding_of, h100};
use tile_abi::{Access, Lowering, MAX_RANK, Pass, Space, Usage};

sizes! {
    pub struct Crossed {
        threads,
        run,
        width,
        height,
    }
}

impl Lower for Crossed {
    const NAME: &str = "crossed";
    const LOWERING: Lowering = Lowering::Direct;

    /// An element that is updated in place must be loaded and stored by one thread.
    fn applies(pass: &Pass) -> bool {
        let loaded = pass.accesses.iter().filter(|access| matches!(access.usage, Usage::Load(_)));
        let mut loaded = loaded.filter_map(binding_of).map(|binding| &pass.bindings[binding]).peekable();
        matches!(pass.space, Space::None) && !pass.has_loops && loaded.peek().is_some() && loaded.all(|it| !it.written)
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::crossed::module(b, w.peeling_stores());
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(usual) = Self::usual(problem) else { return Vec::new() };
        let (rows, bytes) = (&problem.axes[1], problem.lead_bytes());
        let suits = |(index, access): (usize, &Access)| {
            let is_small = problem.operand_of(index).is_none_or(|it| it.span < problem.outputs() / h100::WARP);
            access.usage == Usage::Store || is_small || rows.strides[index] == 1
        };
        // Where rows start on a sector, a block stores whole ones without the trip through workgroup memory.
        let pays = problem.is_large()
            && !(rows.strides[problem.lead] * bytes).is_multiple_of(h100::SECTOR_BYTES)
            && problem.pass.accesses.iter().enumerate().all(suits);
        Vec::from_iter(pays.then_some(usual))
    }

    fn rival(problem: &Problem, _: Sizes) -> Option<Sizes> {
        Self::usual(problem).map(Sizes::from)
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let (Self { threads, width, height, .. }, [double, halve]) = (self, Sizes::SCALINGS);
        let changes = [(double, halve), (halve, double)].into_iter().flat_map(|(scale, inverse)| {
            [
                Self { threads: scale(threads), ..self },
                Self { width: scale(width), ..self },
                Self { height: scale(height), ..self },
                Self { width: scale(width), height: inverse(height), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, width, height } = self;
        let (runs, mut tile) = (width / run, [1; MAX_RANK]);
        let mut outputs = problem.pass.bindings.iter().zip(&problem.operands).filter(|(binding, _)| binding.written);
        let fits = problem.axes.len() > 1
            && [run, width, height].iter().all(|size| size.is_power_of_two())
            && (1..=threads).contains(&runs)
            && (2..=threads).contains(&height)
            && (1..=MAX_REGISTERS / 4 / run).contains(&(runs.saturating_mul(height) / threads))
            && outputs.all(|(_, it)| it.dtype.vectors() == 1 && run * it.dtype.size() >= WORD_BYTES);
        tile[..2].copy_from_slice(&[width, height]);
        let mut draft = fits.then(|| Walk { run, ..Walk::plain(threads) }.draft(problem, tile))??;
        draft.peel_stores(problem);
        draft.tiles_per_group = 1;
        draft.settings.set(Crossing { runs_across: runs, runs_down: height });
        in_one_phase(self, problem, Walk::cut(problem, tile)?, draft)
    }
}

impl Crossed {
    /// A word a thread, if there is anything to cross.
    fn usual(problem: &Problem) -> Option<Self> {
        let (threads, run) = (problem.threads(h100::ROOMY_THREADS), (WORD_BYTES / problem.lead_bytes()).max(1));
        let [runs, height] = h100::CROSSED_TILE;
        direct::crosses(problem).then_some(Self { threads, run, width: runs * run, height })
    }
}
