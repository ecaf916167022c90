//! An operator whose options have been checked against one input's type and shape.

use super::definition::Definition;
use super::total::Total;
use crate::tensor::{AnyTensor, Input};
use tile_core::{DType, Device, Element, Layout, Result, Shape, View};

/// What one launch reads and writes.
pub struct Operands<'a> {
    pub x: Input<'a>,
    /// One for each of the operation's `others`.
    pub others: &'a [Input<'a>],
    pub y: &'a mut AnyTensor,
    pub indices: Option<&'a mut AnyTensor>,
}

impl<'a> Operands<'a> {
    /// One of the `others` that an operation may lack.
    pub fn optional<T: Element>(&self, index: usize) -> Option<View<'a, T>> {
        self.others.get(index).map(|input| input.view())
    }
}

type Launch = dyn Fn(Operands) -> Result<()> + Send + Sync;

pub struct Operation {
    /// The type of `y`.
    pub dtype: DType,
    /// The shape of `y`, and of `indices`.
    pub shape: Shape,
    pub has_indices: bool,
    /// The name and shape of each input besides `x`.
    pub others: Vec<(&'static str, Shape)>,
    /// The inputs that lie with their last two axes swapped.
    pub transposed: Vec<String>,
    /// The inputs besides `x` that lie in the case's layout.
    pub in_layout: &'static [&'static str],
    /// The input that holds `i32` indices, and one past the greatest that is in range.
    pub indexed: Option<(&'static str, usize)>,
    /// The elements of `x` that are read, if not all are.
    pub taken: Option<usize>,
    /// Whether the result is free of rounding.
    pub is_exact: bool,
    /// The arithmetic in the operator's definition, whatever a schedule saves.
    pub flops: f64,
    /// Set for a sum or a mean over axes.
    pub total: Option<Total>,
    /// Set where the whole result would take the CPU too long.
    pub definition: Option<Definition>,
    launch: Box<Launch>,
}

impl Operation {
    pub fn new(
        dtype: DType,
        shape: Shape,
        flops: f64,
        launch: impl Fn(Operands) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            dtype,
            shape,
            has_indices: false,
            others: Vec::new(),
            transposed: Vec::new(),
            in_layout: &[],
            indexed: None,
            taken: None,
            is_exact: false,
            flops,
            total: None,
            definition: None,
            launch: Box::new(launch),
        }
    }

    /// Adds an input, if it has a shape.
    pub fn with_input(mut self, name: &'static str, shape: impl Into<Option<Shape>>) -> Self {
        self.others.extend(shape.into().map(|shape| (name, shape)));
        self
    }

    pub fn with_transposed(self, transposed: Vec<String>) -> Self {
        Self { transposed, ..self }
    }

    pub fn with_layout_for(self, in_layout: &'static [&'static str]) -> Self {
        Self { in_layout, ..self }
    }

    pub fn with_indices_in(self, input: &'static str, end: usize) -> Self {
        Self { indexed: Some((input, end)), ..self }
    }

    pub fn taking(self, elements: usize) -> Self {
        Self { taken: Some(elements), ..self }
    }

    pub fn with_definition(self, definition: Definition) -> Self {
        Self { definition: Some(definition), ..self }
    }

    pub fn exact(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    pub fn with_total(self, total: Option<Total>) -> Self {
        Self { total, ..self }
    }

    pub fn with_indices(self, has_indices: bool) -> Self {
        Self { has_indices, ..self }
    }

    /// The name and type of each output.
    pub fn outputs(&self) -> impl Iterator<Item = (&'static str, DType)> + use<> {
        [("y", self.dtype)].into_iter().chain(self.has_indices.then_some(("indices", DType::I32)))
    }

    /// A tensor for each of the [`outputs`](Self::outputs).
    pub fn allocate(&self, device: &Device, layout: Layout) -> Result<Vec<AnyTensor>> {
        self.outputs().map(|(_, dtype)| AnyTensor::zeros(device, dtype, self.shape, layout)).collect()
    }

    /// Queues the operation on `x` and the others. There is a tensor for each of the [`outputs`](Self::outputs).
    pub fn launch(&self, inputs: &[Input], outputs: &mut [AnyTensor]) -> Result<()> {
        let (y, indices) = outputs.split_first_mut().expect("every operation has a `y`");
        (self.launch)(Operands { x: inputs[0], others: &inputs[1..], y, indices: indices.first_mut() })
    }
}

/// One operation for each tap of each window.
pub fn window_flops(output: Shape, kernel: &[usize]) -> f64 {
    kernel.iter().fold(output.elements() as f64, |flops, &size| flops * size as f64)
}
