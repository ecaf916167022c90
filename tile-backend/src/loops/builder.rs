//! Builds the loop IR. Nesting in the module is nesting of closures here.

use super::expr::{self, Node};
use super::{Block, Expr, Function, Global, Port, Printed, Statement, Type, call, print};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Builder {
    globals: Vec<Global>,
    functions: Vec<Function>,
    open: OpenFunction,
    last_words: Option<LastWords>,
}

type LastWords = Rc<dyn Fn(&mut Builder)>;

#[derive(Default)]
struct OpenFunction {
    parameters: Vec<(Expr, Type, Option<&'static str>)>,
    block: Block,
    /// Declarations that go before the rest of the body.
    blanks: Block,
    /// How often each name has been wanted in the scopes that are open, and the order of that.
    wanted: HashMap<String, usize>,
    order: Vec<String>,
    together: Together,
    has_returned_early: bool,
    /// The author's line that was quoted last.
    quoted: usize,
}

/// The threads that are sure to be at a statement if one of them is.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Together {
    #[default]
    Thread,
    Subgroup,
    Workgroup,
}

impl Builder {
    /// A whole module, whose entry point has `threads` threads in a workgroup.
    pub fn module(threads: fn() -> Expr, main: impl FnOnce(&mut Self)) -> Printed {
        let mut builder = Self::default();
        builder.function("main", None, |b| {
            main(b);
            // After a last branch naga would add a `return` to both sides, which the simplifier cannot follow.
            if b.last_words.is_some() {
                b.stop();
            }
        });
        let printed = print::module(&builder.globals, &builder.functions, threads());
        expr::forget_all();
        printed
    }

    /// Defines a function, unless it has been.
    pub fn function(&mut self, name: &str, result: Option<Type>, body: impl FnOnce(&mut Self)) {
        if self.functions.iter().all(|function| function.name != name) {
            let outer = std::mem::take(&mut self.open);
            // Its callers are not known.
            self.open.together = if name == "main" { Together::Workgroup } else { Together::Thread };
            body(self);
            let OpenFunction { parameters, block, blanks: mut body, .. } = std::mem::replace(&mut self.open, outer);
            body.extend(block);
            self.functions.push(Function { name: name.to_owned(), parameters, result, body });
        }
    }

    pub fn parameter(&mut self, name: &str, ty: Type) -> Expr {
        let name = self.fresh(name, false);
        self.open.parameters.push((name, ty, None));
        name
    }

    /// naga's HLSL misses subgroup built-ins that are members of a struct, so each is a parameter.
    pub fn built_in(&mut self, built_in: &'static str, ty: Type) -> Expr {
        let name = self.fresh(built_in, built_in == "workgroup_id");
        self.open.parameters.push((name, ty, Some(built_in)));
        name
    }

    pub fn storage(&mut self, name: &str, binding: usize, element: Type, is_written: bool) -> Expr {
        if !self.globals.iter().any(|global| matches!(global, Global::Storage { name: other, .. } if other == name)) {
            self.globals.push(Global::Storage { name: name.to_owned(), binding, element, is_written, port: None });
        }
        Node::Name { name: name.to_owned(), is_uniform: false }.into()
    }

    /// From here on, [`load`](Self::load) or [`store`](Self::store) reaches a buffer through a function.
    pub fn set_port(&mut self, buffer: Expr, port: Port) {
        self.port(buffer).into_iter().for_each(|own| *own = Some(port.clone()));
    }

    fn port(&mut self, buffer: Expr) -> Option<&mut Option<Port>> {
        let wanted = buffer.read(|node| if let Node::Name { name, .. } = node { Some(name.clone()) } else { None })?;
        self.globals.iter_mut().find_map(|global| match global {
            Global::Storage { name, port, .. } if *name == wanted => Some(port),
            _ => None,
        })
    }

    pub fn load(&mut self, buffer: Expr, index: Expr) -> Expr {
        match self.port(buffer) {
            Some(Some(port)) => call(port.function(), [index]),
            _ => buffer.at(index),
        }
    }

    pub fn store(&mut self, buffer: Expr, index: Expr, value: Expr) {
        match self.port(buffer).and_then(|port| port.as_ref().map(Port::function)) {
            Some(function) => self.call(function, [index, value]),
            None => self.assign(buffer.at(index), value),
        }
    }

    /// The highest binding of the buffers so far.
    pub fn last_binding(&self) -> usize {
        let binding = |global: &Global| if let Global::Storage { binding, .. } = global { *binding } else { 0 };
        self.globals.iter().map(binding).max().unwrap_or(0)
    }

    /// An array of `length` elements of `words` words each.
    pub fn workgroup(&mut self, name: &str, element: Type, words: Expr, length: Expr) -> Expr {
        self.globals.push(Global::Workgroup { name: name.to_owned(), element, words, length });
        Node::Name { name: name.to_owned(), is_uniform: false }.into()
    }

    /// Arrays of arrays, with the outermost side first. wgpu clamps each index that is not constant, so accesses that differ
    /// only in constant ones share their clamps.
    pub fn workgroup_box(&mut self, name: &str, element: Type, words: Expr, sides: &[Expr]) -> Expr {
        let inner = sides[1..].iter().rev();
        let (element, words) =
            inner.fold((element, words), |(element, words), &side| (element.array(side), words * side));
        self.workgroup(name, element, words, sides[0])
    }

    /// A name that shadows no other. A number goes before the `_` that ends one of the author's.
    fn fresh(&mut self, wanted: &str, is_uniform: bool) -> Expr {
        let count = self.open.wanted.entry(wanted.to_owned()).or_default();
        *count += 1;
        self.open.order.push(wanted.to_owned());
        match (*count, wanted.strip_suffix('_')) {
            (1, _) => Node::Name { name: wanted.to_owned(), is_uniform }.into(),
            (count, Some(stem)) => self.fresh(&format!("{stem}{count}_"), is_uniform),
            (count, None) => self.fresh(&format!("{wanted}{count}"), is_uniform),
        }
    }

    fn push(&mut self, statement: Statement) {
        self.open.block.push(statement);
    }

    /// Names a value, unless that would gain nothing.
    pub fn bind(&mut self, name: &str, value: Expr) -> Expr {
        if value.is_plain() { value } else { self.snapshot(name, value) }
    }

    /// Names what a value is now.
    pub fn snapshot(&mut self, name: &str, value: Expr) -> Expr {
        let name = self.fresh(name, value.is_uniform());
        self.push(Statement::Let(name, value));
        name
    }

    pub fn var(&mut self, name: &str, value: impl Into<Expr>) -> Expr {
        let name = self.fresh(name, false);
        self.push(Statement::Var(name, value.into()));
        name
    }

    /// A variable of an aliased type, which is declared outside all loops. In a loop, naga's HLSL would zero it with a
    /// helper whose name clashes with that of the unaliased type.
    pub fn declare(&mut self, stem: &str, ty: Type) -> Expr {
        let name = Node::Name { name: format!("{stem}{}", self.open.blanks.len()), is_uniform: false }.into();
        self.open.blanks.push(Statement::Declare(name, ty));
        name
    }

    /// One that is zero here, wherever that is.
    pub fn zeroed(&mut self, name: &str, ty: Type) -> Expr {
        let blank = self.declare("blank", ty);
        self.var(name, blank)
    }

    /// Assigns each component of a vector of at most four. At a loop's index, that would make FXC unroll every loop
    /// around it, or fail.
    pub fn fill(&mut self, vector: Expr, length: Expr, component: impl Fn(Expr) -> Expr) {
        let indices = (0..length.as_integer().unwrap_or(4)).map(|index| Expr::count(index as usize) % length);
        self.push(Statement::Fill(indices.map(|index| (vector.at(index), component(index))).collect()));
    }

    pub fn assign(&mut self, place: Expr, value: impl Into<Expr>) {
        self.push(Statement::Assign(place, "", value.into()));
    }

    /// `place operator= value`.
    pub fn update(&mut self, place: Expr, operator: &'static str, value: Expr) {
        self.push(Statement::Assign(place, operator, value));
    }

    pub fn call(&mut self, function: impl Into<String>, arguments: impl IntoIterator<Item = Expr>) {
        self.push(Statement::Call(call(function, arguments)));
    }

    fn nested(&mut self, together: Together, body: impl FnOnce(&mut Self)) -> Block {
        let open = &mut self.open;
        let (outer, names, before) = (std::mem::take(&mut open.block), open.order.len(), open.together);
        (open.together, open.quoted) = (before.min(together), 0);
        body(self);
        let open = &mut self.open;
        for name in open.order.drain(names..) {
            open.wanted.entry(name).and_modify(|count| *count -= 1);
        }
        open.together = before;
        std::mem::replace(&mut open.block, outer)
    }

    pub fn when(&mut self, condition: Expr, then: impl FnOnce(&mut Self)) {
        self.branch(condition, then, |_| {});
    }

    pub fn branch(&mut self, condition: Expr, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match condition.as_bool() {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => {
                let together = if condition.is_uniform() { Together::Workgroup } else { Together::Thread };
                let (then, otherwise) = (self.nested(together, then), self.nested(together, otherwise));
                self.push(Statement::If { condition, then, otherwise });
            }
        }
    }

    /// The whole subgroup does this if the condition holds for any of its threads.
    pub fn when_any(&mut self, condition: Expr, then: impl FnOnce(&mut Self)) {
        self.expect(Together::Subgroup);
        let then = self.nested(Together::Subgroup, then);
        self.push(Statement::If { condition: call("subgroupAny", [condition]), then, otherwise: Block::new() });
    }

    /// A loop to unroll, whose counter may index private arrays. `count` is constant in a pipeline.
    pub fn each(&mut self, counter: &str, count: Expr, body: impl FnOnce(&mut Self, Expr)) {
        match count.as_integer() {
            Some(1) => body(self, 0.into()),
            _ => self.each_from(counter, 0, count, body),
        }
    }

    pub fn each_from(&mut self, counter: &str, from: i64, to: Expr, body: impl FnOnce(&mut Self, Expr)) {
        self.counted(counter, from, to, true, body);
    }

    /// A loop that stays one.
    pub fn repeat(&mut self, counter: &str, count: Expr, body: impl FnOnce(&mut Self, Expr)) {
        self.counted(counter, 0, count, false, |b, counter| body(b, Type::I32.of([counter])));
    }

    fn counted(&mut self, name: &str, from: i64, to: Expr, is_unrolled: bool, body: impl FnOnce(&mut Self, Expr)) {
        let mut counter = to;
        let body = self.nested(Together::Workgroup, |b| {
            counter = b.fresh(name, true);
            body(b, counter);
        });
        self.push(Statement::For { counter, from, to, is_unrolled, body });
    }

    /// Leaves a loop that holds no barrier.
    pub fn leave(&mut self) {
        self.push(Statement::Break);
    }

    pub fn give(&mut self, value: Expr) {
        self.push(Statement::Return(Some(value)));
    }

    /// From here on, a thread does this wherever it ends.
    pub fn before_the_end(&mut self, last_words: impl Fn(&mut Self) + 'static) {
        self.last_words = Some(Rc::new(last_words));
    }

    /// Ends the thread.
    pub fn stop(&mut self) {
        self.last_words.clone().into_iter().for_each(|last_words| last_words(self));
        self.open.has_returned_early |= self.open.together < Together::Workgroup;
        self.push(Statement::Return(None));
    }

    fn expect(&self, together: Together) {
        assert!(self.open.together >= together && !self.open.has_returned_early, "only some threads would get here");
    }

    pub fn barrier(&mut self) {
        self.expect(Together::Workgroup);
        self.call("workgroupBarrier", []);
    }

    pub fn subgroup_barrier(&mut self) {
        self.expect(Together::Subgroup);
        self.call("subgroupBarrier", []);
    }

    /// The word of the thread of this subgroup whose number differs from this one's in the bits of `mask`.
    pub fn shuffle(&mut self, word: Expr, mask: Expr) -> Expr {
        self.expect(Together::Subgroup);
        let name = self.fresh("shuffled", false);
        self.push(Statement::Let(name, call("subgroupShuffleXor", [word, Type::U32.of([mask])])));
        name
    }

    pub fn comment(&mut self, text: impl Into<String>) {
        self.push(Statement::Comment(text.into()));
    }

    /// Quotes one of the author's lines, unless the code above comes from it too.
    pub fn quote(&mut self, line: usize, text: &str) {
        if std::mem::replace(&mut self.open.quoted, line) != line {
            self.comment(text);
        }
    }

    pub fn count_turns(&mut self, turns: Expr) {
        self.push(Statement::Turns(turns));
    }

    pub fn count_work(&mut self, operations: usize) {
        if operations > 0 {
            self.push(Statement::Work(operations));
        }
    }
}
