//! Makes the parts of a gradient into steps. Each adds its part to what the one before wrote, and scatters come last.

use super::print::{self, Work};
use super::tensors::{Tensor, input_axes};
use super::windows::TapSum;
use super::{Deriver, Part};
use crate::compile::Kernel;
use crate::ir::{Binary, Id, Op, Tap, Type};
use std::collections::HashSet;
use tile_abi::backward::{Extent, Given, Source, Step};
use tile_abi::{Axis, Border};

/// What WebGPU promises a dispatch.
const BUFFERS: usize = 8;
/// A step may need two more for the gradient so far, and one for a temporary.
const MAX_TENSORS_IN_PART: usize = BUFFERS - 3;

impl Deriver<'_> {
    /// For one of the inputs that have a gradient.
    pub(super) fn add_gradient(&mut self, index: usize) -> syn::Result<()> {
        let param = self.inputs[index];
        let input = self.tensors[param].clone();
        let (rank, name) = (input.axes.len(), format!("{}_gradient", input.name));
        let (mut dense, mut scatters) = (Vec::new(), Vec::new());
        for part in self.joined_parts(param)? {
            self.subject = param;
            let (value, axes) = match part {
                Part::Loaded(term) => (term, input.axes.clone()),
                Part::Gathered { indices, term, dims } => {
                    scatters.push((term, (indices, dims)));
                    continue;
                }
                Part::Tapped(tap, sum) => {
                    (self.graph.line, self.subject) =
                        (self.graph.line_of(sum.term), self.windows[sum.window.index].input);
                    match tap {
                        Tap::Input { border, .. } => (self.spread(sum, border)?, input_axes(rank)),
                        _ => self.correlate(sum, param)?,
                    }
                }
            };
            dense.push((value, axes, self.subject));
        }
        if dense.is_empty() {
            dense.push((self.graph.float(0.0), input_axes(rank), param));
        }

        let gradient = self.tensor(Tensor { name: name.clone(), source: Source::Gradient(index), ..input.clone() });
        let (last, mut earlier) = (dense.len() - 1, None);
        for (number, (mut value, axes, subject)) in dense.into_iter().enumerate() {
            self.subject = subject;
            if let Some(earlier) = earlier {
                let earlier = self.renamed(earlier, &axes);
                let so_far = self.load(earlier);
                self.graph.line = self.graph.line_of(value);
                value = self.graph.binary(Binary::Add, value, so_far);
            }
            let shape = (0..rank).map(|axis| Extent::Axis(param, axis)).collect();
            let partial = self.scratch(format!("{name}_{number}"), Type::F32, vec![Axis::Free; rank], shape);
            let whole = if number == last { gradient } else { self.tensor(partial) };
            let output = self.renamed(whole, &axes);
            self.add_step(&input.name, Work { output, value, scatter: None })?;
            earlier = Some(whole);
        }
        let output = self.renamed(gradient, &input_axes(rank));
        let scatter = |(value, scatter)| self.add_step(&input.name, Work { output, value, scatter: Some(scatter) });
        scatters.into_iter().try_for_each(scatter)
    }

    /// The parts of a gradient, with one for those that the same windows read.
    fn joined_parts(&mut self, param: usize) -> syn::Result<Vec<Part>> {
        let mut joined = Vec::new();
        'parts: for (_, mut part) in self.parts.clone().into_iter().filter(|(own, _)| *own == param) {
            match &mut part {
                Part::Loaded(term) => *term = self.plain(*term)?,
                Part::Gathered { indices, term, .. } => {
                    for value in indices.iter_mut().chain([term]) {
                        *value = self.plain(*value)?;
                    }
                }
                Part::Tapped(tap, sum) => {
                    sum.term = self.plain(sum.term)?;
                    if sum.skips {
                        sum.term = self.inside(sum.term)?;
                        if let Tap::Input { border, .. } = tap {
                            *border = Border::Zero;
                        }
                    }
                    for other in &mut joined {
                        if let Part::Tapped(its_tap, total) = other
                            && (*its_tap, *total) == (*tap, TapSum { term: total.term, ..*sum })
                            && let both = self.graph.binary(Binary::Add, total.term, sum.term)
                            && self.leaves(both).len() <= MAX_TENSORS_IN_PART
                        {
                            total.term = both;
                            continue 'parts;
                        }
                    }
                }
            }
            joined.push(part);
        }
        Ok(joined)
    }

    /// With steps before it for the scratch tensors that it is the first to read.
    fn add_step(&mut self, input: &str, mut work: Work) -> syn::Result<()> {
        let name = format!("{}_{input}", self.forward.described.name);
        let count = self.names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if *count == 1 { name } else { format!("{name}_step{count}") };
        let (printed, kernel, item) = loop {
            let printed = print::kernel(self, &work)?;
            let mut item = printed.item(&name)?;
            let kernel =
                Kernel::compile(printed.attribute.clone(), &mut item, &Default::default()).map_err(|error| {
                    let message =
                        format!("the kernel that is derived for the gradient of `{input}` is refused: {error}");
                    syn::Error::new(self.forward.request.span, message)
                })?;
            let variant = &kernel.descriptor.variants[0];
            let mut passes = variant.programs.iter().chain(&variant.fused).flat_map(|program| program.passes.iter());
            if passes.all(|pass| pass.fewest_buffers() <= BUFFERS) || !self.cut(&mut work) {
                break (printed, kernel, item);
            }
        };
        for given in &printed.inputs {
            let &Given::Tensor(mut output) = given else { continue };
            while let Source::View(of, _) = self.tensors[output].source {
                output = of;
            }
            if let Some(value) =
                self.tensors[output].contents.filter(|_| self.steps.iter().all(|it| it.output != output))
            {
                self.add_step(input, Work { output, value, scatter: None })?;
            }
        }
        self.steps.push(Step { types: printed.types.into(), output: work.output, inputs: printed.inputs.into() });
        self.kernels.push((kernel, item));
        Ok(())
    }

    /// Has a step read one of its tiles from scratch, if that leaves it fewer tensors. The tile is no larger than one of those.
    fn cut(&mut self, work: &mut Work) -> bool {
        let (graph, roots) = (&self.graph, [work.value]);
        let tensors_of = |nodes: &[Id]| HashSet::<_>::from_iter(nodes.iter().filter_map(|&id| graph[id].op.memory()));
        let nodes = graph.reachable(&roots, true);
        let loads = nodes.iter().filter(|&&id| matches!(graph[id].op, Op::Load(..))).map(|&id| graph.dims(id));
        let shapes = Vec::from_iter(loads.chain([graph.dims(work.value)]));
        let can_be_saved = |&&id: &&Id| {
            let is_tile = self.levels[&id].tile && !self.is_inner(id) && id != work.value;
            is_tile
                && matches!(graph[id].ty, Type::F32 | Type::I32 | Type::U32)
                && shapes.iter().any(|it| it.includes(graph.dims(id)))
        };
        let left = |&id: &Id| {
            let mut rest = graph.reachable_through(&roots, |other| other != id);
            rest.retain(|&other| other != id);
            let (own, left) = (tensors_of(&graph.reachable(&[id], true)).len(), tensors_of(&rest).len() + 1);
            (left < tensors_of(&nodes).len()).then_some((left.max(own), left, id))
        };
        let Some((.., tile)) = nodes.iter().filter(can_be_saved).filter_map(left).min() else { return false };
        let scratch = self.holding(tile);
        let saved = self.load(scratch);
        work.value = self.graph.substitute(&roots, [(tile, saved)].into(), true)[0];
        true
    }
}
