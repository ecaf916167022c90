//! What a pass's text refers to outside itself, gathered as it is written.

use super::expression::Expression;
use super::namer::Namer;
use super::temporaries::Temporaries;
use crate::front::{Kind, Signature};
use crate::ir::{Graph, Id, Op, Type};
use tile_abi::{Access, Binding, DType, IndexedBy, Memory, Scalar, Target, Text, TypeRef, Usage};

/// What an access is to.
pub enum Subject {
    Memory(Memory),
    Number(Target),
}

pub struct Resources<'a> {
    signature: &'a Signature,
    functions: &'a [String],
    temporaries: &'a Temporaries,
    pub namer: Namer,
    pub bindings: Vec<Binding>,
    pub accesses: Vec<Access>,
    pub scalars: Vec<(Text, Scalar)>,
    pub flags: Vec<(Text, usize)>,
    pub roundings: Vec<(Text, TypeRef)>,
}

impl<'a> Resources<'a> {
    pub fn new(signature: &'a Signature, functions: &'a [String], temporaries: &'a Temporaries) -> Self {
        let (bindings, accesses, scalars, flags, roundings) = Default::default();
        Self {
            signature,
            functions,
            temporaries,
            namer: Namer::default(),
            bindings,
            accesses,
            scalars,
            flags,
            roundings,
        }
    }

    fn param_name(&self, param: usize) -> String {
        self.signature.params[param].name.to_string()
    }

    fn binding(&mut self, memory: Memory) -> usize {
        self.bindings.iter().position(|binding| binding.memory == memory).unwrap_or_else(|| {
            let (name, dtype) = match memory {
                Memory::Param(param) => match self.signature.params[param].kind {
                    Kind::Tensor { dtype, .. } => (self.param_name(param), dtype),
                    _ => unreachable!("only tensors are loaded and stored"),
                },
                Memory::Temporary(_) => ("temporary".to_owned(), TypeRef::Fixed(DType::U32)),
            };
            let name = self.namer.fresh(&format!("{name}_buffer")).into();
            self.bindings.push(Binding { name, memory, dtype, written: false, gathered: false });
            self.bindings.len() - 1
        })
    }

    /// The prefix of the access's names.
    pub fn access(&mut self, subject: Subject, by: IndexedBy, usage: Usage) -> Text {
        let (target, word) = match subject {
            Subject::Memory(memory) => {
                let (memory, word) = self.temporaries.locate(memory);
                (Target::Binding(self.binding(memory)), word)
            }
            Subject::Number(target) => (target, 0),
        };
        let is_same = |it: &&Access| (it.target, it.by, it.usage, it.word) == (target, by, usage, word);
        if let Some(access) = self.accesses.iter().find(is_same) {
            return access.name.clone();
        }
        let wanted = match target {
            Target::Binding(binding) => {
                self.bindings[binding].written |= usage == Usage::Store;
                let tensor = self.bindings[binding].name.rsplit_once("_buffer").map_or("", |(tensor, _)| tensor);
                format!("{tensor}_{}", if usage == Usage::Store { "results" } else { "lanes" })
            }
            Target::Coordinate(dim) => format!("{}_coordinate", self.signature.dims[dim].name),
            Target::Position => "position".to_owned(),
        };
        let name = Text::from(self.namer.fresh(&wanted));
        self.accesses.push(Access { name: name.clone(), target, by, usage, word });
        name
    }

    /// Registers and names an operation that reads the same wherever it stands. Registering comes
    /// first, so that no local takes its name.
    pub fn global(&mut self, graph: &Graph, id: Id, operands: &[Expression]) -> Option<Expression> {
        Some(match graph[id].op {
            Op::Uniform(scalar) => {
                let wanted = self.scalar_name(scalar);
                let name = find_or_name(&mut self.scalars, scalar, &mut self.namer, &wanted);
                let word = Expression::atom(format_args!("launch.{name}"));
                match graph[id].ty {
                    Type::I32 => word,
                    ty => Expression::call(format_args!("bitcast<{ty}>"), &[word]),
                }
            }
            Op::Flag(param) => {
                let wanted = self.param_name(param);
                Expression::atom(format_args!(
                    "runtime({})",
                    find_or_name(&mut self.flags, param, &mut self.namer, &wanted)
                ))
            }
            Op::Round(dtype) => {
                let codec = find_or_name(&mut self.roundings, dtype, &mut self.namer, "rounded");
                Expression::call(format_args!("{codec}round"), operands)
            }
            Op::Read(param) => {
                let binding = self.binding(Memory::Param(param));
                self.bindings[binding].gathered = true;
                Expression::call(format_args!("{}get", self.bindings[binding].name), operands)
            }
            Op::Call(callee) => Expression::call(&self.functions[callee], operands),
            _ => return None,
        })
    }

    fn scalar_name(&self, scalar: Scalar) -> String {
        match scalar {
            Scalar::Param(param) => self.param_name(param),
            Scalar::Len(dim) => format!("{}_len", self.signature.dims[dim].name),
            Scalar::Offset(param) => format!("{}_offset", self.param_name(param)),
            Scalar::Extent(param, axis) => format!("{}_extent{axis}", self.param_name(param)),
            Scalar::Stride(param, axis) => format!("{}_stride{axis}", self.param_name(param)),
        }
    }
}

fn find_or_name<K: PartialEq>(list: &mut Vec<(Text, K)>, key: K, namer: &mut Namer, wanted: &str) -> Text {
    let index = list.iter().position(|(_, other)| *other == key).unwrap_or_else(|| {
        list.push((namer.fresh(wanted).into(), key));
        list.len() - 1
    });
    list[index].0.clone()
}
