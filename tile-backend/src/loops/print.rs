//! Writes the loop IR as WGSL that naga and Tint both take, and that naga can turn into MSL and HLSL.

use super::expr::Node;
use super::{Block, Expr, Function, Global, Statement, Type, cost, library};
use crate::numbers::{Class, WIDTH, alias_name, fill};
use std::collections::BTreeSet;
use std::fmt::Write;
use tile_abi::texture::TextureForm;
use tile_abi::{Cost, Formula};

pub struct Printed {
    pub wgsl: String,
    /// These four are as in a [`tile_abi::Module`].
    pub textures: Vec<TextureForm>,
    pub constants: String,
    pub uniforms: String,
    pub axis_uniforms: String,
    pub cost: Cost,
    pub workgroup_bytes: Formula,
}

/// The last function is the entry point.
pub fn module(globals: &[Global], functions: &[Function], threads: Expr) -> Printed {
    let mut printer = Printer::default();
    for function in functions {
        printer.text.push('\n');
        if function.name == "main" {
            let threads = printer.expr(threads);
            printer.line(0, &format!("@compute @workgroup_size({threads})"));
        }
        printer.function(function);
    }
    let declarations: Vec<_> = globals.iter().map(|global| printer.global(global)).collect();

    let members = |names: &[String]| names.iter().map(|name| format!("{name}: i32,")).collect::<Vec<_>>();
    let (mut axis, mut launch) = (members(&printer.axis_uniforms), members(&printer.uniforms));
    // An array in a uniform buffer has a stride of 16 bytes. Immediates would cost an H100 0.4 µs a dispatch.
    axis[0].insert_str(0, "@align(16) ");
    launch.push("@align(16) axes: array<Axis, RANK>,".to_owned());
    let mut wgsl = format!("\n{}{}", structure("Axis", axis), structure("Launch", launch));
    wgsl += "@group(0) @binding(0) var<uniform> launch: Launch;\n";
    for (global, declaration) in globals.iter().zip(declarations) {
        printer.add_texture_form(global, (wgsl.len(), wgsl.len() + declaration.len()));
        let _ = writeln!(wgsl, "{declaration}");
    }
    wgsl.push('\n');
    printer.finish(wgsl, cost::of(functions), cost::workgroup_bytes(globals))
}

fn structure(name: &str, members: Vec<String>) -> String {
    fill(std::iter::once(format!("struct {name} {{")).chain(members).chain(["}".to_owned()]), "    ")
}

#[derive(Default)]
struct Printer {
    text: String,
    called: BTreeSet<String>,
    textures: Vec<TextureForm>,
    constants: Vec<String>,
    uniforms: Vec<String>,
    axis_uniforms: Vec<String>,
}

fn note(list: &mut Vec<String>, name: &str) {
    if !list.iter().any(|other| other == name) {
        list.push(name.to_owned());
    }
}

impl Printer {
    fn finish(self, mut wgsl: String, cost: Cost, workgroup_bytes: Formula) -> Printed {
        wgsl += &library::text(self.called.iter().map(String::as_str));
        wgsl += &self.text;
        let Self { textures, mut constants, uniforms, axis_uniforms, .. } = self;
        // The schedule's numbers, then those of the axes, then each tensor's.
        let group = |name: &String| (name.split_once("_of_").map(|(_, of)| of.replace("[]", "")), name.ends_with("[]"));
        constants.sort_by_key(group);
        let paragraphs =
            constants.chunk_by(|a, b| group(a) == group(b) || group(a).0.is_some_and(|of| group(b).0 == Some(of)));
        let constants = paragraphs.map(|names| names.join(" ")).collect::<Vec<_>>().join("\n");
        Printed {
            wgsl,
            textures,
            constants,
            uniforms: uniforms.join(" "),
            axis_uniforms: axis_uniforms.join(" "),
            cost,
            workgroup_bytes,
        }
    }

    fn global(&mut self, global: &Global) -> String {
        match global {
            Global::Storage { name, binding, element, is_written, port } => {
                let (access, element) = (if *is_written { "read_write" } else { "read" }, self.ty(element));
                let port = port.as_ref().map_or(String::new(), |port| format!(" {}", port.for_buffer(name, &element)));
                format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;{port}")
            }
            Global::Workgroup { name, element, length, .. } => {
                format!("var<workgroup> {name}: {};", self.ty(&element.clone().array(*length)))
            }
        }
    }

    fn add_texture_form(&mut self, global: &Global, replaces: (usize, usize)) {
        if let Global::Storage { name, binding, element, port: Some(port), .. } = global {
            let wgsl = port.for_texture(*binding, name, &self.ty(element)).into();
            self.textures.push(TextureForm { binding: binding - 1, replaces, wgsl });
            self.called.extend(port.needs().map(str::to_owned));
        }
    }

    fn line(&mut self, depth: usize, line: &str) {
        let _ = writeln!(self.text, "{:indent$}{line}", "", indent = 4 * depth);
    }

    fn function(&mut self, function: &Function) {
        let parameter = |(name, ty, built_in): &(Expr, Type, Option<&str>)| {
            let attribute = built_in.map(|built_in| format!("@builtin({built_in}) ")).unwrap_or_default();
            format!("{attribute}{}: {}", self.expr(*name), self.ty(ty))
        };
        let parameters: Vec<_> = function.parameters.iter().map(parameter).collect();
        let result = function.result.as_ref().map(|ty| format!(" -> {}", self.ty(ty))).unwrap_or_default();
        self.nest(0, &format!("fn {}({}){result}", function.name, parameters.join(", ")), &function.body);
    }

    /// A block of one short statement shares a line with its head.
    fn nest(&mut self, depth: usize, head: &str, body: &Block) {
        let start = self.text.len();
        self.block(depth + 1, body);
        let inner = &self.text[start..];
        if inner.lines().nth(1).is_none() && !inner.contains("//") && head.len() + inner.len() < WIDTH {
            let line = format!("{head} {{ {} }}", inner.trim());
            self.text.truncate(start);
            self.line(depth, &line);
        } else {
            self.text.insert_str(start, &format!("{:indent$}{head} {{\n", "", indent = 4 * depth));
            self.line(depth, "}");
        }
    }

    fn block(&mut self, depth: usize, block: &Block) {
        for statement in block {
            let line = match *statement {
                Statement::Let(name, value) => format!("let {} = {};", self.expr(name), self.expr(value)),
                Statement::Var(name, value) => format!("var {} = {};", self.expr(name), self.expr(value)),
                Statement::Declare(name, ref ty) => format!("var {}: {};", self.expr(name), self.ty(ty)),
                Statement::Assign(place, operator, value) => {
                    format!("{} {operator}= {};", self.expr(place), self.expr(value))
                }
                Statement::Fill(ref components) => {
                    let assign = |&(place, value)| format!("{} = {};", self.expr(place), self.expr(value));
                    components.iter().map(assign).collect::<Vec<_>>().join(" ")
                }
                Statement::Call(call) => format!("{};", self.expr(call)),
                Statement::Break => "break;".to_owned(),
                Statement::Return(None) => "return;".to_owned(),
                Statement::Return(Some(value)) => format!("return {};", self.expr(value)),
                Statement::Comment(ref text) => format!("// {text}"),
                Statement::Work(_) => continue,
                Statement::If { condition, ref then, ref otherwise } => {
                    let head = format!("if {}", self.expr(condition));
                    self.nest(depth, &head, then);
                    if !otherwise.is_empty() {
                        self.nest(depth, "else", otherwise);
                    }
                    continue;
                }
                // The simplifier unrolls a loop that counts in `i32`.
                Statement::For { counter, from, to, is_unrolled, ref body } => {
                    let (from, to) = match is_unrolled {
                        true => (from.to_string(), self.expr(to)),
                        false => (format!("{from}u"), format!("u32({})", self.expr(to))),
                    };
                    let counter = self.expr(counter);
                    self.nest(depth, &format!("for (var {counter} = {from}; {counter} < {to}; {counter}++)"), body);
                    continue;
                }
            };
            self.line(depth, &line);
        }
    }

    fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Named(name) => (*name).to_owned(),
            Type::Alias(number) => self.expr(*number),
            Type::Array(element, length) => format!("array<{}, {}>", self.ty(element), self.item(*length)),
        }
    }

    fn expr(&mut self, expr: Expr) -> String {
        match &*expr.node() {
            Node::Integer(value) => value.to_string(),
            Node::Bool(value) => value.to_string(),
            Node::Literal(text) | Node::Name { name: text, .. } => text.clone(),
            Node::Number { name, class, axis } => self.number(name, *class, *axis),
            Node::Unary(operator, operand) => format!("{operator}{}", self.operand(*operand, "")),
            Node::Binary(operator, a, b) => {
                // A chain of one operator reads from the left, as the tree is built.
                let is_chain = matches!(*a.node(), Node::Binary(inner, ..) if is_chain(inner, operator));
                let left = if is_chain { self.expr(*a) } else { self.operand(*a, operator) };
                format!("{left} {operator} {}", self.operand(*b, operator))
            }
            Node::Call(name, arguments) => {
                if !self.called.contains(name) {
                    self.called.insert(name.clone());
                }
                format!("{name}({})", self.items(arguments))
            }
            Node::Generic(name, ty, arguments) => format!("{name}<{}>({})", self.ty(ty), self.items(arguments)),
            Node::Construct(ty, values) => format!("{}({})", self.ty(ty), self.items(values)),
            Node::Index(array, index) => format!("{}[{}]", self.operand(*array, ""), self.expr(*index)),
            Node::Member(value, name) => format!("{}.{name}", self.operand(*value, "")),
        }
    }

    fn number(&mut self, name: &str, class: Class, axis: Option<Expr>) -> String {
        match (class, axis) {
            (Class::Either, _) => {
                let [fixed, given] = [Class::Constant, Class::Uniform].map(|half| self.number(name, half, axis));
                format!("known({fixed}, {given})")
            }
            (Class::Uniform, None) => {
                note(&mut self.uniforms, name);
                format!("launch.{name}")
            }
            (Class::Uniform, Some(axis)) => {
                note(&mut self.axis_uniforms, name);
                format!("launch.axes[{}].{name}", self.expr(axis))
            }
            (_, None) => {
                note(&mut self.constants, name);
                if class == Class::Alias { alias_name(name) } else { name.to_uppercase() }
            }
            (_, Some(axis)) => {
                note(&mut self.constants, &format!("{name}[]"));
                format!("{}[{}]", name.to_uppercase(), self.expr(axis))
            }
        }
    }

    /// Tint wants parentheses wherever logical, bitwise or shift operators meet others.
    fn operand(&mut self, operand: Expr, outer: &str) -> String {
        let text = self.expr(operand);
        let is_bare = match *operand.node() {
            Node::Binary(inner, ..) => {
                tightness(inner).zip(tightness(outer)).is_some_and(|(inner, outer)| inner > outer)
            }
            Node::Unary(..) => !outer.is_empty() && !text.starts_with('-'),
            _ => !text.starts_with('-'),
        };
        if is_bare { text } else { format!("({text})") }
    }

    /// In a list, `a < b` could be read as the start of a template's arguments.
    fn item(&mut self, item: Expr) -> String {
        let text = self.expr(item);
        if matches!(*item.node(), Node::Binary("<" | "<<" | "<=", ..)) { format!("({text})") } else { text }
    }

    fn items(&mut self, items: &[Expr]) -> String {
        items.iter().map(|&item| self.item(item)).collect::<Vec<_>>().join(", ")
    }
}

fn tightness(operator: &str) -> Option<u8> {
    match operator {
        "&&" | "||" => Some(0),
        "==" | "!=" | "<" | "<=" => Some(1),
        "+" | "-" => Some(2),
        "*" | "/" | "%" => Some(3),
        _ => None,
    }
}

fn is_chain(inner: &str, outer: &str) -> bool {
    matches!((inner, outer), ("+" | "-", "+" | "-") | ("*", "*" | "/") | ("&&", "&&") | ("||", "||"))
}
