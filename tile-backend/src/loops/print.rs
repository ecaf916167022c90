//! Writes the loop IR as WGSL that naga and Tint both take, and that naga can turn into MSL and HLSL.

use super::expr::{Node, Nodes, with_nodes};
use super::{Block, Expr, Function, Global, Statement, Type, cost, library};
use crate::numbers::{Class, WIDTH, alias_name, fill};
use std::collections::BTreeMap;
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
    let (cost, workgroup_bytes) = (cost::of(functions), cost::workgroup_bytes(globals));
    with_nodes(|nodes| {
        let mut printer = Printer::new(nodes);
        for function in functions {
            printer.put("\n");
            if function.name == "main" {
                printer.around("@compute @workgroup_size(", threads, ")\n");
            }
            let start = printer.text.len();
            printer.signature(function);
            printer.nest(0, start, &function.body);
        }
        let head = declarations(&mut printer, globals);
        printer.finish(head, cost, workgroup_bytes)
    })
}

/// What stands before the functions, which have been printed.
fn declarations(printer: &mut Printer, globals: &[Global]) -> String {
    let declarations: Vec<_> = globals.iter().map(|global| printer.global(global)).collect();

    let members = |names: &Used| names.in_order.iter().map(|name| format!("{name}: i32,")).collect::<Vec<_>>();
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
    wgsl + "\n"
}

fn structure(name: &str, members: Vec<String>) -> String {
    fill(std::iter::once(format!("struct {name} {{")).chain(members).chain(["}".to_owned()]), "    ")
}

struct Printer<'a> {
    nodes: Nodes<'a>,
    text: String,
    called: Used<'a>,
    textures: Vec<TextureForm>,
    constants: Used<'a>,
    axis_constants: Used<'a>,
    uniforms: Used<'a>,
    axis_uniforms: Used<'a>,
}

/// Names, in the order of their first use.
#[derive(Default)]
struct Used<'a> {
    in_order: Vec<&'a str>,
    /// Unoptimised, a hash costs more than a search among those of one length.
    by_length: [Vec<&'a str>; 32],
}

impl<'a> Used<'a> {
    fn insert(&mut self, name: &'a str) {
        let alike = &mut self.by_length[name.len() % 32];
        if !alike.contains(&name) {
            alike.push(name);
            self.in_order.push(name);
        }
    }
}

impl<'a> Printer<'a> {
    fn new(nodes: Nodes<'a>) -> Self {
        let (text, called, textures, constants, axis_constants, uniforms, axis_uniforms) = Default::default();
        Self { nodes, text, called, textures, constants, axis_constants, uniforms, axis_uniforms }
    }

    fn finish(self, mut wgsl: String, cost: Cost, workgroup_bytes: Formula) -> Printed {
        wgsl += &library::text(self.called.in_order.into_iter());
        wgsl += &self.text;
        let Self { textures, constants, axis_constants, uniforms, axis_uniforms, .. } = self;
        // The schedule's numbers, then those of the axes, then each tensor's.
        let mut paragraphs = BTreeMap::<_, Vec<String>>::new();
        for (names, suffix) in [(constants.in_order, ""), (axis_constants.in_order, "[]")] {
            for name in names {
                let owner = name.split_once("_of_").map(|(_, owner)| owner);
                let paragraph = paragraphs.entry((owner, if owner.is_some() { "" } else { suffix }));
                paragraph.or_default().push(name.to_owned() + suffix);
            }
        }
        let constants = Vec::from_iter(paragraphs.values().map(|names| names.join(" "))).join("\n");
        Printed {
            wgsl,
            textures,
            constants,
            uniforms: uniforms.in_order.join(" "),
            axis_uniforms: axis_uniforms.in_order.join(" "),
            cost,
            workgroup_bytes,
        }
    }

    fn global(&mut self, global: &Global) -> String {
        match global {
            Global::Storage { name, binding, element, is_written, port } => {
                let access = if *is_written { "read_write" } else { "read" };
                let element = self.apart(|this| this.ty(element));
                let port = port.as_ref().map_or(String::new(), |port| format!(" {}", port.for_buffer(name, &element)));
                format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;{port}")
            }
            Global::Workgroup { name, element, length, .. } => {
                format!("var<workgroup> {name}: {};", self.apart(|this| this.ty(&element.clone().array(*length))))
            }
        }
    }

    fn add_texture_form(&mut self, global: &Global, replaces: (usize, usize)) {
        if let Global::Storage { name, binding, element, port: Some(port), .. } = global {
            let wgsl = port.for_texture(*binding, name, &self.apart(|this| this.ty(element))).into();
            self.textures.push(TextureForm { binding: binding - 1, replaces, wgsl });
            port.needs().into_iter().for_each(|name| self.called.insert(name));
        }
    }

    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// What `write` would add to the text.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let start = self.text.len();
        write(self);
        self.text.split_off(start)
    }

    fn indent(&mut self, depth: usize) {
        for _ in 0..depth {
            self.put("    ");
        }
    }

    fn signature(&mut self, function: &Function) {
        self.put(&format!("fn {}(", function.name));
        for (index, (name, ty, built_in)) in function.parameters.iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" });
            built_in.inspect(|built_in| self.put(&format!("@builtin({built_in}) ")));
            self.around("", *name, ": ");
            self.ty(ty);
        }
        self.put(")");
        if let Some(ty) = &function.result {
            self.put(" -> ");
            self.ty(ty);
        }
    }

    /// Follows a head that begins at `start`. A block of one short statement shares a line with it.
    fn nest(&mut self, depth: usize, start: usize, body: &Block) {
        let head = self.text.len();
        self.put(" {\n");
        let inside = self.text.len();
        self.block(depth + 1, body);
        let inner = &self.text[inside..];
        if head - start + inner.len() < WIDTH && !inner.trim_end().contains('\n') && !inner.contains("//") {
            let line = format!(" {{ {} }}\n", inner.trim());
            self.text.truncate(head);
            self.put(&line);
        } else {
            self.indent(depth);
            self.put("}\n");
        }
    }

    fn block(&mut self, depth: usize, block: &Block) {
        for statement in block {
            if !matches!(statement, Statement::Work(_) | Statement::Turns(_)) {
                self.indent(depth);
                self.statement(depth, statement);
            }
        }
    }

    fn statement(&mut self, depth: usize, statement: &Statement) {
        let start = self.text.len();
        match *statement {
            Statement::Let(name, value) | Statement::Var(name, value) => {
                self.around(if matches!(statement, Statement::Let(..)) { "let " } else { "var " }, name, " = ");
                self.around("", value, ";\n");
            }
            Statement::Declare(name, ref ty) => {
                self.around("var ", name, ": ");
                self.ty(ty);
                self.put(";\n");
            }
            Statement::Assign(place, operator, value) => {
                self.around("", place, " ");
                self.put(operator);
                self.around("= ", value, ";\n");
            }
            Statement::Fill(ref components) => {
                for (index, &(place, value)) in components.iter().enumerate() {
                    self.around(if index > 0 { " " } else { "" }, place, " = ");
                    self.around("", value, ";");
                }
                self.put("\n");
            }
            Statement::Call(call) => self.around("", call, ";\n"),
            Statement::Break => self.put("break;\n"),
            Statement::Return(None) => self.put("return;\n"),
            Statement::Return(Some(value)) => self.around("return ", value, ";\n"),
            Statement::Comment(ref text) => self.put(&format!("// {text}\n")),
            Statement::Work(_) | Statement::Turns(_) => {}
            Statement::If { condition, ref then, ref otherwise } => {
                self.around("if ", condition, "");
                self.nest(depth, start, then);
                if !otherwise.is_empty() {
                    self.indent(depth);
                    self.put("else");
                    self.nest(depth, self.text.len() - "else".len(), otherwise);
                }
            }
            // The simplifier unrolls a loop that counts in `i32`.
            Statement::For { counter, from, to, is_unrolled, ref body } => {
                let (suffix, open, close) = if is_unrolled { ("", "", "") } else { ("u", "u32(", ")") };
                self.around("for (var ", counter, &format!(" = {from}{suffix}; "));
                self.around("", counter, " < ");
                self.around(open, to, close);
                self.around("; ", counter, "++)");
                self.nest(depth, start, body);
            }
        }
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Named(name) => self.put(name),
            Type::Alias(number) => self.expr(*number),
            Type::Array(element, length) => {
                self.put("array<");
                self.ty(element);
                self.put(", ");
                self.item(*length);
                self.put(">");
            }
        }
    }

    fn around(&mut self, before: &str, expr: Expr, after: &str) {
        if !before.is_empty() {
            self.put(before);
        }
        self.expr(expr);
        if !after.is_empty() {
            self.put(after);
        }
    }

    fn expr(&mut self, expr: Expr) {
        match *self.nodes.get(expr) {
            Node::Integer(value) => self.put(&value.to_string()),
            Node::Bool(value) => self.put(if value { "true" } else { "false" }),
            Node::Literal(ref text) | Node::Name { name: ref text, .. } => self.put(text),
            Node::Number { ref name, class, axis } => self.number(name, class, axis),
            Node::Unary(operator, operand) => {
                self.put(operator);
                self.operand(operand, "");
            }
            Node::Binary(operator, a, b) => {
                // A chain of one operator reads from the left, as the tree is built.
                match *self.nodes.get(a) {
                    Node::Binary(inner, ..) if is_chain(inner, operator) => self.expr(a),
                    _ => self.operand(a, operator),
                }
                self.put(" ");
                self.put(operator);
                self.put(" ");
                self.operand(b, operator);
            }
            Node::Call(ref name, ref arguments) => {
                self.called.insert(name);
                self.put(name);
                self.arguments(arguments);
            }
            Node::Generic(name, ref ty, ref arguments) => {
                self.put(name);
                self.put("<");
                self.ty(ty);
                self.put(">");
                self.arguments(arguments);
            }
            Node::Construct(ref ty, ref values) => {
                self.ty(ty);
                self.arguments(values);
            }
            Node::Index(array, index) => {
                self.operand(array, "");
                self.around("[", index, "]");
            }
            Node::Member(value, name) => {
                self.operand(value, "");
                self.put(".");
                self.put(name);
            }
        }
    }

    fn number(&mut self, name: &'a str, class: Class, axis: Option<Expr>) {
        match (class, axis) {
            (Class::Either, _) => {
                self.put("known(");
                self.number(name, Class::Constant, axis);
                self.put(", ");
                self.number(name, Class::Uniform, axis);
                self.put(")");
            }
            (Class::Uniform, None) => {
                self.uniforms.insert(name);
                self.put("launch.");
                self.put(name);
            }
            (Class::Uniform, Some(axis)) => {
                self.axis_uniforms.insert(name);
                self.around("launch.axes[", axis, "].");
                self.put(name);
            }
            (_, None) => {
                self.constants.insert(name);
                self.put(&if class == Class::Alias { alias_name(name) } else { name.to_uppercase() });
            }
            (_, Some(axis)) => {
                self.axis_constants.insert(name);
                self.put(&name.to_uppercase());
                self.around("[", axis, "]");
            }
        }
    }

    /// Tint wants parentheses wherever logical, bitwise or shift operators meet others.
    fn operand(&mut self, operand: Expr, outer: &str) {
        let is_bare = match *self.nodes.get(operand) {
            Node::Binary(inner, ..) => matches!((tightness(inner), tightness(outer)), (Some(a), Some(b)) if a > b),
            Node::Unary(operator, _) => !outer.is_empty() && operator != "-",
            Node::Integer(value) => value >= 0,
            Node::Literal(ref text) => !text.starts_with('-'),
            _ => true,
        };
        if is_bare { self.expr(operand) } else { self.around("(", operand, ")") }
    }

    /// In a list, `a < b` could be read as the start of a template's arguments.
    fn item(&mut self, item: Expr) {
        match *self.nodes.get(item) {
            Node::Binary("<" | "<<" | "<=", ..) => self.around("(", item, ")"),
            _ => self.expr(item),
        }
    }

    fn arguments(&mut self, items: &[Expr]) {
        let mut before = "(";
        for &item in items {
            self.put(std::mem::replace(&mut before, ", "));
            self.item(item);
        }
        self.put(if items.is_empty() { "()" } else { ")" });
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
