//! A plan before its pipelines are built.

use super::Request;
use super::dispatch::{Numbers, Piece};
use super::mapping::Mapping;
use super::pieces::pieces;
use super::problem::{Problem, scratch_bytes, temporary_lengths};
use crate::call::Call;
use crate::gpu::Slice;
use crate::{Error, Result, Schedule};
use tile_abi::{Configuration, Pass};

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
    pub steps: Vec<Step>,
    /// In bytes.
    pub scratch: Vec<u64>,
    /// The pass that the launch is named after, and its schedule.
    pub main: &'a Problem<'a>,
    pub schedule: Schedule,
    choice: Choice,
}

pub(crate) struct Step {
    pub pass: &'static Pass,
    pub schedule: Schedule,
    pub configuration: Configuration,
    pub numbers: Numbers,
}

impl<'a> Blueprint<'a> {
    /// There is at least one problem.
    pub fn new(request: Request, call: &Call, problems: &'a [Problem<'a>], mut choice: Choice) -> Result<Self> {
        let heaviest = Problem::heaviest(problems);
        let chosen = |(index, problem): (usize, &Problem)| match choice {
            Choice::Pinned(schedule) => problem.fit(schedule),
            Choice::Tuned(schedule) if index == heaviest => problem.fit(schedule),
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
        let mappings =
            problems.iter().zip(chosen).map(|(problem, chosen)| chosen.map_or_else(|| problem.by_rule(), Ok));
        let mappings = mappings.collect::<Result<Vec<_>>>()?;

        let scratch = temporary_lengths(request, call)?.into_iter().map(scratch_bytes).collect();
        let mut blueprint =
            Self { steps: Vec::new(), scratch, main: &problems[main], schedule: mappings[main].schedule, choice };
        for (problem, mapping) in problems.iter().zip(&mappings) {
            blueprint.add_pass(call, problem, mapping)?;
        }
        let largest = blueprint.scratch.iter().copied().max().unwrap_or(0);
        Error::check_limit(
            "the bytes of an intermediate result",
            largest.into(),
            blueprint.main.capabilities.buffer_bytes,
        )?;
        Ok(blueprint)
    }

    fn add_pass(&mut self, call: &Call, problem: &Problem, mapping: &Mapping) -> Result<()> {
        let folds = pieces(problem.axes.iter().map(|axis| axis.taps.clone()), mapping.cut.taps);
        let parts = mapping.phases[0].configuration.constants.split.then(|| {
            let outputs: usize = mapping.cut.outputs.iter().product();
            let size = scratch_bytes(problem.words() * mapping.parts * folds.len() * outputs);
            self.scratch.push(size);
            Slice { buffer: call.tensors().count() + self.scratch.len() - 1, offset: 0, size }
        });
        for outputs in &pieces(problem.axes.iter().map(|axis| 0..axis.window.outputs), mapping.cut.outputs) {
            for phase in &mapping.phases {
                for (index, taps) in folds.iter().enumerate().take(if phase.walks { folds.len() } else { 1 }) {
                    let numbers = problem.numbers(call, mapping, phase, &Piece { outputs, taps, index, parts })?;
                    let fixed = numbers.uniforms.iter().map(|number| number.fixed.then_some(number.bits)).collect();
                    let (schedule, configuration) =
                        (mapping.schedule, Configuration { fixed, ..phase.configuration.clone() });
                    self.steps.push(Step { pass: problem.pass, schedule, configuration, numbers });
                }
            }
        }
        Ok(())
    }

    pub fn reason(&self) -> String {
        let (outputs, taps) = (self.main.outputs(), self.main.taps());
        let why = match self.choice {
            Choice::Pinned(_) => "the schedule is pinned",
            Choice::Tuned(_) => "the tuner found it the fastest",
            Choice::Rule => self.main.preferred().1,
        };
        format!("{outputs} outputs of {taps} taps each; {why}")
    }
}

impl Problem<'_> {
    /// Which of some passes has the most to do.
    pub fn heaviest(problems: &[Self]) -> usize {
        let work = |index: &usize| problems[*index].outputs() as u64 * problems[*index].taps() as u64;
        (0..problems.len()).max_by_key(work).unwrap_or(0)
    }
}
