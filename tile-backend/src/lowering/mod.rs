//! The ways to lay a pass onto threads. Each is one file, and one line of the `REGISTRY`.

pub(crate) mod contraction;
mod cooperative;
mod crossed;
pub(crate) mod direct;
mod matrix_contraction;
mod matrix_streaming;
mod rows;
mod runs;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod sliding;
mod split;
mod staged;
mod streaming;

pub use crate::launch::Sizes;

use crate::launch::{Cut, Draft, Mapping, Problem, Subgroups};
#[cfg(feature = "write")]
use crate::{loops::Builder, write::Author, write::Writer};
use tile_abi::{Lowering, Pass};

/// The tuner's winners hold for one version. A change that makes other sizes the fastest takes a new one.
pub const VERSION: u32 = 9;

/// Entries that answer to one name in a schedule are asked in this order.
pub(crate) const REGISTRY: [Entry; 14] = [
    Entry::of::<crossed::Crossed>(),
    Entry::of::<rows::Rows>(),
    Entry::of::<runs::Runs>(),
    Entry::of::<direct::Direct>(),
    Entry::of::<staged::Staged>(),
    Entry::of::<sliding::Sliding>(),
    Entry::of::<cooperative::Cooperative>(),
    Entry::of::<split::Split>(),
    Entry::of::<matrix_contraction::MatrixContraction>(),
    Entry::of::<contraction::Contraction>(),
    Entry::of::<matrix_streaming::MatrixStreaming>(),
    Entry::of::<streaming::Streaming>(),
    Entry::of::<scan::Scan>(),
    Entry::of::<scatter::Scatter>(),
];

/// A lowering, as the type of its sizes.
trait Lower: Copy + Into<Sizes> + TryFrom<Sizes> {
    /// What its modules are called.
    const NAME: &str;
    /// What a schedule calls it.
    const LOWERING: Lowering;
    const SUBGROUPS: Subgroups = Subgroups::Unused;

    fn applies(pass: &Pass) -> bool;

    #[cfg(feature = "write")]
    fn write(b: &mut Builder, w: Writer);

    /// Best first. They need not fit.
    fn candidates(problem: &Problem) -> Vec<Self>;

    /// Its sizes to time against the `best` under its name in a schedule, which may be another lowering's.
    fn rival(_problem: &Problem, _best: Sizes) -> Option<Sizes> {
        None
    }

    /// What is worth timing beside these sizes.
    fn neighbours(self, problem: &Problem) -> Vec<Sizes>;

    /// `None` if the sizes do not fit.
    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>>;
}

#[cfg_attr(not(feature = "write"), expect(dead_code))]
pub(crate) struct Entry {
    pub name: &'static str,
    pub lowering: Lowering,
    pub subgroups: Subgroups,
    pub applies: fn(&Pass) -> bool,
    #[cfg(feature = "write")]
    pub write: fn(&mut Builder, Writer),
    pub candidates: fn(&Problem) -> Vec<Sizes>,
    pub rival: fn(&Problem, Sizes) -> Option<Sizes>,
    pub neighbours: fn(&Problem, Sizes) -> Vec<Sizes>,
    pub map: for<'a> fn(&Problem<'a>, Sizes) -> Option<Mapping<'a>>,
}

impl Entry {
    const fn of<L: Lower>() -> Self {
        Self {
            name: L::NAME,
            lowering: L::LOWERING,
            subgroups: L::SUBGROUPS,
            applies: |pass| pass.only_lowering().is_none_or(|only| only == L::LOWERING) && L::applies(pass),
            #[cfg(feature = "write")]
            write: L::write,
            candidates: |problem| L::candidates(problem).into_iter().map(L::into).collect(),
            rival: L::rival,
            neighbours: |problem, sizes| L::try_from(sizes).map(|own| own.neighbours(problem)).unwrap_or_default(),
            map: |problem, sizes| L::try_from(sizes).ok()?.map(problem),
        }
    }
}

/// What [`write::pass`](crate::write::pass) needs of each lowering.
#[cfg(feature = "write")]
pub fn authors() -> [Author; REGISTRY.len()] {
    REGISTRY.map(|Entry { name, subgroups, applies, write, .. }| Author { name, subgroups, applies, write })
}

/// The mapping of a lowering whose pieces take one dispatch each.
fn in_one_phase<'a, L: Lower>(sizes: L, problem: &Problem<'a>, cut: Cut, draft: Draft<'a>) -> Option<Mapping<'a>> {
    let phases = vec![draft.finish(problem, L::NAME)?];
    Some(Mapping { lowering: L::LOWERING, sizes: sizes.into(), cut, phases, scratch: None, rearranged: None })
}
