//! Runs a control on the numbers of a launch.

use super::operations::apply;
use tile_abi::{Carry, Control, MAX_TURNS, Scalar, Term};

/// Bounds the time that counting takes, for loops inside loops.
const MAX_TOTAL_TURNS: usize = 1 << 20;

/// How one run of a loop goes.
#[derive(Clone, Copy)]
pub struct Run {
    /// Those that come back to the top.
    pub turns: usize,
    /// Whether one more then stops it.
    pub stops: bool,
}

/// Each run of a control's loop, in order. `None` if a loop takes too many turns.
pub fn runs(control: &Control, word: &dyn Fn(Scalar) -> u32, flag: &dyn Fn(usize) -> bool) -> Option<Vec<Run>> {
    let (values, runs) = (vec![None; control.terms.len()], Vec::new());
    let mut machine = Machine { terms: &control.terms, word, flag, values, total_turns: 0, runs };
    machine.enter(&control.nest)?;
    Some(machine.runs)
}

struct Machine<'a> {
    terms: &'a [Term],
    word: &'a dyn Fn(Scalar) -> u32,
    flag: &'a dyn Fn(usize) -> bool,
    /// Of the terms that have been evaluated in the current turn.
    values: Vec<Option<i64>>,
    total_turns: usize,
    runs: Vec<Run>,
}

impl Machine<'_> {
    fn enter(&mut self, nest: &[usize]) -> Option<()> {
        let [outer, inner @ ..] = nest else { return Some(()) };
        let run = self.run(*outer, inner)?;
        self.runs.extend(inner.is_empty().then_some(run));
        Some(())
    }

    /// Leaves the loop's results in its carried terms. The loops `inner` are entered in each turn that is issued.
    fn run(&mut self, term: usize, inner: &[usize]) -> Option<Run> {
        let Term::Loop { count, stops, carries, varying } = &self.terms[term] else { unreachable!("this is a loop") };
        let hand_on = |this: &mut Self, part: fn(&Carry) -> usize| {
            let values = carries.iter().map(|carry| this.value(part(carry))).collect::<Option<Vec<_>>>()?;
            varying.iter().for_each(|&term| this.values[term] = None);
            carries.iter().zip(values).for_each(|(carry, value)| this.values[carry.carried] = Some(value));
            Some(())
        };
        let count = self.value(*count)? as u32 as usize;
        hand_on(self, |carry| carry.initial)?;
        for turns in 0..count {
            self.total_turns += 1;
            let stops = self.value(*stops)? == 1;
            if (turns == MAX_TURNS && !stops) || self.total_turns > MAX_TOTAL_TURNS {
                return None;
            }
            self.enter(inner)?;
            if stops {
                return hand_on(self, |carry| carry.stopped).map(|()| Run { turns, stops });
            }
            hand_on(self, |carry| carry.next)?;
        }
        Some(Run { turns: count, stops: false })
    }

    /// A chain of operations may be too long for recursion.
    fn value(&mut self, wanted: usize) -> Option<i64> {
        let (terms, mut pending) = (self.terms, vec![wanted]);
        while let Some(term) = pending.pop() {
            let value = match terms[term] {
                _ if self.values[term].is_some() => continue,
                Term::Constant(bits) => bits as i64,
                Term::Given(scalar, true) => ((self.word)(scalar) as i32).into(),
                Term::Given(scalar, false) => (self.word)(scalar).into(),
                Term::Flag(param) => (self.flag)(param).into(),
                Term::Apply { ref operands, .. }
                    if let Some(&missing) = operands.iter().find(|&&operand| self.values[operand].is_none()) =>
                {
                    pending.extend([term, missing]);
                    continue;
                }
                Term::Apply { operation, from, to, ref operands } => {
                    let operands = Vec::from_iter(operands.iter().filter_map(|&operand| self.values[operand]));
                    apply(operation, [from, to], &operands)?
                }
                Term::After { of, carried } => self.run(of, &[]).and(self.values[carried])?,
                Term::Carried | Term::Loop { .. } => unreachable!("a loop sets what it carries"),
            };
            self.values[term] = Some(value);
        }
        self.values[wanted]
    }
}
