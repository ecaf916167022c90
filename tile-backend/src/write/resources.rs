//! What a pass refers to outside itself.

use super::Source;
use super::namer::Namer;
use crate::ir::{Dims, Graph, Home, Id, Op, Store, Tap};
use crate::launch::banks;
use tile_abi::{Access, Binding, Border, DType, IndexedBy, Memory, Scalar, Target, Text, TypeRef, Usage};

/// The kernel that a pass is part of.
pub struct Context<'a> {
    pub params: &'a [Parameter],
    pub dims: &'a [tile_abi::Dim],
    pub windows: &'a [tile_abi::Window],
    /// For each type parameter, the types that the code must serve.
    pub types: &'a [Vec<DType>],
    /// What the author wrote for each of the descriptor's constants.
    pub constants: &'a [String],
    /// One for each of the IR's temporaries.
    pub homes: &'a [Home],
    pub source: &'a Source,
    /// Whether a pass that gathers gets [`banks`].
    pub is_banked: bool,
}

pub struct Parameter {
    pub name: String,
    /// If it is a tensor.
    pub dtype: Option<TypeRef>,
}

impl Context<'_> {
    pub(super) fn dtypes(&self, dtype: TypeRef) -> Vec<DType> {
        match dtype {
            TypeRef::Param(index) => self.types[index].clone(),
            TypeRef::Fixed(dtype) => vec![dtype],
        }
    }

    pub(super) fn may_be_narrow(&self, dtype: TypeRef) -> bool {
        self.dtypes(dtype).iter().any(|dtype| dtype.units().0.size() < 4)
    }

    /// What the descriptor calls some memory of the IR, which word of each point it is, and how many a point has.
    pub(super) fn locate(&self, memory: Memory) -> (Memory, usize, usize) {
        match memory {
            Memory::Temporary(index) => {
                let Home { buffer, word, words } = self.homes[index];
                (Memory::Temporary(buffer), word, words)
            }
            Memory::Param(_) => (memory, 0, 1),
        }
    }
}

/// A use of something whose place is linear in the coordinates.
#[derive(Clone, Copy)]
pub struct Site {
    subject: Subject,
    pub by: IndexedBy,
    pub usage: Usage,
}

#[derive(Clone, Copy)]
enum Subject {
    Memory(Memory),
    Number(Target),
}

impl Site {
    pub fn of(graph: &Graph, grid: Dims, id: Id) -> Option<Self> {
        let by = if grid.includes(graph.dims(id)) { IndexedBy::Output } else { IndexedBy::Input };
        let (subject, by, usage) = match graph[id].op {
            Op::Load(memory, _) => (Subject::Memory(memory), by, Usage::Load(Border::Zero)),
            Op::Coordinate(dim) => (Subject::Number(Target::Coordinate(dim)), by, Usage::Address(Border::Zero)),
            Op::Tap(_, Tap::Input { param, border }) => {
                (Subject::Memory(Memory::Param(param)), IndexedBy::Input, Usage::Load(border))
            }
            Op::Tap(_, Tap::Weight(param, _)) => {
                (Subject::Memory(Memory::Param(param)), IndexedBy::Tap, Usage::Load(Border::Zero))
            }
            Op::Tap(_, Tap::Position(border)) => {
                (Subject::Number(Target::Position), IndexedBy::Input, Usage::Address(border))
            }
            _ => return None,
        };
        Some(Self { subject, by, usage })
    }

    /// For a pass that has no other, since a launch lays its axes out by one.
    pub const NOWHERE: Self =
        Self { subject: Subject::Number(Target::Position), by: IndexedBy::Output, usage: Usage::Address(Border::Zero) };

    pub fn of_store(grid: Dims, store: &Store) -> Self {
        let by = if store.dims == grid { IndexedBy::Output } else { IndexedBy::Input };
        Self { subject: Subject::Memory(store.memory), by, usage: Usage::Store }
    }
}

#[derive(Clone, Default)]
pub struct Resources {
    pub bindings: Vec<Binding>,
    pub accesses: Vec<Access>,
    pub scalars: Vec<(Text, Scalar)>,
    pub flags: Vec<(Text, usize)>,
    pub roundings: Vec<(Text, TypeRef)>,
    /// A tensor's first access has the name of its binding.
    binding_names: Namer,
    access_names: Namer,
    number_names: Namer,
}

impl Resources {
    pub fn binding(&mut self, context: &Context, memory: Memory) -> usize {
        let (memory, ..) = context.locate(memory);
        self.bindings.iter().position(|binding| binding.memory == memory).unwrap_or_else(|| {
            let (name, dtype) = match memory {
                Memory::Param(param) => (context.params[param].name.as_str(), context.params[param].dtype),
                Memory::Temporary(_) => ("temporary", None),
            };
            let (name, dtype) = (self.binding_names.fresh(name).into(), dtype.unwrap_or(TypeRef::Fixed(DType::U32)));
            self.bindings.push(Binding { name, memory, dtype, written: false, gathered: false });
            self.bindings.len() - 1
        })
    }

    /// As many as WebGPU has room for beside the parts of a split fold, and at least enough for its largest buffer.
    pub fn add_banks(&mut self) {
        let Some(table) = self.bindings.iter().find(|binding| banks::is_table(binding)).cloned() else { return };
        for _ in 0..7_usize.saturating_sub(self.bindings.len()).max(2) {
            let name = self.binding_names.fresh("bank").into();
            self.bindings.push(Binding { name, dtype: TypeRef::Fixed(DType::U32), ..table });
        }
    }

    /// The binding of memory that is combined into at computed places.
    pub fn scattered(&mut self, context: &Context, memory: Memory) -> usize {
        let binding = self.binding(context, memory);
        (self.bindings[binding].written, self.bindings[binding].gathered) = (true, true);
        binding
    }

    pub fn access(&mut self, context: &Context, Site { subject, by, usage }: Site) -> usize {
        let (target, word) = match subject {
            Subject::Memory(memory) => (Target::Binding(self.binding(context, memory)), context.locate(memory).1),
            Subject::Number(target) => (target, 0),
        };
        let is_same = |it: &Access| (it.target, it.by, it.usage, it.word) == (target, by, usage, word);
        self.accesses.iter().position(is_same).unwrap_or_else(|| {
            let name = self.access_names.fresh(match target {
                Target::Binding(binding) => {
                    self.bindings[binding].written |= usage == Usage::Store;
                    &self.bindings[binding].name
                }
                Target::Coordinate(dim) => &context.dims[dim].name,
                Target::Position => "position",
            });
            self.accesses.push(Access { name: name.into(), target, by, usage, word });
            self.accesses.len() - 1
        })
    }

    /// Notes what an operation needs that is the same wherever it stands, and gives its position in that list.
    pub fn global(&mut self, context: &Context, op: Op) -> Option<usize> {
        let param = |param: usize| &context.params[param].name;
        Some(match op {
            Op::Uniform(scalar) => {
                let wanted = match scalar {
                    Scalar::Param(index) => param(index).clone(),
                    Scalar::Constant(index) => context.constants[index].clone(),
                    Scalar::Len(dim) => format!("{}_len", context.dims[dim].name),
                    Scalar::Turns(dim) => format!("{}_turns", context.dims[dim].name),
                    Scalar::Rounds(dim) => format!("{}_rounds", context.dims[dim].name),
                    Scalar::Unroll(dim) => format!("{}_unroll", context.dims[dim].name),
                    Scalar::Extent(index, axis) => format!("{}_extent{axis}", param(index)),
                    Scalar::Stride(index, axis) => format!("{}_stride{axis}", param(index)),
                    Scalar::Step(index, axis, _) => format!("{}_step{axis}", param(index)),
                    Scalar::Window(_, axis, measure) => format!("window_{measure:?}{axis}"),
                };
                find_or_add(&mut self.scalars, scalar, || self.number_names.fresh(&wanted) + "_")
            }
            Op::Flag(index) => find_or_add(&mut self.flags, index, || self.number_names.fresh(param(index)) + "_"),
            Op::Round(dtype) => find_or_add(&mut self.roundings, dtype, || self.number_names.fresh("cast")),
            Op::Read(memory) => {
                let binding = self.binding(context, memory);
                self.bindings[binding].gathered = true;
                binding
            }
            _ => return None,
        })
    }
}

fn find_or_add<K: PartialEq>(list: &mut Vec<(Text, K)>, key: K, name: impl FnOnce() -> String) -> usize {
    list.iter().position(|(_, other)| *other == key).unwrap_or_else(|| {
        list.push((name().into(), key));
        list.len() - 1
    })
}
