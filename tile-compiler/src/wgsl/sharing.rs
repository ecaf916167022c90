//! The functions through which windows that overlap share their work. The walk calls them, and so do
//! the fragments that give a thread several rows.

use super::pass::Emitter;
use super::skipping::Skipping;
use super::totals::Level;
use crate::ir::{Op, Tap};
use tile_abi::{IndexedBy, Sharing};

impl Emitter<'_> {
    /// For the only level of a pass over a window.
    pub(super) fn sharing(&self, level: &Level) -> Sharing {
        let depends_on_window = |op: &Op| {
            matches!(
                op,
                Op::Load(..) | Op::Coordinate(_) | Op::Count { .. } | Op::Tap(_, Tap::Number(_) | Tap::Weight(_))
            )
        };
        let loads = |by| !self.loads(&level.values, by).is_empty();
        if !self.graph.reachable(&level.values, false).into_iter().any(|id| depends_on_window(&self.graph[id].op)) {
            Sharing::Totals
        } else if loads(IndexedBy::Input) && !loads(IndexedBy::Output) {
            Sharing::Loads
        } else {
            Sharing::Nothing
        }
    }

    /// What each input of a step adds to the windows that hold it.
    pub(super) fn write_shared_totals(&mut self, level: &Level, skipping: &Skipping) {
        let name = &level.name;
        self.writer.open(format_args!("fn {name}inputs(step: Step) -> array<{name}Total, SPAN>"));
        self.write_loads(&skipping.values, IndexedBy::Input);
        self.writer.line(format_args!("var inputs = array<{name}Total, SPAN>();"));
        self.writer.repeat("k", "SPAN");
        let value = level.total(&self.write_values(&skipping.values));
        self.writer.quote(self.graph.line_of(level.fields[0].0));
        self.writer.line(format_args!("inputs[k] = {value};"));
        self.writer.close();
        self.writer.line("return inputs;");
        self.writer.close();

        let conditions = skipping.conditions().join(" & ");
        self.writer.open(format_args!("fn {name}counts(step: Step, k: i32) -> bool"));
        self.writer.line(format_args!("return {};", if conditions.is_empty() { "true" } else { &conditions }));
        self.writer.close();

        let inputs = format!("array<{name}Total, SPAN>");
        self.writer.open(format_args!("fn {name}counted(step: Step, inputs: {inputs}) -> {inputs}"));
        if conditions.is_empty() {
            self.writer.line("return inputs;");
        } else {
            self.writer.line("var counted = inputs;");
            self.writer.repeat("k", "SPAN");
            self.writer.line(format_args!("counted[k] = {name}masked(counted[k], {name}counts(step, k));"));
            self.writer.close();
            self.writer.line("return counted;");
        }
        self.writer.close();
    }

    /// The loads of a step, and what one window makes of them.
    pub(super) fn write_shared_loads(&mut self, level: &Level, skipping: &Skipping) {
        let (name, graph) = (&level.name, self.graph);
        let loads = self.loads(&skipping.values, IndexedBy::Input);
        let fields: Vec<_> = loads.iter().map(|&(id, _)| self.access(id).unwrap_or_default()).collect();
        self.writer.open(format_args!("struct {name}Inputs"));
        for (field, &(id, _)) in fields.iter().zip(&loads) {
            self.writer.line(format_args!("{field}: array<{}, SPAN>,", graph[id].ty));
        }
        self.writer.close();

        self.writer.open(format_args!("fn {name}inputs(step: Step) -> {name}Inputs"));
        self.write_loads(&skipping.values, IndexedBy::Input);
        self.writer.line(format_args!("return {name}Inputs({});", fields.join(", ")));
        self.writer.close();

        let totals = format!("array<{name}Total, RUN>");
        let parameters = format!("place: Place, step: Step, inputs: {name}Inputs, earlier: {totals}");
        self.writer.open(format_args!("fn {name}take({parameters}) -> {totals}"));
        self.writer.line("var partial = earlier;");
        for field in &fields {
            self.writer.line(format_args!("var {field} = inputs.{field};"));
        }
        self.write_taps(level, skipping);
        self.writer.line("return partial;");
        self.writer.close();
    }
}
