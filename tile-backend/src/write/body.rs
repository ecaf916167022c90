//! A pass, as every lowering sees it.

use super::factor::{Factor, factors, half_types};
use super::resources::{Resources, Site};
use super::{Context, Level};
use crate::ir::{Domain, Fold, FoldKind, Graph, Id, Op, Over, Pass, Scattered, Store, Stream, Tap, Type, values_of};
use crate::layout::{Axis, Thread};
use crate::loops::Expr;
use std::collections::HashMap;
use std::ops::Deref;
use tile_abi::{Access, Contraction, IndexedBy, Scatter, Sharing, Usage};

pub struct Body<'a> {
    pub graph: &'a Graph,
    pub context: &'a Context<'a>,
    pub domain: Domain,
    pub levels: Vec<Level>,
    /// The stores that have the grid's dimensions alone, and those that have the folded ones too, each with its access.
    pub outputs: Vec<(Store, usize)>,
    pub elements: Vec<(Store, usize)>,
    /// These all go to the same bindings, one for each word of a total.
    pub scatters: Vec<(Store, Scattered)>,
    pub targets: Vec<usize>,
    pub resources: Resources,
    /// For each node that needs one of the resources, its position in their list of that kind.
    slots: HashMap<Id, usize>,
    pub sharing: Sharing,
    /// Whether it has one fold over a window, which may take an input twice in place of leaving out a tap.
    pub is_idempotent: bool,
    /// Those of a contraction, and none for any other pass.
    pub factors: Vec<Factor>,
    pub stream: Option<Stream>,
    pub loads_ahead: bool,
    pub has_loops: bool,
    /// Only the lowerings that walk can then run it, as they know which taps and outputs exist.
    pub checks_turns: bool,
}

impl<'a> Body<'a> {
    pub fn new(graph: &'a mut Graph, pass: &Pass, context: &'a Context<'a>) -> Self {
        let (domain, grid) = (pass.domain, pass.domain.grid);
        let levels: Vec<_> = pass.levels.iter().map(|folds| Level::new(graph, grid, folds)).collect();
        let checks_turns = graph.needs_checked_loop(&values_of(&pass.stores));
        let (factors, stream) = (if checks_turns { Vec::new() } else { factors(graph, pass) }, pass.stream.clone());
        let (graph, mut resources) = (&*graph, Resources::default());
        let nodes = graph.reachable(&values_of(&pass.stores), true);
        let slot = |&id: &Id| match Site::of(graph, grid, id) {
            Some(site) => Some((id, resources.access(context, site))),
            None => Some((id, resources.global(context, graph[id].op)?)),
        };
        let slots = nodes.iter().filter_map(slot).collect();
        let scatters = Vec::from_iter(pass.stores.iter().filter_map(|it| Some((*it, graph.as_scatter(it.value)?))));
        let targets = scatters.iter().take(1).flat_map(|(store, it)| std::iter::once(store.memory).chain(it.high));
        let targets = targets.map(|memory| resources.scattered(context, memory)).collect();
        let stores = pass.stores.iter().filter(|store| graph.as_scatter(store.value).is_none());
        let stores = stores.map(|store| (*store, resources.access(context, Site::of_store(grid, store))));
        let (outputs, elements) = stores.partition(|(store, _)| store.dims == grid);
        if resources.accesses.is_empty() {
            resources.access(context, Site::NOWHERE);
        }
        if context.is_banked {
            resources.add_banks();
        }
        let has_loops = nodes.iter().any(|&id| matches!(graph[id].op, Op::Loop(..)));
        let (sharing, loads_ahead) = (Sharing::Nothing, false);
        let mut body = Self {
            graph,
            context,
            domain,
            levels,
            outputs,
            elements,
            scatters,
            targets,
            resources,
            slots,
            sharing,
            is_idempotent: false,
            factors,
            stream,
            loads_ahead,
            has_loops,
            checks_turns,
        };
        if let (Some(Over::Window(_)), [level], false) = (domain.over, &body.levels[..], checks_turns) {
            body.sharing = body.sharing_of(level);
            body.is_idempotent = body.sharing == Sharing::Totals && body.takes_extremes_of_inputs(level);
        }
        body.loads_ahead = !body.levels.is_empty() && !has_loops && body.sharing == Sharing::Nothing;
        body
    }

    fn sharing_of(&self, level: &Level) -> Sharing {
        let depends_on_window = |id: Id| {
            let op = self.graph[id].op;
            matches!(
                op,
                Op::Load(..) | Op::Coordinate(_) | Op::Count { .. } | Op::Tap(_, Tap::Number(_) | Tap::Weight(..))
            )
        };
        let loads = |by| !self.loads(&level.values, by).is_empty();
        if !self.graph.reachable(&level.values, false).into_iter().any(depends_on_window) {
            Sharing::Totals
        } else if loads(IndexedBy::Input) && !loads(IndexedBy::Output) {
            Sharing::Loads
        } else {
            Sharing::Nothing
        }
    }

    fn takes_extremes_of_inputs(&self, level: &Level) -> bool {
        let is_extreme =
            |&(fold, _): &(Id, _)| matches!(self.graph[fold].op, Op::Fold(Fold { kind: FoldKind::Extreme(_), .. }));
        let is_plain = |id: Id| match self.graph[id].op {
            Op::Tap(_, Tap::Input { .. }) => !self.access(id).usage.has_border(),
            op => !matches!(op, Op::Tap(..)),
        };
        level.fields.iter().all(is_extreme)
            && (level.skips_outside && !level.zero_is_identity)
            && (self.elements.is_empty() && !self.is_transposed())
            && self.graph.reachable(&level.values, false).into_iter().all(is_plain)
    }

    pub fn scatter(&self) -> Option<Scatter> {
        let adds_floats = self.graph[self.scatters.first()?.1.value].ty == Type::F32;
        Some(Scatter { targets: self.targets.clone().into(), calls: self.scatters.len(), adds_floats })
    }

    pub fn contraction(&self) -> Option<Contraction> {
        let accesses = |roots: &[Id]| {
            let is_access = |&id: &Id| Site::of(self.graph, self.domain.grid, id).is_some();
            self.graph.reachable(roots, false).into_iter().filter(is_access).map(|id| self.slot(id)).collect()
        };
        (!self.factors.is_empty()).then(|| Contraction {
            factors: self.factors.iter().map(|factor| accesses(&[factor.value])).collect(),
            finish: accesses(&Vec::from_iter(self.outputs.iter().map(|(store, _)| store.value))),
            inner: self.stream.iter().flat_map(|stream| stream.inner.iter()).collect(),
            half_types: half_types(self.graph, self.context, &self.factors).map(Into::into),
        })
    }

    pub fn slot(&self, id: Id) -> usize {
        self.slots[&id]
    }

    pub fn access(&self, id: Id) -> &Access {
        &self.resources.accesses[self.slot(id)]
    }

    /// The loads of one kind that `roots` need.
    pub fn loads(&self, roots: &[Id], by: IndexedBy) -> Vec<Id> {
        let is_wanted = |&id: &Id| {
            Site::of(self.graph, self.domain.grid, id)
                .is_some_and(|site| site.by == by && matches!(site.usage, Usage::Load(_)))
        };
        self.graph.reachable(roots, false).into_iter().filter(is_wanted).collect()
    }

    pub fn has_window(&self) -> bool {
        matches!(self.domain.over, Some(Over::Window(_)))
    }

    /// Whether some steps may be known to need no masks. Those cost most where a row is gone over again.
    pub fn has_whole_steps(&self) -> bool {
        match self.domain.over {
            Some(Over::Dims(_)) => self.levels.len() + usize::from(!self.elements.is_empty()) > 1,
            over => matches!(over, Some(Over::Scan(_))),
        }
    }

    pub fn is_transposed(&self) -> bool {
        matches!(self.domain.over, Some(Over::Window(window)) if self.context.windows[window.index].transposed.is_some())
    }
}

/// Writes one module of a pass.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    body: &'a Body<'a>,
    pub subgroups: bool,
    pub atomics: bool,
    /// Whether a thread loads many lines of inputs, one under another.
    pub loads_columns: bool,
    /// The access whose rows may be peeled.
    pub peeled: Option<usize>,
    /// How far before its first window a thread's inputs can start.
    pub lead: Expr,
}

impl<'a> Deref for Writer<'a> {
    type Target = Body<'a>;

    fn deref(&self) -> &Body<'a> {
        self.body
    }
}

/// Only a window has a geometry. Without one these are known, and leave nothing in the text.
impl<'a> Writer<'a> {
    pub fn new(body: &'a Body<'a>, subgroups: bool, atomics: bool) -> Self {
        Self { body, subgroups, atomics, loads_columns: false, peeled: None, lead: 0.into() }
    }

    pub fn with_columns(self, lead: Expr) -> Self {
        Self { loads_columns: true, lead, ..self }
    }

    pub fn body(self) -> &'a Body<'a> {
        self.body
    }

    fn of_window(self, number: Expr, axis: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        if self.has_window() { number.along(axis) } else { otherwise.into() }
    }

    pub fn is_padded(self, axis: impl Into<Expr>) -> Expr {
        self.of_window(Axis::padded(), axis, false)
    }

    /// Whether input `k` of a span is known to be in its row.
    pub fn is_surely_inside(self, k: Expr) -> Expr {
        Expr::from(self.has_window()).and(!k.lt(Thread::inside_start())).and(k.lt(Thread::inside_end()))
    }

    /// Whether a tap that is outside the input along an outer axis takes the nearest input, and so needs no mask.
    pub fn repeats_edges(self, axis: Expr) -> Expr {
        Expr::from(self.is_idempotent).and(Axis::repeats_edges().along(axis))
    }

    pub fn pad(self, axis: impl Into<Expr>) -> Expr {
        self.of_window(Axis::pad(), axis, 0)
    }

    pub fn dilation(self, axis: impl Into<Expr>) -> Expr {
        self.of_window(Axis::dilation(), axis, 1)
    }

    /// Windows that share their loads all have one size.
    pub fn is_adaptive(self, axis: impl Into<Expr>) -> Expr {
        if self.loads_columns { false.into() } else { self.of_window(Axis::adaptive(), axis, false) }
    }

    /// A short fold over dimensions is run as a window with a stride.
    pub fn stride(self, axis: impl Into<Expr>) -> Expr {
        if self.domain.over.is_some() { Axis::stride().along(axis) } else { 1.into() }
    }
}
