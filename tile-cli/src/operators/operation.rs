//! An operator whose options have been checked against one input's type and shape.

use super::total::Total;
use crate::tensor::{AnyTensor, Input};
use tile_core::{DType, Device, Layout, Result, Shape};

/// What one launch reads and writes.
pub struct Operands<'a> {
    pub x: Input<'a>,
    /// One for each of the operator's `vectors`.
    pub vectors: &'a [AnyTensor],
    pub y: &'a mut AnyTensor,
    pub indices: Option<&'a mut AnyTensor>,
}

type Launch = dyn Fn(Operands) -> Result<()> + Send + Sync;

pub struct Operation {
    /// The type of `y`.
    pub dtype: DType,
    /// The shape of `y`, and of `indices`.
    pub shape: Shape,
    pub has_indices: bool,
    /// Whether the result is free of rounding.
    pub is_exact: bool,
    /// The arithmetic in the operator's definition, whatever a schedule saves.
    pub flops: f64,
    /// Set for a sum or a mean over axes.
    pub total: Option<Total>,
    launch: Box<Launch>,
}

impl Operation {
    pub fn new(
        dtype: DType,
        shape: Shape,
        flops: f64,
        launch: impl Fn(Operands) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { dtype, shape, has_indices: false, is_exact: false, flops, total: None, launch: Box::new(launch) }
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

    /// Queues the operation. There is a tensor for each of the [`outputs`](Self::outputs).
    pub fn launch(&self, x: Input, vectors: &[AnyTensor], outputs: &mut [AnyTensor]) -> Result<()> {
        let (y, indices) = outputs.split_first_mut().expect("every operation has a `y`");
        (self.launch)(Operands { x, vectors, y, indices: indices.first_mut() })
    }
}

/// One operation for each tap of each window.
pub fn window_flops(output: Shape, kernel: &[usize]) -> f64 {
    kernel.iter().fold(output.elements() as f64, |flops, &size| flops * size as f64)
}
