//! Brings a device's clocks up before it is timed. Under Vulkan an H100 drops to a third of its speed after a few
//! seconds of light work, and takes a tenth of a second of heavy work to recover.

use super::{Dispatch, Gpu, Pipeline, Slice, Use, lock};
use crate::Result;
use std::sync::Arc;
use std::time::Duration;

/// One long chain of arithmetic, whose time is inverse to the clock.
const SPIN: &str = "
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) thread: u32) {
    var state = thread;
    for (var i = 0; i < 16384; i++) {
        state = state * state + 12345u;
    }
    if state == 0u {
        out[0] = state;
    }
}";

/// The dispatches between waits for the host. Clocks rise only if the device is seldom idle.
const BURST: usize = 16;
const FIRST_WARM_UP: Duration = Duration::from_millis(400);
const LONGEST_WARM_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Gauge {
    pipeline: Arc<Pipeline>,
    /// The chain's time at full speed.
    best: Option<Duration>,
}

impl Gpu {
    /// Returns at once if the device is still at full speed.
    pub fn warm_up(&self) -> Result<()> {
        if self.adapter.kind() == "software" {
            return Ok(());
        }
        let known = lock(&self.gauge).clone();
        let Gauge { pipeline, best } = match known {
            Some(gauge) => gauge,
            None => Gauge { pipeline: self.pipeline("clock probe", SPIN, &[true], &[])?, best: None },
        };
        let out = self.scratch(16)?;
        let spin = |groups: u32, count: usize| {
            let slices = vec![Slice { buffer: 0, offset: 0, size: 16 }];
            let (uniforms, numbers, overrun_word) = Default::default();
            let dispatch = Dispatch {
                pipeline: pipeline.clone(),
                groups: [groups, 1, 1],
                slices,
                uniforms,
                numbers,
                overrun_word,
            };
            self.time(|| self.run(&vec![dispatch; count], &[(&out, Use::Write)], &[]))
        };
        let (mut time, mut groups) = (spin(1, 1)?, 256);
        // By the device's clock, since only its work raises it.
        let mut spun = Duration::ZERO;
        let is_warm = |time: Duration, spun: Duration| match best {
            Some(best) => time <= best.mul_f64(1.03),
            None => spun >= FIRST_WARM_UP,
        };
        while !is_warm(time, spun) && spun < LONGEST_WARM_UP {
            let heavy = spin(groups, BURST)?;
            if heavy < Duration::from_millis(5) * BURST as u32 {
                groups = (groups * 2).min(65_535);
            }
            // A timer may be too coarse to see it.
            (time, spun) = (spin(1, 1)?, spun + heavy.max(Duration::from_millis(1)));
        }
        // A device that is too hot to get back to its best has a new best.
        let best = Some(best.filter(|_| is_warm(time, spun)).map_or(time, |best| best.min(time)));
        *lock(&self.gauge) = Some(Gauge { pipeline, best });
        Ok(())
    }
}
