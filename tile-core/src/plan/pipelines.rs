//! The pipelines of a device's launches, which are built once and cached.

use super::blueprint::Step;
use super::shader::{Shader, shader};
use super::textures::Textures;
use super::{Cache, Request};
use crate::Result;
use crate::gpu::{Gpu, Pipeline};
use foldhash::HashSet;
use std::sync::Arc;
use std::thread;

const PIPELINE_BYTES: usize = 1 << 30;
/// The most pipelines of one launch that are built at once.
const BUILDERS: usize = 8;
/// As much as a main thread has, since naga and the drivers recurse.
const BUILDER_STACK: usize = 8 << 20;

/// The address of the module, which is a static, its header, and whether it is simplified.
type Key = (usize, String, bool);
type Built = (Arc<Pipeline>, Arc<Shader>);

#[derive(Default)]
pub(super) struct Pipelines(Cache<Key, Built, PIPELINE_BYTES>);

fn key(step: &Step, textures: &Textures) -> Key {
    (std::ptr::from_ref(step.module).addr(), step.header.clone() + &textures.header, step.is_simplified)
}

impl Pipelines {
    pub fn sweeps(&self) -> u64 {
        self.0.sweeps()
    }

    pub fn get(&self, gpu: &Gpu, request: Request, step: &Step) -> Result<Built> {
        let textures = Textures::of(request, step)?;
        let key = key(step, &textures);
        if let Some(built) = self.0.get(&key) {
            return Ok(built);
        }
        let shader = shader(step, &textures, gpu.capabilities())?;
        // What follows the pass's own buffers is scratch, and the words that overruns are reported in.
        let buffers = step.slices.len() + usize::from(step.pass.checks_turns);
        let written = (0..buffers).map(|index| step.pass.bindings.get(index).is_none_or(|it| it.written));
        let label = request.instance(step.schedule).to_string();
        let pipeline = gpu.pipeline(&label, &shader.wgsl, &Vec::from_iter(written), &textures.slots)?;
        let (bytes, built) = (pipeline.bytes + shader.wgsl.len(), (pipeline, Arc::new(shader)));
        self.0.insert(key, built.clone(), bytes);
        Ok(built)
    }

    /// Fills the cache, so that a first call waits only for its slowest pipeline. One that fails here, or gets no thread,
    /// is left to [`get`](Self::get). The threads are not rayon's, which may all be waiting for this caller.
    pub fn build_side_by_side(&self, gpu: &Gpu, request: Request, steps: &[Step]) {
        if steps.len() < 2 || cfg!(target_family = "wasm") {
            return;
        }
        let mut seen = HashSet::default();
        let is_missing = |step: &&Step| {
            let key = Textures::of(request, step).map(|textures| key(step, &textures));
            key.is_ok_and(|key| self.0.get(&key).is_none() && seen.insert(key))
        };
        let missing = Vec::from_iter(steps.iter().filter(is_missing));
        for batch in missing.chunks(BUILDERS).filter(|batch| batch.len() > 1) {
            thread::scope(|scope| {
                for step in batch {
                    let builder = thread::Builder::new().name("tile pipeline".to_owned()).stack_size(BUILDER_STACK);
                    let _ = builder.spawn_scoped(scope, || self.get(gpu, request, step));
                }
            });
        }
    }
}
