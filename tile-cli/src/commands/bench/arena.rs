//! Memory to rotate a case's input through, so that a launch does not find it in cache.

use crate::array::Array;
use crate::case::Case;
use crate::tensor::{AnyTensor, Input, Part};
use anyhow::Result;
use std::collections::hash_map::{Entry, HashMap};
use tile_core::{DType, Device, Layout, Shape};

const ROTATED_BYTES: usize = 256 << 20;
const MOST_COPIES: usize = 256;
/// What a tensor of its own would have.
const ALIGNMENT: usize = 256;

/// A flat tensor of noise for each dtype, and its length. Cases share them, as filling one takes
/// longer than timing a case.
#[derive(Default)]
pub struct Arenas(HashMap<DType, (AnyTensor, usize)>);

/// A shorter one is the start of a longer one.
fn noise(device: &Device, dtype: DType, length: usize) -> Result<AnyTensor> {
    Ok(AnyTensor::upload(device, &Array::noise(dtype, Shape::new([length])?, 0)?, Layout::ChannelsFirst)?)
}

impl Arenas {
    pub fn rotation<'a>(&'a mut self, device: &Device, case: &'a Case) -> Result<Rotation<'a>> {
        let Case { dtype, shape, layout, .. } = *case;
        let stride = shape.elements().max(1).next_multiple_of(ALIGNMENT / dtype.size());
        let length = stride.max(ROTATED_BYTES / dtype.size());
        self.0.retain(|&other, (_, held)| other != dtype || *held >= length);
        let (arena, _) = match self.0.entry(dtype) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) => place.insert((noise(device, dtype, length)?, length)),
        };
        Ok(Rotation {
            case,
            copies: (length / stride).min(MOST_COPIES),
            vectors: case.noise_vectors(device)?,
            arena,
            first: Part { offset: 0, shape, layout },
            stride,
            last: 0,
            outputs: case.operation.allocate(device, case.output_layout())?,
        })
    }
}

/// One case's tensors.
pub struct Rotation<'a> {
    pub case: &'a Case,
    /// Of the input.
    pub copies: usize,
    pub vectors: Vec<AnyTensor>,
    arena: &'a AnyTensor,
    first: Part,
    stride: usize,
    /// The copy that the last launch read.
    last: usize,
    outputs: Vec<AnyTensor>,
}

impl<'a> Rotation<'a> {
    pub fn input(&self, copy: usize) -> Input<'a> {
        Input(self.arena, Some(Part { offset: copy * self.stride, ..self.first }))
    }

    /// The outputs that the CPU gives for copy 0.
    pub fn run_on_cpu(&self) -> Result<Vec<AnyTensor>> {
        let (case, cpu) = (self.case, Device::cpu());
        let x = noise(&cpu, case.dtype, case.shape.elements())?;
        case.run(&cpu, Input(&x, Some(self.first)), &case.noise_vectors(&cpu)?)
    }

    /// Queues launches on one copy after another.
    pub fn launch(&mut self, launches: usize) -> tile_core::Result<()> {
        (0..launches).try_for_each(|_| {
            self.last = (self.last + 1) % self.copies;
            self.case.operation.launch(self.input(self.last), &self.vectors, &mut self.outputs)
        })
    }
}
