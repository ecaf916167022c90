//! Scalar code: its text, and a closure that does what Rust would do with it.

use super::choice::{Choose, list};
use super::lane::{Lane, Type};
use fastrand::Rng;
use std::rc::Rc;

/// Why code did not reach its end.
enum Exit {
    Return(Lane),
    Break,
    Continue,
    /// It branched on a condition that is not known.
    Lost,
}

type Run<T> = Rc<dyn Fn(&mut Vec<Lane>) -> Result<T, Exit>>;

/// It runs on the values of the variables that were in scope when it was written.
#[derive(Clone)]
pub struct Code<T = Lane> {
    pub text: String,
    run: Run<T>,
}

fn code<T>(text: String, run: impl Fn(&mut Vec<Lane>) -> Result<T, Exit> + 'static) -> Code<T> {
    Code { text, run: Rc::new(run) }
}

impl Code {
    pub fn evaluate(&self, variables: &[Lane], arguments: &[Lane]) -> Lane {
        match (self.run)(&mut [variables, arguments].concat()) {
            Ok(lane) | Err(Exit::Return(lane)) => lane,
            Err(_) => Lane::Unknown,
        }
    }

    fn holds(&self, variables: &mut Vec<Lane>) -> Result<bool, Exit> {
        (self.run)(variables)?.truth().ok_or(Exit::Lost)
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub mutable: bool,
}

pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    pub variables: Vec<Variable>,
    /// What `return` gives, where it may be used.
    pub returns: Option<Type>,
    pub in_loop: bool,
}

const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];

impl Writer<'_> {
    pub fn expression(&mut self, ty: Type, depth: usize) -> Code {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match (self.rng.u8(..12), ty) {
            (0, _) => self.leaf(ty),
            (1, _) => {
                let op = self.rng.pick(ty.functions());
                unary(op, self.expression(ty, depth))
            }
            (2, _) => self.conditional(ty, depth),
            (3, _) => self.choice(ty, depth),
            (4, _) => self.block(ty, depth),
            (5, Type::Bool) => self.logic(depth),
            (6, Type::Bool) => unary(self.rng.pick(&["is_nan", "is_finite"]), self.expression(Type::F32, depth)),
            (7..=10, Type::Bool) => {
                let (op, from) = (self.rng.pick(COMPARISONS), self.rng.pick(Type::ALL));
                binary(op, self.expression(from, depth), self.expression(from, depth))
            }
            (5, _) => {
                let from = self.rng.pick(Type::ALL);
                converted(self.expression(from, depth), from, ty)
            }
            (6, _) => binary(self.rng.pick(&["max", "min"]), self.expression(ty, depth), self.expression(ty, depth)),
            (7, _) => self.ternary(ty, depth),
            (8, Type::U32) => unary("to_bits", self.expression(Type::F32, depth)),
            (8, Type::F32) if self.rng.one_in(4) => unary("from_bits", self.expression(Type::U32, depth)),
            _ => {
                let op = self.rng.pick(ty.operators());
                binary(op, self.expression(ty, depth), self.right_of(op, ty, depth))
            }
        }
    }

    /// A float is divided exactly only by a power of two.
    fn right_of(&mut self, op: &str, ty: Type, depth: usize) -> Code {
        match op {
            "/" if ty == Type::F32 => constant(Lane::F32(self.rng.pick(&[0.5, 2.0, -4.0]))),
            _ if ty.is_integer() && self.rng.one_in(5) => {
                let number = self.rng.i64(0..70);
                Code { text: number.to_string(), ..constant(ty.of(number)) }
            }
            _ => self.expression(ty, depth),
        }
    }

    fn visible(&self) -> Vec<usize> {
        let all = &self.variables;
        (0..all.len()).filter(|&index| all[index + 1..].iter().all(|later| later.name != all[index].name)).collect()
    }

    /// It favours the latest variables, which are a closure's own.
    fn leaf(&mut self, ty: Type) -> Code {
        let visible = self.visible();
        let first = if self.rng.one_in(4) { 0 } else { visible.len().saturating_sub(2) };
        match self.rng.any(&visible[first..]).filter(|_| !self.rng.one_in(4)) {
            Some(&index) => {
                let Variable { name, ty: from, .. } = self.variables[index].clone();
                converted(code(name, move |variables| Ok(variables[index])), from, ty)
            }
            None => constant(ty.random(self.rng)),
        }
    }

    fn ternary(&mut self, ty: Type, depth: usize) -> Code {
        let [x, a, b] = [depth, 0, 0].map(|depth| self.expression(ty, depth));
        let (name, first, second) =
            if ty == Type::F32 && self.rng.bool() { ("mul_add", "*", "+") } else { ("clamp", "maximum", "minimum") };
        code(format!("{}.{name}({}, {})", x.text, a.text, b.text), move |variables| {
            Ok((x.run)(variables)?.binary(first, (a.run)(variables)?).binary(second, (b.run)(variables)?))
        })
    }

    fn logic(&mut self, depth: usize) -> Code {
        let (a, b, decides) = (self.expression(Type::Bool, depth), self.expression(Type::Bool, depth), self.rng.bool());
        code(format!("({} {} {})", a.text, if decides { "||" } else { "&&" }, b.text), move |variables| {
            if a.holds(variables)? == decides { Ok(Lane::Bool(decides)) } else { (b.run)(variables) }
        })
    }

    fn conditional(&mut self, ty: Type, depth: usize) -> Code {
        let [condition, a, b] = [Type::Bool, ty, ty].map(|ty| self.expression(ty, depth));
        code(format!("(if {} {{ {} }} else {{ {} }})", condition.text, a.text, b.text), move |variables| {
            if condition.holds(variables)? { (a.run)(variables) } else { (b.run)(variables) }
        })
    }

    fn choice(&mut self, ty: Type, depth: usize) -> Code {
        let (subject, guard) = (self.expression(Type::I32, depth), self.expression(Type::Bool, depth.min(1)));
        let arms = [0, 0, depth, 0].map(|depth| self.expression(ty, depth));
        let [a, b, c, d] = arms.each_ref().map(|arm| &arm.text);
        let text = format!(
            "(match {} {{ 0 | 7 => {a}, -3..=2 if {} => {b}, ..0 => {c}, _ => {d} }})",
            subject.text, guard.text
        );
        code(text, move |variables| {
            let arm = match (subject.run)(variables)?.integer().ok_or(Exit::Lost)? {
                0 | 7 => 0,
                -3..=2 if guard.holds(variables)? => 1,
                ..0 => 2,
                _ => 3,
            };
            (arms[arm].run)(variables)
        })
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
            (1..=3, Some(depth), _) => self.for_loop(depth),
            (4 | 5, ..) if self.in_loop || self.returns.is_some() => self.exit(),
            (0..=3, ..) if self.in_loop => self.exit(),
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
        let value = self.returns.filter(|_| !self.in_loop || self.rng.one_in(3)).map(|ty| self.leaf(ty));
        let breaks = self.rng.bool();
        let exit = match &value {
            Some(value) => format!("return {}", value.text),
            None => if breaks { "break" } else { "continue" }.to_owned(),
        };
        code(format!("if {} {{ {exit}; }}", condition.text), move |variables| match &value {
            _ if !condition.holds(variables)? => Ok(()),
            Some(value) => Err(Exit::Return((value.run)(variables)?)),
            None => Err(if breaks { Exit::Break } else { Exit::Continue }),
        })
    }

    fn for_loop(&mut self, depth: usize) -> Code<()> {
        let (first, end) = (self.rng.i32(-1..=1), self.rng.i32(1..=3));
        let (range, numbers): (_, Vec<_>) = match self.rng.u8(..4) {
            0 => (format!("{first}_i32..={end}"), (first..=end).collect()),
            1 => (format!("({first}_i32..{end}).rev()"), (first..end).rev().collect()),
            2 => (format!("[{}]", list([end, first].map(|number| format!("{number}_i32")))), vec![end, first]),
            _ => (format!("{first}_i32..{end}"), (first..end).collect()),
        };
        let (name, outer) = (self.declare(Type::I32, false), std::mem::replace(&mut self.in_loop, true));
        let body = self.body(depth);
        self.in_loop = outer;
        self.variables.pop();
        code(format!("for {name} in {range} {}", body.text), move |variables| {
            for &number in &numbers {
                let turn = scoped(variables, |variables| {
                    variables.push(Lane::I32(number));
                    (body.run)(variables)
                });
                match turn {
                    Ok(()) | Err(Exit::Continue) => {}
                    Err(Exit::Break) => break,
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

fn constant(lane: Lane) -> Code {
    code(lane.literal(), move |_| Ok(lane))
}

fn converted(value: Code, from: Type, to: Type) -> Code {
    match (from, to) {
        _ if from == to => value,
        (_, Type::Bool) => binary(">", value, constant(from.of(1))),
        (Type::Bool, Type::F32) => converted(converted(value, from, Type::U32), Type::U32, to),
        _ => code(format!("({} as {to})", value.text), move |variables| Ok((value.run)(variables)?.cast(to))),
    }
}

pub fn unary_text(op: &str, operand: &str) -> String {
    match op {
        "-" | "!" => format!("({op}{operand})"),
        "from_bits" => format!("f32::from_bits({operand})"),
        _ => format!("{operand}.{op}()"),
    }
}

pub fn binary_text(op: &str, a: &str, b: &str) -> String {
    if op.starts_with(char::is_alphabetic) { format!("{a}.{op}({b})") } else { format!("({a} {op} {b})") }
}

fn unary(op: &'static str, a: Code) -> Code {
    code(unary_text(op, &a.text), move |variables| Ok((a.run)(variables)?.unary(op)))
}

fn binary(op: &'static str, a: Code, b: Code) -> Code {
    code(binary_text(op, &a.text, &b.text), move |variables| Ok((a.run)(variables)?.binary(op, (b.run)(variables)?)))
}
