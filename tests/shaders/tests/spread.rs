//! Builds the pipelines of the library's kernels and the examples' under each lowering, with the adapter's features and
//! without. With `TILE_SHADERS` set, their shaders are saved for other compilers.

use std::collections::HashSet;
use tile_core::prelude::*;
use tile_core::{Kernel, Layout, Lowering, Result, Schedule, explain};
use tile_kernels::*;
use tile_test_support::{devices, gpus, save_launches, save_shader};

/// The names of kernels.
type Launched = HashSet<String>;

/// Prepares `work` under each lowering that fits, and by rule. Work that reads a result stops there.
fn add_scheduled<R>(launched: &mut Launched, gpu: &Device, work: impl Fn() -> Result<R>) {
    for pin in Lowering::ALL.iter().map(|&lowering| Some(Schedule::from(lowering))).chain([None]) {
        let (_, launches) = explain(|| pin.map_or_else(|| gpu.prepare(&work), |pin| pin.pin(|| gpu.prepare(&work))));
        save_launches(&launches);
        launched.extend(launches.iter().map(|launch| launch.instance.kernel().to_owned()));
    }
}

fn add_library<T: Float>(launched: &mut Launched, gpu: &Device, shape: [usize; 4], layout: Layout) -> Result<()> {
    let (x, row) = (&Tensor::<T>::zeros_in(gpu, shape, layout)?, &Tensor::zeros(gpu, [shape[3]])?);
    let mut add = |work: &dyn Fn() -> Result<Tensor<T>>| add_scheduled(launched, gpu, work);
    add(&|| avg_pool2d(x, AvgPool::new([5, 5]).stride(1).padding(2).count_include_pad(false)));
    add(&|| adaptive_avg_pool2d(x, AdaptivePool::new([3, 4])));
    add(&|| max_pool2d(x, MaxPool::new([3, 3]).stride(2).padding(1)));
    add(&|| min_pool2d(x, MinPool::new([3, 3]).stride(1).nan(Nan::Ignore)));
    add(&|| Ok(max_pool2d_with_indices(x, 3)?.0));
    add(&|| Ok(min_pool2d_with_indices(x, 3)?.0));
    let by_columns = || onnx::MaxPool::new([3, 3]).storage_order(onnx::StorageOrder::ColumnMajor);
    add(&|| Ok(onnx::max_pool_with_indices(x, by_columns())?.0));
    (1..=3).for_each(|p| add(&|| onnx::lp_pool(x, onnx::LpPool::new([3, 3]).p(p))));
    add(&|| mean(x, [0, 2, 3]));
    add(&|| sum(x, [1]));
    add(&|| max(x, [3]));
    add(&|| min(x, [2, 3]));
    add(&|| softmax(x, -1));
    add(&|| layer_norm(x, row, row, 1e-5));
    add(&|| rms_norm(x, row, 1e-5));
    add(&|| bias_gelu(x, row));
    add(&|| transpose(x.slice(0, ..1).slice(1, ..1).reshape([shape[2], shape[3]])));
    add(&|| cumsum(x, 3));
    add(&|| cummax(x, 0));
    let index = &Tensor::zeros(gpu, [shape[0]])?;
    add(&|| index_select(x, 0, index));
    add(&|| index_add(x, 0, index, x));
    add_scheduled(launched, gpu, || bincount(&Tensor::zeros(gpu, shape)?, 100));
    add_scheduled(launched, gpu, || argmax(x, [3]));
    add_scheduled(launched, gpu, || argmin(x, [1]));
    add_scheduled(launched, gpu, || mean(&Tensor::<i32>::zeros(gpu, shape)?, [2, 3]));
    add_scheduled(launched, gpu, || x.cast::<u8>());
    add_scheduled(launched, gpu, || x.cast::<i16>()?.cast::<i8>()?.cast::<T>());
    Ok(())
}

/// `size` is the side of each matrix.
fn add_products<T: Float>(launched: &mut Launched, gpu: &Device, size: usize, layout: Layout) -> Result<()> {
    let (matrix, row) = (&Tensor::<T>::zeros(gpu, [size, size])?, &Tensor::zeros(gpu, [size])?);
    let (x, filters) =
        (&Tensor::zeros_in(gpu, [2, size, 9, 9], layout)?, &Tensor::zeros_in(gpu, [size, size, 3, 3], layout)?);
    let (query, key) = (&Tensor::zeros(gpu, [2, 4, size, 32])?, &Tensor::zeros(gpu, [2, 2, size, 32])?);
    let mut add = |work: &dyn Fn() -> Result<Tensor<T>>| add_scheduled(launched, gpu, work);
    add(&|| matmul(row, matrix));
    add(&|| linear(matrix, matrix, Some(row.as_view()), Some(Activation::Gelu)));
    add(&|| conv2d(x, filters, Some(row.as_view()), Conv::new().padding(1)));
    // A mask, or else a causal one.
    let mask = (layout == Layout::ChannelsLast).then(|| matrix.as_view());
    add(&|| attention(query, key, key, mask.clone(), Attention::new().causal(mask.is_none())));
    Ok(())
}

/// Each gradient of an operator is asked for alone, since a pin stops at the first launch that it does not fit.
fn add_gradients<T: Float>(launched: &mut Launched, gpu: &Device, layout: Layout) -> Result<()> {
    let zeros = |shape: &[usize]| Tensor::<T>::zeros_in(gpu, shape, layout);
    let (x, row, filters) = (&zeros(&[2, 32, 16, 16])?, &zeros(&[16])?, &zeros(&[32, 32, 3, 3])?);
    let (halved, indices) = (&zeros(&[2, 32, 8, 8])?, &Tensor::zeros_in(gpu, [2, 32, 8, 8], layout)?);
    let mut add = |of: &Tensor<T>, work: &dyn Fn(ViewMut<T>) -> Result<()>| {
        add_scheduled(launched, gpu, || work(zeros(&of.shape())?.as_view_mut()));
    };
    add(x, &|out| backward::avg_pool(x, AvgPool::new([5, 5]).stride(1).padding(2).count_include_pad(false), out));
    add(x, &|out| backward::adaptive_avg_pool(halved.slice(2, ..3), AdaptivePool::new([3, 8]), out));
    add(x, &|out| backward::max_pool(halved, indices, MaxPool::new([3, 3]).stride(2).padding(1), out));
    let dilated = onnx::LpPool::new([2, 2]).strides([2, 2]).dilations([3, 3]).pads([1; 4]);
    add(x, &|out| backward::onnx::lp_pool(halved, x, halved, &dilated, out));
    add(x, &|out| backward::mean(row, [0, 1, 2], out));
    add(x, &|out| backward::max(row, x, [0, 1, 2], out));
    add(x, &|out| backward::min(row, x, [0, 1, 3], out));
    add(x, &|out| backward::softmax(x, x, -1, out));
    add(x, &|out| backward::cumsum(x, 3, out));
    add(x, &|out| backward::cummax(x, x, x, 1, out));
    add(x, &|out| backward::layer_norm(x, x, row, 1e-5, Some(out), None, None));
    add(row, &|out| backward::layer_norm(x, x, row, 1e-5, None, Some(out), None));
    add(x, &|out| backward::bias_gelu(x, x, row, Some(out), None));
    add(row, &|out| backward::bias_gelu(x, x, row, None, Some(out)));
    let strided = Conv::<2>::new().stride(2).padding(1);
    add(x, &|out| backward::conv(halved, x, filters, strided, Some(out), None, None));
    add(filters, &|out| backward::conv(halved, x, filters, strided, None, Some(out), None));
    let square = &zeros(&[16, 16])?;
    add(row, &|out| backward::linear(square, square, square, None, Some(Activation::Gelu), None, None, Some(out)));
    add(x, &|out| backward::attention(x, x, x, x, None, Attention::new().causal(true), Some(out), None, None));
    Ok(())
}

fn add_examples(launched: &mut Launched, gpu: &Device) {
    use tile_examples::*;
    let examples: [fn(&Device) -> Result<()>; _] = [
        compact::run,
        depthwise::run,
        embedding::run,
        equalize::run,
        fused::run,
        grade::run,
        gravity::run,
        group_norm::run,
        integral::run,
        kmeans::run,
        life::run,
        mandelbrot::run,
        nbody::run,
        recurrence::run,
        resize::run,
        saxpy::run,
        sinkhorn::run,
        ssim::run,
        train::run,
        welford::run,
    ];
    examples.into_iter().for_each(|run| add_scheduled(launched, gpu, || run(gpu)));
    add_scheduled(launched, gpu, || Ok(edges::run(gpu, &edges::discs(), ".".as_ref())));
}

fn kernels() -> Vec<&'static Kernel> {
    [tile_core::__private::kernels(), tile_kernels::kernels(), tile_examples::kernels()].concat()
}

#[test]
fn every_kernel_builds_a_pipeline() {
    let check = |gpu: &Device| -> Result<()> {
        let mut launched = Launched::new();
        add_library::<f32>(&mut launched, gpu, [8, 16, 64, 64], Layout::ChannelsFirst)?;
        add_library::<f16>(&mut launched, gpu, [1, 3, 17, 23], Layout::ChannelsFirst)?;
        add_library::<bf16>(&mut launched, gpu, [8, 32, 30, 30], Layout::ChannelsLast)?;
        add_products::<f32>(&mut launched, gpu, 128, Layout::ChannelsFirst)?;
        add_products::<f16>(&mut launched, gpu, 37, Layout::ChannelsLast)?;
        add_gradients::<f32>(&mut launched, gpu, Layout::ChannelsFirst)?;
        add_gradients::<f16>(&mut launched, gpu, Layout::ChannelsLast)?;
        add_examples(&mut launched, gpu);
        for kernel in kernels() {
            assert!(launched.contains(kernel.name()), "nothing here launches {kernel:?} on {gpu}");
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        for gpu in gpus() {
            scope.spawn(|| check(gpu).unwrap());
        }
    });
}

#[test]
fn every_kernel_has_a_general_shader() {
    for kernel in kernels() {
        let modules = kernel.wgsl();
        assert!(!modules.is_empty(), "{kernel:?} has none");
        modules.iter().for_each(|wgsl| save_shader(kernel.name(), "general", wgsl));
    }
}

/// The sum of a row that is all positive and has a value over 2, or else 0.
#[tile_kernel]
fn sum_if_flagged<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    let flagged = x.load().map(|x| (x, x > 0.0 && x < 100.0, x > 2.0));
    let total = flagged.reduce::<Col>((0.0, true, false), |a, b| (a.0 + b.0, a.1 & b.1, a.2 || b.2));
    out.store(total.map(|(sum, all, any)| if all && any { sum } else { 0.0 }));
}

/// Its accumulator is a struct with fields of `bool`, which Metal is strict about.
#[test]
fn an_accumulator_can_hold_bools() -> Result<()> {
    for device in devices() {
        let x = Tensor::from_slice(device, [3, 3], &[1.0_f32, 2.0, 3.0, 1.0, -2.0, 3.0, 1.0, 2.0, 1.0])?;
        for lowering in [Lowering::Direct, Lowering::Cooperative, Lowering::Split] {
            let mut sums = Tensor::zeros(device, [3])?;
            let (result, launches) =
                explain(|| Schedule::from(lowering).pin(|| sum_if_flagged::launch(device, &x, &mut sums)));
            result?;
            save_launches(&launches);
            assert_eq!(sums.to_vec()?, [6.0, 0.0, 0.0], "on {device} when {lowering}");
        }
    }
    Ok(())
}
