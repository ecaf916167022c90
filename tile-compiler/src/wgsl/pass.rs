//! The loops of a pass. A thread makes `RUN` outputs, numbered `r`. It takes a fold in steps of
//! `CHUNK` taps, numbered `c`, and a step loads `SPAN` inputs, numbered `k`.

use super::expression::Expression;
use super::resources::{Resources, Subject};
use super::scope::write_values;
use super::skipping::{Skipping, skips};
use super::temporaries::Temporaries;
use super::totals::Level;
use super::writer::{Source, Writer};
use crate::front::Signature;
use crate::ir::{Dims, Graph, Id, Op, Over, Store, Tap};
use crate::lower::{Domain, Pass, values_of};
use tile_abi::{Border, IndexedBy, Memory, Sharing, Space, Target, Text, Usage};

pub struct Context<'a> {
    pub signature: &'a Signature,
    pub source: &'a Source,
    /// The name of each function that the program calls.
    pub functions: &'a [String],
}

pub fn write_pass(graph: &mut Graph, pass: &Pass, temporaries: &Temporaries, context: &Context) -> tile_abi::Pass {
    let Domain { grid, over } = pass.domain;
    let levels: Vec<_> = pass.levels.iter().enumerate().map(|(index, folds)| Level::new(graph, index, folds)).collect();
    let skipping: Vec<_> = levels.iter().map(|level| Skipping::of(graph, grid, level)).collect();
    let graph = &*graph;
    let mut emitter = Emitter {
        graph,
        grid,
        levels: &levels,
        kept: Vec::new(),
        resources: Resources::new(context.signature, context.functions, temporaries),
        writer: Writer::new(context.source),
    };
    emitter.register(&pass.stores);

    let (outputs, elements): (Vec<_>, Vec<_>) = pass.stores.iter().partition(|store| store.dims == grid);
    let sharing = match (over, &levels[..]) {
        (Some(Over::Window(_)), [level]) => emitter.sharing(level),
        _ => Sharing::Nothing,
    };
    let loads_ahead = levels.len() == 1 && elements.is_empty() && sharing == Sharing::Nothing;
    emitter.write_walk(&skipping, sharing, loads_ahead, [&outputs, &elements]);
    match sharing {
        Sharing::Nothing => {}
        Sharing::Loads => emitter.write_shared_loads(&levels[0], &skipping[0]),
        Sharing::Totals => emitter.write_shared_totals(&levels[0], &skipping[0]),
    }
    emitter.write_finish(&outputs);
    let Emitter { mut resources, mut writer, .. } = emitter;
    for level in &levels {
        level.write(graph, &mut resources, &mut writer);
    }

    let folds = || pass.levels.iter().flatten();
    tile_abi::Pass {
        grid: grid.iter().collect(),
        space: match over {
            None => Space::None,
            Some(Over::Dims(dims)) => Space::Dims(dims.iter().collect()),
            Some(Over::Window(window)) => Space::Window(window.index),
        },
        levels: levels.iter().map(Level::words).collect(),
        skips_outside: folds().all(|&fold| skips(graph, fold)),
        bindings: resources.bindings.into(),
        accesses: resources.accesses.into(),
        scalars: resources.scalars.into(),
        flags: resources.flags.into(),
        roundings: resources.roundings.into(),
        sharing,
        loads_ahead,
        body: writer.finish().into(),
    }
}

/// The access that a node needs, if it needs one.
pub(super) fn site(graph: &Graph, grid: Dims, id: Id) -> Option<(Subject, IndexedBy, Usage)> {
    let by = if grid.includes(graph.dims(id)) { IndexedBy::Output } else { IndexedBy::Input };
    Some(match graph[id].op {
        Op::Load(memory, _) => (Subject::Memory(memory), by, Usage::Load(Border::Zero)),
        Op::Coordinate(dim) => (Subject::Number(Target::Coordinate(dim)), by, Usage::Address(Border::Zero)),
        Op::Tap(_, Tap::Input { param, border }) => {
            (Subject::Memory(Memory::Param(param)), IndexedBy::Input, Usage::Load(border))
        }
        Op::Tap(_, Tap::Weight(param)) => {
            (Subject::Memory(Memory::Param(param)), IndexedBy::Tap, Usage::Load(Border::Zero))
        }
        Op::Tap(_, Tap::Position(border)) => {
            (Subject::Number(Target::Position), IndexedBy::Input, Usage::Address(border))
        }
        _ => return None,
    })
}

fn inputs_of(border: Border) -> String {
    match border {
        Border::Zero => "inputs_of(step)".to_owned(),
        _ => format!("bordered_inputs_of(step, {})", format!("{border:?}").to_uppercase()),
    }
}

pub(super) struct Emitter<'a> {
    pub graph: &'a Graph,
    grid: Dims,
    levels: &'a [Level],
    /// The loads that are made ahead of their use, where the schedule has registers for them.
    kept: Vec<Id>,
    resources: Resources<'a>,
    pub writer: Writer<'a>,
}

impl Emitter<'_> {
    fn register(&mut self, stores: &[Store]) {
        for id in self.graph.reachable(&values_of(stores), true) {
            self.access(id);
            self.resources.global(self.graph, id, &[]);
        }
        for store in stores {
            self.store_access(store);
        }
    }

    pub(super) fn access(&mut self, id: Id) -> Option<Text> {
        let (subject, by, usage) = site(self.graph, self.grid, id)?;
        Some(self.resources.access(subject, by, usage))
    }

    fn store_access(&mut self, store: &Store) -> Text {
        let by = if store.dims == self.grid { IndexedBy::Output } else { IndexedBy::Input };
        self.resources.access(Subject::Memory(store.memory), by, Usage::Store)
    }

    pub(super) fn loads(&self, roots: &[Id], by: IndexedBy) -> Vec<(Id, Border)> {
        let load = |id| match site(self.graph, self.grid, id)? {
            (_, indexed_by, Usage::Load(border)) if indexed_by == by => Some((id, border)),
            _ => None,
        };
        self.graph.reachable(roots, false).into_iter().filter_map(load).collect()
    }

    pub(super) fn write_loads(&mut self, roots: &[Id], by: IndexedBy) {
        for (id, border) in self.loads(roots, by) {
            let name = self.access(id).unwrap_or_default();
            let strip = match by {
                IndexedBy::Output => "outputs_of(place)".to_owned(),
                IndexedBy::Input => inputs_of(border),
                IndexedBy::Tap => format!("{name}strip(place, step)"),
            };
            if self.kept.contains(&id) {
                self.writer.line(format_args!("var {name} = {name}kept[select(0, turn, KEEP)];"));
                self.writer.line(format_args!("if !KEEP {{ {name} = {name}load({strip}); }}"));
            } else {
                self.writer.line(format_args!("var {name} = {name}load({strip});"));
            }
        }
    }

    /// The loads that more than one of `loops` makes.
    fn repeated_loads(&self, loops: &[Vec<Id>]) -> Vec<(Id, Border)> {
        let mut loads: Vec<_> = loops.iter().flat_map(|roots| self.loads(roots, IndexedBy::Input)).collect();
        loads.sort_by_key(|(id, _)| *id);
        loads.chunk_by(|a, b| a == b).filter(|repeats| repeats.len() > 1).map(|repeats| repeats[0]).collect()
    }

    /// Makes `loads` for every turn of the round that starts at step `first`.
    fn write_kept(&mut self, loads: Vec<(Id, Border)>, first: &str) {
        for (id, border) in loads {
            let (name, ty) = (self.access(id).unwrap_or_default(), self.graph[id].ty);
            self.writer.line(format_args!("var {name}kept = array<array<{ty}, SPAN>, KEPT>();"));
            self.writer.repeat("turn", "select(0, KEPT, KEEP)");
            self.writer.line(format_args!("let step = step_of(place, {first}, turn);"));
            self.writer.line(format_args!("{name}kept[turn] = {name}load({});", inputs_of(border)));
            self.writer.close();
            self.kept.push(id);
        }
    }

    pub(super) fn write_values(&mut self, roots: &[Id]) -> Vec<Expression> {
        let (graph, grid, levels) = (self.graph, self.grid, self.levels);
        let accesses: Vec<_> = graph.reachable(roots, false).into_iter().map(|id| (id, self.access(id))).collect();
        let resources = &mut self.resources;
        write_values(graph, roots, resources.namer.clone(), &mut self.writer, |id, operands| {
            let name =
                accesses.iter().find(|(other, _)| *other == id).and_then(|(_, name)| name.as_deref()).unwrap_or("");
            let address = |strip: &str, index: &str| format!("{name}element({strip}, {index})");
            let by_output = grid.includes(graph.dims(id));
            Expression::atom(match graph[id].op {
                Op::Load(..) if by_output => format!("{name}[r]"),
                Op::Load(..) | Op::Tap(_, Tap::Input { .. }) => format!("{name}[k]"),
                Op::Tap(_, Tap::Weight(_)) => format!("{name}[{name}slot(r, c)]"),
                Op::Coordinate(_) if by_output => address("outputs_of(place)", "r"),
                Op::Coordinate(_) => address("inputs_of(step)", "k"),
                Op::Tap(_, Tap::Position(border)) => address(&inputs_of(border), "k"),
                Op::Tap(_, Tap::IsInside) => "is_inside(step, k)".to_owned(),
                Op::Tap(_, Tap::Number(axis)) => format!("tap_along(step, c, TAP_AXIS_{axis})"),
                Op::Count { padded: true, .. } => "padded_count_of(place, r)".to_owned(),
                Op::Count { padded: false, .. } => "count_of(place, r)".to_owned(),
                Op::Field(field) => {
                    let wanted = (graph[id].operands[0], field);
                    let find = |level: &Level| {
                        let field = level.fields.iter().position(|&field| field == wanted)?;
                        Some(level.field(&format!("{}totals[r]", level.name), field))
                    };
                    return levels.iter().find_map(find).expect("a pass computes the folds that it reads");
                }
                _ => return resources.global(graph, id, operands).expect("every other operation is pure"),
            })
        })
    }

    fn write_walk(&mut self, skipping: &[Skipping], sharing: Sharing, loads_ahead: bool, stores: [&[Store]; 2]) {
        let [outputs, elements] = stores;
        self.writer.open("fn walk(place: Place)");
        let mut loops: Vec<_> = skipping.iter().map(|level| level.values.clone()).collect();
        loops.push(values_of(elements));
        self.write_loads(&loops.concat(), IndexedBy::Output);
        self.write_kept(self.repeated_loads(&loops), "0");
        for (index, (level, skipping)) in self.levels.iter().zip(skipping).enumerate() {
            let name = &level.name;
            self.writer.line(format_args!("var {name}totals = {name}identities();"));
            self.writer.open(format_args!("if walks({index})"));
            self.write_fold(index, skipping, sharing, loads_ahead);
            self.writer.otherwise();
            self.writer.line(format_args!("{name}totals = {name}merge(place);"));
            self.writer.close();
            let broadcast = index + 1 < self.levels.len() || !elements.is_empty();
            self.writer.line(format_args!("{name}totals = {name}across(place, {name}totals, {broadcast});"));
            self.writer.open(format_args!("if SPLIT && PHASE == {index}"));
            self.writer.line(format_args!("{name}save(place, {name}totals);"));
            self.writer.line("return;");
            self.writer.close();
        }
        if !elements.is_empty() {
            self.write_element_stores(elements);
        }
        if !outputs.is_empty() {
            let totals = self.levels.iter().map(|level| format!(", {}totals", level.name));
            self.writer.line(format_args!("finish(place{});", totals.collect::<String>()));
        }
        self.writer.close();
    }

    /// `walk` counts the times that the thread has gone over the space before.
    fn open_step(&mut self, walk: usize) {
        self.writer.repeat("turn", "UNROLL");
        self.writer.line(format_args!("let step = step_of(place, first_turn(round, {walk}), turn);"));
    }

    fn open_taps(&mut self) {
        self.writer.repeat("r", "RUN");
        self.writer.repeat("c", "CHUNK");
        self.writer.line("let k = r * STRIDE + c * DILATION;");
    }

    fn close(&mut self, blocks: usize) {
        (0..blocks).for_each(|_| self.writer.close());
    }

    fn write_fold(&mut self, index: usize, skipping: &Skipping, sharing: Sharing, loads_ahead: bool) {
        let level = &self.levels[index];
        let name = &level.name;
        self.writer.repeat("round", "launch.rounds");
        self.writer.line(format_args!("var partial = {name}identities();"));
        if loads_ahead {
            self.write_kept(self.loads(&skipping.values, IndexedBy::Input), "first_turn(round, 0)");
        }
        self.open_step(index);
        match sharing {
            Sharing::Nothing => {
                self.write_loads(&skipping.values, IndexedBy::Input);
                self.write_taps(level, skipping);
            }
            Sharing::Loads => {
                self.writer.line(format_args!("partial = {name}take(place, step, {name}inputs(step), partial);"));
            }
            Sharing::Totals => {
                self.writer.line(format_args!("var inputs = {name}inputs(step);"));
                self.writer.line(format_args!("if MASKS_FIRST {{ inputs = {name}counted(step, inputs); }}"));
                self.open_taps();
                self.close_taps(
                    level,
                    &Expression::atom("inputs[k]"),
                    &[&format!("(MASKS_FIRST || {name}counts(step, k))")],
                );
            }
        }
        self.writer.close();
        self.writer.line(format_args!("{name}totals = {name}join({name}totals, partial);"));
        self.writer.close();
    }

    /// Takes the taps of a step, whose inputs are loaded, into `partial`.
    pub(super) fn write_taps(&mut self, level: &Level, skipping: &Skipping) {
        self.write_loads(&skipping.values, IndexedBy::Tap);
        self.open_taps();
        let value = level.total(&self.write_values(&skipping.values));
        self.close_taps(level, &value, &skipping.conditions());
    }

    fn close_taps(&mut self, level: &Level, value: &Expression, conditions: &[&str]) {
        let counts = [&["is_tap(step, c)"], conditions].concat().join(" & ");
        self.writer.quote(self.graph.line_of(level.fields[0].0));
        self.writer.line(format_args!("partial[r] = {}include(partial[r], {value}, {counts});", level.name));
        self.close(2);
    }

    /// The stores that have the folded dimensions too.
    fn write_element_stores(&mut self, stores: &[Store]) {
        self.writer.repeat("round", "launch.rounds");
        self.open_step(self.levels.len());
        self.write_loads(&values_of(stores), IndexedBy::Input);
        self.write_stores(stores, ["SPAN", "k", &inputs_of(Border::Zero)], |emitter| {
            emitter.open_taps();
            2
        });
        self.close(2);
    }

    /// The stores that have the grid's dimensions alone.
    fn write_finish(&mut self, stores: &[Store]) {
        let declare = |level: &Level| format!(", {0}given: array<{0}Total, RUN>", level.name);
        self.writer
            .open(format_args!("fn finish(place: Place{})", self.levels.iter().map(declare).collect::<String>()));
        for level in self.levels {
            self.writer.line(format_args!("var {0}totals = {0}given;", level.name));
        }
        self.write_loads(&values_of(stores), IndexedBy::Output);
        self.write_stores(stores, ["RUN", "r", "owned_outputs_of(place)"], |emitter| {
            emitter.writer.repeat("r", "RUN");
            1
        });
        self.writer.close();
    }

    /// `open` starts the loops over a strip, and says how many they are.
    fn write_stores(&mut self, stores: &[Store], [length, index, strip]: [&str; 3], open: fn(&mut Self) -> usize) {
        let names: Vec<_> = stores.iter().map(|store| self.store_access(store)).collect();
        for (name, store) in names.iter().zip(stores) {
            self.writer.line(format_args!("var {name} = array<{}, {length}>();", self.graph[store.value].ty));
        }
        let loops = open(self);
        let values = self.write_values(&values_of(stores));
        for ((name, store), value) in names.iter().zip(stores).zip(values) {
            self.writer.quote(store.line);
            self.writer.line(format_args!("{name}[{index}] = {value};"));
        }
        self.close(loops);
        for name in names {
            self.writer.line(format_args!("{name}store({strip}, {name});"));
        }
    }
}
