//! Starts loads before the arithmetic that they do not need. A driver keeps much of the order that it is given, and a
//! load that follows the use of another waits for memory a second time.
//!
//! Among `fma`s, loads from workgroup memory stay where they are: a contraction has more of those than registers. Its
//! loads of inputs go further than those of other programs, up to the last barrier, so that a round fetches for the next.

use crate::program::{Block, Id, Op, Program, Statement};
use foldhash::HashSet;
use naga::{AddressSpace, Barrier, Module, StorageAccess};

pub fn load_early(module: &Module, program: &mut Program) {
    let mut body = std::mem::take(&mut program.block);
    let order = Order { module, program };
    let multiplies = order.has(&body, &|statement| order.multiplies(statement));
    order.reorder(&mut body, multiplies);
    program.block = body;
}

#[derive(Clone, Copy)]
struct Order<'a> {
    module: &'a Module,
    program: &'a Program<'a>,
}

impl Order<'_> {
    fn op(self, statement: &Statement) -> Option<Op> {
        if let Statement::Let(id) = statement { Some(self.program[*id].op) } else { None }
    }

    fn multiplies(self, statement: &Statement) -> bool {
        matches!(self.op(statement), Some(Op::BuiltIn("fma") | Op::Collective("coopMultiplyAdd")))
    }

    /// The memory that it loads from.
    fn space(self, op: Op) -> Option<AddressSpace> {
        if let Op::Load(global) = op { Some(self.module.global_variables[global].space) } else { None }
    }

    fn has(self, block: &[Statement], is_wanted: &impl Fn(&Statement) -> bool) -> bool {
        block.iter().any(|it| is_wanted(it) || it.blocks().into_iter().any(|inner| self.has(inner, is_wanted)))
    }

    fn reorder(self, block: &mut Block, prefetches: bool) {
        block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| self.reorder(inner, prefetches));

        // Nothing is stored in such a stretch, so it may be in any order that its operands allow.
        let is_movable = |statement: &Statement| self.op(statement).is_some_and(|op| !matches!(op, Op::Collective(_)));
        for stretch in block.chunk_by_mut(|a, b| is_movable(a) && is_movable(b)) {
            let multiplies = stretch.iter().any(|statement| self.multiplies(statement));
            let is_slow = |space| !multiplies || space != AddressSpace::WorkGroup;
            self.hoist(stretch, |id| self.space(self.program[id].op).is_some_and(is_slow));
        }

        let waits = |it: &Statement| matches!(it, Statement::Barrier(Barrier::WORK_GROUP) | Statement::Loop(_));
        let is_passed = |statement: &Statement| !self.has(std::slice::from_ref(statement), &waits);
        if prefetches {
            block.chunk_by_mut(|a, b| is_passed(a) && is_passed(b)).for_each(|stretch| self.prefetch(stretch));
        }
    }

    /// What nothing writes can be loaded before any store.
    fn prefetch(self, stretch: &mut [Statement]) {
        let is_input = |op| self.space(op) == Some(AddressSpace::Storage { access: StorageAccess::LOAD });
        let mut pinned = HashSet::default();
        for statement in &*stretch {
            if let Statement::Let(id) | Statement::Declare { variable: id, .. } = statement {
                let node = &self.program[*id];
                if !(node.op.is_pure() || is_input(node.op)) || node.operands.iter().any(|it| pinned.contains(it)) {
                    pinned.insert(*id);
                }
            }
        }
        self.hoist(stretch, |id| is_input(self.program[id].op) && !pinned.contains(&id));
    }

    /// Puts some values first, with those that they need.
    fn hoist(self, stretch: &mut [Statement], is_wanted: impl Fn(Id) -> bool) {
        let mut early = HashSet::default();
        for statement in stretch.iter().rev() {
            if let &Statement::Let(id) = statement
                && (early.contains(&id) || is_wanted(id))
            {
                early.insert(id);
                early.extend(&self.program[id].operands);
            }
        }
        stretch.sort_by_key(|statement| !matches!(statement, Statement::Let(id) if early.contains(id)));
    }
}
