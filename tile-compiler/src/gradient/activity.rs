//! Two facts about each node: whether a gradient goes through it, and which code computes it.

use super::Deriver;
use crate::front::{CUSTOM, STOP};
use crate::ir::{Fold, FoldKind, Id, Op, Store, Type, Unary, values_of};
use tile_abi::Memory;

/// What a value changes with, other than in steps. An integer does if it is made of a float's bits.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Activity {
    input: bool,
    total: bool,
}

impl Activity {
    fn with(self, other: Self) -> Self {
        Self { input: self.input || other.input, total: self.total || other.total }
    }
}

/// What a value is made from, beside the launch's scalars.
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub tile: bool,
    /// Whether a window's count is among those tiles.
    pub count: bool,
    /// These two are had only inside a fold.
    pub tap: bool,
    pub total: bool,
}

impl Deriver<'_> {
    pub(super) fn is_active(&self, id: Id) -> bool {
        self.activity_of(&[id]) != Activity::default()
    }

    fn activity_of(&self, nodes: &[Id]) -> Activity {
        nodes.iter().filter_map(|id| self.activity.get(id).copied()).fold(Activity::default(), Activity::with)
    }

    pub(super) fn find_activity(&mut self, stores: &[Store]) {
        let arguments = self.forward.notes.calls.iter().flat_map(|call| &call.arguments).map(|it| it.value);
        let nodes = self.graph.reachable(&Vec::from_iter(values_of(stores).into_iter().chain(arguments)), true);
        // What a loop carries comes before what it is made of, so each round takes it one turn further.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &id in &nodes {
                if let Op::Loop(..) = self.graph[id].op {
                    for turn in self.graph.loop_parts(id).turns() {
                        let found = self.activity_of(&[turn.carried, turn.initial, turn.stopped, turn.next]);
                        has_changed |= self.activity.insert(turn.carried, found) != Some(found);
                    }
                } else {
                    self.activity.insert(id, self.find_activity_of(id));
                }
            }
        }
    }

    fn find_activity_of(&self, id: Id) -> Activity {
        let (node, none) = (&self.graph[id], Activity::default());
        let operands = &node.operands[..];
        match node.op {
            _ if node.ty == Type::Bool => none,
            op if let Some(Memory::Param(param)) = op.memory() => {
                Activity { input: self.inputs.contains(&param), ..none }
            }
            Op::Argument(_) => Activity { total: node.ty == Type::F32, ..none },
            Op::Carried(..) => self.activity_of(&[id]),
            Op::Fold(Fold { kind: FoldKind::Search(_), .. })
            | Op::Unary(Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc)
            | Op::Named(STOP | "round_ties_even" | "signum" | "div_euclid") => none,
            Op::Named(CUSTOM) => {
                self.activity_of(&Vec::from_iter(self.call_of(id).arguments.iter().map(|argument| argument.value)))
            }
            Op::Field(field) => match self.graph[operands[0]].op {
                Op::Loop(..) => self.activity_of(&[self.graph.loop_parts(operands[0]).carried[field]]),
                _ if node.ty == Type::F32 => self.activity_of(operands),
                Op::Fold(Fold { kind: FoldKind::Search(_), .. }) => none,
                _ => {
                    let [values, _, combined] = self.graph.parts_of(operands[0]);
                    let own = self.activity_of(&[values[field % values.len()], combined[field % values.len()]]);
                    if own.total { self.activity_of(operands) } else { own }
                }
            },
            Op::Fold(_) => Activity { total: false, ..self.activity_of(operands) },
            Op::Convert | Op::Named(_) if node.ty.is_integer() && self.graph[operands[0]].ty == Type::F32 => none,
            _ => self.activity_of(operands),
        }
    }

    pub(super) fn find_levels(&mut self, root: Id) {
        for id in self.graph.reachable_through(&[root], |id| !self.levels.contains_key(&id)) {
            if self.levels.contains_key(&id) {
                continue;
            }
            let mut level = Level::default();
            match self.graph[id].op {
                Op::Load(..) | Op::Coordinate(_) | Op::Fold(_) => level.tile = true,
                Op::Count { .. } => (level.tile, level.count) = (true, true),
                Op::Tap(..) => level.tap = true,
                Op::Argument(_) => level.total = true,
                _ => {
                    for own in self.graph[id].operands.iter().map(|id| &self.levels[id]) {
                        level.tile |= own.tile;
                        level.count |= own.count;
                        level.tap |= own.tap;
                        level.total |= own.total;
                    }
                }
            }
            self.levels.insert(id, level);
        }
    }

    /// Whether a node has a value only inside a fold or a loop.
    pub(super) fn is_inner(&self, id: Id) -> bool {
        self.levels[&id].tap || self.levels[&id].total || !self.graph.regions(id).is_empty()
    }
}
