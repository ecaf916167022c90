//! The tensors of a backward launch, and the dimensions that its kernels have beside the author's.

use super::Deriver;
use super::request::{Use, use_of};
use crate::front::{Kind, Param, Signature};
use crate::ir::{Binary, Dims, Id, Op, Tap, Type, Window};
use syn::ext::IdentExt;
use tile_abi::backward::{Extent, Source, Take};
use tile_abi::{Axis, DType, MAX_RANK, Memory, Scalar, TypeRef};

/// After the author's dimensions come one for each axis of an input, and then one for the taps along each axis of a window.
pub const FIRST_OF_INPUT: usize = 12;
pub const FIRST_OF_TAPS: usize = FIRST_OF_INPUT + MAX_RANK;

#[derive(Clone, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub element: TypeRef,
    pub axes: Vec<Axis>,
    pub source: Source,
    /// What a step writes to a scratch tensor, once another needs it.
    pub contents: Option<Id>,
}

/// One for each parameter of the launch's descriptor.
pub fn of_params(signature: &Signature) -> Vec<Tensor> {
    let own = signature.params.iter().map(|param| (param, use_of(param) == Use::Replaced));
    let last = signature.params.iter().filter(|param| use_of(param) == Use::Both).map(|param| (param, true));
    let tensor = |(index, (param, is_gradient)): (usize, (&Param, bool))| {
        let (element, axes) = match &param.kind {
            Kind::Tensor { dtype, axes, .. } => (*dtype, axes.clone()),
            _ => (TypeRef::Fixed(DType::U32), Vec::new()),
        };
        let name = format!("{}{}", param.name.unraw(), if is_gradient { "_gradient" } else { "" });
        Tensor { name, element, axes, source: Source::Param(index), contents: None }
    };
    own.chain(last).enumerate().map(tensor).collect()
}

pub fn input_axes(rank: usize) -> Vec<Axis> {
    (0..rank).map(|axis| Axis::Dim(FIRST_OF_INPUT + axis)).collect()
}

pub fn names(axes: &[Axis]) -> Dims {
    axes.iter().filter_map(|axis| if let Axis::Dim(dim) = axis { Some(*dim) } else { None }).collect()
}

impl Deriver<'_> {
    pub(super) fn tensor(&mut self, tensor: Tensor) -> usize {
        self.tensors.iter().position(|other| *other == tensor).unwrap_or_else(|| {
            self.tensors.push(tensor);
            self.tensors.len() - 1
        })
    }

    /// The tensor that has the gradient of an output of floats.
    pub(super) fn gradient_of_output(&self, param: usize) -> Option<usize> {
        let params = &self.forward.signature.params;
        match use_of(&params[param]) {
            Use::Replaced => Some(param),
            Use::Both => Some(params.len() + params[..param].iter().filter(|it| use_of(it) == Use::Both).count()),
            _ => None,
        }
    }

    pub(super) fn view(&mut self, of: usize, axes: impl IntoIterator<Item = (Axis, Take)>) -> usize {
        let (axes, takes): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let whole = &self.tensors[of];
        if axes == whole.axes && takes.iter().enumerate().all(|(axis, &take)| take == Take::Axis(axis)) {
            return of;
        }
        self.tensor(Tensor { axes, source: Source::View(of, takes.into()), contents: None, ..whole.clone() })
    }

    /// The same tensor, with other names for its axes.
    pub(super) fn renamed(&mut self, of: usize, axes: &[Axis]) -> usize {
        self.view(of, axes.iter().enumerate().map(|(index, &axis)| (axis, Take::Axis(index))))
    }

    /// The axis of a tensor that has a name.
    pub(super) fn take(&self, of: usize, dim: usize) -> Option<Take> {
        self.tensors[of].axes.iter().position(|&axis| axis == Axis::Dim(dim)).map(Take::Axis)
    }

    pub(super) fn take_or_repeat(&self, of: usize, dim: usize) -> Take {
        self.take(of, dim).unwrap_or(Take::Repeat(self.extent(dim)))
    }

    pub(super) fn extent(&self, dim: usize) -> Extent {
        dim.checked_sub(FIRST_OF_INPUT).map_or(Extent::Dim(dim), |axis| Extent::Axis(self.subject, axis))
    }

    pub(super) fn load(&mut self, tensor: usize) -> Id {
        let Tensor { element, axes, .. } = &self.tensors[tensor];
        let ty = if let TypeRef::Fixed(dtype) = element { Type::of_lane(*dtype) } else { Type::F32 };
        self.graph.add(Op::Load(Memory::Param(tensor), names(axes)), ty, &[])
    }

    pub(super) fn scratch(&self, name: String, ty: Type, axes: Vec<Axis>, shape: Vec<Extent>) -> Tensor {
        let dtype = DType::from_name(ty.name()).expect("a word has an element type");
        Tensor {
            name,
            element: TypeRef::Fixed(dtype),
            axes,
            source: Source::Scratch(dtype, shape.into()),
            contents: None,
        }
    }

    /// A tensor that has a tile of words.
    pub(super) fn holding(&mut self, value: Id) -> usize {
        if let Op::Load(Memory::Param(tensor), _) = self.graph[value].op {
            return tensor;
        }
        let (dims, name) = (self.graph.dims(value), self.graph.name(value).unwrap_or("saved").to_owned());
        let (axes, shape) = dims.iter().map(|dim| (Axis::Dim(dim), self.extent(dim))).unzip();
        self.tensor(Tensor { contents: Some(value), ..self.scratch(name, self.graph[value].ty, axes, shape) })
    }

    /// One zero, to repeat where only a shape is needed.
    pub(super) fn blank(&mut self) -> usize {
        self.tensor(self.scratch("extent".to_owned(), Type::U32, Vec::new(), Vec::new()))
    }

    pub(super) fn blank_like(&mut self, param: usize) -> usize {
        let (blank, axes) = (self.blank(), 0..self.tensors[param].axes.len());
        self.view(blank, axes.map(|axis| (Axis::Free, Take::Repeat(Extent::Axis(param, axis)))))
    }

    /// The row-major position of each element of an input.
    pub(super) fn positions(&mut self, param: usize) -> usize {
        let (rank, mut position) = (self.tensors[param].axes.len(), self.graph.constant(Type::I32, 0));
        for axis in 0..rank {
            let extent = self.graph.add(Op::Uniform(Scalar::Extent(param, axis)), Type::U32, &[]);
            let extent = self.graph.convert(extent, Type::I32);
            let start = if axis == 0 { position } else { self.graph.binary(Binary::Mul, position, extent) };
            let index = self.graph.add(Op::Coordinate(FIRST_OF_INPUT + axis), Type::I32, &[]);
            position = self.graph.binary(Binary::Add, start, index);
        }
        let shape = (0..rank).map(|axis| Extent::Axis(param, axis)).collect();
        let scratch = self.scratch("positions".to_owned(), Type::I32, input_axes(rank), shape);
        self.tensor(Tensor { contents: Some(position), ..scratch })
    }

    /// The row-major number of a tap, as weights.
    pub(super) fn tap_numbers(&mut self, window: Window) -> Id {
        let (axes, element) = (vec![Axis::Tap; window.dims.iter().count()], TypeRef::Fixed(DType::I32));
        let source = Source::TapNumbers(window.index);
        let numbers = self.tensor(Tensor { name: "taps".to_owned(), element, axes, source, contents: None });
        self.graph.add(Op::Tap(window, Tap::Weight(numbers, Dims::default())), Type::I32, &[])
    }
}
