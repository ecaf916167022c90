//! Memory to rotate a case's tensors through, so that a launch finds none of them in cache.

use crate::array::Array;
use crate::case::Case;
use crate::operators::Operands;
use crate::tensor::{AnyTensor, Input, Output, Part};
use anyhow::Result;
use std::collections::HashMap;
use tile_core::{DType, Device, Layout, Shape};

const ROTATED_BYTES: usize = 256 << 20;
const MOST_COPIES: usize = 256;
/// What a tensor of its own would have.
const ALIGNMENT: usize = 256;
/// Every input arena starts with the noise of this seed.
pub const SEED: u64 = 0;

/// A flat tensor and its length.
struct Arena(AnyTensor, usize);

/// An arena for each role and dtype. Cases share them, as filling one takes longer than a case.
#[derive(Default)]
pub struct Arenas(HashMap<(&'static str, DType), Arena>);

impl Arenas {
    pub fn rotation<'a>(&'a mut self, device: &Device, case: &'a Case) -> Result<Rotation<'a>> {
        let operation = &case.operation;
        self.reserve(device, "x", case.dtype, case.shape)?;
        for (role, dtype) in operation.outputs() {
            self.reserve(device, role, dtype, operation.shape)?;
        }
        let keys = [&("x", case.dtype), &("y", operation.dtype), &("indices", DType::I32)];
        let [Some(x), Some(y), indices] = self.0.get_disjoint_mut(keys) else { unreachable!("they were reserved") };
        let slots = |arena: &'a mut Arena, dtype, shape, layout| Slots::new(arena, dtype, shape, layout);
        let output = |arena, dtype| slots(arena, dtype, operation.shape, case.output_layout());
        Ok(Rotation {
            case,
            copies: ROTATED_BYTES.div_ceil(super::bytes(case).max(1)).clamp(2, MOST_COPIES),
            vectors: case.noise_vectors(device)?,
            x: slots(x, case.dtype, case.shape, case.layout),
            y: output(y, operation.dtype),
            indices: indices.filter(|_| operation.has_indices).map(|arena| output(arena, DType::I32)),
        })
    }

    fn reserve(&mut self, device: &Device, role: &'static str, dtype: DType, shape: Shape) -> Result<()> {
        let length = (ROTATED_BYTES / dtype.size()).max(shape.elements().next_multiple_of(ALIGNMENT / dtype.size()));
        if self.0.get(&(role, dtype)).is_none_or(|arena| arena.1 < length) {
            self.0.remove(&(role, dtype));
            let flat = Shape::new([length])?;
            let tensor = match role {
                "x" => AnyTensor::upload(device, &Array::noise(dtype, flat, SEED)?, Layout::ChannelsFirst)?,
                _ => AnyTensor::zeros(device, dtype, flat, Layout::ChannelsFirst)?,
            };
            self.0.insert((role, dtype), Arena(tensor, length));
        }
        Ok(())
    }
}

/// Places in an arena that each hold one tensor.
struct Slots<'a> {
    arena: &'a mut AnyTensor,
    first: Part,
    stride: usize,
    count: usize,
}

impl<'a> Slots<'a> {
    fn new(Arena(arena, length): &'a mut Arena, dtype: DType, shape: Shape, layout: Layout) -> Self {
        let stride = shape.elements().max(1).next_multiple_of(ALIGNMENT / dtype.size());
        Self { arena, first: Part { offset: 0, shape, layout }, stride, count: *length / stride }
    }

    fn part(&self, copy: usize) -> Option<Part> {
        Some(Part { offset: copy % self.count * self.stride, ..self.first })
    }

    fn output(&mut self, copy: usize) -> Output<'_> {
        let part = self.part(copy);
        Output(self.arena, part)
    }
}

/// One case's copies of its tensors.
pub struct Rotation<'a> {
    pub case: &'a Case,
    pub copies: usize,
    pub vectors: Vec<AnyTensor>,
    x: Slots<'a>,
    y: Slots<'a>,
    indices: Option<Slots<'a>>,
}

impl Rotation<'_> {
    /// The first copy of the input.
    pub fn input(&self) -> Input<'_> {
        Input(self.x.arena, self.x.part(0))
    }

    /// The noise in [`input`](Self::input), on another device.
    pub fn input_on(&self, device: &Device) -> Result<(AnyTensor, Option<Part>)> {
        let noise = Array::noise(self.case.dtype, Shape::new([self.case.shape.elements()])?, SEED)?;
        Ok((AnyTensor::upload(device, &noise, Layout::ChannelsFirst)?, self.x.part(0)))
    }

    /// Queues launches on one copy after another.
    pub fn launch(&mut self, launches: usize) -> tile_core::Result<()> {
        (0..self.copies).cycle().take(launches).try_for_each(|copy| {
            self.case.operation.launch(Operands {
                x: Input(self.x.arena, self.x.part(copy)),
                vectors: &self.vectors,
                y: self.y.output(copy),
                indices: self.indices.as_mut().map(|indices| indices.output(copy)),
            })
        })
    }
}
