//! Scans along a `Whole` dimension.

use crate::front::calls::Method;
use crate::front::value::Value;
use crate::front::{Evaluator, Flow};
use crate::ir::{Extreme, Fold, FoldKind, Over, Scan};
use tile_abi::Axis;

/// The kind of fold that a method is, whether it goes in reverse, and whether it leaves out the element at hand.
pub fn scan_kind(method: &str) -> Option<(FoldKind, bool, bool)> {
    Some(match method {
        "cumsum" => (FoldKind::Sum, false, false),
        "cummax" => (FoldKind::Extreme(Extreme::Max), false, false),
        "cummin" => (FoldKind::Extreme(Extreme::Min), false, false),
        "scan" => (FoldKind::Custom, false, false),
        "scan_exclusive" => (FoldKind::Custom, false, true),
        "scan_reverse" => (FoldKind::Custom, true, false),
        "scan_reverse_exclusive" => (FoldKind::Custom, true, true),
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn scan(
        &mut self,
        (kind, is_reversed, is_exclusive): (FoldKind, bool, bool),
        lane: &Value<'a>,
        shape: &[Axis],
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        let example = format!("{}::<Col>({})", method.name, if kind == FoldKind::Custom { ".." } else { "" });
        let target = method.required_type("the dimension to scan along", &example)?;
        let dim = self.dim_in(shape, target)?;
        self.check_whole_for("scan", dim, target)?;
        let (fold, always) =
            (Fold { over: Over::Scan(Scan { dim, is_reversed }), skips: false, kind }, self.graph.boolean(true));
        let result = if kind == FoldKind::Custom {
            let (ty, fields) = self.fold_with_combiner(fold, lane, always, method)?;
            let (with, without) = fields.split_at(fields.len() / 2);
            ty.assemble(if is_exclusive { without } else { with })
        } else {
            let [] = method.arguments("")?;
            let value = self.number(lane, method)?;
            Value::Lane(self.graph.reduce(fold, value, always, always))
        };
        Ok(Value::Tile(Box::new(result), shape.to_vec()))
    }
}
