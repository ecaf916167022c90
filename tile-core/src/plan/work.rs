//! Which of a kernel's programs a launch runs, and the problems of its passes.

use super::Request;
use super::problem::{Buffers, needs_banks, problem};
use super::turns::{Stretch, stretches};
use crate::call::Call;
use crate::tensor::merged;
use crate::{Error, Result, Schedule};
use std::cell::OnceCell;
use std::collections::HashMap;
use tile_abi::{Lowering, MAX_ELEMENTS, Program, Role, Scalar, Space, Temporary};
use tile_backend::launch::{Limits, Placement, Problem};
use tile_backend::rule;

pub(crate) struct Work {
    pub(super) program: &'static Program,
    /// The words of each of its temporaries.
    pub(super) temporaries: Vec<usize>,
    pub(super) order: Vec<Stretch>,
    /// For the passes that have anything to do. Only a scatter of no lanes leaves none.
    pub problems: Vec<Problem<'static>>,
}

impl Work {
    /// Folds are fused wherever they can be. Others are run inside each other where a temporary would outweigh the
    /// tensors, unless that cannot be done.
    pub fn new(
        request: Request,
        call: &Call,
        tensors: &[Placement],
        limits: Limits,
        pin: Option<Schedule>,
    ) -> Result<Self> {
        let of = |program| Self::of(request, call, program, tensors, (limits, pin));
        let [stored, nested @ ..] = &*request.variant.programs else { unreachable!("a kernel has a program") };
        let bytes = |tensor: crate::call::TensorArgument| {
            // What is scattered to may need a word for each element.
            let size = if tensor.role == Role::Scatter { 4 } else { tensor.dtype.size() };
            (tensor.place.elements().min(tensor.place.end() - tensor.place.offset) * size) as u128
        };
        let room = call.tensors().map(bytes).sum::<u128>().min(largest_temporary(limits).into());
        let is_wasteful = |program: &Program| program.temporaries.iter().any(|it| bytes_of(it, call) > room);
        let plain = OnceCell::new();
        // A running maximum saves a walk, which is worth its arithmetic only where that walk would load again.
        let pays = |fused: &Program| {
            fused.passes.iter().any(|pass| pass.contraction.is_some())
                || plain.get_or_init(|| of(stored)).as_ref().is_ok_and(|work| work.problems.iter().any(rule::reloads))
        };
        let fused = request.variant.fused.iter();
        let fused = fused.filter(|fused| !is_wasteful(fused) && has_plain_channels(fused, call) && pays(fused));
        let shortcuts = request.variant.shortcuts.iter().filter(|program| !is_wasteful(program));
        let mut wanted = shortcuts.chain(fused).chain(nested.iter().filter(|_| is_wasteful(stored)));
        let runnable = wanted.find_map(|program| of(program).ok().filter(|work| work.can_run(call, pin)));
        match (runnable.map(Ok).or(plain.into_inner()).unwrap_or_else(|| of(stored))?, &request.variant.banked) {
            (work, Some(banked)) if work.problems.iter().any(needs_banks) => of(banked),
            (work, _) => Ok(work),
        }
    }

    fn of(
        request: Request,
        call: &Call,
        program: &'static Program,
        tensors: &[Placement],
        (limits, pin): (Limits, Option<Schedule>),
    ) -> Result<Self> {
        let words = |temporary: &Temporary| {
            let (bytes, (line, text)) = (bytes_of(temporary, call), &temporary.line);
            let what = format_args!("the size in bytes of the temporary for line {line}, `{text}`,");
            Error::check_limit(what, bytes, largest_temporary(limits)).map(|()| (bytes / 4) as usize)
        };
        let temporaries = program.temporaries.iter().map(words).collect::<Result<Vec<_>>>()?;
        let buffers = Buffers { tensors, temporaries: &temporaries };
        let busy = program.passes.iter().filter(|pass| pass.grid.iter().all(|&dim| call.extents[dim] > 0));
        let problems =
            busy.map(|pass| problem(request, call, (program, pass), &buffers, limits)).collect::<Result<Vec<_>>>()?;
        let wants_blocks = pin.is_some_and(|pin| pin.lowering() == Lowering::Contraction);
        let problems = Vec::from_iter(problems.into_iter().flat_map(|problem| problem.by_residues(wants_blocks)));
        check_scattered(&problems, call)?;
        Ok(Self { program, temporaries, order: stretches(request, call, program)?, problems })
    }

    /// An inner fold is one thread's loop, which finds an element by one stride for each axis of a tensor that it sees whole.
    fn can_run(&self, call: &Call, pin: Option<Schedule>) -> bool {
        let is_regular = |&(_, scalar): &(_, Scalar)| match scalar {
            Scalar::Stride(param, axis) | Scalar::Step(param, axis, _) => {
                merged(call.tensor(param).place.axis(axis)).len() <= 1
            }
            Scalar::Window(window, axis, _) => !call.windows[window][axis].adaptive,
            _ => true,
        };
        let fits = |problem: &Problem| {
            let mut read = problem.pass.bindings.iter().zip(&problem.operands).filter(|(binding, _)| binding.gathered);
            let room = problem.limits.binding_bytes.saturating_sub(2 * problem.limits.offset_alignment.max(16));
            problem.pass.scalars.iter().all(is_regular)
                && read.all(|(_, it)| {
                    problem.is_bound_whole(it.placement.bytes) || (it.span * it.dtype.size()) as u64 <= room
                })
                && rule::choose(problem).is_some()
        };
        self.problems.iter().all(fits)
            && pin.is_none_or(|pin| self.problems.iter().any(|problem| pin.fit(problem).is_some()))
    }

    pub fn checks_turns(&self) -> bool {
        self.problems.iter().any(|problem| problem.pass.checks_turns)
    }

    /// Whether its time depends on what the tensors hold.
    pub fn depends_on_data(&self) -> bool {
        self.checks_turns() || self.problems.iter().any(|problem| problem.pass.scatter.is_some())
    }

    /// Which of the passes has the most to do. One that scatters has more than any other.
    pub fn heaviest(&self) -> usize {
        let work = |&index: &usize| {
            let problem = &self.problems[index];
            (problem.pass.scatter.is_some(), problem.outputs() as u64 * problem.taps() as u64)
        };
        (0..self.problems.len()).max_by_key(work).unwrap_or(0)
    }
}

/// More terms could overflow a sum in fixed point.
fn check_scattered(problems: &[Problem], call: &Call) -> Result<()> {
    let mut terms = HashMap::new();
    for (pass, scatter) in problems.iter().filter_map(|problem| Some((problem.pass, problem.pass.scatter.as_ref()?))) {
        let dims = pass.grid.iter().chain(if let Space::Scan(dim) = &pass.space { Some(dim) } else { None });
        let own = dims.fold(scatter.calls as u128, |terms, &dim| terms.saturating_mul(call.extents[dim] as u128));
        let total: &mut u128 = terms.entry(pass.bindings[scatter.targets[0]].memory).or_default();
        *total = total.saturating_add(own);
        Error::check_limit("the number of lanes that are scattered to one tensor", *total, MAX_ELEMENTS as u64)?;
    }
    Ok(())
}

/// A fold goes along a window's dimension only where each element is its own window.
fn has_plain_channels(program: &Program, call: &Call) -> bool {
    program.passes.iter().all(|pass| {
        let Space::Window(window) = pass.space else { return true };
        let mut axes = call.kernel.windows[window].dims.iter().zip(&call.windows[window]);
        axes.all(|(dim, axis)| pass.grid.contains(dim) || axis.is_plain())
    })
}

fn bytes_of(temporary: &Temporary, call: &Call) -> u128 {
    temporary
        .dims
        .iter()
        .fold(4 * temporary.words as u128, |bytes, &dim| bytes.saturating_mul(call.extents[dim] as u128))
}

fn largest_temporary(limits: Limits) -> u64 {
    (limits.buffer_bytes / 16 * 16).min(4 * MAX_ELEMENTS as u64)
}
