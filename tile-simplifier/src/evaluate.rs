//! Runs naga's expressions, calls, loads and stores on symbols.

use crate::control::Flow;
use crate::program::{Id, Node, Op, Program, Statement, Through, Type};
use crate::{Result, unsupported};
use naga::common::wgsl::TryToWgsl;
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, ArraySize, Expression, Handle, Literal, Module, Scalar, StorageAccess, TypeInner};
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    Node(Id),
    /// An array or a struct.
    Parts(Rc<Vec<Value>>),
    /// A pointer into one of [`Evaluator::variables`].
    Private(usize, Vec<usize>),
    /// A pointer into the uniform buffer, in bytes.
    Uniform(u32, Handle<naga::Type>),
    /// A pointer into storage or workgroup memory.
    Memory(Handle<naga::GlobalVariable>, Vec<Id>),
}

pub struct Evaluator<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    pub program: Program<'a>,
    constants: Vec<Value>,
    /// Those of every call that is under way.
    pub variables: Vec<Value>,
    /// What each loop that is under way carries, or `None` if it is being unrolled.
    pub loops: Vec<Option<Vec<crate::control::Carried>>>,
}

/// One call.
pub struct Frame<'a> {
    pub expressions: &'a naga::Arena<Expression>,
    /// `None` for the module's constants.
    function: Option<(&'a naga::Function, &'a FunctionInfo)>,
    values: Vec<Option<Value>>,
    arguments: Vec<Value>,
    first_variable: usize,
    pub is_entry: bool,
}

pub fn entry_point<'a>(module: &'a Module, info: &'a ModuleInfo, is_for_fxc: bool) -> Result<Program<'a>> {
    let (program, constants, variables, loops) = Default::default();
    let mut evaluator = Evaluator { module, info, program, constants, variables, loops };
    evaluator.program.is_for_fxc = is_for_fxc;
    let mut globals = Frame::new(&module.global_expressions, None, Vec::new(), 0);
    for (_, constant) in module.constants.iter() {
        let value = evaluator.value(&mut globals, constant.init)?;
        evaluator.constants.push(value);
    }
    let function = &module.entry_points[0].function;
    let input = |(index, argument): (usize, &naga::FunctionArgument)| {
        let ty = flat_type(&module.types[argument.ty].inner)?;
        Ok(Value::Node(evaluator.program.shared(Node { op: Op::Input(index), ty, operands: Vec::new() })))
    };
    let inputs = function.arguments.iter().enumerate().map(input).collect::<Result<_>>()?;
    evaluator.call(function, info.get_entry_point(0), inputs, true)?;
    Ok(evaluator.program)
}

impl<'a> Frame<'a> {
    fn new(
        expressions: &'a naga::Arena<Expression>,
        function: Option<(&'a naga::Function, &'a FunctionInfo)>,
        arguments: Vec<Value>,
        first_variable: usize,
    ) -> Self {
        Self {
            expressions,
            function,
            values: vec![None; expressions.len()],
            arguments,
            first_variable,
            is_entry: false,
        }
    }

    /// The variable that a pointer leads into, if it is a private one.
    pub fn root(&self, pointer: Handle<Expression>) -> Option<usize> {
        match self.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => self.root(base),
            Expression::LocalVariable(local) => Some(self.first_variable + local.index()),
            Expression::FunctionArgument(index) => match self.arguments[index as usize] {
                Value::Private(variable, _) => Some(variable),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<'a> Evaluator<'a> {
    fn call(
        &mut self,
        function: &'a naga::Function,
        info: &'a FunctionInfo,
        arguments: Vec<Value>,
        is_entry: bool,
    ) -> Result<Option<Value>> {
        let frame = Frame::new(&function.expressions, Some((function, info)), arguments, self.variables.len());
        let mut frame = Frame { is_entry, ..frame };
        for (_, local) in function.local_variables.iter() {
            let value = match local.init {
                Some(init) => self.value(&mut frame, init)?,
                None => self.zero(local.ty)?,
            };
            self.variables.push(value);
        }
        let flow = self.block(&mut frame, &function.body)?;
        self.variables.truncate(frame.first_variable);
        Ok(if let Flow::Return(value) = flow { value } else { None })
    }

    /// A statement that is no control flow.
    pub fn effect(&mut self, frame: &mut Frame<'a>, statement: &'a naga::Statement) -> Result<()> {
        match *statement {
            naga::Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let value = self.evaluate(frame, handle)?;
                    self.define(frame, handle, value);
                }
            }
            naga::Statement::Store { pointer, value } => {
                let (pointer, value) = (self.value(frame, pointer)?, self.value(frame, value)?);
                self.store(pointer, value, Through::Assignment)?;
            }
            naga::Statement::Atomic { pointer, fun, value, result } => {
                let function = match fun {
                    naga::AtomicFunction::Add => "atomicAdd",
                    naga::AtomicFunction::Min => "atomicMin",
                    naga::AtomicFunction::Max => "atomicMax",
                    naga::AtomicFunction::And => "atomicAnd",
                    naga::AtomicFunction::InclusiveOr => "atomicOr",
                    naga::AtomicFunction::Exchange { compare: None } => "atomicExchange",
                    _ => return unsupported(format_args!("the atomic {fun:?}")),
                };
                let Value::Memory(global, mut operands) = self.value(frame, pointer)? else {
                    return unsupported("an atomic in a variable");
                };
                let value = self.node(frame, value)?;
                operands.push(value);
                let before = self.program.unique(Node {
                    op: Op::Atomic(global, function),
                    ty: self.program[value].ty,
                    operands,
                });
                result.into_iter().for_each(|result| self.define(frame, result, Value::Node(before)));
            }
            naga::Statement::ImageStore { image, coordinate, array_index: None, value } => {
                let (pointer, value) = (self.texel(frame, image, &[coordinate])?, self.value(frame, value)?);
                self.store(pointer, value, Through::Texture)?;
            }
            naga::Statement::CooperativeStore { target, data } => {
                let (pointer, value) = (self.value(frame, data.pointer)?, self.value(frame, target)?);
                let function = if data.row_major { "coopStoreT" } else { "coopStore" };
                let stride = self.node(frame, data.stride)?;
                self.store(pointer, value, Through::Matrix { function, stride })?;
            }
            naga::Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.value(frame, argument)).collect::<Result<_>>()?;
                let value = self.call(&self.module.functions[function], &self.info[function], arguments, false)?;
                if let Some((result, value)) = result.zip(value) {
                    self.define(frame, result, value);
                }
            }
            naga::Statement::ControlBarrier(scope @ (naga::Barrier::WORK_GROUP | naga::Barrier::SUB_GROUP)) => {
                self.program.block.push(Statement::Barrier(scope));
            }
            naga::Statement::SubgroupGather { mode: naga::GatherMode::ShuffleXor(mask), argument, result } => {
                let shuffled = self.collective(frame, "subgroupShuffleXor", &[argument, mask], result)?;
                self.define(frame, result, shuffled);
            }
            naga::Statement::SubgroupCollectiveOperation {
                op: naga::SubgroupOperation::Any, argument, result, ..
            } => {
                let any = self.collective(frame, "subgroupAny", &[argument], result)?;
                self.define(frame, result, any);
            }
            _ => return unsupported(format_args!("{statement:?}")),
        }
        Ok(())
    }

    /// A pointer to it, whose indices are the arguments that say where it is.
    fn texel(&mut self, frame: &mut Frame<'a>, image: Handle<Expression>, at: &[Handle<Expression>]) -> Result<Value> {
        let Value::Memory(global, _) = self.value(frame, image)? else { return unsupported("a texture in a variable") };
        Ok(Value::Memory(global, at.iter().map(|&index| self.node(frame, index)).collect::<Result<_>>()?))
    }

    fn collective(
        &mut self,
        frame: &mut Frame<'a>,
        function: &'static str,
        arguments: &[Handle<Expression>],
        result: Handle<Expression>,
    ) -> Result<Value> {
        let operands = arguments.iter().map(|&argument| self.node(frame, argument)).collect::<Result<_>>()?;
        let ty = flat_type(self.type_of(frame, result))?;
        Ok(Value::Node(self.program.unique(Node { op: Op::Collective(function), ty, operands })))
    }

    fn define(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>, value: Value) {
        if let (Value::Node(id), Some((function, _))) = (&value, frame.function)
            && self.program.names[id.0].is_none()
        {
            self.program.names[id.0] = function.named_expressions.get(&handle).map(String::as_str);
        }
        frame.values[handle.index()] = Some(value);
    }

    /// What no statement has emitted is constant.
    pub fn value(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Value> {
        frame.values[handle.index()].clone().map_or_else(|| self.evaluate(frame, handle), Ok)
    }

    pub fn node(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Id> {
        match self.value(frame, handle)? {
            Value::Node(id) => Ok(id),
            _ => unsupported("an operation on an array or a struct"),
        }
    }

    fn type_of(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> &'a TypeInner {
        let resolution = frame.function.map_or_else(|| &self.info[handle], |(_, info)| &info[handle].ty);
        resolution.inner_with(&self.module.types)
    }

    fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Value> {
        let (op, operands) = match frame.expressions[handle] {
            Expression::Literal(literal) => return self.literal(literal),
            Expression::Constant(constant) => return Ok(self.constants[constant.index()].clone()),
            Expression::ZeroValue(ty) => return self.zero(ty),
            Expression::FunctionArgument(index) => return Ok(frame.arguments[index as usize].clone()),
            Expression::LocalVariable(local) => {
                return Ok(Value::Private(frame.first_variable + local.index(), Vec::new()));
            }
            Expression::GlobalVariable(global) => {
                return Ok(match &self.module.global_variables[global] {
                    &naga::GlobalVariable { space: AddressSpace::Uniform, ty, .. } => Value::Uniform(0, ty),
                    _ => Value::Memory(global, Vec::new()),
                });
            }
            Expression::Access { base, index } => {
                let (base, index) = (self.value(frame, base)?, self.node(frame, index)?);
                return self.element(base, index);
            }
            Expression::AccessIndex { base, index } => {
                let (base, index) = (self.value(frame, base)?, self.program.literal(Scalar::I32, index));
                return self.element(base, index);
            }
            Expression::Load { pointer } => {
                let pointer = self.value(frame, pointer)?;
                return self.load(pointer, self.type_of(frame, handle));
            }
            Expression::ImageLoad { image, coordinate, array_index: None, sample: None, level: Some(level) } => {
                let pointer = self.texel(frame, image, &[coordinate, level])?;
                return self.load(pointer, self.type_of(frame, handle));
            }
            Expression::Compose { ty, ref components } => {
                let parts = components.iter().map(|&part| self.value(frame, part)).collect::<Result<_>>()?;
                return self.compose(&self.module.types[ty].inner, parts);
            }
            Expression::CooperativeLoad { data, .. } => {
                let Value::Memory(global, mut operands) = self.value(frame, data.pointer)? else {
                    return unsupported("a matrix that is loaded from a variable");
                };
                operands.push(self.node(frame, data.stride)?);
                let op = Op::MatrixLoad(global, if data.row_major { "coopLoadT" } else { "coopLoad" });
                let ty = flat_type(self.type_of(frame, handle))?;
                return Ok(Value::Node(self.program.unique(Node { op, ty, operands })));
            }
            Expression::CooperativeMultiplyAdd { a, b, c } => {
                return self.collective(frame, "coopMultiplyAdd", &[a, b, c], handle);
            }
            Expression::Splat { size, value } => (Op::Compose, vec![value; size as usize]),
            Expression::Unary { op, expr } => (Op::Unary(op), vec![expr]),
            Expression::Binary { op, left, right } => (Op::Binary(op), vec![left, right]),
            Expression::Select { condition, accept, reject } => (Op::Select, vec![reject, accept, condition]),
            Expression::Relational { fun: naga::RelationalFunction::All, argument } => {
                (Op::BuiltIn("all"), vec![argument])
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } if let Some(name) = fun.try_to_wgsl() => {
                (Op::BuiltIn(name), [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect())
            }
            Expression::As { expr, .. } => (Op::Convert, vec![expr]),
            Expression::Bitcast { expr, .. } => (Op::Bitcast, vec![expr]),
            ref other => return unsupported(format_args!("{other:?}")),
        };
        let operands = operands.into_iter().map(|operand| self.node(frame, operand)).collect::<Result<Vec<_>>>()?;
        Ok(Value::Node(self.program.add(op, flat_type(self.type_of(frame, handle))?, &operands)))
    }

    fn literal(&mut self, literal: Literal) -> Result<Value> {
        let bits = match literal {
            Literal::F32(value) => value.to_bits(),
            Literal::I32(value) => value as u32,
            Literal::U32(value) => value,
            Literal::U16(value) => value.into(),
            Literal::Bool(value) => value.into(),
            _ => return unsupported(format_args!("the literal {literal:?}")),
        };
        Ok(Value::Node(self.program.literal(literal.scalar(), bits)))
    }

    fn zero(&mut self, ty: Handle<naga::Type>) -> Result<Value> {
        Ok(match &self.module.types[ty].inner {
            &TypeInner::Array { base, size: ArraySize::Constant(length), .. } => {
                Value::Parts(Rc::new(vec![self.zero(base)?; length.get() as usize]))
            }
            TypeInner::Struct { members, .. } => {
                Value::Parts(Rc::new(members.iter().map(|member| self.zero(member.ty)).collect::<Result<_>>()?))
            }
            flat => Value::Node(self.program.zero(flat_type(flat)?)),
        })
    }

    fn compose(&mut self, ty: &TypeInner, parts: Vec<Value>) -> Result<Value> {
        let TypeInner::Vector { .. } = ty else { return Ok(Value::Parts(Rc::new(parts))) };
        let mut lanes = Vec::new();
        for part in parts {
            let Value::Node(id) = part else { return unsupported("a vector of arrays") };
            match self.program[id].ty.lanes {
                1 => lanes.push(id),
                count => lanes.extend((0..count).map(|lane| self.program.extract(id, lane))),
            }
        }
        Ok(Value::Node(self.program.add(Op::Compose, flat_type(ty)?, &lanes)))
    }

    /// An index that is out of range is clamped, as WGSL allows. It is the dead side of a `select`.
    fn element(&mut self, base: Value, index: Id) -> Result<Value> {
        Ok(match (base, self.program.bits(index).map(|bits| bits as usize)) {
            (Value::Memory(global, mut indices), _) => {
                indices.push(index);
                Value::Memory(global, indices)
            }
            (_, None) => return unsupported("an index that is not constant into a private array or a uniform"),
            (Value::Node(vector), Some(lane)) => {
                let last = self.program[vector].ty.lanes - 1;
                Value::Node(self.program.extract(vector, lane.min(last.into()) as u8))
            }
            (Value::Parts(parts), Some(index)) => parts[index.min(parts.len() - 1)].clone(),
            (Value::Private(variable, mut path), Some(index)) => {
                path.push(index);
                Value::Private(variable, path)
            }
            (Value::Uniform(offset, ty), Some(index)) => match self.module.types[ty].inner {
                TypeInner::Struct { ref members, .. } => {
                    Value::Uniform(offset + members[index].offset, members[index].ty)
                }
                TypeInner::Array { base, stride, size: ArraySize::Constant(length) } => {
                    Value::Uniform(offset + (index as u32).min(length.get() - 1) * stride, base)
                }
                _ => return unsupported("a uniform that is a vector"),
            },
        })
    }

    fn load(&mut self, pointer: Value, ty: &TypeInner) -> Result<Value> {
        match (pointer, ty) {
            (Value::Private(variable, path), _) => {
                path.into_iter().try_fold(self.variables[variable].clone(), |whole, index| {
                    let index = self.program.literal(Scalar::I32, index as u32);
                    self.element(whole, index)
                })
            }
            (pointer, &TypeInner::Array { base, size: ArraySize::Constant(length), .. }) => {
                let part = |index| {
                    let index = self.program.literal(Scalar::I32, index);
                    let pointer = self.element(pointer.clone(), index)?;
                    self.load(pointer, &self.module.types[base].inner)
                };
                Ok(Value::Parts(Rc::new((0..length.get()).map(part).collect::<Result<_>>()?)))
            }
            (Value::Uniform(offset, _), &TypeInner::Scalar(scalar)) => {
                let node = Node { op: Op::Uniform(offset as usize / 4), ty: Type::of(scalar), operands: Vec::new() };
                Ok(Value::Node(self.program.shared(node)))
            }
            (Value::Memory(global, operands), ty) => {
                let declared = &self.module.global_variables[global];
                let op = if self.is_atomic(declared.ty) { Op::AtomicLoad(global) } else { Op::Load(global) };
                let node = Node { op, ty: flat_type(ty)?, operands };
                Ok(Value::Node(match declared.space {
                    AddressSpace::Storage { access: StorageAccess::LOAD } | AddressSpace::Handle => {
                        self.program.shared(node)
                    }
                    _ => self.program.unique(node),
                }))
            }
            _ => unsupported(format_args!("a load of {ty:?}")),
        }
    }

    fn is_atomic(&self, ty: Handle<naga::Type>) -> bool {
        match self.module.types[ty].inner {
            TypeInner::Array { base, .. } => self.is_atomic(base),
            ref inner => matches!(inner, TypeInner::Atomic(_)),
        }
    }

    fn store(&mut self, pointer: Value, value: Value, through: Through) -> Result<()> {
        match (pointer, value) {
            (Value::Private(variable, path), value) => {
                replace(&mut self.program, &mut self.variables[variable], &path, value)
            }
            (pointer, Value::Parts(parts)) => (0..).zip(parts.iter()).try_for_each(|(index, part)| {
                let index = self.program.literal(Scalar::I32, index);
                let pointer = self.element(pointer.clone(), index)?;
                self.store(pointer, part.clone(), through)
            }),
            (Value::Memory(global, indices), Value::Node(value)) => {
                let is_atomic = self.is_atomic(self.module.global_variables[global].ty);
                let through = match through {
                    Through::Assignment if is_atomic => Through::Atomic,
                    other => other,
                };
                self.program.block.push(Statement::Store { global, indices, value, through });
                Ok(())
            }
            _ => unsupported("a store of a pointer"),
        }
    }
}

fn replace(program: &mut Program, whole: &mut Value, path: &[usize], new: Value) -> Result<()> {
    match (whole, path, new) {
        (whole, [], new) => *whole = new,
        (Value::Parts(parts), [index, rest @ ..], new) => {
            let index = (parts.len() - 1).min(*index);
            return replace(program, &mut Rc::make_mut(parts)[index], rest, new);
        }
        (Value::Node(vector), &[index], Value::Node(new)) => {
            let ty = program[*vector].ty;
            let lane = |lane| if usize::from(lane) == index { new } else { program.extract(*vector, lane) };
            let lanes: Vec<_> = (0..ty.lanes).map(lane).collect();
            *vector = program.add(Op::Compose, ty, &lanes);
        }
        _ => return unsupported("a store into a part of a scalar"),
    }
    Ok(())
}

fn flat_type(ty: &TypeInner) -> Result<Type> {
    match *ty {
        TypeInner::Scalar(scalar) => Ok(Type::of(scalar)),
        TypeInner::Vector { size, scalar } => Ok(Type { lanes: size as u8, ..Type::of(scalar) }),
        TypeInner::CooperativeMatrix { columns, rows, scalar, role } if columns == rows => {
            Ok(Type { matrix: Some((rows, role)), ..Type::of(scalar) })
        }
        _ => unsupported(format_args!("a value of type {ty:?}")),
    }
}
