//! The runtime alone, under handwritten shaders. Each test opens its own device, as it looks at the device's pool.

use super::{Buffer, Dispatch, Gpu, Pipeline, Slice, Use};
use crate::{Device, Error};
use std::sync::Arc;
use std::time::Duration;

const ADD: &str = "
@group(0) @binding(0) var<uniform> launch: vec4<u32>;
@group(0) @binding(1) var<storage, read> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    out[i] = x[i] + launch.y;
}";

struct Rig {
    gpu: Arc<Gpu>,
    add: Arc<Pipeline>,
}

impl Rig {
    /// Runs a test, unless there is no adapter, which `tile_test_support` reports or fails on.
    fn test(test: impl FnOnce(&Self)) {
        if !tile_test_support::gpus().is_empty() {
            let gpu = Device::gpu().unwrap().as_gpu().unwrap().clone();
            test(&Self { add: gpu.pipeline("add", ADD, &[false, true], &[]).unwrap(), gpu });
        }
    }

    fn dispatch(&self) -> Dispatch {
        Dispatch {
            pipeline: self.add.clone(),
            groups: [1; 3],
            slices: [0, 1].map(|buffer| Slice { buffer, offset: 0, size: 16 }).into(),
            uniforms: vec![0; 4],
            numbers: vec![(1, 0)],
            overrun_word: None,
        }
    }

    fn add(&self, x: &Buffer, number: u32, out: &Buffer, usage: Use) -> crate::Result<()> {
        self.gpu.run(&[self.dispatch()], &[(x, Use::Read), (out, usage)], &[number])
    }

    fn upload(&self, words: &[u32]) -> Buffer {
        self.gpu.upload(bytemuck::cast_slice(words)).unwrap()
    }

    fn read(&self, buffer: &Buffer) -> crate::Result<Vec<u32>> {
        self.gpu.read(buffer, 0..buffer.bytes())?.wait(&self.gpu, bytemuck::pod_collect_to_vec)
    }
}

#[test]
fn launches_run_in_order_across_batches_with_their_own_numbers() {
    Rig::test(|rig| {
        let (a, b) = (rig.upload(&[0, 1, 2, 3]), rig.gpu.zeroed(16).unwrap());
        for step in 0..1500 {
            rig.add(&a, step, &b, Use::Overwrite).unwrap();
            rig.add(&b, step / 2 * 2, &a, Use::Overwrite).unwrap();
        }
        let total: u32 = (0..1500).map(|step| step + step / 2 * 2).sum();
        assert_eq!(rig.read(&a).unwrap(), [total, total + 1, total + 2, total + 3]);
    });
}

#[test]
fn one_timed_launch_may_have_more_uniforms_than_a_batch_holds() {
    Rig::test(|rig| {
        let (x, out) = (rig.upload(&[0; 4]), rig.gpu.zeroed(600 * 256).unwrap());
        let dispatch = |index: u32| {
            let mut dispatch = Dispatch { uniforms: vec![index; 1024], numbers: Vec::new(), ..rig.dispatch() };
            dispatch.slices[1].offset = u64::from(index) * 256;
            dispatch
        };
        let dispatches: Vec<_> = (0..600).map(dispatch).collect();
        let time = rig.gpu.time(|| rig.gpu.run(&dispatches, &[(&x, Use::Read), (&out, Use::Write)], &[])).unwrap();
        assert!(time > Duration::ZERO);
        assert!(rig.read(&out).unwrap().into_iter().step_by(64).eq(0..600));
    });
}

#[test]
fn a_reused_buffer_reads_as_zeros_where_it_was_not_written() {
    Rig::test(|rig| {
        let x = rig.upload(&[1, 2, 3, 4]);
        drop(rig.upload(&[9; 8]));
        assert_eq!(rig.gpu.pool.held().1, 1);
        let out = rig.gpu.zeroed(32).unwrap();
        assert_eq!(rig.gpu.pool.held().1, 0);
        rig.add(&x, 0, &out, Use::Write).unwrap();
        assert_eq!(rig.read(&out).unwrap(), [1, 2, 3, 4, 0, 0, 0, 0]);
    });
}

#[test]
fn a_launch_that_is_prepared_or_refused_does_not_count_as_an_overwrite() {
    Rig::test(|rig| {
        let x = rig.upload(&[1; 4]);
        drop(rig.upload(&[9; 4]));
        let out = rig.gpu.zeroed(16).unwrap();
        rig.gpu.prepare(|| rig.add(&x, 0, &out, Use::Overwrite)).unwrap();
        let mut outside = rig.dispatch();
        outside.slices[0].size = 1 << 20;
        let refused = rig.gpu.run(&[outside], &[(&x, Use::Read), (&out, Use::Overwrite)], &[0]);
        assert!(matches!(refused, Err(Error::Rejected(_))), "{refused:?}");
        assert_eq!(rig.read(&out).unwrap(), [0; 4]);
    });
}

#[test]
fn a_failed_batch_fails_its_outputs_until_they_are_overwritten() {
    Rig::test(|rig| {
        let (x, out, next) = (rig.upload(&[1; 4]), rig.gpu.zeroed(16).unwrap(), rig.gpu.zeroed(16).unwrap());
        rig.gpu.flush().unwrap();
        let too_wide = Dispatch { groups: [u32::MAX, 1, 1], ..rig.dispatch() };
        rig.gpu.run(&[too_wide], &[(&x, Use::Read), (&out, Use::Overwrite)], &[0]).unwrap();
        let error = rig.gpu.flush().unwrap_err();
        assert!(matches!(error, Error::Rejected(_)), "{error:?}");
        assert_eq!(rig.read(&out), Err(error.clone()));
        assert_eq!(rig.add(&out, 0, &next, Use::Overwrite), Err(error));
        rig.add(&x, 1, &out, Use::Overwrite).unwrap();
        assert_eq!(rig.read(&out).unwrap(), [2; 4]);
    });
}

#[test]
fn a_pipeline_that_fails_to_build_leaves_the_device_usable() {
    Rig::test(|rig| {
        let too_wide = ADD.replace("workgroup_size(4)", "workgroup_size(1000000)");
        for (wgsl, written) in [("not wgsl", [false, true]), (&too_wide, [false, true]), (ADD, [false, false])] {
            assert!(matches!(rig.gpu.pipeline("broken", wgsl, &written, &[]), Err(Error::Pipeline(_))));
        }
        assert_eq!(rig.read(&rig.upload(&[7])).unwrap(), [7]);
    });
}

#[test]
fn a_written_buffer_cannot_be_bound_twice() {
    Rig::test(|rig| {
        let x = rig.upload(&[1; 4]);
        assert!(matches!(rig.add(&x, 0, &x, Use::Write), Err(Error::Argument { .. })));
    });
}

#[test]
fn the_pool_and_the_bind_groups_are_bounded() {
    Rig::test(|rig| {
        let x = rig.upload(&[1; 4]);
        let outputs: Vec<_> = (0..5000).map(|_| rig.gpu.zeroed(16).unwrap()).collect();
        outputs.iter().for_each(|out| rig.add(&x, 0, out, Use::Overwrite).unwrap());
        assert!(rig.gpu.pool.held().2 <= 4096);
        drop(outputs);
        // A bind group outlives its tensor only while the pool keeps the buffer.
        assert_eq!(rig.gpu.pool.held(), (256 * 256, 256, 256));

        let large: Vec<_> = (0..20).map(|_| rig.gpu.scratch(64 << 20).unwrap()).collect();
        drop(large);
        let (bytes, _, bind_groups) = rig.gpu.pool.held();
        assert!(bytes <= 1 << 30 && bind_groups == 0, "{bytes} bytes, {bind_groups} bind groups");
    });
}
