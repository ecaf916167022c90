//! A plan before its pipelines are built.

use super::problem::scratch_bytes;
use super::slices::slice;
use super::turns::Stretch;
use super::{Request, Work};
use crate::gpu::Slice;
use crate::{Error, Result, Schedule};
use std::ops::Range;
use tile_abi::{Module, Pass};
use tile_backend::launch::{MAX_TURNS, Mapping, Piece, Problem, Scratch, pieces};
use tile_backend::rule;

/// Bounds the time and memory of a plan whose loops are repeated passes.
const MAX_DISPATCHES: u64 = 1 << 18;

/// Who picks the schedule.
#[derive(Clone, Copy)]
pub(crate) enum Choice {
    Rule,
    /// For every pass that it fits, of which there must be one.
    Pinned(Schedule),
    /// For the main pass, if it fits.
    Tuned(Schedule),
}

pub(crate) struct Blueprint<'a> {
    pub work: &'a Work,
    /// A loop's are here once.
    pub steps: Vec<Step>,
    pub scratch: Vec<Scratch>,
    /// The pass that the launch is named after, and its schedule.
    pub main: &'a Problem<'static>,
    pub schedule: Schedule,
    choice: Choice,
    /// How many of the plan's buffers are tensors.
    tensors: usize,
}

/// One dispatch.
pub(crate) struct Step {
    pub pass: &'static Pass,
    pub schedule: Schedule,
    pub module: &'static Module,
    pub header: String,
    pub is_simplified: bool,
    pub groups: [u32; 3],
    pub slices: Vec<Slice>,
    pub uniforms: Vec<u32>,
}

impl<'a> Blueprint<'a> {
    pub fn new(request: Request, work: &'a Work, mut choice: Choice) -> Result<Self> {
        let (problems, heaviest) = (&work.problems, work.heaviest());
        let chosen = |(index, problem)| match choice {
            Choice::Pinned(schedule) => schedule.fit(problem),
            Choice::Tuned(schedule) if index == heaviest => schedule.fit(problem),
            _ => None,
        };
        let chosen: Vec<_> = problems.iter().enumerate().map(chosen).collect();
        let main = match (chosen.iter().position(Option::is_some), choice) {
            (None, Choice::Pinned(schedule)) => {
                return Err(Error::Schedule {
                    schedule: schedule.to_string(),
                    kernel: request.kernel.name().to_owned(),
                });
            }
            (Some(first), _) if chosen[heaviest].is_none() => first,
            (Some(_), _) => heaviest,
            (None, _) => {
                choice = Choice::Rule;
                heaviest
            }
        };
        let mappings = problems.iter().zip(chosen).map(|(problem, chosen)| chosen.map_or_else(|| by_rule(problem), Ok));
        let mappings = mappings.collect::<Result<Vec<_>>>()?;

        let scratch = work.temporaries.iter().copied().map(Scratch::Words).collect();
        let (schedule, tensors) = (Schedule::of(&mappings[main]), request.buffers().count());
        let main = &problems[main];
        let mut blueprint = Self { work, steps: Vec::new(), scratch, main, schedule, choice, tensors };
        for (problem, mapping) in problems.iter().zip(&mappings) {
            blueprint.add_pass(mapping.rearranged.as_ref().unwrap_or(problem), mapping)?;
        }
        Error::check_limit("the number of dispatches in one launch", blueprint.dispatches(), MAX_DISPATCHES)?;
        Ok(blueprint)
    }

    fn add_pass(&mut self, problem: &Problem<'static>, mapping: &Mapping<'static>) -> Result<()> {
        let folds = pieces(problem.axes.iter().map(|axis| axis.taps.clone()), mapping.cut.taps);
        let handed_on = mapping.scratch.map(|scratch| self.bind(scratch, problem));
        for outputs in &pieces(problem.axes.iter().map(|axis| 0..axis.window.outputs), mapping.cut.outputs) {
            for phase in &mapping.phases {
                for (index, taps) in folds.iter().enumerate().take(if phase.walks { folds.len() } else { 1 }) {
                    let slice = |binding| slice(problem, binding, outputs, phase.walks.then_some(taps));
                    let mut slices = (0..problem.operands.len()).map(slice).collect::<Result<Vec<_>>>()?;
                    let starts = problem.operands.iter().zip(&slices).map(|(operand, slice)| {
                        operand.placement.offset.wrapping_sub((slice.offset / operand.dtype.size() as u64) as usize)
                    });
                    let piece = Piece { outputs, taps, index, starts: &Vec::from_iter(starts) };
                    let dispatch = phase.dispatch(problem, mapping, &piece);
                    slices.extend(handed_on);
                    self.steps.push(Step {
                        pass: problem.pass,
                        schedule: Schedule::of(mapping),
                        module: phase.module,
                        header: dispatch.settings.header(phase.module),
                        is_simplified: phase.is_simplified,
                        groups: dispatch.groups,
                        slices,
                        uniforms: dispatch.settings.uniforms(phase.module),
                    });
                }
            }
        }
        Ok(())
    }

    /// A launch lists each of its buffers once, so its passes share the zeros.
    fn bind(&mut self, scratch: Scratch, problem: &Problem) -> Slice {
        let (words, listed) = match scratch {
            Scratch::Words(words) => (words, None),
            Scratch::Zeros => (problem.limits.zeroed_words, self.scratch.iter().position(|&it| it == scratch)),
        };
        let index = listed.unwrap_or_else(|| {
            self.scratch.push(scratch);
            self.scratch.len() - 1
        });
        Slice { buffer: self.tensors + index, offset: 0, size: scratch_bytes(words) }
    }

    /// The steps of some of the program's passes.
    fn steps_of(&self, (first, end): (usize, usize)) -> Range<usize> {
        let passes = &self.work.program.passes;
        let before =
            |pass: usize| self.steps.partition_point(|step| std::ptr::from_ref(step.pass) < passes[pass..].as_ptr());
        before(first)..before(end)
    }

    pub fn dispatches(&self) -> u128 {
        self.dispatches_of(&self.work.order)
    }

    fn dispatches_of(&self, stretches: &[Stretch]) -> u128 {
        let dispatches = |stretch: &Stretch| match stretch {
            Stretch::Passes(passes) => self.steps_of(*passes).len() as u128,
            Stretch::Turns { count, each, .. } => self.dispatches_of(each).saturating_mul(*count as u128),
        };
        stretches.iter().map(dispatches).fold(0, u128::saturating_add)
    }

    /// Calls `run` for each dispatch in turn, with its step, and with the buffer that each of the plan's now stands for.
    pub fn each_dispatch(&self, mut run: impl FnMut(usize, &[usize])) {
        let mut buffers: Vec<_> = (0..self.tensors + self.scratch.len()).collect();
        self.run_stretches(&self.work.order, &mut buffers, &mut run);
    }

    fn run_stretches(&self, stretches: &[Stretch], buffers: &mut [usize], run: &mut impl FnMut(usize, &[usize])) {
        for stretch in stretches {
            match stretch {
                Stretch::Passes(passes) => self.steps_of(*passes).for_each(|step| run(step, buffers)),
                Stretch::Turns { repeat, count, each } => (0..*count).for_each(|_| {
                    repeat.swaps.iter().for_each(|(a, b)| buffers.swap(self.tensors + a, self.tensors + b));
                    self.run_stretches(each, buffers, run);
                }),
            }
        }
    }

    pub fn reason(&self) -> String {
        let (outputs, taps) = (self.main.outputs(), self.main.taps());
        let why = match self.choice {
            Choice::Pinned(_) => "the schedule is pinned",
            Choice::Tuned(_) => "the tuner found it the fastest",
            Choice::Rule => rule::preferred(self.main).1,
        };
        format!("{outputs} outputs of {taps} taps each; {why}")
    }
}

fn by_rule(problem: &Problem<'static>) -> Result<Mapping<'static>> {
    let (buffers, limit) = (problem.pass.fewest_buffers(), problem.limits.storage_buffers);
    Error::check_limit("the number of buffers in one dispatch", buffers as u128, limit as u64)?;
    rule::choose(problem).ok_or_else(|| {
        Error::Unsupported(match problem.pass.has_loops {
            true => {
                format!("more than {MAX_TURNS} turns of loops in one thread: shorten the loops, or split the kernel")
            }
            false => format!("folds of {} taps in a kernel of this size", problem.taps()),
        })
    })
}
