//! Writes the program as WGSL.

use crate::Simplified;
use crate::program::{Block, Id, Op, Program, Statement, Through, Type};
use naga::common::wgsl::{TryToWgsl, TypeContext, address_space_str};
use naga::{
    AddressSpace, ArraySize, BinaryOperator, GlobalVariable, Handle, Module, Scalar, ScalarKind, TypeInner,
    UnaryOperator,
};
use std::collections::BTreeSet;
use std::fmt::Write;

/// An expression that is used once stands in its user, unless it is longer than this.
const MAX_INLINED: usize = 100;

pub fn module(module: &Module, entry: &naga::EntryPoint, program: &Program, directives: &str) -> Simplified {
    let (text, hidden, uniforms, globals) = Default::default();
    let (uses, written) = (vec![Uses::default(); program.len()], vec![None; program.len()]);
    let mut printer = Printer { module, entry, program, uses, written, names: 0, text, hidden, uniforms, globals };
    printer.count_uses(&program.block);
    printer.block(&program.block, 1);

    let mut wgsl = directives.to_owned();
    printer.declare_globals(&mut wgsl);
    let parameter = |argument: &naga::FunctionArgument| {
        let built_in = argument.binding.as_ref().and_then(naga::Binding::to_built_in).and_then(TryToWgsl::try_to_wgsl);
        let (name, ty) = (argument.name.as_deref().unwrap_or_default(), module.to_ctx().type_to_string(argument.ty));
        format!("@builtin({}) {name}: {ty}", built_in.unwrap_or_default())
    };
    let parameters: Vec<_> = entry.function.arguments.iter().map(parameter).collect();
    let [x, y, z] = entry.workgroup_size;
    let _ =
        writeln!(wgsl, "\n@compute @workgroup_size({x}, {y}, {z})\nfn {}({}) {{", entry.name, parameters.join(", "));
    let _ = writeln!(wgsl, "{}{}}}", printer.hidden, printer.text);
    Simplified { wgsl, uniform_words: printer.uniforms.into_iter().map(|(word, _)| word).collect() }
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// The address of the block that the last is in.
    block: usize,
}

#[derive(Clone)]
struct Text {
    text: String,
    /// Whether it needs parentheses as an operand.
    is_compound: bool,
}

impl Text {
    fn atom(text: String) -> Self {
        Self { text, is_compound: false }
    }

    fn operand(self) -> String {
        if self.is_compound { format!("({})", self.text) } else { self.text }
    }
}

struct Printer<'a> {
    module: &'a Module,
    entry: &'a naga::EntryPoint,
    program: &'a Program<'a>,
    uses: Vec<Uses>,
    written: Vec<Option<Text>>,
    names: usize,
    text: String,
    /// Literals under names, which makes them values of the run. WGSL refuses a constant expression that overflows.
    hidden: String,
    uniforms: Vec<(usize, Type)>,
    globals: BTreeSet<Handle<GlobalVariable>>,
}

impl<'a> Printer<'a> {
    fn count_uses(&mut self, block: &Block) {
        for statement in block {
            statement.blocks().into_iter().for_each(|inner| self.count_uses(inner));
            for id in statement.operands(self.program) {
                self.uses[id.0] = Uses { count: self.uses[id.0].count + 1, block: block.as_ptr().addr() };
            }
        }
    }

    fn line(&mut self, depth: usize, line: std::fmt::Arguments) {
        let _ = writeln!(self.text, "{:indent$}{line}", "", indent = 4 * depth);
    }

    fn block(&mut self, block: &Block, depth: usize) {
        for statement in block {
            match statement {
                &Statement::Let(id) => {
                    let (value, node, uses) = (self.expression(id), &self.program[id], self.uses[id.0]);
                    let stays_near = uses.count == 1 && uses.block == block.as_ptr().addr();
                    if node.op.is_pure() && stays_near && value.text.len() <= MAX_INLINED && !self.is_constant(id) {
                        self.written[id.0] = Some(value);
                    } else if uses.count == 0 && matches!(node.op, Op::Atomic(..)) {
                        self.line(depth, format_args!("{};", value.text));
                    } else {
                        let name = self.name(id);
                        self.line(depth, format_args!("let {name} = {};", value.text));
                    }
                }
                &Statement::Declare { variable, value } => {
                    let (value, name) = (self.text_of(value).text, self.name(variable));
                    self.line(depth, format_args!("var {name} = {value};"));
                }
                &Statement::Assign { variable, value } => {
                    let (variable, value) = (self.text_of(variable).text, self.text_of(value).text);
                    self.line(depth, format_args!("{variable} = {value};"));
                }
                Statement::Store { global, indices, value, through } => {
                    let (place, value) = (self.place(*global, indices), self.text_of(*value).text);
                    match *through {
                        Through::Assignment => self.line(depth, format_args!("{place} = {value};")),
                        Through::Atomic => self.line(depth, format_args!("atomicStore(&{place}, {value});")),
                        Through::Texture => self.line(depth, format_args!("textureStore({place}, {value});")),
                        Through::Matrix { function, stride } => {
                            let stride = self.text_of(stride).text;
                            self.line(depth, format_args!("{function}({value}, &{place}, {stride});"));
                        }
                    }
                }
                Statement::If { condition, accept, reject } => {
                    let condition = self.text_of(*condition).text;
                    self.line(depth, format_args!("if {condition} {{"));
                    self.block(accept, depth + 1);
                    if !reject.is_empty() {
                        self.line(depth, format_args!("}} else {{"));
                        self.block(reject, depth + 1);
                    }
                    self.line(depth, format_args!("}}"));
                }
                Statement::Loop(body) => {
                    self.line(depth, format_args!("loop {{"));
                    self.block(body, depth + 1);
                    self.line(depth, format_args!("}}"));
                }
                Statement::Barrier(naga::Barrier::SUB_GROUP) => self.line(depth, format_args!("subgroupBarrier();")),
                Statement::Barrier(_) => self.line(depth, format_args!("workgroupBarrier();")),
                Statement::Break => self.line(depth, format_args!("break;")),
                Statement::Return => self.line(depth, format_args!("return;")),
            }
        }
    }

    /// From here on the node goes by the name.
    fn name(&mut self, id: Id) -> String {
        let name = self.fresh(self.program.names[id.0].unwrap_or("v"));
        self.written[id.0] = Some(Text::atom(name.clone()));
        name
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        let name = format!("{}_{}", stem.trim_end_matches('_'), self.names);
        let is_taken = self.module.global_variables.iter().any(|(_, global)| global.name.as_ref() == Some(&name));
        if is_taken { self.fresh(stem) } else { name }
    }

    fn hide(&mut self, literal: String) -> String {
        let name = self.fresh("literal");
        let _ = writeln!(self.hidden, "    let {name} = {literal};");
        name
    }

    fn is_constant(&self, id: Id) -> bool {
        self.program[id].operands.iter().all(|&operand| self.program.bits(operand).is_some())
    }

    fn text_of(&mut self, id: Id) -> Text {
        self.written[id.0].clone().unwrap_or_else(|| {
            let text = self.expression(id);
            self.written[id.0].insert(text).clone()
        })
    }

    fn is_texture(&self, global: Handle<GlobalVariable>) -> bool {
        self.module.global_variables[global].space == AddressSpace::Handle
    }

    /// For a texture, the first arguments of the function that reaches it.
    fn place(&mut self, global: Handle<GlobalVariable>, indices: &[Id]) -> String {
        self.globals.insert(global);
        let name = self.module.global_variables[global].name.clone().unwrap_or_default();
        if self.is_texture(global) {
            return indices.iter().fold(name, |arguments, &index| format!("{arguments}, {}", self.text_of(index).text));
        }
        let mut ty = self.module.global_variables[global].ty;
        indices.iter().fold(name, |place, &index| {
            let surely_holds = match self.module.types[ty].inner {
                TypeInner::Array { base, size, .. } => {
                    ty = base;
                    if let ArraySize::Constant(length) = size { length.get().into() } else { 1 }
                }
                _ => 1,
            };
            let text = self.text_of(index).text;
            // WGSL refuses a constant index that is out of range, even where it is never reached.
            let may_be_refused = self.program.integer(index).is_some_and(|it| !(0..surely_holds).contains(&it));
            format!("{place}[{}]", if may_be_refused { self.hide(text) } else { text })
        })
    }

    fn expression(&mut self, id: Id) -> Text {
        let node = &self.program[id];
        match node.op {
            Op::Literal(bits) => return self.literal(node.ty.scalar, bits),
            Op::ZeroMatrix => return Text::atom(format!("{}()", type_name(node.ty))),
            Op::Input(index) => {
                return Text::atom(self.entry.function.arguments[index].name.clone().unwrap_or_default());
            }
            Op::Uniform(word) => {
                self.uniforms.push((word, node.ty));
                let (name, ty) = self.uniform();
                return Text::atom(format!("{name}.{}", member_name(self.module, ty, 4 * word as u32)));
            }
            Op::Load(global) if self.is_texture(global) => {
                return Text::atom(format!("textureLoad({})", self.place(global, &node.operands)));
            }
            Op::Load(global) => return Text::atom(self.place(global, &node.operands)),
            Op::AtomicLoad(global) => {
                return Text::atom(format!("atomicLoad(&{})", self.place(global, &node.operands)));
            }
            Op::Atomic(global, function) if let [ref indices @ .., value] = node.operands[..] => {
                let (place, value) = (self.place(global, indices), self.text_of(value).text);
                return Text::atom(format!("{function}(&{place}, {value})"));
            }
            Op::MatrixLoad(global, function) if let [ref indices @ .., stride] = node.operands[..] => {
                let (place, stride) = (self.place(global, indices), self.text_of(stride).text);
                return Text::atom(format!("{function}<{}>(&{place}, {stride})", type_name(node.ty)));
            }
            _ => {}
        }
        let mut operands: Vec<_> = node.operands.iter().map(|&operand| self.text_of(operand)).collect();
        if node.op != Op::Compose && self.is_constant(id) {
            operands[0] = Text::atom(self.hide(operands[0].text.clone()));
        }
        let call = |function: &str| {
            let arguments: Vec<_> = operands.iter().map(|operand| operand.text.as_str()).collect();
            Text::atom(format!("{function}({})", arguments.join(", ")))
        };
        let operand = |index: usize| operands[index].clone().operand();
        let kinds = [node.ty, self.program[node.operands[0]].ty].map(|ty| ty.scalar.kind);
        match node.op {
            Op::Extract(lane) => Text::atom(format!("{}.{}", operand(0), ["x", "y", "z", "w"][usize::from(lane)])),
            Op::Unary(operator) => Text { text: format!("{}{}", prefix(operator), operand(0)), is_compound: true },
            // Without parentheses of its own, `a < b` can be read as the start of a template list.
            Op::Binary(operator @ (BinaryOperator::Less | BinaryOperator::ShiftLeft)) => {
                Text::atom(format!("({} {} {})", operand(0), infix(operator), operand(1)))
            }
            Op::Binary(operator) => {
                Text { text: format!("{} {} {}", operand(0), infix(operator), operand(1)), is_compound: true }
            }
            Op::Bitcast if kinds.contains(&ScalarKind::Float) => call(&format!("bitcast<{}>", type_name(node.ty))),
            Op::Compose | Op::Convert | Op::Bitcast => call(&type_name(node.ty)),
            Op::Select => call("select"),
            Op::BuiltIn(function) | Op::Collective(function) => call(function),
            _ => operands.swap_remove(0),
        }
    }

    fn literal(&mut self, scalar: Scalar, bits: u32) -> Text {
        let float = f32::from_bits(bits);
        let text = match scalar {
            Scalar::BOOL => (bits == 1).to_string(),
            Scalar::F32 if bits == 0 || (float.is_normal() && float.abs() < 1e38) => format!("{float:?}f"),
            Scalar::F32 => format!("bitcast<f32>({})", self.hide(format!("{bits:#x}u"))),
            Scalar::I32 if bits == 1 << 31 => format!("i32({})", i32::MIN),
            Scalar::I32 => format!("{}i", bits as i32),
            Scalar::U16 => format!("u16({bits})"),
            _ if bits > 0xffff => format!("{bits:#x}u"),
            _ => format!("{bits}u"),
        };
        Text { is_compound: text.starts_with('-'), text }
    }

    /// The name and type of the uniform buffer, which a word has been read from.
    fn uniform(&mut self) -> (&'a str, Handle<naga::Type>) {
        let mut globals = self.module.global_variables.iter();
        let (handle, global) = globals.find(|(_, global)| global.space == AddressSpace::Uniform).expect("it was read");
        self.globals.insert(handle);
        (global.name.as_deref().unwrap_or_default(), global.ty)
    }

    fn declare_globals(&self, wgsl: &mut String) {
        for global in self.globals.iter().map(|&global| &self.module.global_variables[global]) {
            let mut ty = self.module.to_ctx().type_to_string(global.ty);
            if global.space == AddressSpace::Uniform {
                ty = "Uniforms".to_owned();
                let _ = writeln!(wgsl, "struct {ty} {{");
                for &(word, ty) in &self.uniforms {
                    let _ = writeln!(
                        wgsl,
                        "    {}: {},",
                        member_name(self.module, global.ty, 4 * word as u32),
                        type_name(ty)
                    );
                }
                *wgsl += "}\n\n";
            }
            if let Some(naga::ResourceBinding { group, binding }) = global.binding {
                let _ = write!(wgsl, "@group({group}) @binding({binding}) ");
            }
            let (space, access) = address_space_str(global.space);
            let space = [space, access].into_iter().flatten().collect::<Vec<_>>().join(", ");
            let space = if space.is_empty() { space } else { format!("<{space}>") };
            let _ = writeln!(wgsl, "var{space} {}: {ty};", global.name.as_deref().unwrap_or_default());
        }
    }
}

/// One name for the path to the scalar at a byte of the uniform buffer.
fn member_name(module: &Module, ty: Handle<naga::Type>, offset: u32) -> String {
    let (step, inner) = match module.types[ty].inner {
        TypeInner::Struct { ref members, .. } if let Some(member) = members.iter().rfind(|it| it.offset <= offset) => {
            (member.name.clone().unwrap_or_default(), member_name(module, member.ty, offset - member.offset))
        }
        TypeInner::Array { base, stride, .. } => {
            ((offset / stride).to_string(), member_name(module, base, offset % stride))
        }
        _ => return String::new(),
    };
    if inner.is_empty() { step } else { format!("{step}_{inner}") }
}

fn type_name(ty: Type) -> String {
    let scalar = ty.scalar.try_to_wgsl().unwrap_or_default();
    match (ty.matrix, ty.lanes) {
        (Some((size, role)), _) => format!("coop_mat{0}x{0}<{scalar}, {role:?}>", size as u8),
        (None, 1) => scalar.to_owned(),
        (None, lanes) => format!("vec{lanes}<{scalar}>"),
    }
}

fn prefix(operator: UnaryOperator) -> char {
    match operator {
        UnaryOperator::Negate => '-',
        UnaryOperator::LogicalNot => '!',
        UnaryOperator::BitwiseNot => '~',
    }
}

fn infix(operator: BinaryOperator) -> &'static str {
    use BinaryOperator::*;
    match operator {
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        Modulo => "%",
        Equal => "==",
        NotEqual => "!=",
        Less => "<",
        LessEqual => "<=",
        Greater => ">",
        GreaterEqual => ">=",
        And | LogicalAnd => "&",
        InclusiveOr | LogicalOr => "|",
        ExclusiveOr => "^",
        ShiftLeft => "<<",
        ShiftRight => ">>",
    }
}
