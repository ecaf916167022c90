//! Groups a program's stores into passes. A pass walks one grid and folds over one space. Any other fold that it needs
//! is computed by an earlier pass and read from a temporary, or else is run as a loop inside it: see `nesting`.

mod buffers;
mod fixed_point;
mod fusing;
mod meetings;
mod nesting;
mod repeats;
mod scans;
mod scatters;

pub use buffers::Buffer;
pub use fusing::fuse;
pub use nesting::Nesting;
pub use scatters::{FloatSums, Targets};

use crate::ir::{Dims, Domain, Fold, Graph, Home, Id, Op, Over, Pass, Region, Store, Type, values_of};
use buffers::Temporaries;
use std::collections::{HashMap, HashSet};
use tile_abi::{Memory, Repeat};

pub struct Passes {
    pub passes: Vec<Pass>,
    pub repeats: Vec<Repeat>,
    pub buffers: Vec<Buffer>,
    /// One for each of the IR's temporaries.
    pub homes: Vec<Home>,
    /// Whether a fold was run as a loop.
    pub has_nested: bool,
}

/// Without `nesting`, every fold has a pass.
pub fn group(graph: &mut Graph, stores: &[Store], targets: Targets, nesting: Option<&Nesting>) -> Passes {
    let (passes, repeats, temporaries, known, saved, meetings, waiting, has_nested) = Default::default();
    let (loops, nest) = (graph.loops(&values_of(stores)), Vec::new());
    let mut grouper = Grouper {
        graph,
        targets,
        nesting,
        loops,
        nest,
        passes,
        repeats,
        temporaries,
        known,
        saved,
        meetings,
        waiting,
        has_nested,
    };
    let stores = grouper.with_repeats_done(stores.to_vec());
    let (scatters, stores): (Vec<_>, _) =
        stores.into_iter().partition(|it| grouper.graph.as_scatter(it.value).is_some());
    grouper.waiting = grouper.snapshot_in_outs(stores);
    grouper.find_meetings(&[&scatters[..], &grouper.waiting].concat());
    // These go first, and so find every `InOut` as it was.
    grouped(scatters, |store| store.memory).into_iter().for_each(|(_, stores)| grouper.add_scatters(stores));
    let stores = std::mem::take(&mut grouper.waiting);
    grouper.add_passes(stores);
    let Grouper { passes, repeats, temporaries, has_nested, .. } = grouper;
    let (buffers, homes) = temporaries.finish();
    Passes { passes, repeats, buffers, homes, has_nested }
}

struct Grouper<'a> {
    graph: &'a mut Graph,
    targets: Targets<'a>,
    nesting: Option<&'a Nesting<'a>>,
    /// The author's loops, before any of their values is read from memory.
    loops: Vec<Id>,
    /// Those whose passes are being added.
    nest: Vec<Region>,
    passes: Vec<Pass>,
    repeats: Vec<Repeat>,
    temporaries: Temporaries,
    /// What stands for a value outside its own pass: a load from a temporary, or a loop.
    known: HashMap<Id, Id>,
    /// Those that are in memory. A later fold of their own domain reads them too, and does not compute them again.
    saved: HashSet<Id>,
    /// The values that a domain hands on in place of its results.
    meetings: HashMap<Id, Domain>,
    /// The author's other stores, while the scatters get their passes.
    waiting: Vec<Store>,
    has_nested: bool,
}

impl Grouper<'_> {
    /// An element that is updated in place is safe only if one thread loads it and then stores it.
    fn snapshot_in_outs(&mut self, stores: Vec<Store>) -> Vec<Store> {
        let is_one_walk = grouped(&stores, |store| (store.dims, self.domain_for(store))).len() <= 1;
        if is_one_walk && self.nesting.is_none() {
            return stores;
        }
        let is_stored = |memory| stores.iter().any(|store| store.memory == memory);
        let mut loads = self.graph.reachable(&values_of(&stores), true);
        loads.retain(|&id| matches!(self.graph[id].op, Op::Load(memory, _) if is_stored(memory)));
        self.save(&loads);
        self.reading_known(stores, &loads)
    }

    fn add_passes(&mut self, stores: Vec<Store>) {
        for (domain, stores) in grouped(stores, |store| self.domain_for(store)) {
            let early = self.needed_too_soon(domain, &stores);
            if !early.is_empty() {
                self.save(&early);
                let stores = self.reading_known(stores, &early);
                self.add_passes(stores);
                continue;
            }
            self.make_known(&self.foreign_values(Some(domain), values_of(&stores)));
            // That may have saved some of the domain's own.
            let foreign = self.foreign_values(Some(domain), values_of(&stores));
            let mut stores = self.reading_known(stores, &Vec::from_iter(foreign.iter().map(|&(id, _)| id)));
            while let Some(loads) = self.loads_to_join(domain, &stores) {
                stores = self.join_buffers(stores, &loads);
            }
            self.temporaries.place(&stores);
            stores.extend(self.folds_in_step(domain, &stores));
            let levels = self.levels(domain, &stores);
            self.passes.push(Pass { domain, levels, stores, stream: None });
        }
    }

    /// Where a fold or a count must be computed.
    fn home(&self, id: Id) -> Option<Domain> {
        let over = match self.graph[id].op {
            Op::Fold(Fold { over: Over::Dims(along), .. })
                if let Some(scan) = self.graph.scan_under(along, &self.graph[id].operands) =>
            {
                Over::Scan(scan)
            }
            Op::Fold(fold) => fold.over,
            Op::Count { window, .. } => Over::Window(window),
            _ => return None,
        };
        let along = if let Over::Scan(scan) = over { scan.along() } else { Dims::default() };
        Some(Domain { grid: self.graph.dims(id).without(along), over: Some(over) })
    }

    /// The home of the fold or the count that a value is the result of.
    fn home_of_result(&self, id: Id) -> Option<Domain> {
        match self.graph[id].op {
            Op::Field(_) => self.home(self.graph[id].operands[0]),
            Op::Count { .. } => self.home(id),
            _ => None,
        }
    }

    /// The home of the last fold that makes the store's own points, if there is one.
    fn domain_for(&self, store: &Store) -> Domain {
        let fits = |domain: &Domain| match domain.over {
            over if self.graph.as_scatter(store.value).is_some() => {
                let has_its_points =
                    matches!(over, Some(Over::Scan(scan)) if store.dims == domain.grid.with(scan.along()));
                self.targets.in_scans && has_its_points
            }
            Some(Over::Dims(folded)) => store.dims == domain.grid || store.dims == domain.grid.with(folded),
            Some(Over::Scan(scan)) => store.dims.without(scan.along()) == domain.grid,
            _ => store.dims == domain.grid,
        };
        let needed = self.graph.reachable(&[store.value], false);
        needed
            .iter()
            .rev()
            .filter_map(|&id| self.home(id))
            .find(fits)
            .unwrap_or(Domain { grid: store.dims, over: None })
    }

    /// The results that `roots` need from other passes, each with whether a fold of this domain needs it.
    fn foreign_values(&self, domain: Option<Domain>, mut roots: Vec<Id>) -> Vec<(Id, bool)> {
        let (mut foreign, mut entered) = (Vec::<(Id, bool)>::new(), Vec::new());
        let met_elsewhere = |id: Id| self.meetings.get(&id).copied().filter(|&home| Some(home) != domain);
        let is_open = |id: Id| !matches!(self.graph[id].op, Op::Fold(_)) && met_elsewhere(id).is_none();
        while !roots.is_empty() {
            let is_inside = domain.is_none() || !entered.is_empty();
            for id in self.graph.reachable_through(&std::mem::take(&mut roots), is_open) {
                let source = self.graph[id].operands.first().copied().unwrap_or(id);
                let home = met_elsewhere(id).or_else(|| self.home_of_result(id));
                // A fold would lose its home if it read the scan under it from memory.
                let is_at_hand = is_inside && self.saved.contains(&id) && !self.needs_scan(id);
                match (home, foreign.iter_mut().find(|(other, _)| *other == id)) {
                    (None, _) => {}
                    (_, Some((_, was_inside))) => *was_inside |= is_inside,
                    (home, None) if home != domain || is_at_hand => foreign.push((id, is_inside)),
                    _ if !entered.contains(&source) => {
                        entered.push(source);
                        roots.extend(&self.graph[source].operands);
                    }
                    _ => {}
                }
            }
        }
        foreign
    }

    /// Whether a foreign value is to be run as a loop, and not saved.
    fn nests(&self, (id, is_inside): (Id, bool)) -> bool {
        let takes = |it: &Nesting| it.takes(self.graph.dims(id), is_inside) && it.can_loop(self.home_of_result(id));
        self.nesting.is_some_and(takes) && !self.needs_scan(id)
    }

    fn make_known(&mut self, foreign: &[(Id, bool)]) {
        let (nested, saved): (Vec<_>, Vec<_>) = foreign.iter().partition(|&&value| self.nests(value));
        self.save(&Vec::from_iter(saved.into_iter().map(|(id, _): (Id, bool)| id)));
        nested.into_iter().for_each(|(id, _)| self.nest(id));
    }

    fn save(&mut self, values: &[Id]) {
        // What they need from other domains may need some of them, which are then not computed again.
        let unknown = values.iter().copied().filter(|value| !self.known.contains_key(value));
        let home = |value: &Id| self.meetings.get(value).copied().or(self.home_of_result(*value));
        for (home, values) in grouped(unknown, home) {
            self.make_known(&self.foreign_values(home, values));
        }
        let (mut stores, mut loads) = (Vec::new(), Vec::new());
        for &value in values.iter().filter(|value| !self.known.contains_key(value)) {
            let (dims, line) = (self.graph.dims(value), self.graph.line_of(value));
            let words = self.temporaries.fresh(self.graph[value].ty.words());
            stores.extend(store_words(self.graph, &words, dims, value, line));
            let load = |graph: &mut Graph, word: usize| graph.add(Op::Load(words[word], dims), Type::U32, &[]);
            loads.push((value, self.graph.join_words(&[self.graph[value].ty], load)[0]));
        }
        self.add_passes(stores);
        self.saved.extend(loads.iter().map(|(value, _)| value));
        self.known.extend(loads);
    }

    fn reading_known(&mut self, stores: Vec<Store>, known: &[Id]) -> Vec<Store> {
        let replacements = known.iter().map(|id| (*id, self.known[id])).collect();
        self.substituted(stores, replacements)
    }

    fn substituted(&mut self, stores: Vec<Store>, replacements: HashMap<Id, Id>) -> Vec<Store> {
        let values = self.graph.substitute(&values_of(&stores), replacements, true);
        stores.into_iter().zip(values).map(|(store, value)| Store { value, ..store }).collect()
    }

    fn levels(&self, domain: Domain, stores: &[Store]) -> Vec<Vec<Id>> {
        let mut levels: Vec<Vec<Id>> = Vec::new();
        let mut needed_levels = HashMap::new();
        for id in self.graph.reachable(&values_of(stores), true) {
            let mut needed = self.graph[id].operands.iter().map(|operand| needed_levels[operand]).max().unwrap_or(0);
            if let Op::Fold(fold) = self.graph[id].op {
                // All of a first level is scanned.
                let is_beside_scan = matches!((domain.over, fold.over), (Some(Over::Scan(_)), Over::Dims(_)));
                needed = needed.max(is_beside_scan.into());
                levels.resize(levels.len().max(needed + 1), Vec::new());
                levels[needed].push(id);
                needed += 1;
            }
            needed_levels.insert(id, needed);
        }
        levels
    }
}

/// The items of each key, in the order that the keys first come.
fn grouped<K: PartialEq, T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

fn store_words(graph: &mut Graph, words: &[Memory], dims: Dims, value: Id, line: usize) -> Vec<Store> {
    graph.line = line;
    let values = graph.split_into_words(&[value]);
    words.iter().zip(values).map(|(&memory, value)| Store { memory, dims, value, line }).collect()
}
