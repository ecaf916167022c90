//! The order in which a launch runs its passes, and how often.

use super::Request;
use crate::call::Call;
use crate::{Error, Result};
use std::vec::IntoIter;
use tile_abi::{Control, Program, Repeat, Scalar, Turns};
use tile_backend::control::{self, Run};

pub(super) enum Stretch {
    /// The first of some passes, and one past the last.
    Passes((usize, usize)),
    /// Turns of a loop that are all alike.
    Turns { repeat: &'static Repeat, count: usize, each: Vec<Stretch> },
}

/// Also refuses a launch with a loop that is known to take too many turns.
pub(super) fn stretches(request: Request, call: &Call, program: &'static Program) -> Result<Vec<Stretch>> {
    for control in program.passes.iter().flat_map(|pass| pass.controls.iter()) {
        runs(request, call, control)?;
    }
    let counted = |repeat: &Repeat| match &repeat.turns {
        Turns::Counted { control, .. } => runs(request, call, control).map(Vec::into_iter),
        Turns::Fixed(_) => Ok(IntoIter::default()),
    };
    let runs = program.repeats.iter().map(counted).collect::<Result<_>>()?;
    let mut walk = Walk { repeats: &program.repeats, constants: &call.kernel.constants, runs };
    Ok(walk.stretches((0, program.passes.len()), 0))
}

fn runs(request: Request, call: &Call, control: &Control) -> Result<Vec<Run>> {
    let numbers = request.numbers();
    let word = |scalar| match scalar {
        Scalar::Param(param) => numbers[param],
        Scalar::Constant(index) => call.kernel.constants[index],
        Scalar::Len(dim) => call.extents[dim] as u32,
        _ => unreachable!("a control reads nothing else"),
    };
    control::runs(control, &word, &|param| request.is_set(param))
        .ok_or_else(|| Error::too_many_turns(&call.kernel.name))
}

struct Walk<'a> {
    repeats: &'static [Repeat],
    constants: &'a [u32],
    /// For each loop that is counted, its runs that are still to come.
    runs: Vec<IntoIter<Run>>,
}

impl Walk<'_> {
    /// The loops among these passes are those from `next` on.
    fn stretches(&mut self, (mut first, end): (usize, usize), mut next: usize) -> Vec<Stretch> {
        let mut found = Vec::new();
        while let Some(repeat) = self.repeats.get(next).filter(|repeat| repeat.passes.0 < end) {
            found.push(Stretch::Passes((first, repeat.passes.0)));
            let inner = self.repeats[next + 1..].partition_point(|other| other.passes.0 < repeat.passes.1);
            let (count, is_last_idle) = match repeat.turns {
                Turns::Fixed(count) => (count.among(self.constants), false),
                Turns::Counted { changes_last, .. } => {
                    let Run { turns, stops } = self.runs[next].next().expect("each run is counted");
                    (turns + usize::from(stops), stops && !changes_last)
                }
            };
            let is_counted = |repeat: &Repeat| matches!(repeat.turns, Turns::Counted { .. });
            let are_alike = !self.repeats[next + 1..][..inner].iter().any(is_counted);
            let (groups, count) = if are_alike { (1, count) } else { (count, 1) };
            for _ in 0..groups {
                found.push(Stretch::Turns { repeat, count, each: self.stretches(repeat.passes, next + 1) });
            }
            if let (Some(Stretch::Turns { count, .. }), true) = (found.last_mut(), is_last_idle) {
                *count -= 1;
            }
            (first, next) = (repeat.passes.1, next + 1 + inner);
        }
        found.push(Stretch::Passes((first, end)));
        found
    }
}
