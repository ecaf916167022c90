//! Memory to rotate a case's inputs through, so that a launch does not find them in cache.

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
/// The seed of an arena's noise.
const ARENA_SEED: u64 = 0;

/// A flat tensor of each kind of noise, and its length. Cases share them, as filling one takes
/// longer than timing a case.
#[derive(Default)]
pub struct Arenas(HashMap<Noise, (AnyTensor, usize)>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Noise {
    dtype: DType,
    /// Set for indices.
    end: Option<usize>,
    pub seed: u64,
}

impl Noise {
    /// A shorter one is the start of a longer one.
    fn tensor(self, device: &Device, length: usize) -> Result<AnyTensor> {
        let shape = Shape::new([length])?;
        let array = match self.end {
            Some(end) => Array::indices(shape, end, self.seed)?,
            None => Array::noise(self.dtype, shape, self.seed)?,
        };
        Ok(AnyTensor::upload(device, &array, Layout::ChannelsFirst)?)
    }
}

impl Arenas {
    pub fn rotation<'a>(&'a mut self, device: &Device, case: &'a Case) -> Result<Rotation<'a>> {
        let (dtype, mut stride, mut slots) = (case.dtype, 0, Vec::new());
        let shared = Noise { dtype, end: case.index_end("x"), seed: ARENA_SEED };
        for (position, (name, part)) in (0..).zip(case.inputs()) {
            // A bias, a norm's weight or a list of indices is too small to matter.
            if name != "x" && part.shape.len() == 1 {
                let noise = Noise { dtype: part.dtype, end: case.index_end(name), seed: position };
                slots.push(Slot { part, noise, own: Some(noise.tensor(device, part.shape[0])?) });
            } else {
                slots.push(Slot { part: Part { offset: stride, ..part }, noise: shared, own: None });
                stride += part.shape.elements().max(1).next_multiple_of(ALIGNMENT / dtype.size());
            }
        }
        let length = stride.max(ROTATED_BYTES / dtype.size());
        self.0.retain(|&other, (_, held)| if other == shared { *held >= length } else { other.end.is_none() });
        let (arena, _) = match self.0.entry(shared) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) => place.insert((shared.tensor(device, length)?, length)),
        };
        let outputs = case.allocate(device)?;
        Ok(Rotation { case, copies: (length / stride).min(MOST_COPIES), slots, arena, stride, last: 0, outputs })
    }
}

/// Where the first copy of an input is.
pub struct Slot {
    pub part: Part,
    /// What it is a part of.
    pub noise: Noise,
    /// Set for one that is not in the arena, and does not rotate.
    own: Option<AnyTensor>,
}

/// One case's tensors.
pub struct Rotation<'a> {
    pub case: &'a Case,
    /// Of the inputs.
    pub copies: usize,
    pub slots: Vec<Slot>,
    arena: &'a AnyTensor,
    stride: usize,
    /// The copy that the last launch read.
    last: usize,
    outputs: Vec<AnyTensor>,
}

fn inputs_at<'a>(slots: &'a [Slot], arena: &'a AnyTensor, offset: usize) -> Vec<Input<'a>> {
    let input = |Slot { part, own, .. }: &'a Slot| match own {
        Some(tensor) => Input(tensor, *part),
        None => Input(arena, Part { offset: offset + part.offset, ..*part }),
    };
    slots.iter().map(input).collect()
}

impl Rotation<'_> {
    pub fn inputs(&self, copy: usize) -> Vec<Input<'_>> {
        inputs_at(&self.slots, self.arena, copy * self.stride)
    }

    /// The outputs that the CPU gives for copy 0.
    pub fn run_on_cpu(&self) -> Result<Vec<AnyTensor>> {
        let (case, cpu) = (self.case, Device::cpu());
        let filled = |Slot { part, noise, .. }: &Slot| noise.tensor(&cpu, part.offset + part.shape.elements());
        let tensors = self.slots.iter().map(filled).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = tensors.iter().zip(&self.slots).map(|(tensor, slot)| Input(tensor, slot.part)).collect();
        let mut outputs = case.allocate(&cpu)?;
        case.operation.launch(&inputs, &mut outputs)?;
        Ok(outputs)
    }

    /// Queues launches on one copy after another.
    pub fn launch(&mut self, launches: usize) -> tile_core::Result<()> {
        (0..launches).try_for_each(|_| {
            self.last = (self.last + 1) % self.copies;
            self.case.operation.launch(&inputs_at(&self.slots, self.arena, self.last * self.stride), &mut self.outputs)
        })
    }
}
