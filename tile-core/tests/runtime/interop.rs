//! Sharing a device with an application. This file is compiled for each version of wgpu.

use super::tile_wgpu::{self, wgpu};
use crate::kernels::{add, advance, row_sums};
use std::sync::Mutex;
use std::sync::mpsc::channel;
use tile_core::prelude::*;
use tile_core::{Error, Lowering, Schedule};
use wgpu::BufferUsages;

/// An application's own device, with WebGPU's default limits.
struct App {
    instance: wgpu::Instance,
    device: wgpu::Device,
    queue: wgpu::Queue,
    tile: Device,
}

impl App {
    /// Runs a test, unless there is no adapter, which `tile_test_support` reports or fails on.
    fn test(test: impl FnOnce(Self)) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if !tile_test_support::gpus().is_empty() {
            let _guard = ONE_AT_A_TIME.lock();
            test(Self::on(wgpu::Instance::default()));
        }
    }

    fn on(instance: wgpu::Instance) -> Self {
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        Self { tile: tile_wgpu::device(&device, &queue).unwrap(), instance, device, queue }
    }

    fn empty(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    fn buffer<T: bytemuck::Pod>(&self, values: &[T]) -> wgpu::Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = self.empty(size_of_val(values) as u64, usage);
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(values));
        buffer
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Reads a whole buffer without tile.
    fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        let staging = self.empty(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None);
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).unwrap())
    }
}

#[test]
fn a_launch_writes_a_wrapped_tensor_and_nothing_around_it() {
    App::test(|app| {
        let half = |value: usize| f16::from_f32(value as f32);
        // The last ones end with the buffer, whose size is not a multiple of 16.
        for (offset, len) in [(0, 5), (1, 8), (3, 7), (8, 16), (129, 33), (160, 6), (159, 7), (0, 166)] {
            let (from, to) = (app.buffer(&(0..166).map(half).collect::<Vec<_>>()), app.buffer(&[half(999); 166]));
            let wrap = |buffer| tile_wgpu::tensor::<f16>(&app.tile, buffer, offset as u64 * 2, [1, len]).unwrap();
            let (x, mut out) = (wrap(&from), wrap(&to));
            add::launch(&app.tile, &x, &x, &mut out).unwrap();
            assert_eq!(tile_wgpu::buffer(&out).unwrap(), (to.clone(), offset as u64 * 2));
            let inside = offset..offset + len;
            let expected: Vec<_> = (0..166).map(|at| half(if inside.contains(&at) { 2 * at } else { 999 })).collect();
            assert_eq!(app.read::<f16>(&to), expected, "{len} at {offset}");
            assert_eq!(out.to_vec().unwrap(), expected[inside]);
        }
    });
}

#[test]
fn a_tensors_buffer_shows_no_earlier_tensor_and_serves_no_later_one() {
    App::test(|app| {
        drop(Tensor::from_slice(&app.tile, [256], &[0xff_u8; 256]).unwrap());
        let (buffer, _) = tile_wgpu::buffer(&Tensor::full(&app.tile, [5], 1_u8).unwrap()).unwrap();
        let later = [(); 3].map(|()| Tensor::from_slice(&app.tile, [256], &[0xee_u8; 256]).unwrap());
        app.tile.synchronize().unwrap();
        let bytes = app.read::<u8>(&buffer);
        assert!(bytes[..5] == [1; 5] && bytes[5..].iter().all(|&byte| byte == 0), "{bytes:?}");
        drop(later);
    });
}

#[test]
fn recorded_launches_run_in_their_place_in_the_encoder() {
    App::test(|app| {
        let (state, early, late) = (app.buffer(&[0_u32; 4]), app.buffer(&[2_u32; 4]), app.buffer(&[0_u32; 4]));
        let mut tensor = tile_wgpu::tensor::<u32>(&app.tile, &state, 0, [4]).unwrap();
        let mut encoders = [app.encoder(), app.encoder()];
        encoders[0].copy_buffer_to_buffer(&early, 0, &state, 0, None);
        for (step, encoder) in (1..).zip(&mut encoders) {
            let twice = || (0..2).try_for_each(|again| advance::launch(&app.tile, step + 10 * again, &mut tensor));
            tile_wgpu::record(&app.tile, encoder, twice).unwrap();
        }
        encoders[1].copy_buffer_to_buffer(&state, 0, &late, 0, None);
        assert_eq!(tensor.to_vec().unwrap(), [0; 4]);
        app.queue.submit(encoders.map(wgpu::CommandEncoder::finish));
        assert_eq!(app.read::<u32>(&late), [(((2 * 31 + 1) * 31 + 11) * 31 + 2) * 31 + 12; 4]);
    });
}

#[test]
fn a_recording_keeps_its_temporaries_until_it_has_run() {
    App::test(|app| {
        let (tile, mut encoder) = (&app.tile, app.encoder());
        let sums = tile_wgpu::record(tile, &mut encoder, || {
            let x = Tensor::from_slice(tile, [2, 50_000], &[1.0; 100_000])?;
            let (mut doubled, mut sums) = (Tensor::zeros(tile, [2, 50_000])?, Tensor::zeros(tile, [2])?);
            add::launch(tile, &x, &x, &mut doubled)?;
            Schedule::from(Lowering::Split).pin(|| row_sums::launch(tile, &doubled, &mut sums))?;
            Ok(sums)
        });
        let others = [100_000, 100_000, 64].map(|len| Tensor::from_vec(tile, [len], vec![7.0_f32; len]).unwrap());
        tile.flush().unwrap();
        app.queue.submit([encoder.finish()]);
        assert_eq!(sums.unwrap().to_vec().unwrap(), [100_000.0; 2]);
        assert!(others.iter().all(|other| other.to_vec().unwrap().iter().all(|&value| value == 7.0)));
    });
}

#[tile_kernel]
fn halve_until_odd<N: Grid>(x: InOut<u32, (N,)>) {
    x.store(x.load().map(|mut n| {
        while n % 2 == 0 {
            n /= 2;
        }
        n
    }));
}

#[test]
fn a_recorded_loop_that_does_not_end_is_reported_once_it_has_run() {
    App::test(|app| {
        let (mut x, mut encoder) = (Tensor::from_slice(&app.tile, [2], &[12, 0]).unwrap(), app.encoder());
        tile_wgpu::record(&app.tile, &mut encoder, || halve_until_odd::launch(&app.tile, &mut x)).unwrap();
        assert_eq!(app.tile.synchronize(), Ok(()));
        app.queue.submit([encoder.finish()]);
        assert!(matches!(x.to_vec(), Err(Error::TooManyTurns { .. })));
        assert_eq!(app.tile.synchronize(), Ok(()));
    });
}

#[test]
fn an_encoder_that_is_never_submitted_leaves_zeros() {
    App::test(|app| {
        let x = Tensor::from_slice(&app.tile, [1, 4], &[1; 4]).unwrap();
        drop(Tensor::from_slice(&app.tile, [1, 4], &[9; 4]).unwrap());
        let mut out = Tensor::zeros(&app.tile, [1, 4]).unwrap();
        tile_wgpu::record(&app.tile, &mut app.encoder(), || add::launch(&app.tile, &x, &x, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [0; 4]);
    });
}

#[test]
fn recording_nests_with_the_other_scopes_or_is_refused() {
    App::test(|app| {
        let (tile, mut encoder) = (&app.tile, app.encoder());
        let mut state = Tensor::<u32>::zeros(tile, [1]).unwrap();
        let mut step = |step| advance::launch(tile, step, &mut state);
        let timed_inside = tile_wgpu::record(tile, &mut encoder, || tile.time(|| step(1)));
        let timed_around = tile.time(|| tile_wgpu::record(tile, &mut encoder, || step(2)));
        assert!(matches!((timed_inside, timed_around), (Err(Error::Unsupported(_)), Err(Error::Unsupported(_)))));
        tile.prepare(|| tile_wgpu::record(tile, &mut encoder, || step(3))).unwrap();
        let prepared_inside = || step(4).and_then(|()| tile.prepare(|| step(5))).and_then(|()| step(6));
        tile_wgpu::record(tile, &mut encoder, prepared_inside).unwrap();
        app.queue.submit([encoder.finish()]);
        assert_eq!(state.to_vec().unwrap(), [4 * 31 + 6]);
    });
}

#[test]
fn a_recorded_launch_gives_a_value_to_a_tensor_from_prepare() {
    App::test(|app| {
        let (tile, mut encoder, mut made) = (&app.tile, app.encoder(), None);
        tile.prepare(|| Tensor::full(tile, [4], 3).map(|tensor| made = Some(tensor))).unwrap();
        let mut made = made.unwrap();
        tile_wgpu::record(tile, &mut encoder, || made.as_view_mut().fill(5)).unwrap();
        app.queue.submit([encoder.finish()]);
        assert_eq!(made.to_vec().unwrap(), [5; 4]);
    });
}

#[test]
fn a_callback_is_outside_the_scope_that_sets_it_off() {
    App::test(|app| {
        let ((tell, told), tile) = (channel(), app.tile.clone());
        let staging = app.empty(4, BufferUsages::MAP_READ);
        app.queue.submit([]);
        staging.map_async(wgpu::MapMode::Read, .., move |_| tell.send(Tensor::full(&tile, [1], 7)).unwrap());
        app.tile.prepare(|| app.tile.synchronize()).unwrap();
        assert_eq!(told.try_recv().unwrap().unwrap().to_vec().unwrap(), [7]);
    });
}

#[test]
fn dropping_the_device_submits_its_launches() {
    App::test(|app| {
        let (state, tile) = (app.buffer(&[1_u32; 4]), tile_wgpu::device(&app.device, &app.queue).unwrap());
        advance::launch(&tile, 1, &mut tile_wgpu::tensor(&tile, &state, 0, [4]).unwrap()).unwrap();
        drop(tile);
        assert_eq!(app.read::<u32>(&state), [32; 4]);
    });
}

#[test]
fn a_callback_that_calls_tile_gets_an_answer_and_no_deadlock() {
    App::test(|app| {
        let ((tell, told), tile) = (channel(), app.tile.clone());
        let mut state = Tensor::<u32>::zeros(&app.tile, [4]).unwrap();
        app.queue.submit([app.encoder().finish()]);
        app.queue.on_submitted_work_done(move || tell.send(tile.flush()).unwrap());
        // Enough batches that one waits for room, which runs the callback if no submission has.
        (0..2000).for_each(|_| advance::launch(&app.tile, 0, &mut state).unwrap());
        assert!(matches!(told.try_recv(), Ok(Err(Error::Unsupported(_)))));
        assert_eq!(state.to_vec().unwrap(), [0; 4]);
    });
}

#[test]
fn unsuitable_buffers_are_refused() {
    App::test(|app| {
        let wrap = |buffer: &wgpu::Buffer, offset, len| tile_wgpu::tensor::<i32>(&app.tile, buffer, offset, [1, len]);
        let buffer = app.buffer(&[0; 128]);
        for (offset, len) in [(2, 1), (0, 129), (512, 1), (516, 0), (u64::MAX - 3, 1)] {
            assert!(matches!(wrap(&buffer, offset, len), Err(Error::Argument { .. })), "{len} at {offset}");
        }
        assert!(matches!(wrap(&app.empty(16, BufferUsages::UNIFORM), 0, 1), Err(Error::Argument { .. })));
        assert!(matches!(tile_wgpu::tensor::<i32>(&Device::cpu(), &buffer, 0, [1]), Err(Error::Argument { .. })));
        assert!(matches!(wrap(&App::on(app.instance.clone()).buffer(&[0]), 0, 1), Err(Error::Rejected(_))));

        let (x, mut out) = (wrap(&buffer, 0, 4).unwrap(), wrap(&buffer, 256, 4).unwrap());
        assert!(add::launch(&app.tile, &x, &x, &mut out).unwrap_err().to_string().contains("bound twice"));

        let mut out = wrap(&app.empty(16, BufferUsages::STORAGE), 0, 4).unwrap();
        add::launch(&app.tile, &x, &x, &mut out).unwrap();
        assert!(out.to_vec().unwrap_err().to_string().contains("COPY_SRC"));
        assert_eq!(out.as_view().to_tensor().unwrap().to_vec().unwrap(), [0; 4]);
    });
}

#[test]
fn the_queue_of_another_device_is_refused() {
    App::test(|app| {
        for other in [App::on(app.instance.clone()), App::on(wgpu::Instance::default())] {
            let error = tile_wgpu::device(&app.device, &other.queue).unwrap_err();
            assert_eq!(
                error.to_string(),
                "the queue is another device's, but must be the one that came with the device"
            );
            assert_eq!(other.read::<u32>(&other.buffer(&[7_u32])), [7]);
        }
    });
}

#[test]
fn a_launch_with_no_buffer_left_for_its_uniforms_is_too_large() {
    App::test(|app| {
        let add_with = |buffers| {
            let limits = wgpu::Limits {
                max_buffers_and_acceleration_structures_per_shader_stage: buffers,
                ..Default::default()
            };
            let adapter = pollster::block_on(app.instance.request_adapter(&Default::default())).unwrap();
            let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
            let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
            let tile = tile_wgpu::device(&device, &queue)?;
            let (x, mut out) = (Tensor::from_slice(&tile, [1, 1], &[2])?, Tensor::zeros(&tile, [1, 1])?);
            add::launch(&tile, &x, &x, &mut out).and_then(|()| out.to_vec())
        };
        assert!(matches!(add_with(3), Err(Error::TooLarge { size: 3, limit: 2, .. })));
        assert_eq!(add_with(4), Ok(vec![4]));
    });
}

#[tile_kernel]
fn gram<M: Grid, N: Grid, K: Whole>(a: In<f16, (M, K)>, b: In<f16, (N, K)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K>(b.load()));
}

#[test]
#[ignore = "needs matrix units"]
fn an_applications_matrix_units_are_used() {
    App::test(|app| {
        let adapter = pollster::block_on(app.instance.request_adapter(&Default::default())).unwrap();
        let required_features = wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX
            | wgpu::Features::SHADER_F16
            | wgpu::Features::SUBGROUP
            | wgpu::Features::SUBGROUP_BARRIER;
        // SAFETY: a fault in wgpu would only fail this test.
        let experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        let descriptor = wgpu::DeviceDescriptor { required_features, experimental_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let tile = tile_wgpu::device(&device, &queue).unwrap();
        let (x, mut out) =
            (Tensor::full(&tile, [64, 80], f16::from_f32(0.5)).unwrap(), Tensor::zeros(&tile, [64, 64]).unwrap());
        let (launched, launches) = tile_core::explain(|| gram::launch(&tile, &x, &x, &mut out));
        assert_eq!((launched, out.to_vec()), (Ok(()), Ok(vec![20.0; 64 * 64])));
        assert!(launches[0].instance.to_string().contains("fragment="), "{}", launches[0].instance);
    });
}

#[test]
fn a_destroyed_input_gives_an_error_and_not_zeros() {
    App::test(|app| {
        let buffer = app.buffer(&[1; 4]);
        let x = tile_wgpu::tensor::<i32>(&app.tile, &buffer, 0, [1, 4]).unwrap();
        let mut out = Tensor::zeros(&app.tile, [1, 4]).unwrap();
        app.queue.submit([]);
        add::launch(&app.tile, &x, &x, &mut out).unwrap();
        buffer.destroy();
        for _ in 0..2 {
            assert!(matches!(out.to_vec(), Err(Error::Rejected(_))));
        }
        let y = Tensor::from_slice(&app.tile, [1, 4], &[2; 4]).unwrap();
        add::launch(&app.tile, &y, &y, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [4; 4]);
    });
}

#[test]
fn the_loss_of_an_applications_device_reaches_it_and_tile() {
    for first in 0..4 {
        App::test(|app| {
            let (tell, told) = channel();
            app.device.set_device_lost_callback(move |reason, _| tell.send(reason).unwrap());
            let tile = tile_wgpu::device(&app.device, &app.queue).unwrap();
            let mut state = Tensor::from_slice(&tile, [4], &[1; 4]).unwrap();
            advance::launch(&tile, 1, &mut state).unwrap();
            app.device.destroy();
            let calls: [&dyn Fn() -> tile_core::Result<()>; 4] = [
                &|| state.to_vec().map(drop),
                &|| pollster::block_on(state.to_vec_async()).map(drop),
                &|| tile.synchronize(),
                &|| Tensor::from_slice(&tile, [1], &[1]).map(drop),
            ];
            for call in calls.iter().cycle().skip(first).take(4) {
                assert!(matches!(call(), Err(Error::DeviceLost(_))), "{:?}", call());
            }
            assert!(matches!(advance::launch(&tile, 1, &mut state), Err(Error::DeviceLost(_))));
            let _ = app.device.poll(wgpu::PollType::wait_indefinitely());
            assert_eq!(told.try_recv(), Ok(wgpu::DeviceLostReason::Destroyed));
        });
    }
}

#[tile_kernel]
fn weighted_blur<H: Grid, W: Grid>(x: In<f32, (H, W)>, weights: In<f32, (Tap, Tap)>, gain: f32, out: Out<f32, (H, W)>) {
    out.store((x.around([1, 2]) * weights.taps()).sum() * gain);
}

/// The words of one of a module's structs, up to its array if it has one. A member that `values` lacks is 0.
fn words_of(wgsl: &str, name: &str, values: &[(&str, u32)]) -> Vec<u32> {
    let members = wgsl.split_once(&format!("struct {name} {{")).unwrap().1.split_once('}').unwrap().0;
    let names = members.split(": i32,").map(|member| member.split_whitespace().last().unwrap_or_default());
    let value = |name| values.iter().find(|(other, _)| *other == name).map_or(0, |&(_, value)| value);
    let mut words: Vec<_> = names.take(members.matches(": i32,").count()).map(value).collect();
    words.resize(words.len().next_multiple_of(4), 0);
    words
}

#[test]
fn a_kernels_wgsl_computes_it_through_plain_wgpu() {
    App::test(|app| {
        let [wgsl] = &weighted_blur::kernel().wgsl()[..] else { panic!("it has one type and one pass") };
        let (height, width) = (9, 23);
        let [x, weights] = [height * width, 15].map(|count| Vec::from_iter((0..count).map(|at| (at * 7 % 11) as f32)));
        let mut uniforms =
            words_of(wgsl, "Launch", &[("tile_count", height * width), ("rounds", 15), ("gain_", 2_f32.to_bits())]);
        for (extent, size, stride, weight_stride) in [(width, 5, 1, 1), (height, 3, width, 5)] {
            let strides = [("stride_of_x", stride), ("stride_of_out", stride), ("stride_of_weights", weight_stride)];
            let lengths = [("tiles", extent), ("extent", extent), ("size", size), ("steps", size)];
            uniforms.extend(words_of(wgsl, "Axis", &[&strides[..], &lengths].concat()));
        }
        let launch = app.empty(4 * uniforms.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        app.queue.write_buffer(&launch, 0, bytemuck::cast_slice(&uniforms));
        let buffers = [launch, app.buffer(&x), app.buffer(&weights), app.buffer(&vec![0_f32; x.len()])];

        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let pipeline = app.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &app.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let entries =
            (0..).zip(&buffers).map(|(binding, it)| wgpu::BindGroupEntry { binding, resource: it.as_entire_binding() });
        let (layout, entries) = (&pipeline.get_bind_group_layout(0), &Vec::from_iter(entries));
        let mut encoder = app.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &app.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        pass.dispatch_workgroups((height * width).div_ceil(64), 1, 1);
        drop(pass);
        app.queue.submit([encoder.finish()]);

        let tap = |at: u32, tap: u32| {
            let (row, column) = ((at / width + tap / 5).wrapping_sub(1), (at % width + tap % 5).wrapping_sub(2));
            if row < height && column < width {
                x[(row * width + column) as usize] * weights[tap as usize]
            } else {
                0.0
            }
        };
        let expected = Vec::from_iter((0..height * width).map(|at| 2.0 * (0..15).map(|it| tap(at, it)).sum::<f32>()));
        assert_eq!(app.read::<f32>(&buffers[3]), expected);
    });
}
