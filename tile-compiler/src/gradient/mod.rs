//! Derives the kernels of a `backward` launch.
//!
//! ```text
//! body → tile IR → adjoints → parts of each gradient → steps → the source of a kernel for each → `Kernel::compile`
//! ```
//!
//! The body is evaluated again, into a graph that keeps its reductions as they were written. A sweep from the stores gives
//! each node its adjoint, in that same graph, and leaves a [`Part`] wherever it reaches an input. A part is a step of the
//! launch. Windows slide only over tensors, so what one needs at other points gets a step before it, and a scratch tensor.

mod activity;
mod adjoint;
mod folds;
mod formula;
mod lanes;
mod loops;
mod print;
mod request;
mod steps;
mod tensors;
mod windows;

pub use request::{Request, Use, use_of};

use crate::compile::Kernel;
use crate::front::{self, Interface, Notes, Signature};
use crate::ir::{Dims, Graph, Id, Node, Op, Tap};
use proc_macro2::Span;
use std::collections::HashMap;
use syn::{ItemFn, Path};
use tile_abi::Descriptor;
use tile_abi::backward::{Backward, Step};

pub struct Gradient {
    /// The arguments of `backward`, as the parameters of a kernel that has no code.
    pub signature: Descriptor,
    pub interface: Interface,
    pub plan: Backward,
    /// One for each step.
    pub kernels: Vec<(Kernel, ItemFn)>,
}

/// `item` is as [`Kernel::compile`] left it.
pub fn derive(request: &Request, forward: &Kernel, item: &ItemFn, root: &Path) -> syn::Result<Gradient> {
    let signature = &forward.signature;
    let (types, inputs) = (request::float_types(signature)?, request.inputs(signature)?);
    let mut interface = Interface { gradient: Some(Notes::default()), ..forward.interface.clone() };
    let program = front::evaluate_kernel(signature, &types, &item.block, &mut interface)?;
    let notes = interface.gradient.take().unwrap_or_default();
    let described = request::descriptor(signature, &interface);
    let mut deriver = Deriver {
        graph: program.graph,
        tensors: tensors::of_params(signature),
        windows: windows::of_interface(&interface),
        forward: Forward { signature, described: &described, types: &types, notes: &notes, item, root, request },
        inputs,
        subject: 0,
        activity: HashMap::new(),
        levels: HashMap::new(),
        parts: Vec::new(),
        steps: Vec::new(),
        kernels: Vec::new(),
        names: HashMap::new(),
    };
    deriver.find_activity(&program.stores);
    deriver.sweep(&program.stores)?;
    (0..deriver.inputs.len()).try_for_each(|index| deriver.add_gradient(index))?;
    let Deriver { inputs, tensors, steps, kernels, .. } = deriver;
    let tensors = tensors.into_iter().map(|tensor| tensor.source).collect();
    let plan = Backward { inputs: inputs.into(), tensors, steps: steps.into() };
    Ok(Gradient { signature: described, interface, plan, kernels })
}

#[derive(Clone, Copy)]
struct Forward<'a> {
    signature: &'a Signature,
    described: &'a Descriptor,
    types: &'a [Vec<tile_abi::DType>],
    notes: &'a Notes,
    item: &'a ItemFn,
    root: &'a Path,
    request: &'a Request,
}

struct Deriver<'a> {
    forward: Forward<'a>,
    graph: Graph,
    /// The parameters that have a gradient.
    inputs: Vec<usize>,
    /// The parameter whose axes the [further dimensions](tensors::FIRST_OF_INPUT) stand for, in the step at hand.
    subject: usize,
    /// What the graph's parameters and windows stand for. The kernel's own come first.
    tensors: Vec<tensors::Tensor>,
    windows: Vec<windows::Laying>,
    activity: HashMap<Id, activity::Activity>,
    levels: HashMap<Id, activity::Level>,
    /// Each with the parameter whose gradient it is a part of.
    parts: Vec<(usize, Part)>,
    steps: Vec<Step>,
    kernels: Vec<(Kernel, ItemFn)>,
    /// How many kernels are named for each gradient.
    names: HashMap<String, usize>,
}

/// What an input's gradient has from one way of reading it. A term is the gradient of what was read.
#[derive(Clone)]
enum Part {
    Loaded(Id),
    Tapped(Tap, windows::TapSum),
    Gathered { indices: Vec<Id>, term: Id, dims: Dims },
}

impl Deriver<'_> {
    /// The token that a node comes from.
    fn span(&self, id: Id) -> Span {
        let place = self.graph.line_of(id).checked_sub(1);
        place.map_or(self.forward.request.span, |place| self.forward.notes.spans[place])
    }

    fn refuse<T>(&self, id: Id, message: &str) -> syn::Result<T> {
        Err(syn::Error::new(self.span(id), message))
    }

    /// `root` with what `change` gives for a node in its place. That gets each node that the open ones lead to, with its
    /// operands as they have become.
    fn rebuild(
        &mut self,
        root: Id,
        is_open: impl Fn(&Self, Id) -> bool,
        mut change: impl FnMut(&mut Self, Id, &[Id]) -> syn::Result<Option<Id>>,
    ) -> syn::Result<Id> {
        self.find_levels(root);
        let mut rebuilt = HashMap::new();
        for id in self.graph.reachable_through(&[root], |id| is_open(self, id)) {
            let Node { op, ty, mut operands } = self.graph[id].clone();
            if is_open(self, id) {
                operands.iter_mut().for_each(|operand| *operand = rebuilt[operand]);
            }
            self.graph.line = self.graph.line_of(id);
            let new = change(self, id, &operands)?.unwrap_or_else(|| self.graph.add(op, ty, &operands));
            if let Some(name) = self.graph.name(id).map(str::to_owned) {
                self.graph.set_name(new, &name);
            }
            rebuilt.insert(id, new);
        }
        self.find_levels(rebuilt[&root]);
        Ok(rebuilt[&root])
    }

    fn is_marker(&self, id: Id) -> bool {
        matches!(self.graph[id].op, Op::Named(front::STOP | front::CUSTOM))
    }
}
