//! The loops of a pass. A thread makes `RUN` outputs, numbered `r`. It takes a fold in steps of
//! `CHUNK` taps, numbered `c`, and a step loads `SPAN` inputs, numbered `k`.

use super::expression::Expression;
use super::resources::{Resources, Subject};
use super::scope::write_values;
use super::temporaries::Temporaries;
use super::totals::Level;
use super::writer::{Source, Writer};
use crate::front::Signature;
use crate::ir::{Dims, Graph, Id, Op, Over, Store, Tap};
use crate::lower::{Domain, Pass, values_of};
use tile_abi::{Border, IndexedBy, Memory, Space, Target, Text, Usage};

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
    let is_window = matches!(over, Some(Over::Window(_)));
    let shareable = is_window && matches!(&levels[..], [level] if emitter.is_shareable(level));
    emitter.write_walk(&skipping, shareable, &outputs, &elements);
    if shareable {
        emitter.write_inputs(&levels[0], &skipping[0]);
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
        shareable,
        body: writer.finish().into(),
    }
}

fn skips(graph: &Graph, fold: Id) -> bool {
    matches!(graph[fold].op, Op::Fold(fold) if fold.skips)
}

/// How a level leaves out the taps that it must not count.
struct Skipping {
    /// The level's values, with those that skip on their own made to.
    values: Vec<Id>,
    /// Whether the whole total is left out where the tap is outside the input.
    outside: bool,
    /// Whether what is not loaded, and so reads as zero, gives the identity anyway.
    zero_is_identity: bool,
}

impl Skipping {
    fn of(graph: &mut Graph, grid: Dims, level: &Level) -> Self {
        let mut loads = graph.reachable(&level.values, false);
        loads.retain(|&id| matches!(site(graph, grid, id), Some((_, IndexedBy::Input, Usage::Load(Border::Zero)))));
        let zeros = loads.into_iter().map(|load| (load, graph.constant(graph[load].ty, 0))).collect();
        let zero_is_identity = graph.substitute(&level.values, zeros, false) == level.identities;
        let outside = level.fields.iter().all(|&(fold, _)| skips(graph, fold));
        let mut values = level.values.clone();
        for ((value, &identity), &(fold, _)) in values.iter_mut().zip(&level.identities).zip(&level.fields) {
            if let Op::Fold(crate::ir::Fold { over: Over::Window(window), skips: true, .. }) = graph[fold].op
                && !outside
            {
                let inside = graph.add(Op::Tap(window, Tap::IsInside), crate::ir::Type::Bool, &[]);
                *value = graph.select(inside, *value, identity);
            }
        }
        Self { values, outside, zero_is_identity }
    }

    /// What must hold of input `k` of a step for it to count.
    fn conditions(&self) -> Vec<&'static str> {
        match (self.zero_is_identity, self.outside) {
            (true, _) => vec![],
            (false, true) => vec!["step.counts", "is_inside(step, k)"],
            (false, false) => vec!["step.counts"],
        }
    }
}

/// The access that a node needs, if it needs one.
fn site(graph: &Graph, grid: Dims, id: Id) -> Option<(Subject, IndexedBy, Usage)> {
    let by = if grid.includes(graph.dims(id)) { IndexedBy::Output } else { IndexedBy::Input };
    Some(match graph[id].op {
        Op::Load(memory, _) => (Subject::Memory(memory), by, Usage::Load(Border::Zero)),
        Op::Coordinate(dim) => (Subject::Number(Target::Coordinate(dim)), by, Usage::Address),
        Op::Tap(_, Tap::Input { param, border }) => {
            (Subject::Memory(Memory::Param(param)), IndexedBy::Input, Usage::Load(border))
        }
        Op::Tap(_, Tap::Position(_)) => (Subject::Number(Target::Position), IndexedBy::Input, Usage::Address),
        _ => return None,
    })
}

fn inputs_of(border: Border) -> String {
    match border {
        Border::Zero => "inputs_of(step)".to_owned(),
        _ => format!("bordered_inputs_of(step, {})", format!("{border:?}").to_uppercase()),
    }
}

struct Emitter<'a> {
    graph: &'a Graph,
    grid: Dims,
    levels: &'a [Level],
    /// The loads that are made ahead of their use, where the schedule has registers for them.
    kept: Vec<Id>,
    resources: Resources<'a>,
    writer: Writer<'a>,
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

    fn access(&mut self, id: Id) -> Option<Text> {
        let (subject, by, usage) = site(self.graph, self.grid, id)?;
        Some(self.resources.access(subject, by, usage))
    }

    fn store_access(&mut self, store: &Store) -> Text {
        let by = if store.dims == self.grid { IndexedBy::Output } else { IndexedBy::Input };
        self.resources.access(Subject::Memory(store.memory), by, Usage::Store)
    }

    /// Whether a tap has the same value in every window that holds it.
    fn is_shareable(&self, level: &Level) -> bool {
        let depends_on_window =
            |op: &Op| matches!(op, Op::Load(..) | Op::Coordinate(_) | Op::Count { .. } | Op::Tap(_, Tap::Number(_)));
        !self.graph.reachable(&level.values, false).into_iter().any(|id| depends_on_window(&self.graph[id].op))
    }

    fn loads(&self, roots: &[Id], by: IndexedBy) -> Vec<(Id, Border)> {
        let load = |id| match site(self.graph, self.grid, id)? {
            (_, indexed_by, Usage::Load(border)) if indexed_by == by => Some((id, border)),
            _ => None,
        };
        self.graph.reachable(roots, false).into_iter().filter_map(load).collect()
    }

    fn write_loads(&mut self, roots: &[Id], by: IndexedBy) {
        for (id, border) in self.loads(roots, by) {
            let name = self.access(id).unwrap_or_default();
            let strip = if by == IndexedBy::Output { "outputs_of(place)".to_owned() } else { inputs_of(border) };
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

    fn write_values(&mut self, roots: &[Id]) -> Vec<Expression> {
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

    fn write_walk(&mut self, skipping: &[Skipping], shareable: bool, outputs: &[Store], elements: &[Store]) {
        self.writer.open("fn walk(place: Place)");
        let mut loops: Vec<_> = skipping.iter().map(|level| level.values.clone()).collect();
        loops.push(values_of(elements));
        self.write_loads(&loops.concat(), IndexedBy::Output);
        self.write_kept(self.repeated_loads(&loops), "0");
        let is_only_walk = self.levels.len() == 1 && elements.is_empty();
        for (index, (level, skipping)) in self.levels.iter().zip(skipping).enumerate() {
            let name = &level.name;
            self.writer.line(format_args!("var {name}totals = {name}identities();"));
            self.writer.open(format_args!("if walks({index})"));
            self.write_fold(index, skipping, shareable, is_only_walk);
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

    fn write_fold(&mut self, index: usize, skipping: &Skipping, shareable: bool, is_only_walk: bool) {
        let level = &self.levels[index];
        let name = &level.name;
        self.writer.repeat("round", "launch.rounds");
        self.writer.line(format_args!("var partial = {name}identities();"));
        if is_only_walk && !shareable {
            self.write_kept(self.loads(&skipping.values, IndexedBy::Input), "first_turn(round, 0)");
        }
        self.open_step(index);
        let counts = format!("{name}counts(step, k)");
        let mut conditions = vec!["is_tap(step, c)"];
        let value = if shareable {
            self.writer.line(format_args!("var inputs = {name}inputs(step);"));
            self.open_taps();
            conditions.push(&counts);
            Expression::atom("inputs[k]")
        } else {
            self.write_loads(&skipping.values, IndexedBy::Input);
            self.open_taps();
            conditions.extend(skipping.conditions());
            level.total(&self.write_values(&skipping.values))
        };
        self.writer.quote(self.graph.line_of(level.fields[0].0));
        self.writer.line(format_args!("partial[r] = {name}include(partial[r], {value}, {});", conditions.join(" & ")));
        self.close(3);
        self.writer.line(format_args!("{name}totals = {name}join({name}totals, partial);"));
        self.writer.close();
    }

    /// What each input of a step adds to the windows that hold it.
    fn write_inputs(&mut self, level: &Level, skipping: &Skipping) {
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
