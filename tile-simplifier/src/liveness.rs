//! Drops what no store depends on.

use crate::program::{Block, Id, Op, Program, Statement};

pub fn drop_dead_code(program: &mut Program) {
    let mut body = std::mem::take(&mut program.block);
    body.pop_if(|last| matches!(last, Statement::Return));
    let mut marks = Marks { program, live: vec![false; program.len()], has_grown: true };
    // What a loop's next turn needs is found a round later.
    while std::mem::take(&mut marks.has_grown) {
        marks.mark_block(&body);
    }
    marks.sweep(&mut body);
    program.block = body;
}

struct Marks<'a> {
    program: &'a Program<'a>,
    live: Vec<bool>,
    has_grown: bool,
}

impl Marks<'_> {
    fn mark(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            self.has_grown |= !std::mem::replace(&mut self.live[id.0], true);
        }
    }

    fn mark_block(&mut self, block: &Block) {
        for statement in block.iter().rev() {
            if self.is_live(statement) {
                statement.blocks().into_iter().for_each(|inner| self.mark_block(inner));
                self.mark(statement.operands(self.program));
            }
        }
    }

    fn is_live(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(id) if matches!(self.program[*id].op, Op::Atomic(..)) => true,
            Statement::Let(id) | Statement::Declare { variable: id, .. } | Statement::Assign { variable: id, .. } => {
                self.live[id.0]
            }
            Statement::If { accept, reject, .. } => accept.iter().chain(reject).any(|inner| self.is_live(inner)),
            Statement::Loop(body) => body.iter().any(|inner| self.outlasts_loop(inner)),
            Statement::Store { .. } | Statement::Barrier(_) | Statement::Break | Statement::Return => true,
        }
    }

    /// Whether a statement of a loop is a reason to run the loop.
    fn outlasts_loop(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Break => false,
            Statement::If { accept, reject, .. } => accept.iter().chain(reject).any(|inner| self.outlasts_loop(inner)),
            other => self.is_live(other),
        }
    }

    fn sweep(&self, block: &mut Block) {
        block.retain(|statement| self.is_live(statement));
        block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| self.sweep(inner));
    }
}
