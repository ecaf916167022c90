//! An operator whose options have been checked against one input's type and shape.

use super::definition::Definition;
use super::gradients::Backward;
use super::total::Total;
use crate::tensor::{AnyTensor, Input};
use tile_core::{DType, Element, Result, Shape, View};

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
type LaunchBackward = dyn Fn(Backward) -> Result<()> + Send + Sync;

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
    /// Whether a device may round terms to the element type before it sums them.
    pub rounds_terms: bool,
    /// The arithmetic in the operator's definition, whatever a schedule saves.
    pub flops: f64,
    /// Whether that is all multiply-adds, of two operations each, which no schedule saves.
    pub multiplies: bool,
    /// Set for a sum or a mean over axes.
    pub total: Option<Total>,
    /// Set where the whole result would take the CPU too long.
    pub definition: Option<Definition>,
    launch: Box<Launch>,
    backward: Option<(f64, Box<LaunchBackward>)>,
    backward_needs_indices: bool,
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
            rounds_terms: false,
            flops,
            multiplies: false,
            total: None,
            definition: None,
            launch: Box::new(launch),
            backward: None,
            backward_needs_indices: false,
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
        Self { definition: Some(definition), multiplies: true, ..self }
    }

    pub fn exact(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    pub fn rounding_terms(self) -> Self {
        Self { rounds_terms: true, ..self }
    }

    pub fn with_total(self, total: Option<Total>) -> Self {
        Self { total, ..self }
    }

    pub fn with_indices(self, has_indices: bool) -> Self {
        Self { has_indices, ..self }
    }

    /// `launch` takes `flops` times the arithmetic of the forward pass.
    pub fn with_backward(self, flops: f64, launch: impl Fn(Backward) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { backward: Some((flops, Box::new(launch))), ..self }
    }

    pub fn with_indices_for_backward(self) -> Self {
        Self { backward_needs_indices: true, ..self }
    }

    /// Keeps the backward pass only if it is wanted. A definition has no gradients, so the CPU is then the reference.
    pub fn with_gradients(self, wanted: bool) -> Self {
        match &self.backward {
            Some((more, _)) if wanted => Self { flops: self.flops * (1.0 + more), definition: None, ..self },
            _ => Self { backward: None, backward_needs_indices: false, ..self },
        }
    }

    pub fn has_gradients(&self) -> bool {
        self.backward.is_some()
    }

    /// Queues the operation on a case's inputs, with a tensor for each of its outputs.
    pub fn launch(&self, inputs: &[Input], outputs: &mut [AnyTensor]) -> Result<()> {
        let (x, others) = (inputs[0], &inputs[1..=self.others.len()]);
        let (y, rest) = outputs.split_first_mut().expect("every operation has a `y`");
        let (given, gradients) = rest.split_at_mut(self.has_indices.into());
        let scratch = || AnyTensor::zeros(y.device(), DType::I32, self.shape, x.1.order.layout);
        let mut scratch = (self.backward_needs_indices && !self.has_indices).then(scratch).transpose()?;
        let mut indices = given.first_mut().or(scratch.as_mut());
        (self.launch)(Operands { x, others, y, indices: indices.as_deref_mut() })?;
        let Some((_, backward)) = &self.backward else { return Ok(()) };
        let (grad, gradients) = (inputs[inputs.len() - 1], gradients.iter_mut());
        backward(Backward { grad, x, others, y, indices: indices.as_deref(), gradients })
    }
}

/// One operation for each tap of each window.
pub fn window_flops(output: Shape, kernel: &[usize]) -> f64 {
    kernel.iter().fold(output.elements() as f64, |flops, &size| flops * size as f64)
}
