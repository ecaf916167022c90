//! Loops that stay loops.
//!
//! A loop is *checked* unless its count is within the limit on turns whatever the launch. Both sides of a branch are
//! evaluated, so the count of a checked loop is 0 wherever control would not reach it.

use super::{Binary, Dims, Graph, Id, Op, Type, Unary};
use std::collections::BTreeSet;
use tile_abi::{MAX_TURNS, Scalar};

/// Tells loops apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(usize);

/// What a turn makes of one value that a loop carries.
#[derive(Clone, Copy)]
pub struct Turn {
    /// From [`Graph::carried`].
    pub carried: Id,
    /// Its value before the first turn.
    pub initial: Id,
    /// Its value after this turn, if that stops the loop, and if not.
    pub stopped: Id,
    pub next: Id,
}

/// The operands of an [`Op::Loop`]. Each list has an item for each [`Turn`].
pub struct LoopParts {
    /// The most turns: a constant or an `i32` uniform, or any `u32` if the loop is checked.
    pub count: Id,
    /// Whether this turn is the last.
    pub stops: Id,
    pub carried: Vec<Id>,
    pub initial: Vec<Id>,
    pub stopped: Vec<Id>,
    pub next: Vec<Id>,
}

impl LoopParts {
    pub fn turns(&self) -> impl Iterator<Item = Turn> {
        (0..self.carried.len()).map(|field| Turn {
            carried: self.carried[field],
            initial: self.initial[field],
            stopped: self.stopped[field],
            next: self.next[field],
        })
    }
}

impl Graph {
    pub fn open_loop(&mut self) -> Region {
        self.regions += 1;
        Region(self.regions)
    }

    /// The value numbered `field` at the start of a turn. `dims` are those of its tile, and none for a scalar.
    pub fn carried(&mut self, region: Region, field: usize, ty: Type, dims: Dims) -> Id {
        self.add(Op::Carried(region, field, dims), ty, &[])
    }

    /// The carried values after the loop. `stops` depends on no tile.
    ///
    /// A loop without folds runs inside each lane, so values of different shapes get a loop each.
    pub fn close_loop(&mut self, region: Region, count: Id, stops: Id, turns: &[Turn]) -> Vec<Id> {
        let whole = self.loop_of(region, Dims::default(), count, stops, turns);
        let is_whole = self.holds_folds(whole);
        let mut results: Vec<_> = turns.iter().map(|turn| turn.initial).collect();
        let mut shapes: Vec<_> = turns.iter().map(|turn| self.dims(turn.carried)).collect();
        while let Some(&shape) = shapes.first() {
            shapes.retain(|&other| !is_whole && other != shape);
            let wanted = (0..turns.len()).filter(|&field| is_whole || self.dims(turns[field].carried) == shape);
            let wanted: Vec<_> = wanted.collect();
            let fields = self.needed_turns(stops, turns, &wanted);
            let node = self.loop_of(
                region,
                Dims::default(),
                count,
                stops,
                &Vec::from_iter(fields.iter().map(|&field| turns[field])),
            );
            for (position, field) in fields.into_iter().enumerate().filter(|(_, field)| wanted.contains(field)) {
                results[field] = self.add(Op::Field(position), self[turns[field].carried].ty, &[node]);
            }
        }
        results
    }

    /// One node for all of `turns`, whose results vary along `dims` at least.
    pub fn loop_of(&mut self, region: Region, dims: Dims, count: Id, stops: Id, turns: &[Turn]) -> Id {
        let parts: [fn(&Turn) -> Id; 4] = [|it| it.carried, |it| it.initial, |it| it.stopped, |it| it.next];
        let lists = parts.into_iter().flat_map(|part| turns.iter().map(part));
        self.add(Op::Loop(region, dims), Type::Several, &Vec::from_iter([count, stops].into_iter().chain(lists)))
    }

    /// `wanted`, and the turns that those or `stops` depend on.
    fn needed_turns(&self, stops: Id, turns: &[Turn], wanted: &[usize]) -> BTreeSet<usize> {
        let mut needed = BTreeSet::from_iter(wanted.iter().copied());
        loop {
            let roots = needed.iter().flat_map(|&field| [turns[field].stopped, turns[field].next]).chain([stops]);
            let (used, before) = (self.reachable(&Vec::from_iter(roots), true), needed.len());
            needed.extend((0..turns.len()).filter(|&field| used.binary_search(&turns[field].carried).is_ok()));
            if needed.len() == before {
                return needed;
            }
        }
    }

    pub fn loop_parts(&self, id: Id) -> LoopParts {
        let (head, lists) = self[id].operands.split_at(2);
        let length = lists.len() / 4;
        let [carried, initial, stopped, next] = [0, 1, 2, 3].map(|list| lists[list * length..][..length].to_vec());
        LoopParts { count: head[0], stops: head[1], carried, initial, stopped, next }
    }

    pub fn region_of(&self, id: Id) -> Region {
        let Op::Loop(region, _) = self[id].op else { unreachable!("only a loop has a region of its own") };
        region
    }

    /// The loops that `roots` need.
    pub fn loops(&self, roots: &[Id]) -> Vec<Id> {
        self.reachable(roots, true).into_iter().filter(|&id| matches!(self[id].op, Op::Loop(..))).collect()
    }

    /// Whether a node is a checked loop.
    pub fn is_checked(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Loop(..))
            && match self[self[id].operands[0]].op {
                Op::Constant(count) => count > MAX_TURNS as i64,
                Op::Uniform(Scalar::Constant(_) | Scalar::Window(..)) => false,
                Op::Uniform(Scalar::Turns(_) | Scalar::Rounds(_) | Scalar::Unroll(_)) => false,
                _ => true,
            }
    }

    pub fn needs_checked_loop(&self, roots: &[Id]) -> bool {
        self.reachable(roots, true).into_iter().any(|id| self.is_checked(id))
    }

    /// If one of the reasons to stop is that a counter has reached a bound, as in `while n < most && ..`, the count that
    /// comes to and the other reasons. A shader then has one test a turn where it would have two.
    pub fn count_from_test(&mut self, region: Region, stops: Id, turns: &[Turn]) -> Option<(Id, Id)> {
        let (mut needs, mut pending) = (Vec::new(), vec![(stops, false)]);
        while let Some((id, holds)) = pending.pop() {
            match (self[id].op, holds, &self[id].operands[..]) {
                (Op::Unary(Unary::Not), _, &[a]) => pending.push((a, !holds)),
                (Op::Binary(Binary::And), true, &[a, b]) | (Op::Binary(Binary::Or), false, &[a, b]) => {
                    pending.extend([(b, holds), (a, holds)]);
                }
                _ => needs.push((id, holds)),
            }
        }
        let as_count = |(index, &(id, holds)): (usize, &(Id, bool))| {
            let (counter, bound) = match (self[id].op, holds, &self[id].operands[..]) {
                (Op::Binary(Binary::Lt), true, &[a, b]) | (Op::Binary(Binary::Le), false, &[b, a]) => (a, b),
                _ => return None,
            };
            let turn = turns.iter().find(|turn| turn.carried == counter)?;
            let counts_up =
                matches!(self[turn.next].operands[..], [a, b] if a == counter && self.as_constant(b) == Some(1));
            let is_counter = counts_up && self[turn.next].op == Op::Binary(Binary::Add);
            (is_counter && matches!(self[counter].ty, Type::I32 | Type::U32) && !self.regions(bound).contains(&region))
                .then_some((index, turn.initial, bound))
        };
        // A loop that runs out of turns leaves what it carries as it is.
        let changes_last = turns.iter().any(|turn| turn.stopped != turn.carried);
        let (index, first, bound) = needs.iter().enumerate().find_map(as_count).filter(|_| !changes_last)?;
        needs.remove(index);
        let needs = needs.into_iter().map(|(id, holds)| if holds { id } else { self.unary(Unary::Not, id) });
        let needs = Vec::from_iter(needs);
        let (goes_on, has_turns) = (self.all(needs), self.binary(Binary::Lt, first, bound));
        let (distance, none) = (self.binary(Binary::Sub, bound, first), self.constant(Type::U32, 0));
        let distance = self.convert(distance, Type::U32);
        Some((self.select(has_turns, distance, none), self.unary(Unary::Not, goes_on)))
    }

    /// Whether a node is a loop with a fold that differs from turn to turn. Each of its turns is then some passes.
    pub fn holds_folds(&self, id: Id) -> bool {
        self.loops_with_folds.contains(&id)
    }

    /// The same for a loop that is about to be added.
    pub(super) fn would_hold_folds(&self, region: Region, operands: &[Id]) -> bool {
        let is_fold = |id: Id| matches!(self[id].op, Op::Fold(_)) || self.holds_folds(id);
        self.reachable(operands, false).into_iter().any(|id| is_fold(id) && self.regions(id).contains(&region))
    }
}
