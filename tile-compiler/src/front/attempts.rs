//! Evaluates a body until it is known which of its loops can be kept, and the types of the integers in them.
//!
//! Only a use shows that a value must be constant, or which type an unsuffixed integer has, and that use may come
//! after the loop. So an attempt keeps all the loops that it may, and what goes wrong decides the next attempt.
//! The last resort is to unroll every loop that can be. Each attempt covers the whole body, so their number does
//! not multiply with the depth of loops.

use super::loops::Kept;
use super::{Evaluator, Interface, Signature, limits};
use crate::ir::{Graph, Op, Type};
use std::collections::HashSet;
use syn::ExprForLoop;
use tile_abi::DType;

/// After this many failures, all loops are unrolled at once.
const MAX_FAILURES: usize = 24;
/// The most folds that unrolling may leave for the sake of memory. Each repeats the work before it, and may be a pipeline.
const AFFORDABLE_FOLDS: usize = 64;

/// What earlier attempts have found out.
#[derive(Clone, Default)]
pub struct Choices {
    unrolled: HashSet<*const ExprForLoop>,
    failures: usize,
    /// For each guess at the type of an integer, in the order of evaluation.
    pub types: Vec<Type>,
}

impl Choices {
    pub fn unrolls(&self, syntax: *const ExprForLoop) -> bool {
        self.failures >= MAX_FAILURES || self.unrolled.contains(&syntax)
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
    Ok((best.graph, best.result))
}

struct Success<T> {
    graph: Graph,
    result: T,
    interface: Interface,
    /// Choices that would take less memory, and may pass a limit.
    leaner: Option<Choices>,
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
        let mut error = match result.and_then(|result| evaluator.check_literals(body).map(|()| result)) {
            Err(error) => error,
            Ok(result) => {
                let wasteful = evaluator.kept.iter().filter(|kept| kept.wastes_memory).map(|kept| kept.syntax);
                let unrolled: HashSet<_> = choices.unrolled.iter().copied().chain(wasteful).collect();
                let leaner = (unrolled != choices.unrolled).then(|| Choices { unrolled, ..Choices::default() });
                return Ok(Success { graph: evaluator.graph, result, interface: found, leaner });
            }
        };
        (choices.types, choices.failures) = (Vec::new(), choices.failures + 1);
        let culprits = evaluator.culprits();
        if evaluator.needs_outside {
            let note =
                "note: the macro needs this number itself, and cannot see a constant from outside: write the number";
            error = super::with_note(&error, note);
        } else if culprits.iter().any(|kept| kept.is_outside) {
            let note = "note: a loop to a constant from outside is not unrolled, and its type is not seen: \
                        write the number, or give the type as in `0..N as i32`";
            error = super::with_note(&error, note);
        } else if culprits.iter().any(|kept| !kept.can_unroll) {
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
    /// The loops that kept a value from being constant.
    fn culprits(&self) -> Vec<&Kept> {
        let region = |id| if let Op::Carried(region, ..) = self.graph[id].op { Some(region) } else { None };
        let regions: HashSet<_> =
            self.graph.reachable(&self.not_constant, true).into_iter().filter_map(region).collect();
        self.kept.iter().filter(|kept| regions.contains(&kept.region)).collect()
    }
}
