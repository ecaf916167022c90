//! Evaluates a body until it is known which of its loops can be kept, and the types of the integers in them.
//!
//! Only a use shows that a value must be constant, or which type an unsuffixed integer has, and that use may come
//! after the loop. So an attempt keeps all the loops that it may, and what goes wrong decides the next attempt.
//! The last resort is to unroll every loop that can be. Each attempt covers the whole body, so their number does
//! not multiply with the depth of loops.

use super::loops::{Kept, Length};
use super::{Evaluator, Interface, Signature, limits};
use crate::ir::{Graph, Op, Type};
use std::collections::HashSet;
use syn::Expr;
use tile_abi::DType;
use tile_backend::control;

/// After this many failures, all loops are unrolled at once.
const MAX_FAILURES: usize = 24;
/// The most folds that unrolling may leave for the sake of memory. Each repeats the work before it, and may be a pipeline.
const AFFORDABLE_FOLDS: usize = 64;

/// What earlier attempts have found out.
#[derive(Clone, Default)]
pub struct Choices {
    unrolled: HashSet<*const Expr>,
    /// Each `while` or `loop` that was unrolled, and came to no end.
    endless: HashSet<*const Expr>,
    varying: Varying,
    failures: usize,
    /// For each guess at the type of an integer, in the order of evaluation.
    pub types: Vec<Type>,
    /// While code that a constant rules out is [explored](explore): each `if` that has none.
    whole_branches: Option<HashSet<*const syn::ExprIf>>,
}

/// The end of a range, or an index into an array from outside, may be constant once the loops around it are unrolled.
/// That has fewer limits and needs no checks, so it is tried first.
#[derive(Clone, Copy, Default, PartialEq)]
enum Varying {
    #[default]
    Unmet,
    Refused,
    Allowed,
}

impl Choices {
    pub fn allows_varying(&mut self) -> bool {
        if self.varying == Varying::Unmet {
            self.varying = Varying::Refused;
        }
        self.varying == Varying::Allowed
    }

    pub fn explores(&self) -> bool {
        self.whole_branches.is_some()
    }

    pub fn explores_branch(&self, syntax: *const syn::ExprIf) -> bool {
        self.whole_branches.as_ref().is_some_and(|whole| !whole.contains(&syntax))
    }

    pub fn unrolls_range(&self, syntax: *const Expr) -> bool {
        self.failures >= MAX_FAILURES || self.unrolled.contains(&syntax)
    }

    /// For a `while` or a `loop`.
    pub fn length_if_kept(&self, syntax: *const Expr) -> Option<Length> {
        match self.endless.contains(&syntax) {
            true => Some(Length::RunTime),
            false => (!self.unrolled.contains(&syntax)).then_some(Length::Untried),
        }
    }

    pub fn give_up_unrolling(&mut self, syntax: *const Expr) {
        self.endless.insert(syntax);
    }
}

pub(super) fn evaluate<'a, T>(
    signature: &'a Signature,
    types: &[Vec<DType>],
    interface: &mut Interface,
    body: &syn::Block,
    run: impl Fn(&mut Evaluator<'a, '_>) -> syn::Result<T>,
) -> syn::Result<(Graph, T)> {
    let search = |choices| search(signature, types, interface, body, choices, &run);
    let mut best = search(Choices::default())?;
    let leaner = best.leaner.take().and_then(|choices| search(choices).ok());
    if let Some(leaner) = leaner.filter(|leaner| leaner.graph.folds <= AFFORDABLE_FOLDS) {
        best = leaner;
    }
    *interface = best.interface;
    if best.again.explores() {
        explore(signature, types, interface, best.again, &run);
    }
    Ok((best.graph, best.result))
}

/// rustc checks a branch that never runs, so what is not plain Rust there must be rewritten too. This takes both sides of
/// every `if`, for that alone. Such code may have any mistake that rustc allows.
fn explore<'a, T>(
    signature: &'a Signature,
    types: &[Vec<DType>],
    interface: &mut Interface,
    choices: Choices,
    run: impl Fn(&mut Evaluator<'a, '_>) -> syn::Result<T>,
) {
    let (mut found, known) = (interface.clone(), signature.definitions.wanted().len());
    _ = run(&mut Evaluator::new(signature, types, &mut found, choices));
    signature.definitions.forget_types_wanted_after(known);
    for (expression, rewrite) in found.rewrites.into_iter().filter(|(_, rewrite)| rewrite.changes_types()) {
        interface.rewrites.entry(expression).or_insert(rewrite);
    }
}

struct Success<T> {
    graph: Graph,
    result: T,
    interface: Interface,
    /// Choices that would take less memory, and may pass a limit.
    leaner: Option<Choices>,
    /// Those that lead here, and explore if there is anything to.
    again: Choices,
}

fn search<'a, T>(
    signature: &'a Signature,
    types: &[Vec<DType>],
    interface: &Interface,
    body: &syn::Block,
    mut choices: Choices,
    run: impl Fn(&mut Evaluator<'a, '_>) -> syn::Result<T>,
) -> syn::Result<Success<T>> {
    let mut reported = None;
    loop {
        let mut found = interface.clone();
        let mut evaluator = Evaluator::new(signature, types, &mut found, choices.clone());
        let result = run(&mut evaluator);
        if let (Ok(_), Some(types), true) = (&result, evaluator.better_guesses(), choices.types.is_empty()) {
            choices.types = types;
            continue;
        }
        let checked = |result| evaluator.check_literals(body).and_then(|()| evaluator.check_repeats()).map(|()| result);
        let mut error = match result.and_then(checked) {
            Err(error) => error,
            Ok(result) => {
                let wasteful = evaluator.kept.iter().filter(|kept| kept.wastes_memory).map(|kept| kept.syntax);
                let unrolled: HashSet<_> = choices.unrolled.iter().copied().chain(wasteful).collect();
                let whole_branches = evaluator.coverage.whole_branches();
                let again = Choices { whole_branches, ..evaluator.choices.clone() };
                let leaner = (unrolled != choices.unrolled).then(|| Choices {
                    unrolled,
                    failures: 0,
                    types: Vec::new(),
                    ..choices
                });
                return Ok(Success { graph: evaluator.graph, result, interface: found, leaner, again });
            }
        };
        (choices.types, choices.failures) = (Vec::new(), choices.failures + 1);
        let culprits = evaluator.culprits();
        let has_culprit = |length| culprits.iter().any(|kept| kept.length == length);
        let can_unroll = !culprits.is_empty() && culprits.iter().all(|kept| kept.can_unroll);
        choices.varying = evaluator.choices.varying;
        if choices.varying == Varying::Refused && !can_unroll {
            (choices, reported) = (Choices { varying: Varying::Allowed, ..Choices::default() }, None);
            continue;
        } else if evaluator.choices.endless != choices.endless {
            choices.endless = evaluator.choices.endless;
            continue;
        } else if evaluator.needs_outside {
            let note =
                "note: the macro needs this number itself, and cannot see a constant from outside: write the number";
            error = super::with_note(&error, note);
        } else if has_culprit(Length::Outside) {
            let note = "note: a loop to a constant from outside is not unrolled, and its type is not seen: \
                        write the number, or give the type as in `0..N as i32`";
            error = super::with_note(&error, note);
        } else if has_culprit(Length::RunTime) {
            error = super::with_note(&error, "note: a loop is unrolled only if its count is a small constant");
        } else if has_culprit(Length::Long) {
            let note = format!("note: a loop of more than {} turns is not unrolled", limits::MAX_LENGTH);
            error = super::with_note(&error, &note);
        } else if !culprits.is_empty() {
            choices.unrolled.extend(culprits.iter().map(|kept| kept.syntax));
            continue;
        }
        // Where unrolling was only a hope, that it takes too long is not the author's mistake.
        let error = reported.take().filter(|_| evaluator.is_exhausted()).unwrap_or(error);
        match evaluator.kept.iter().filter(|kept| kept.can_unroll).max_by_key(|kept| kept.is_open) {
            Some(suspect) => choices.unrolled.insert(suspect.syntax),
            None => return Err(error),
        };
        reported = Some(error);
    }
}

impl Evaluator<'_, '_> {
    /// A launch issues the turns of a loop that holds folds, so it must be able to count them.
    fn check_repeats(&self) -> syn::Result<()> {
        let (graph, loops) = (&self.graph, Vec::from_iter(self.kept.iter().flat_map(|kept| &kept.nodes).copied()));
        let is_uncountable = |kept: &&Kept| {
            kept.nodes.iter().any(|&node| graph.holds_folds(node))
                && graph.needs_checked_loop(&kept.nodes)
                && control::extract(graph, &loops, &[kept.region]).is_none()
        };
        let message = "a launch counts the turns of a loop that holds reductions, and cannot compute what ends this one: \
                       use operators on the parameters, or compute it before the launch";
        self.kept.iter().find(is_uncountable).map_or(Ok(()), |kept| Err(syn::Error::new(kept.keyword, message)))
    }

    /// The loops that kept a value from being constant.
    fn culprits(&self) -> Vec<&Kept> {
        let region = |id| if let Op::Carried(region, ..) = self.graph[id].op { Some(region) } else { None };
        let regions: HashSet<_> =
            self.graph.reachable(&self.not_constant, true).into_iter().filter_map(region).collect();
        self.kept.iter().filter(|kept| regions.contains(&kept.region)).collect()
    }
}
