//! Gradients through loops that stay loops. Nothing keeps their turns, so a derivative is carried forward beside each value,
//! in one more loop for each number that enters.

use super::Deriver;
use super::adjoint::{Adjoint, Adjoints, Flow};
use super::formula::Formulas;
use crate::ir::{Dims, Id, Op, Turn, Type};
use std::collections::BTreeSet;

pub const HOLDS_FOLDS: &str = "no gradient is derived for a loop that holds reductions, unless it has at most 8 turns or \
                               goes over an array: launch a kernel for each turn";

impl Deriver<'_> {
    pub(super) fn through_loop(&mut self, id: Id, field: usize, adjoint: &Adjoint) -> syn::Result<Vec<Flow>> {
        if self.graph.holds_folds(id) {
            return self.refuse(id, HOLDS_FOLDS);
        }
        let (region, parts, one) = (self.graph.region_of(id), self.graph.loop_parts(id), self.graph.float(1.0));
        let is_varied = |turn: &Turn| self.graph[turn.carried].ty == Type::F32 && self.is_active(turn.carried);
        let (varied, mut slopes) = (Vec::from_iter(parts.turns().filter(is_varied)), Vec::new());
        let is_inside = |this: &Self, id: Id| this.graph.regions(id).contains(&region);
        for turn in &varied {
            let stopped = self.sweep_lane(turn.stopped, one.into(), is_inside)?;
            slopes.push([stopped, self.sweep_lane(turn.next, one.into(), is_inside)?]);
        }
        let reached = slopes.iter().flatten().flat_map(Adjoints::keys).copied();
        let entering = reached.chain(varied.iter().map(|turn| turn.initial));
        let entering = BTreeSet::from_iter(entering.filter(|&id| self.is_active(id) && !is_inside(self, id)));

        self.graph.line = self.graph.line_of(id);
        // These fields are no other turn's, whichever of the region's loops this is.
        let tangent = |index: usize| self.graph.carried(region, usize::MAX - index, Type::F32, Dims::default());
        let tangents = Vec::from_iter((0..varied.len()).map(tangent));
        let own = varied.iter().position(|turn| turn.carried == parts.carried[field]).expect("the field is active");
        let mut flows = Vec::new();
        for source in entering {
            let inputs = varied.iter().map(|turn| turn.carried).zip(tangents.iter().copied()).chain([(source, one)]);
            let (inputs, mut turns) = (Vec::from_iter(inputs), Vec::from_iter(parts.turns()));
            for ((turn, slopes), &carried) in varied.iter().zip(&slopes).zip(&tangents) {
                let [stopped, next] = slopes.each_ref().map(|slopes| self.tangent(slopes, &inputs));
                turns.push(Turn {
                    carried,
                    initial: self.graph.float(f32::from(turn.initial == source)),
                    stopped,
                    next,
                });
            }
            let both = self.graph.loop_of(region, Dims::default(), parts.count, parts.stops, &turns);
            let slope = self.graph.add(Op::Field(parts.carried.len() + own), Type::F32, &[both]);
            let formulas = Formulas::new(&mut self.graph);
            let value = (formulas.of(adjoint.value) * formulas.of(slope)).id;
            flows.push(Flow { to: source, adjoint: Adjoint { value, ..adjoint.clone() }, dims: self.graph.dims(id) });
        }
        Ok(flows)
    }

    /// Of a value that has these `slopes`, where some nodes have these tangents.
    fn tangent(&mut self, slopes: &Adjoints, inputs: &[(Id, Id)]) -> Id {
        let mut total = None;
        for (slope, tangent) in inputs.iter().filter_map(|(id, tangent)| Some((slopes.get(id)?, *tangent))) {
            let slope = self.settled(slope);
            let formulas = Formulas::new(&mut self.graph);
            let (tangent, zero) = (formulas.of(tangent), formulas.float(0.0));
            // What does not move has no part in this, even where its slope is infinite.
            let term = tangent.eq(zero).select(zero, formulas.of(slope) * tangent).id;
            total = self.plus(total, Some(term));
        }
        total.unwrap_or_else(|| self.graph.float(0.0))
    }
}
