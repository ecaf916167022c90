//! The blocks, loops and exits of scalar code.

use super::choice::{Choose, list};
use super::lane::{Lane, Type};
use super::scalar::{Code, Exit, Variable, Writer, binary, code, constant, converted};
use std::cell::Cell;
use std::ops::Range;

/// Turns enough for a loop not to be unrolled.
pub const LONG_LOOP: Range<i32> = 9..14;

thread_local! {
    /// How many loops are around the one that the latest `break` or `continue` is for.
    static TARGET: Cell<usize> = const { Cell::new(0) };
}

impl Writer<'_> {
    /// The body of a closure or of a `#[tile_fn]`. One that has many `calls` is seldom a loop, for the time that takes.
    pub fn function_body(&mut self, ty: Type, calls: usize) -> Code {
        self.returns = Some(ty);
        match self.rng.u8(if calls > 3000 { 3..12 } else { 0..10 }) {
            0..3 => self.accumulation(ty),
            3 => self.untyped_loop(ty),
            4..8 => self.block(ty, 2),
            _ => self.expression(ty, 2),
        }
    }

    /// A block whose statements change a variable that its value is made from.
    pub fn block(&mut self, ty: Type, depth: usize) -> Code {
        let (outer, first) = (self.variables.len(), self.leaf(ty));
        let name = self.declare(ty, true);
        let (statements, last) = (self.statements(depth), self.leaf(ty));
        self.variables.truncate(outer);
        let text = format!("({{ let mut {name} = {}; {} {} }})", first.text, statements.text, last.text);
        code(text, move |variables| {
            scoped(variables, |variables| {
                let first = (first.run)(variables)?;
                variables.push(first);
                (statements.run)(variables)?;
                (last.run)(variables)
            })
        })
    }

    /// The names are few, so that they shadow each other.
    fn declare(&mut self, ty: Type, mutable: bool) -> String {
        let name = self.rng.pick(&["t", "u", "w", "total", "select", "r#loop"]).to_owned();
        self.variables.push(Variable { name: name.clone(), ty, mutable });
        name
    }

    fn statements(&mut self, depth: usize) -> Code<()> {
        let statements: Vec<_> = (0..self.rng.usize(1..=3)).map(|_| self.statement(depth)).collect();
        let text = statements.iter().map(|statement| statement.text.as_str()).collect::<Vec<_>>().join(" ");
        code(text, move |variables| statements.iter().try_for_each(|statement| (statement.run)(variables)))
    }

    fn body(&mut self, depth: usize) -> Code<()> {
        let outer = self.variables.len();
        let statements = self.statements(depth);
        self.variables.truncate(outer);
        code(format!("{{ {} }}", statements.text), move |variables| scoped(variables, &*statements.run))
    }

    fn statement(&mut self, depth: usize) -> Code<()> {
        let mutable: Vec<_> = self.visible().into_iter().filter(|&index| self.variables[index].mutable).collect();
        match (self.rng.u8(..11), depth.checked_sub(1), self.rng.any(mutable)) {
            (0, Some(depth), _) => {
                let (condition, a, b) = (self.expression(Type::Bool, 1), self.body(depth), self.body(depth));
                code(format!("if {} {} else {}", condition.text, a.text, b.text), move |variables| {
                    if condition.holds(variables)? { (a.run)(variables) } else { (b.run)(variables) }
                })
            }
            (1..=3, Some(depth), _) => self.for_loop(|this| this.body(depth)),
            (4 | 5, ..) if self.loops > 0 || self.returns.is_some() => self.exit(),
            (0..=3, ..) if self.loops > 0 => self.exit(),
            (..10, _, Some(index)) => {
                let Variable { name, ty, .. } = self.variables[index].clone();
                let op = if self.rng.one_in(5) { "" } else { self.rng.pick(ty.operators()) };
                let value = self.right_of(op, ty, depth.min(1));
                code(format!("{name} {op}= {};", value.text), move |variables| {
                    let value = (value.run)(variables)?;
                    variables[index] = if op.is_empty() { value } else { variables[index].binary(op, value) };
                    Ok(())
                })
            }
            _ => {
                let ty = self.rng.pick(Type::ALL);
                let (value, other) = (self.expression(ty, depth), constant(ty.small(self.rng)).text);
                let (name, given) = (self.declare(ty, false), &value.text);
                let text = match self.rng.u8(..4) {
                    0 => format!("let (_, {name}) = ({other}, {given});"),
                    1 => format!("let {name} = [{other}, {given}][1];"),
                    2 => format!("let {name}: {ty} = {given};"),
                    _ => format!("let {name} = {given};"),
                };
                code(text, move |variables| (value.run)(variables).map(|value| variables.push(value)))
            }
        }
    }

    fn exit(&mut self) -> Code<()> {
        let condition = self.expression(Type::Bool, 1);
        let value = self.returns.filter(|_| self.loops == 0 || self.rng.one_in(3)).map(|ty| self.leaf(ty));
        let (breaks, target) = (self.rng.bool(), self.rng.usize(..self.loops.max(1)));
        let label = if target + 1 < self.loops || self.rng.one_in(4) { format!(" 'l{target}") } else { String::new() };
        let exit = match &value {
            Some(value) => format!("return {}", value.text),
            None => if breaks { "break" } else { "continue" }.to_owned() + &label,
        };
        code(format!("if {} {{ {exit}; }}", condition.text), move |variables| match &value {
            _ if !condition.holds(variables)? => Ok(()),
            Some(value) => Err(Exit::Return((value.run)(variables)?)),
            None => {
                TARGET.set(target);
                Err(if breaks { Exit::Break } else { Exit::Continue })
            }
        })
    }

    /// A block that is little but a loop, each turn of which adds to its value.
    fn accumulation(&mut self, ty: Type) -> Code {
        let (first, index) = (self.leaf(ty), self.variables.len());
        let name = format!("sum{index}");
        self.variables.push(Variable { name: name.clone(), ty, mutable: true });
        let op = if ty == Type::Bool { "^" } else { "+" };
        let all = self.for_loop(|this| {
            let term =
                if this.loops < 2 && this.rng.one_in(4) { this.accumulation(ty) } else { this.expression(ty, 1) };
            let (before, after) = (this.exit(), this.body(1));
            code(format!("{{ {} {name} {op}= {}; {} }}", before.text, term.text, after.text), move |variables| {
                (before.run)(variables)?;
                let term = (term.run)(variables)?;
                variables[index] = variables[index].binary(op, term);
                (after.run)(variables)
            })
        });
        self.variables.pop();
        code(format!("({{ let mut {name} = {}; {} {name} }})", first.text, all.text), move |variables| {
            scoped(variables, |variables| {
                let first = (first.run)(variables)?;
                variables.push(first);
                (all.run)(variables).map(|()| variables[index])
            })
        })
    }

    /// A loop on integers without a suffix, which take their type from what comes after it.
    fn untyped_loop(&mut self, ty: Type) -> Code {
        let own = self.rng.pick(&[Type::I32, Type::U32, Type::I64]);
        // An `i32` may be no more than Rust's default. The loop is then unrolled, and overflow is refused.
        let factor = if own == Type::I32 { 2 } else { self.rng.i64(1000..100_000) };
        let (turns, limit) = (self.rng.i32(LONG_LOOP), self.leaf(Type::F32));
        let step = format!("if nth as f32 > {} + 8.0 {{ break; }} hash = (hash * {factor} - nth) / 3 * 3;", limit.text);
        let hash =
            code(format!("({{ let mut hash = 1; for nth in 0..{turns} {{ {step} }} hash }})"), move |variables| {
                let (mut hash, limit) = (own.of(1), (limit.run)(variables)?.binary("+", Lane::F32(8.0)));
                for nth in 0..turns.into() {
                    if Type::F32.of(nth).binary(">", limit).truth().ok_or(Exit::Lost)? {
                        break;
                    }
                    let steps = [("*", factor), ("-", nth), ("/", 3), ("*", 3)];
                    hash = steps.into_iter().fold(hash, |hash, (op, number)| hash.binary(op, own.of(number)));
                }
                Ok(hash)
            });
        converted(binary("+", hash, self.leaf(own)), own, ty)
    }

    /// A loop of any kind over some integers. One that is not constant is short, as lavapipe counts its turns.
    fn for_loop(&mut self, body: impl FnOnce(&mut Self) -> Code<()>) -> Code<()> {
        let (first, is_constant) = (self.rng.i32(-1..=1), !self.rng.one_in(3));
        let is_long = self.loops < 2 && !self.rng.one_in(3);
        let end = if is_constant {
            let end = if is_long { first + self.rng.i32(LONG_LOOP) } else { self.rng.i32(1..=3) };
            let text = self.outside.now_and_then(self.rng, Type::I32, Lane::I32(end)).unwrap_or(end.to_string());
            code(text, move |_| Ok(Lane::I32(end)))
        } else {
            binary("%", self.leaf(Type::I32), constant(Lane::I32(if is_long { 6 } else { 3 })))
        };
        let (name, last, label) = (self.declare(Type::I32, false), end.text.clone(), format!("'l{}", self.loops));
        let form = self.rng.u8(..if is_constant { 8 } else { 12 });
        let numbers = move |end: i32| -> Vec<_> {
            match form {
                0 => (first..=end).collect(),
                1 => (first..end).rev().collect(),
                2 => vec![end, first],
                3 => (first..3 * end).step_by(3).collect(),
                _ => (first..end).collect(),
            }
        };
        self.loops += 1;
        let (body, depth) = (body(self), self.loops - 1);
        self.loops -= 1;
        self.variables.pop();
        let (start, take) = (format!("let (mut next, end): (i32, i32) = ({first}, {last}); {label}:"), "next += 1;");
        let over = |items: String| format!("{label}: for {name} in {items} {}", body.text);
        let text = match form {
            0 => over(format!("{first}_i32..={last}")),
            1 => over(format!("({first}_i32..{last}).rev()")),
            2 if is_constant && self.outside.has_constants => {
                let items = list([end.evaluate(&[], &[]), Lane::I32(first)].map(Lane::literal));
                let table = self.outside.item("OUTSIDE", |name| format!("const {name}: [i32; 2] = [{items}];"));
                let (items, item) = match self.rng.bool() {
                    true => (table, "at".to_owned()),
                    false => (format!("0..{table}.len()"), format!("{table}[at]")),
                };
                format!("{label}: for at in {items} {{ let {name} = {item} as i32; {} }}", body.text)
            }
            2 => over(format!("[{last}, {first}_i32]")),
            3 => over(format!("({first}_i32..3 * {last}).step_by(3)")),
            4..7 => over(format!("{first}_i32..{last}")),
            7 | 8 => format!("{{ {start} while next < end {{ let {name} = next; {take} {} }} }}", body.text),
            9 => {
                let item = "(if next < end { Some(next) } else { None })";
                format!("{{ {start} while let Some({name}) = {item} {{ {take} {} }} }}", body.text)
            }
            _ => format!("{{ {start} loop {{ let {name} = next; {take} if next > end {{ break; }} {} }} }}", body.text),
        };
        code(text, move |variables| {
            let Lane::I32(end) = (end.run)(variables)? else { return Err(Exit::Lost) };
            for number in numbers(end) {
                let turn = scoped(variables, |variables| {
                    variables.push(Lane::I32(number));
                    (body.run)(variables)
                });
                match turn {
                    Ok(()) => {}
                    Err(Exit::Continue) if TARGET.get() == depth => {}
                    Err(Exit::Break) if TARGET.get() == depth => break,
                    Err(exit) => return Err(exit),
                }
            }
            Ok(())
        })
    }
}

fn scoped<T>(variables: &mut Vec<Lane>, run: impl FnOnce(&mut Vec<Lane>) -> T) -> T {
    let outer = variables.len();
    let result = run(variables);
    variables.truncate(outer);
    result
}
