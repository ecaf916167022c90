//! Picks a lowering and its sizes from the shapes alone, and lists the others that are worth timing.

use crate::launch::{MAX_TURNS, Mapping, Problem, few_channels, h100, share_rule, stage_rule, walk_rule};
use crate::lowering::{Entry, REGISTRY, Sizes, contraction, sliding};
use tile_abi::{Lowering, Pass};

/// A lowering with all its sizes.
pub type Exact = (Lowering, Sizes);

fn entries(pass: &Pass, lowering: Lowering) -> impl Iterator<Item = &'static Entry> {
    REGISTRY.iter().filter(move |entry| entry.lowering == lowering && (entry.applies)(pass))
}

pub fn applies(pass: &Pass, lowering: Lowering) -> bool {
    entries(pass, lowering).next().is_some()
}

/// What some sizes mean for a problem, or without any the lowering's best. `None` if they do not fit.
pub fn fit<'a>(problem: &Problem<'a>, lowering: Lowering, sizes: Option<Sizes>) -> Option<Mapping<'a>> {
    match (lowering, sizes) {
        (Lowering::Direct, Some(sizes)) if sizes.channels > 1 => {
            fit_in_rows(problem, Some(sizes)).filter(|mapping| mapping.sizes.channels == sizes.channels)
        }
        (Lowering::Direct, None) if few_channels::pays(problem) => {
            fit_in_rows(problem, None).or_else(|| fit_as_it_is(problem, lowering, None))
        }
        _ => fit_as_it_is(problem, lowering, sizes),
    }
}

/// A direct schedule with `channels` is for the problem in which so many are joined to their pixels.
fn fit_in_rows<'a>(problem: &Problem<'a>, sizes: Option<Sizes>) -> Option<Mapping<'a>> {
    let joined = few_channels::in_rows(problem)?;
    let mapping = fit_as_it_is(&joined, Lowering::Direct, sizes.map(|sizes| Sizes { channels: 1, ..sizes }))?;
    let sizes = Sizes { channels: problem.window(0).extent, ..mapping.sizes };
    Some(Mapping { sizes, rearranged: Some(joined), ..mapping })
}

fn fit_as_it_is<'a>(problem: &Problem<'a>, lowering: Lowering, sizes: Option<Sizes>) -> Option<Mapping<'a>> {
    if problem.pass.buffers() > problem.limits.storage_buffers {
        return None;
    }
    let mappings = |lowering, sizes: Option<Sizes>| {
        entries(problem.pass, lowering).flat_map(move |entry| {
            let candidates = sizes.map_or_else(|| (entry.candidates)(problem), |sizes| vec![sizes]);
            candidates.into_iter().filter_map(|sizes| (entry.map)(problem, sizes))
        })
    };
    let is_short = |mapping: &Mapping| mapping.likely_turns() <= MAX_TURNS;
    mappings(lowering, sizes).find(is_short).or_else(|| {
        // A guess at the turns of checked loops may pick among schedules, but not refuse them all.
        let has_short = |&other: &Lowering| mappings(other, None).any(|mapping| is_short(&mapping));
        let is_needed = problem.pass.checks_turns && !Lowering::ALL.iter().any(has_short);
        is_needed.then(|| mappings(lowering, sizes).min_by_key(Mapping::likely_turns))?
    })
}

pub fn choose<'a>(problem: &Problem<'a>) -> Option<Mapping<'a>> {
    let lowerings = [preferred(problem).0, Lowering::Direct, Lowering::Cooperative, Lowering::Split];
    lowerings.into_iter().find_map(|lowering| fit(problem, lowering, None))
}

/// With the reason.
pub fn preferred(problem: &Problem) -> (Lowering, &'static str) {
    let has_rows = || fit(problem, Lowering::Direct, None).is_some_and(|mapping| mapping.sizes.rows > 1);
    if problem.pass.streams() {
        return (Lowering::Streaming, "a softmax lies between two contractions, so its scores need not be stored");
    } else if let Some(only) = problem.pass.only_lowering() {
        return (only, "no other lowering can run it");
    } else if contraction::is_worthwhile(problem) {
        return (Lowering::Contraction, "rows share one factor of a sum of products, and columns the other");
    } else if problem.taps() <= 1 {
        return (Lowering::Direct, "there is nothing to fold");
    } else if sliding::is_worthwhile(problem) && fit(problem, Lowering::Sliding, None).is_some() {
        return (Lowering::Sliding, "long windows overlap, so each is put together from the totals of blocks");
    } else if few_channels::pays(problem) {
        return (Lowering::Direct, "pixels have few channels, so a thread's outputs run on from one to the next");
    } else if stage_rule::is_worthwhile(problem, has_rows) {
        return (Lowering::Staged, "tall windows overlap, so neighbours share their columns");
    } else if walk_rule::sliding(problem).is_some() {
        return (Lowering::Direct, "long windows overlap, so a thread's outputs share their loads");
    }
    let shared = share_rule::shared(problem, true);
    match (shared.parts, shared.lanes) {
        (1, 1) => (Lowering::Direct, "there are enough outputs, or few enough taps, for a thread each"),
        (1, _) => (Lowering::Cooperative, "the folds are long enough for threads to share them"),
        _ => (Lowering::Split, "there are too few outputs to fill the device"),
    }
}

/// Whether a fold's inputs are too many for its threads to keep from one walk to the next.
pub fn reloads(problem: &Problem) -> bool {
    problem.walks() > 1 && choose(problem).is_some_and(|mapping| !mapping.phases[0].keeps_inputs())
}

/// The best sizes of each lowering that fits, and then their rivals.
pub fn starting_points(problem: &Problem) -> Vec<Exact> {
    let best = |lowering, sizes| fit(problem, lowering, sizes).map(|mapping| (lowering, mapping.sizes));
    let mut points: Vec<_> = Lowering::ALL.iter().filter_map(|&lowering| best(lowering, None)).collect();
    for (lowering, sizes) in points.clone() {
        let rivals = entries(problem.pass, lowering).filter_map(|entry| (entry.rival)(problem, sizes));
        points.extend(rivals.filter(|&rival| rival != sizes).filter_map(|rival| best(lowering, Some(rival))));
    }
    let views = [fit_as_it_is(problem, Lowering::Direct, None), fit_in_rows(problem, None)];
    let mut others = Vec::from_iter(views.into_iter().flatten().map(|mapping| (mapping.lowering, mapping.sizes)));
    others.retain(|other| !points.contains(other));
    [points, others].concat()
}

/// The schedules that fit and are one change away.
pub fn neighbours(problem: &Problem, (lowering, sizes): Exact) -> Vec<Exact> {
    let mut found = Vec::new();
    let (channels, joined) = (sizes.channels, few_channels::in_rows(problem).filter(|_| sizes.channels > 1));
    let near = |entry: &Entry| (entry.neighbours)(joined.as_ref().unwrap_or(problem), Sizes { channels: 1, ..sizes });
    for changed in entries(problem.pass, lowering).flat_map(near).map(|changed| Sizes { channels, ..changed }) {
        let is_new = changed != sizes && changed.threads >= h100::MIN_THREADS && !found.contains(&(lowering, changed));
        if is_new && fit(problem, lowering, Some(changed)).is_some() {
            found.push((lowering, changed));
        }
    }
    found
}

/// `chosen`, the starting points, and the neighbours of each.
pub fn alternatives(problem: &Problem, chosen: Exact) -> Vec<Exact> {
    let mut all = Vec::new();
    for start in std::iter::once(chosen).chain(starting_points(problem)) {
        for schedule in std::iter::once(start).chain(neighbours(problem, start)) {
            if !all.contains(&schedule) {
                all.push(schedule);
            }
        }
    }
    all
}
