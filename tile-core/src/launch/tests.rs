//! What an H100 would be given, on a device that runs nothing.

use crate::gpu::{Gpu, H100};
use crate::prelude::*;
use crate::{Lowering, Result, Schedule, explain};
use tile_backend::launch::Limits;
use wgpu::naga::{self, valid};

const UNSIMPLIFIED: Limits = Limits { simplifies: false, ..H100 };

#[tile_kernel]
fn pool<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (N,)>) {
    out.store(x.windows(window).sum());
}

#[test]
fn pipelines_are_freed_though_plans_had_them_and_one_in_use_stays() -> Result<()> {
    let device = crate::device::dry_h100()?;
    let launch = |stride: usize| {
        let (x, mut out) = (Tensor::zeros(&device, [2 + 3 * stride])?, Tensor::zeros(&device, [4])?);
        pool::launch(&device, &x, Geometry::sliding([2]).stride([stride]), &mut out)
    };
    let (gpu, mut most_alive) = (device.as_gpu().unwrap(), 0);
    for stride in 2..=1100 {
        launch(1).and_then(|()| launch(stride))?;
        device.flush()?;
        let (built, alive) = gpu.dry_pipelines();
        assert_eq!(built, stride, "each stride is built once");
        most_alive = most_alive.max(alive);
    }
    assert!((256..=1024).contains(&most_alive), "{most_alive} pipelines");
    Ok(())
}

#[tile_kernel(T = [f32, f16])]
fn average<T: Float, C: Grid, H: Grid, W: Grid>(x: In<T, Rank<3>>, window: Window<(C, H, W)>, out: Out<T, (C, H, W)>) {
    let taps = x.windows(window);
    out.store(taps.sum() / taps.count().cast::<f32>());
}

/// A 3×3 pool with padding, of a picture that is stored in planes or in pixels.
fn pool_picture<T: Float>(device: &Device, shape: [usize; 3], stride: usize, is_planar: bool) -> Result<()> {
    let window = Geometry::sliding([1, 3, 3]).stride([1, stride, stride]).pad([0, 1, 1]);
    let (stored, seen) = if is_planar { ([0, 1, 2], [0, 1, 2]) } else { ([1, 2, 0], [2, 0, 1]) };
    let zeros = |shape: &[usize]| Tensor::<T>::zeros(device, stored.map(|axis| shape[axis]));
    let (x, mut out) = (zeros(&shape)?, zeros(&window.output_shape(shape)?)?);
    average::launch(device, x.permute(seen), &window, out.as_view_mut().permute(seen))
}

#[test]
fn two_thousand_widths_of_a_pool_build_at_most_16_pipelines() -> Result<()> {
    type Pool = fn(&Device, [usize; 3], usize, bool) -> Result<()>;
    let (of_f32, of_f16): (Pool, Pool) = (pool_picture::<f32>, pool_picture::<f16>);
    let forms = [
        (of_f32, [8, 64], 2, true),
        (of_f32, [3, 1080], 1, false),
        (of_f32, [64, 224], 1, true),
        (of_f16, [64, 224], 1, true),
        (of_f16, [64, 224], 2, true),
        (of_f16, [3, 1080], 1, false),
    ];
    for (pool, [channels, height], stride, is_planar) in forms {
        let device = crate::device::dry_h100()?;
        (1..=2000).try_for_each(|width| pool(&device, [channels, height, width], stride, is_planar))?;
        let (built, _) = device.as_gpu().unwrap().dry_pipelines();
        assert!(built <= 16, "{built} pipelines for {channels} channels of height {height}, with stride {stride}");
    }
    Ok(())
}

#[tile_kernel]
fn normalised<Row: Grid, Col: Whole>(x: In<f16, (Row, Col)>, out: Out<f16, (Row, Col)>) {
    let weights = (x.load() - x.load().max::<Col>()).exp();
    out.store(weights / weights.sum::<Col>());
}

#[test]
fn two_thousand_lengths_of_a_softmax_share_pipelines() -> Result<()> {
    for (rows, most) in [(32, 56), (32_768, 112)] {
        let device = crate::device::dry_h100()?;
        for length in 1..=2000 {
            let zeros = || Tensor::zeros(&device, [rows, length]);
            normalised::launch(&device, &zeros()?, &mut zeros()?)?;
        }
        let (built, _) = device.as_gpu().unwrap().dry_pipelines();
        assert!(built <= most, "{built} pipelines for {rows} rows");
    }
    Ok(())
}

#[test]
fn without_the_simplifier_a_launch_runs_the_macros_text_under_a_header_of_constants() -> Result<()> {
    let device = Device::on(Gpu::dry(UNSIMPLIFIED)?);
    let written = &average::kernel().descriptor.variants[0].programs[0].passes[0].modules;
    let rows = "direct:threads=64,chunk=3,rows=4".parse()?;
    let mut lowerings = Vec::new();
    let walks = [Lowering::Direct, Lowering::Staged, Lowering::Cooperative, Lowering::Split];
    for schedule in walks.map(Schedule::from).into_iter().chain([rows]) {
        let (launched, launches) = explain(|| schedule.pin(|| pool_picture::<f16>(&device, [2, 30, 31], 1, true)));
        launched?;
        for text in &launches[0].modules {
            let module = written.iter().find(|module| text.ends_with(&*module.wgsl)).expect("the macro wrote it");
            let header = text.strip_suffix(&*module.wgsl).unwrap();
            for declaration in header.split_terminator(';').map(str::trim).filter(|it| !it.is_empty()) {
                let (kind, rest) = declaration.split_once(' ').unwrap();
                assert!(["const", "alias", "enable"].contains(&kind) && !rest.contains(['{', '\n']), "{declaration}");
            }
            lowerings.push(&*module.lowering);
        }
    }
    lowerings.dedup();
    assert_eq!(lowerings, ["direct", "staged", "cooperative", "split", "rows"]);
    Ok(())
}

fn validated(text: &str) -> (naga::Module, valid::ModuleInfo) {
    let module = naga::front::wgsl::parse_str(text).unwrap();
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all()).validate(&module);
    (module, info.unwrap())
}

#[test]
fn without_the_simplifier_branches_that_are_never_taken_are_valid_too() -> Result<()> {
    let device = Device::on(Gpu::dry(UNSIMPLIFIED)?);
    for (channels, stride, is_planar) in [(2, 2, false), (4, 2, false), (2, 3, false), (2, 2, true)] {
        let pool = || pool_picture::<f32>(&device, [channels, 13, 23], stride, is_planar);
        let (launched, launches) = explain(|| Schedule::from(Lowering::Staged).pin(pool));
        launched?;
        launches[0].modules.iter().for_each(|text| _ = validated(text));
    }
    Ok(())
}

#[tile_kernel]
fn mirrored_sum<H: Grid, W: Grid>(x: In<f16, (H, W)>, out: Out<f16, (H, W)>) {
    out.store(x.around([2, 2]).border(Border::Reflect).sum());
}

#[tile_kernel]
fn scatter_sums<H: Grid, W: Whole>(x: In<f16, (H, W)>, out: crate::Scatter<f16, (H, W)>) {
    out.add([x.coord::<H>(), x.coord::<W>() / 2], x.load().cumsum::<W>());
}

fn pointers_stored_to(block: &naga::Block) -> Vec<naga::Handle<naga::Expression>> {
    let of = |statement: &naga::Statement| match statement {
        naga::Statement::Store { pointer, .. } => vec![*pointer],
        naga::Statement::Block(inner) => pointers_stored_to(inner),
        naga::Statement::If { accept: a, reject: b, .. } | naga::Statement::Loop { body: a, continuing: b, .. } => {
            [pointers_stored_to(a), pointers_stored_to(b)].concat()
        }
        _ => Vec::new(),
    };
    block.iter().flat_map(of).collect()
}

/// FXC cannot do that, and tries to unroll every loop around it.
#[test]
fn no_module_assigns_to_a_component_of_a_vector_at_a_computed_index() -> Result<()> {
    let device = Device::on(Gpu::dry(UNSIMPLIFIED)?);
    let (x, mut out) = (Tensor::zeros(&device, [64, 64])?, Tensor::zeros(&device, [64, 64])?);
    let (rows, mut attended) = (Tensor::zeros(&device, [1, 8, 8])?, Tensor::zeros(&device, [1, 8, 8])?);
    for &lowering in Lowering::ALL.iter() {
        let launch = || match lowering {
            Lowering::Contraction | Lowering::Streaming => attend::launch(&device, &rows, &rows, &rows, &mut attended),
            Lowering::Scan | Lowering::Scatter => scatter_sums::launch(&device, &x, &mut out),
            _ => mirrored_sum::launch(&device, &x, &mut out),
        };
        let (launched, launches) = explain(|| Schedule::from(lowering).pin(launch));
        launched?;
        for text in &launches[0].modules {
            let (module, info) = validated(text);
            let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
            for (function, info) in functions.chain([(&module.entry_points[0].function, info.get_entry_point(0))]) {
                for pointer in pointers_stored_to(&function.body) {
                    let is_computed = matches!(function.expressions[pointer], naga::Expression::Access { .. });
                    let is_component =
                        matches!(info[pointer].ty.inner_with(&module.types), naga::TypeInner::ValuePointer { .. });
                    assert!(!(is_computed && is_component), "{:?} does, in\n{text}", function.name);
                }
            }
        }
    }
    Ok(())
}

#[tile_kernel]
fn attend<H: Grid, Q: Grid, K: Whole, D: Whole>(
    q: In<f16, (H, Q, D)>,
    k: In<f16, (H, K, D)>,
    v: In<f16, (H, K, D)>,
    out: Out<f16, (H, Q, D)>,
) {
    let scores = q.load().dot::<D>(k.load());
    let e = (scores - scores.max::<K>()).exp();
    out.store((e / e.sum::<K>()).dot::<K>(v.load()));
}

#[test]
fn lengths_of_keys_up_to_two_thousand_build_at_most_8_pipelines() -> Result<()> {
    for (heads, queries, fragment) in [(32, 1, 0), (12, 128, 0), (12, 128, 16)] {
        let device = Device::on(Gpu::dry(Limits { fragment, ..H100 })?);
        for keys in 1..=2000 {
            let rows = |length: usize| Tensor::<f16>::zeros(&device, [heads, length, 64]);
            let (q, k, mut out) = (rows(queries)?, rows(keys)?, rows(queries)?);
            attend::launch(&device, &q, &k, &k, &mut out)?;
        }
        let (built, _) = device.as_gpu().unwrap().dry_pipelines();
        assert!(built <= 8, "{built} pipelines for {queries} queries");
    }
    Ok(())
}
