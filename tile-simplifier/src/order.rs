//! Starts loads before the arithmetic that they do not need. A driver keeps much of the order that it is given, and a
//! load that follows the use of another waits for memory a second time.
//!
//! Among `fma`s, loads from workgroup memory stay where they are: a contraction has more of those than registers.

use crate::program::{Block, Op, Program, Statement};
use foldhash::HashSet;
use naga::{AddressSpace, GlobalVariable, Handle, Module};

pub fn load_early(module: &Module, program: &mut Program) {
    let mut body = std::mem::take(&mut program.block);
    reorder(module, program, &mut body);
    program.block = body;
}

fn reorder(module: &Module, program: &Program, block: &mut Block) {
    // Nothing is stored in such a stretch, so it may be in any order that its operands allow.
    let is_movable = |statement: &Statement| matches!(statement, Statement::Let(id) if !matches!(program[*id].op, Op::Collective(_) | Op::Atomic(..)));
    for stretch in block.chunk_by_mut(|a, b| is_movable(a) && is_movable(b)) {
        let multiplies =
            stretch.iter().any(|it| matches!(it, Statement::Let(id) if program[*id].op == Op::BuiltIn("fma")));
        let is_slow = |global: Handle<GlobalVariable>| {
            !multiplies || module.global_variables[global].space != AddressSpace::WorkGroup
        };
        let mut early = HashSet::default();
        for statement in stretch.iter_mut().rev() {
            match statement {
                Statement::Let(id)
                    if early.contains(id)
                        || matches!(program[*id].op, Op::Load(global) | Op::AtomicLoad(global) if is_slow(global)) =>
                {
                    early.insert(*id);
                    early.extend(&program[*id].operands);
                }
                Statement::If { accept, reject, .. } => {
                    [accept, reject].into_iter().for_each(|it| reorder(module, program, it))
                }
                Statement::Loop(body) => reorder(module, program, body),
                _ => {}
            }
        }
        stretch.sort_by_key(|statement| !matches!(statement, Statement::Let(id) if early.contains(id)));
    }
}
