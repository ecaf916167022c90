//! Measures the two numbers that bound every kernel here: the cost of a dispatch, and the bandwidth of memory.

use super::{Dispatch, Gpu, Slice, Use, check_can_block};
use crate::{Error, Result};
use rayon::prelude::*;
use std::hint::black_box;
use std::time::{Duration, Instant};

const COPY_BYTES: u64 = 256 << 20;
const CHAIN: u32 = 256;

const EMPTY: &str = "
@group(0) @binding(0) var<uniform> launch: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(1)
fn main() {
    if launch.x != 0u {
        out[0] = launch.x;
    }
}";

const COPY: &str = "
@group(0) @binding(1) var<storage, read> x: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4<u32>>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let first = (group.y * ROW + group.x) * THREADS * VECTORS + thread;
    var vectors: array<vec4<u32>, VECTORS>;
    for (var i = 0u; i < VECTORS; i++) {
        vectors[i] = x[first + i * THREADS];
    }
    for (var i = 0u; i < VECTORS; i++) {
        out[first + i * THREADS] = vectors[i];
    }
}";

/// The least time in which a device could do some work, as [`Device::speed_limit`](crate::Device::speed_limit)
/// measured it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpeedLimit {
    dispatch: Duration,
    bytes_per_second: f64,
}

impl SpeedLimit {
    /// The time of an empty dispatch that waits for the one before it.
    pub fn dispatch(&self) -> Duration {
        self.dispatch
    }

    /// The best bandwidth of a 256 MiB copy, counting the bytes read and the bytes written.
    pub fn bytes_per_second(&self) -> f64 {
        self.bytes_per_second
    }

    /// The time of one dispatch that reads and writes `bytes` in all.
    pub fn time_for(&self, bytes: u64) -> Duration {
        let moving = Duration::try_from_secs_f64(bytes as f64 / self.bytes_per_second);
        self.dispatch.saturating_add(moving.unwrap_or(Duration::MAX))
    }

    fn new(dispatch: Duration, copied: u64, copy: Duration) -> Self {
        Self { dispatch, bytes_per_second: 2.0 * copied as f64 / copy.as_secs_f64().max(1e-9) }
    }

    pub(crate) fn of_cpu() -> Result<Self> {
        check_can_block("timing")?;
        let clock = |work: &mut dyn FnMut()| {
            let start = Instant::now();
            work();
            start.elapsed()
        };
        let mut empty = || (0..CHAIN).for_each(|_| drop(black_box(rayon::broadcast(|_| ()))));
        let dispatch = median_of_five(|| Ok(clock(&mut empty)))? / CHAIN;

        let allocate = || bytemuck::try_zeroed_vec::<u8>(COPY_BYTES as usize).map_err(|()| Error::OutOfMemory);
        let (mut from, mut to) = (allocate()?, allocate()?);
        // Untouched pages are all one page, which is always in cache.
        from.fill(1);
        let mut copy = || {
            let chunks = black_box(&mut to).par_chunks_mut(1 << 20).zip(from.par_chunks(1 << 20));
            chunks.for_each(|(to, from)| to.copy_from_slice(from));
        };
        let best = (0..5).map(|_| clock(&mut copy)).fold(Duration::MAX, Duration::min);
        Ok(Self::new(dispatch, COPY_BYTES, best))
    }
}

fn median_of_five(mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = [measure()?, measure()?, measure()?, measure()?, measure()?];
    times.sort();
    Ok(times[2])
}

impl Gpu {
    pub fn speed_limit(&self) -> Result<SpeedLimit> {
        let bytes = COPY_BYTES.min(1 << self.capabilities.limits.buffer_bytes.ilog2());
        self.warm_up()?;
        let copy = self.best_copy(bytes)?;
        Ok(SpeedLimit::new(self.empty_dispatch()?, bytes, copy))
    }

    fn empty_dispatch(&self) -> Result<Duration> {
        let out = self.scratch(16)?;
        let dispatch = [Dispatch {
            pipeline: self.pipeline("empty probe", EMPTY, &[true], &[])?,
            groups: [1; 3],
            slices: vec![Slice { buffer: 0, offset: 0, size: 16 }],
            uniforms: vec![0; 4],
            numbers: Vec::new(),
            overrun_word: None,
        }];
        let chain = || (0..CHAIN).try_for_each(|_| self.run(&dispatch, &[(&out, Use::Write)], &[]));
        Ok(median_of_five(|| self.time(chain))? / CHAIN)
    }

    fn best_copy(&self, bytes: u64) -> Result<Duration> {
        const ROW: u64 = 256;
        let (from, to) = (self.scratch(bytes)?, self.scratch(bytes)?);
        let piece = bytes.min(1 << self.capabilities.limits.binding_bytes.ilog2());
        let mut best = Duration::MAX;
        for (threads, vectors) in [(256, 1), (256, 2), (256, 4), (512, 1), (1024, 1)] {
            let threads = threads.min(1 << self.capabilities.limits.max_threads.ilog2());
            let wgsl = format!("const THREADS = {threads}u;\nconst VECTORS = {vectors}u;\nconst ROW = {ROW}u;{COPY}");
            let pipeline = self.pipeline("copy probe", &wgsl, &[false, true], &[])?;
            let dispatch = |index| Dispatch {
                pipeline: pipeline.clone(),
                groups: [ROW as u32, (piece / (16 * threads * vectors * ROW)) as u32, 1],
                slices: [0, 1].map(|buffer| Slice { buffer, offset: index * piece, size: piece }).into(),
                uniforms: Vec::new(),
                numbers: Vec::new(),
                overrun_word: None,
            };
            let dispatches: Vec<_> = (0..bytes / piece).map(dispatch).collect();
            let copy = || self.run(&dispatches, &[(&from, Use::Read), (&to, Use::Write)], &[]);
            let once = self.time(copy)?;
            best = best.min(once);
            // A software adapter takes so long that one copy says enough.
            if once < Duration::from_millis(20) {
                best = best.min(median_of_five(|| self.time(|| (0..16).try_for_each(|_| copy())))? / 16);
            }
        }
        Ok(best)
    }
}
