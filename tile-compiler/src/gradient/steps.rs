//! Makes the parts of a gradient into steps. Each adds its part to what the one before wrote, and scatters come last.

use super::tensors::{Tensor, input_axes};
use super::windows::TRANSPOSED;
use super::{Deriver, Part, print};
use crate::compile::Kernel;
use crate::ir::{Binary, Dims, Id, Over, Tap, Type};
use tile_abi::backward::{Extent, Given, Source, Step};
use tile_abi::{Axis, Border};

/// WebGPU promises a kernel eight buffers. A step may need two more for the gradient so far, and one for a temporary.
const MAX_TENSORS_IN_PART: usize = 5;

/// What a step's kernel does.
pub struct Work {
    pub output: usize,
    pub value: Id,
    /// If it scatters: the indices, and the dimensions of the lanes.
    pub scatter: Option<(Vec<Id>, Dims)>,
}

impl Deriver<'_> {
    /// For one of the inputs that have a gradient.
    pub(super) fn add_gradient(&mut self, index: usize) -> syn::Result<()> {
        let param = self.inputs[index];
        let input = self.tensors[param].clone();
        let (rank, name) = (input.axes.len(), format!("{}_gradient", input.name));
        let (mut dense, mut scatters) = (Vec::new(), Vec::new());
        for part in self.joined_parts(param)? {
            match part {
                Part::Loaded(term) => dense.push((term, input.axes.clone())),
                Part::Gathered { indices, term, dims } => scatters.push((term, (indices, dims))),
                Part::Tapped { fold, tap, term, dims } => {
                    let Over::Window(window) = fold.over else { unreachable!("only windows have taps") };
                    self.graph.line = self.graph.line_of(term);
                    dense.push(match tap {
                        _ if self.windows[window.index].transposed.is_some() => return self.refuse(term, TRANSPOSED),
                        Tap::Input { border, .. } => {
                            (self.spread((fold, window), border, term, dims)?, input_axes(rank))
                        }
                        _ => self.correlate((fold, window), param, term, dims)?,
                    });
                }
            }
        }
        if dense.is_empty() {
            dense.push((self.graph.float(0.0), input_axes(rank)));
        }

        let gradient = self.tensor(Tensor { name: name.clone(), source: Source::Gradient(index), ..input.clone() });
        let (last, mut earlier) = (dense.len() - 1, None);
        for (number, (mut value, axes)) in dense.into_iter().enumerate() {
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
                Part::Tapped { fold, tap, term, dims } => {
                    *term = self.plain(*term)?;
                    if fold.skips {
                        *term = self.inside(*term)?;
                        *tap =
                            if let Tap::Input { .. } = tap { Tap::Input { param, border: Border::Zero } } else { *tap };
                    }
                    for other in &mut joined {
                        if let Part::Tapped { fold: its_fold, tap: its_tap, term: total, dims: its_dims } = other
                            && (*its_fold, *its_tap, *its_dims) == (*fold, *tap, *dims)
                            && let both = self.graph.binary(Binary::Add, *total, *term)
                            && self.leaves(both).len() <= MAX_TENSORS_IN_PART
                        {
                            *total = both;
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
    fn add_step(&mut self, input: &str, work: Work) -> syn::Result<()> {
        let printed = print::kernel(self, &work)?;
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
        let name = format!("{}_{input}", self.forward.described.name);
        let is_taken = |name: &String| self.kernels.iter().any(|(kernel, _)| kernel.descriptor.name == *name);
        let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
        let mut item = printed.item(&names.find(|name| !is_taken(name)).unwrap_or_default())?;
        let kernel = Kernel::compile(printed.attribute.clone(), &mut item, &Default::default()).map_err(|error| {
            let message = format!("the kernel that is derived for the gradient of `{input}` is refused: {error}");
            syn::Error::new(self.forward.request.span, message)
        })?;
        self.steps.push(Step { types: printed.types.into(), output: work.output, inputs: printed.inputs.into() });
        self.kernels.push((kernel, item));
        Ok(())
    }
}
