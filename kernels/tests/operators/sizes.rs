//! An adapter's limits do not show. A device with tiny ones makes small tensors meet them.

use crate::harness::{pinned, seeded};
use std::sync::OnceLock;
use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{Error, Layout, Lowering, Result, Schedule, explain};
use tile_kernels::*;

const BINDING_BYTES: u64 = 8 << 10;

/// `None` where there is no adapter, which `tile_test_support` reports or fails on.
fn cramped() -> Option<&'static Device> {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    tile_test_support::gpus().first()?;
    Some(DEVICE.get_or_init(|| {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
        let required_limits = wgpu::Limits {
            max_storage_buffer_binding_size: BINDING_BYTES,
            max_compute_workgroups_per_dimension: 48,
            ..Default::default()
        };
        let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        wgpu31::device(&device, &queue).unwrap()
    }))
}

/// Whole numbers, whose sums are exact in any order.
fn input<T: Element>(device: &Device, shape: &[usize], layout: Layout) -> Result<Tensor<T>> {
    let mut rng = seeded("sizes", 0);
    let values: Vec<_> = (0..shape.iter().product()).map(|_: usize| T::from_f64(rng.u8(..10).into())).collect();
    Tensor::from_slice_in(device, shape, layout, &values)
}

/// Compares the cramped device with the CPU, by rule, under each lowering that fits, and with several runs a thread.
fn check<T: Element, U: Element>(shape: &[usize], layout: Layout, operator: impl Fn(&Tensor<T>) -> Result<Tensor<U>>) {
    let expected = operator(&input(&Device::cpu(), shape, layout).unwrap()).unwrap().to_vec().unwrap();
    assert!(expected.iter().any(|value| value.to_f64() != 0.0));
    let Some(device) = cramped() else { return };
    let x = input(device, shape, layout).unwrap();
    let several = ["depth=3", "rows=3,width=2", "run=4,width=32,height=8", "run=4,chunk=3,rows=2,channels=3"];
    let several = several.map(|sizes| format!("direct:threads=64,{sizes}").parse().unwrap());
    let schedules = Lowering::ALL.iter().map(|&lowering| Schedule::from(lowering)).chain(several);
    for schedule in [None].into_iter().chain(schedules.map(Some)) {
        let (found, launches) = match explain(|| pinned(schedule, || operator(&x))) {
            (Err(Error::Schedule { .. }), _) => continue,
            (found, launches) => (found.unwrap().to_vec().unwrap(), launches),
        };
        let label = format!("{shape:?} as {}", launches[0].instance);
        assert!(launches[0].dispatches > 1, "{label} was not cut");
        for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let (found, expected) = (found.to_f64(), expected.to_f64());
            assert!((found - expected).abs() <= 1e-5 * expected.abs(), "{label}: {found} at {index}, not {expected}");
        }
    }
}

#[test]
fn a_plane_or_a_row_may_be_larger_than_a_binding() {
    let pool = AvgPool::new([5, 5]).stride(2).padding(2).count_include_pad(false);
    check::<f32, _>(&[1, 2, 90, 101], Layout::ChannelsFirst, |x| avg_pool2d(x, pool));
    check::<f32, _>(&[1, 4, 60, 32], Layout::ChannelsLast, |x| avg_pool2d(x, pool));
    check::<f16, _>(&[1, 3, 60, 33], Layout::ChannelsLast, |x| avg_pool2d(x, pool.stride(1)));
    let pool = MaxPool::new([3]).stride(1).padding(1);
    check::<f16, _>(&[7, 11, 301], Layout::ChannelsFirst, |x| max_pool1d(x, pool));
    check::<f16, _>(&[1, 2, 20_001], Layout::ChannelsFirst, |x| max_pool1d(x, pool));
    check::<f32, _>(&[1, 2, 9000], Layout::ChannelsFirst, |x| Ok(max_pool1d_with_indices(x, pool)?.1));
}

#[test]
fn a_window_may_be_larger_than_a_binding() {
    check::<f32, _>(&[1, 1, 120, 100], Layout::ChannelsFirst, |x| avg_pool2d(x, AvgPool::new([100, 90]).stride(9)));
    check::<f32, _>(&[1, 2, 70, 110], Layout::ChannelsFirst, |x| adaptive_avg_pool2d(x, [2, 3]));
}

#[test]
fn long_windows_leave_out_their_padding_in_every_piece() {
    let pool = AvgPool::new([21, 17]).stride([2, 1]).padding([10, 8]).count_include_pad(false);
    check::<f32, _>(&[1, 2, 150, 36], Layout::ChannelsFirst, |x| avg_pool2d(x, pool));
    let pool = MaxPool::new([19, 17]).stride(1).padding([9, 3]);
    check::<f32, _>(&[1, 2, 90, 28], Layout::ChannelsLast, |x| Ok(max_pool2d_with_indices(x, pool)?.1));
}

#[tile_kernel]
fn wrap_back<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (N,)>) {
    out.store(x.transposed_windows(window).border(Border::Wrap).sum());
}

#[tile_kernel]
fn reflect_back<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (N,)>) {
    out.store(x.transposed_windows(window).border(Border::Reflect).sum());
}

#[test]
fn transposed_windows_may_be_larger_than_a_binding() {
    fn made<T: Element>(
        x: &Tensor<T>,
        shape: &[usize],
        write: impl FnOnce(ViewMut<T>) -> Result<()>,
    ) -> Result<Tensor<T>> {
        let mut out = Tensor::zeros_in(x.device(), shape, x.layout())?;
        write(out.as_view_mut()).map(|()| out)
    }
    let (first, pool) =
        (Layout::ChannelsFirst, AvgPool::new([5, 4]).stride([3, 2]).padding(2).count_include_pad(false));
    check::<f32, _>(&[1, 2, 60, 51], first, |x| made(x, &[1, 2, 180, 100], |out| backward::avg_pool(x, pool, out)));
    let pool = AdaptivePool::new([5000]);
    check::<f32, _>(&[1, 5000], first, |x| made(x, &[1, 7001], |out| backward::adaptive_avg_pool(x, pool, out)));
    // The product of a residue of this stride and the inverse of the dilation passes 32 bits.
    let pool = &onnx::AveragePool::new([3]).strides([100_003]).dilations([3]);
    check::<f32, _>(&[1, 1, 2], first, |x| made(x, &[1, 1, 100_020], |out| backward::onnx::average_pool(x, pool, out)));
    let window = &Geometry::sliding([7]).stride([2]).pad([3]);
    check::<f32, _>(&[5000], first, |x| made(x, &[10_000], |out| reflect_back::launch(x.device(), x, window, out)));
    check::<f32, _>(&[2000], first, |x| made(x, &[4000], |out| wrap_back::launch(x.device(), x, window, out)));
    check::<f32, _>(&[2, 8, 20, 20], Layout::ChannelsLast, |x| {
        let (weight, conv) = (input::<f32>(x.device(), &[8, 4, 3, 3], first)?, Conv::<2>::new().stride(2).padding(1));
        let picture = Tensor::zeros(x.device(), [2, 4, 40, 39])?;
        made(x, &picture.shape(), |out| backward::conv(x, &picture, &weight, conv, Some(out), None, None))
    });
}

#[test]
fn a_reduction_may_be_longer_than_a_binding() {
    check::<f32, _>(&[3, 10_007], Layout::ChannelsFirst, |x| mean(x, 1));
    check::<i32, _>(&[3001, 7], Layout::ChannelsFirst, |x| sum(x, 0));
    check::<f32, _>(&[3, 10_007], Layout::ChannelsFirst, |x| argmax(x, 1));
    check::<f32, _>(&[2, 5003], Layout::ChannelsFirst, |x| softmax(x, 1));
    check::<u8, _>(&[201, 203], Layout::ChannelsFirst, |x| transpose(x));
}

#[test]
fn a_scan_may_be_longer_than_a_binding() {
    check::<f32, _>(&[2, 10_007], Layout::ChannelsFirst, |x| cumsum(x, 1));
    check::<i32, _>(&[3001, 7], Layout::ChannelsFirst, |x| cumsum(x, 0));
    check::<u32, _>(&[20_000], Layout::ChannelsFirst, |x| {
        let mut y = Tensor::zeros(x.device(), x.shape())?;
        hash_backwards::launch(x.device(), x, &mut y).map(|()| y)
    });
}

#[tile_kernel]
fn hash_backwards<N: Whole>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let hashes = x.load().map(|digit| (31_u32, digit)).scan_reverse::<N>((1, 0), |a, b| (a.0 * b.0, a.1 * b.0 + b.1));
    out.store(hashes.unzip().1 % 1000);
}

#[test]
fn what_is_scattered_may_be_larger_than_a_binding_but_its_target_may_not() -> Result<()> {
    let cpu = Device::cpu();
    let device = cramped().unwrap_or(&cpu);
    let x = input::<i32>(device, &[20_000], Layout::ChannelsFirst)?;
    assert_eq!(bincount(&x, 9)?.to_vec()?, bincount(&x.to_device(&cpu)?, 9)?.to_vec()?);
    assert_eq!(matches!(bincount(&x, BINDING_BYTES as usize), Err(Error::TooLarge { .. })), device.is_gpu());
    Ok(())
}

#[test]
fn the_operands_of_a_product_may_be_larger_than_a_binding() {
    let layout = Layout::ChannelsFirst;
    let beside = |x: &Tensor<f32>, shape: &[usize]| input::<f32>(x.device(), shape, layout);
    check::<f32, _>(&[2, 70, 45], layout, |x| matmul(x, &beside(x, &[45, 67])?));
    check::<f32, _>(&[3, 2500], layout, |x| linear(x, &beside(x, &[2, 2500])?, Some(beside(x, &[2])?.as_view()), None));
    check::<f32, _>(&[2, 4, 30, 31], layout, |x| {
        conv2d(x, &beside(x, &[6, 2, 3, 3])?, None, Conv::new().padding(1).groups(2))
    });
    check::<f32, _>(&[2, 4, 40, 16], layout, |x| {
        let key = beside(x, &[2, 2, 37, 16])?;
        attention(x, &key, &key, None, Attention::new().causal(true).scale(1.0 / 256.0))
    });
}

#[tile_kernel]
fn mirrored_sum<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    out.store(x.around([2, 3]).border(Border::Reflect).sum());
}

#[tile_kernel]
fn look_up<N: Grid>(table: In<f32, Rank<1>>, out: Out<f32, (N,)>) {
    out.store(table.gather([out.coord::<N>()], 0.0));
}

#[test]
fn a_users_kernel_is_cut_too() {
    check::<f32, _>(&[130, 70], Layout::ChannelsFirst, |x| {
        let mut y = Tensor::zeros(x.device(), x.shape())?;
        mirrored_sum::launch(x.device(), x, &mut y).map(|()| y)
    });
}

#[test]
fn a_table_larger_than_the_spare_bindings_is_a_stated_limit() -> Result<()> {
    let cpu = Device::cpu();
    let device = cramped().unwrap_or(&cpu);
    let table = Tensor::full(device, [2 * BINDING_BYTES as usize], 1.0)?;
    let launched = look_up::launch(device, &table, &mut Tensor::zeros(device, [4])?);
    assert_eq!(matches!(launched, Err(Error::TooLarge { .. })), device.is_gpu(), "{launched:?}");
    Ok(())
}

#[test]
fn a_dispatch_may_have_more_workgroups_than_one_dimension_takes() -> Result<()> {
    let cpu = Device::cpu();
    let x = input::<f32>(cramped().unwrap_or(&cpu), &[1000, 2], Layout::ChannelsFirst)?;
    let sums = "cooperative:threads=64,lanes=64".parse::<Schedule>()?.pin(|| sum(&x, 1))?;
    assert_eq!(sums.to_vec()?, Vec::from_iter(x.to_vec()?.chunks(2).map(|pair| pair[0] + pair[1])));
    Ok(())
}

/// lavapipe ends an invocation's loops early, and says nothing.
#[test]
fn no_invocation_loops_too_long() -> Result<()> {
    for device in tile_test_support::devices() {
        let x = Tensor::full(device, [1, 1, 3_000_000], 1.0_f32)?;
        assert_eq!(sum(&x, 2)?.to_vec()?, [3e6]);
        let pool = AvgPool::new([2_999_998]).stride(1).divisor_override(Some(2));
        assert_eq!(avg_pool1d(&x, pool)?.to_vec()?, [1_499_999.0; 3]);
        let alone = Schedule::from(Lowering::Direct).pin(|| sum(&x, 2));
        assert_eq!(matches!(alone, Err(Error::Schedule { .. })), device.is_gpu());
    }
    Ok(())
}
