//! Packs the words that a pass saves into one buffer, since a dispatch can bind only a few.

use crate::lower::Lowered;
use std::collections::HashMap;
use tile_abi::{Memory, Temporary};

#[derive(Default)]
pub struct Temporaries {
    pub buffers: Vec<Temporary>,
    /// The buffer of each of the lowering's temporaries, and its word there.
    homes: HashMap<Memory, (usize, usize)>,
}

impl Temporaries {
    pub fn of(lowered: &Lowered) -> Self {
        let mut packed = Self::default();
        for pass in &lowered.passes {
            let mut by_dims = HashMap::new();
            for store in pass.stores.iter().filter(|store| matches!(store.memory, Memory::Temporary(_))) {
                let buffer = *by_dims.entry(store.dims).or_insert_with(|| {
                    packed.buffers.push(Temporary { dims: store.dims.iter().collect(), words: 0 });
                    packed.buffers.len() - 1
                });
                packed.homes.insert(store.memory, (buffer, packed.buffers[buffer].words));
                packed.buffers[buffer].words += 1;
            }
        }
        packed
    }

    /// What the descriptor calls some memory of the IR, and which word of each point it is.
    pub fn locate(&self, memory: Memory) -> (Memory, usize) {
        self.homes.get(&memory).map_or((memory, 0), |&(buffer, word)| (Memory::Temporary(buffer), word))
    }
}
