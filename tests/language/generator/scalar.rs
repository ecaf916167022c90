//! Scalar code: its text, and a closure that does what Rust would do with it.

use super::choice::Choose;
use super::lane::{Lane, Type};
use fastrand::Rng;
use std::rc::Rc;

/// Why code did not reach its end.
pub enum Exit {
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
    pub run: Run<T>,
}

pub fn code<T>(text: String, run: impl Fn(&mut Vec<Lane>) -> Result<T, Exit> + 'static) -> Code<T> {
    Code { text, run: Rc::new(run) }
}

impl Code {
    pub fn evaluate(&self, variables: &[Lane], arguments: &[Lane]) -> Lane {
        match (self.run)(&mut [variables, arguments].concat()) {
            Ok(lane) | Err(Exit::Return(lane)) => lane,
            Err(_) => Lane::Unknown,
        }
    }

    pub fn holds(&self, variables: &mut Vec<Lane>) -> Result<bool, Exit> {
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
    /// How many loops the code is in.
    pub loops: usize,
    pub outside: &'a mut Outside,
}

/// The items that a program has outside its kernel, each after those that it names.
pub struct Outside {
    pub seed: u64,
    pub has_constants: bool,
    pub items: Vec<String>,
}

impl Outside {
    /// Adds an item, which is given a name that no other program has.
    pub fn item(&mut self, stem: &str, write: impl FnOnce(&str) -> String) -> String {
        let name = format!("{stem}_{}_{}", self.seed, self.items.len());
        self.items.push(write(&name) + "\n");
        name
    }

    /// `write` gives what comes after `fn`.
    pub fn function(&mut self, write: impl FnOnce(&str) -> String) -> String {
        self.item("helper", |name| format!("#[tile_fn]\nfn {}", write(name)))
    }

    /// Now and then, an expression for `value` that reads a new constant.
    pub fn now_and_then(&mut self, rng: &mut Rng, ty: Type, value: Lane) -> Option<String> {
        if !(self.has_constants && rng.bool()) {
            return None;
        }
        let (literal, other) = (value.literal(), ty.of(1).literal());
        let (item, part) = rng.pick(&[
            (format!("{ty} = {literal}"), ""),
            (format!("[{ty}; 2] = [{other}, {literal}]"), "[1]"),
            (format!("({ty}, u8) = ({literal}, 0)"), ".0"),
        ]);
        let read = self.item("OUTSIDE", |name| format!("const {name}: {item};")) + part;
        // Only an `f32` needs no word about its type.
        Some(match ty {
            Type::F32 => read,
            Type::Bool => format!("({read} == true)"),
            _ => format!("({read} as {ty})"),
        })
    }
}

const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];

impl Writer<'_> {
    pub fn expression(&mut self, ty: Type, depth: usize) -> Code {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        if self.rng.one_in(8) {
            return self.by_way_of_values(ty, depth);
        }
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
            (7, Type::Bool) => self.membership(depth),
            (8..=10, Type::Bool) => {
                let (op, from) = (self.rng.pick(COMPARISONS), self.rng.pick(Type::ALL));
                binary(op, self.expression(from, depth), self.expression(from, depth))
            }
            (5, _) => {
                let from = self.rng.pick(Type::ALL);
                let value = self.expression(from, depth);
                match self.rng.any(["u8", "i8", "u16", "i16"]).filter(|_| self.rng.one_in(3)) {
                    Some(narrow) => code(format!("({} as {narrow} as {ty})", value.text), move |variables| {
                        Ok((value.run)(variables)?.narrowed(narrow).cast(ty))
                    }),
                    None => converted(value, from, ty),
                }
            }
            (6, _) => {
                let op = self.rng.pick(&[&["max", "min"].repeat(2), ty.methods()].concat());
                binary(op, self.expression(ty, depth), self.expression(ty, depth))
            }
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
    pub fn right_of(&mut self, op: &str, ty: Type, depth: usize) -> Code {
        match op {
            "/" if ty == Type::F32 => constant(Lane::F32(self.rng.pick(&[0.5, 2.0, -4.0]))),
            _ if ty.is_integer() && self.rng.one_in(5) => {
                let number = self.rng.i64(0..70);
                Code { text: number.to_string(), ..constant(ty.of(number)) }
            }
            _ => self.expression(ty, depth),
        }
    }

    pub fn visible(&self) -> Vec<usize> {
        let all = &self.variables;
        (0..all.len()).filter(|&index| all[index + 1..].iter().all(|later| later.name != all[index].name)).collect()
    }

    /// It favours the latest variables, which are a closure's own.
    pub fn leaf(&mut self, ty: Type) -> Code {
        let visible = self.visible();
        let first = if self.rng.one_in(4) { 0 } else { visible.len().saturating_sub(2) };
        match self.rng.any(&visible[first..]).filter(|_| !self.rng.one_in(4)) {
            Some(&index) => {
                let Variable { name, ty: from, .. } = self.variables[index].clone();
                converted(code(name, move |variables| Ok(variables[index])), from, ty)
            }
            None => {
                let value = ty.random(self.rng);
                let text = self.outside.now_and_then(self.rng, ty, value).unwrap_or_else(|| value.literal());
                Code { text, ..constant(value) }
            }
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

    fn membership(&mut self, depth: usize) -> Code {
        let subject = self.expression(Type::I32, depth);
        let forms =
            [format!("matches!({}, -2 | -1..=3)", subject.text), format!("(-2..4).contains(&{})", subject.text)];
        code(self.rng.pick(&forms), move |variables| {
            Ok((subject.run)(variables)?.integer().map_or(Lane::Unknown, |it| Lane::Bool((-2..4).contains(&it))))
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
}

pub fn constant(lane: Lane) -> Code {
    code(lane.literal(), move |_| Ok(lane))
}

pub fn converted(value: Code, from: Type, to: Type) -> Code {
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

pub fn binary(op: &'static str, a: Code, b: Code) -> Code {
    code(binary_text(op, &a.text, &b.text), move |variables| Ok((a.run)(variables)?.binary(op, (b.run)(variables)?)))
}
