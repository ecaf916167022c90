//! The forms that pictures get: rows that share their loads, whole vectors under a border, and runs of pixels whose
//! channels are folded. The rule keeps most of them for large tensors, so they are pinned here, and compared with the
//! CPU on whole numbers.

use fastrand::Rng;
use tile_core::prelude::*;
use tile_core::{Error, Lowering, Result, Schedule, explain};
use tile_test_support::{devices, gpus};

type Stencil<T> = fn(&Device, View<T>, &Geometry, View<T>, ViewMut<f32>) -> Result<()>;

macro_rules! stencils {
    ($($weighted:ident, $plain:ident: $($border:ident)?;)*) => {
        $(
            #[tile_kernel(T = [u8, f16, f32])]
            fn $weighted<T: Element, H: Grid, W: Grid, C: Grid>(
                x: In<T, Rank<3>>,
                window: Window<(H, W, C)>,
                weights: In<T, (Tap, Tap, C)>,
                out: Out<f32, (H, W, C)>,
            ) {
                out.store((x.windows(window)$(.border(Border::$border))? * weights.taps()).sum().cast::<f32>());
            }

            #[tile_kernel(T = [u8, f16, f32])]
            fn $plain<T: Element, H: Grid, W: Grid, C: Grid>(
                x: In<T, Rank<3>>,
                window: Window<(H, W, C)>,
                out: Out<f32, (H, W, C)>,
            ) {
                out.store((x.windows(window)$(.border(Border::$border))?.cast::<f32>() + 1.0).sum());
            }
        )*

        macro_rules! stencils_of {
            ($T:ty) => {
                [$(
                    (|device, x, window, weights, out| $weighted::launch(device, x, window, weights, out)) as Stencil<$T>,
                    |device, x, window, _, out| $plain::launch(device, x, window, out),
                )*]
            };
        }
    };
}

stencils! {
    skipping_filter, skipping_sum: ;
    clamped_filter, clamped_sum: Clamp;
    reflected_filter, reflected_sum: Reflect;
    wrapped_filter, wrapped_sum: Wrap;
}

fn noise<T: Element>(device: &Device, shape: &[usize], seed: u64) -> Result<Tensor<T>> {
    let mut rng = Rng::with_seed(seed);
    Tensor::from_vec(device, shape, (0..shape.iter().product()).map(|_| T::from_f64(rng.u8(..100).into())).collect())
}

/// Runs `work` on each adapter by rule and under `schedules`, and gives the instances that ran.
fn agrees_with_the_cpu(what: &str, schedules: &[String], work: impl Fn(&Device) -> Result<Vec<f64>>) -> Vec<String> {
    let (expected, mut instances) = (work(&devices()[0]).unwrap(), Vec::new());
    for (gpu, index) in gpus().iter().flat_map(|gpu| (0..=schedules.len()).map(move |index| (gpu, index))) {
        let schedule = schedules.get(index).map(|text| text.parse::<Schedule>().unwrap());
        match explain(|| schedule.map_or_else(|| work(gpu), |schedule| schedule.pin(|| work(gpu)))) {
            (Err(Error::Schedule { .. }), _) => {}
            (found, launches) => {
                assert!(found.unwrap() == expected, "{what} on {gpu} under {schedule:?}");
                instances.extend(launches.into_iter().map(|launch| launch.instance.to_string()));
            }
        }
    }
    instances
}

fn check_stencils<T: Element>(stencils: &[Stencil<T>], seed: u64) {
    let (rng, mut instances) = (&mut Rng::with_seed(seed), Vec::new());
    let mut pick = |choices: &[usize]| choices[rng.usize(..choices.len())];
    for (index, stencil) in stencils.iter().cycle().take(2 * stencils.len()).enumerate() {
        let is_planar = index < stencils.len();
        let (shape, size) =
            ([pick(&[2, 7, 12]), pick(&[4, 16, 20, 48]), pick(&[4, 8])], [pick(&[3, 5]), pick(&[3, 4, 7]), 1]);
        let stride = pick(&[1, 1, 2]);
        let window = Geometry::sliding(size).stride([stride, stride, 1]).pad([pick(&[2, 3]), pick(&[2, 3, 5]), 0]);
        let (run, rows, chunk) = (pick(&[2, 4, 8]), pick(&[2, 3, 4]), if is_planar { size[1] } else { 1 });
        let schedules = [format!("direct:threads=64,run={run},chunk={chunk},rows={rows}"), "staged".to_owned()];

        let (stored, seen) = if is_planar { ([2, 0, 1], [1, 2, 0]) } else { ([0, 1, 2], [0, 1, 2]) };
        let in_memory = |shape: &[usize]| stored.map(|axis| shape[axis]);
        instances.extend(agrees_with_the_cpu(
            &format!("stencil {index}, {window:?} on {shape:?}"),
            &schedules,
            |device| {
                let x = noise::<T>(device, &in_memory(&shape), 1)?;
                let weights = noise::<T>(device, &in_memory(&[size[0], size[1], shape[2]]), 2)?;
                let mut out = Tensor::zeros(device, in_memory(&window.output_shape(shape)?))?;
                stencil(device, x.permute(seen), &window, weights.permute(seen), out.as_view_mut().permute(seen))?;
                Ok(out.to_vec()?.into_iter().map(f64::from).collect())
            },
        ));
    }
    for border in ["skipping", "clamped", "reflected", "wrapped"].into_iter().filter(|_| !gpus().is_empty()) {
        for kernel in [format!("{border}_filter/"), format!("{border}_sum/")] {
            assert!(instances.iter().any(|it| it.starts_with(&kernel) && it.contains("rows=")), "no rows for {kernel}");
        }
    }
}

#[test]
fn stencils_of_bytes() {
    check_stencils(&stencils_of!(u8), 1);
}

#[test]
fn stencils_of_floats() {
    check_stencils(&stencils_of!(f16), 2);
    check_stencils(&stencils_of!(f32), 3);
}

/// It has a tensor that starts again at each pixel, a coordinate, and stores by pixel and by channel.
#[tile_kernel(T = [u8, f16, f32])]
fn strongest<T: Element, Pixel: Grid, Channel: Whole>(
    x: In<T, (Pixel, Channel)>,
    bias: In<T, (Channel,)>,
    channel: Out<u8, (Pixel,)>,
    shortfall: Out<T, (Pixel, Channel)>,
) {
    let biased = x.load() + bias.load();
    channel.store(biased.argmax::<Channel>().cast::<u8>());
    shortfall.store((biased.max::<Channel>() - biased).cast::<T>());
}

#[test]
fn folds_over_the_channels_of_pixels() {
    macro_rules! check {
        ($T:ty, $pixels:expr, $channels:expr) => {
            let whole = format!("direct:threads=64,run=4,chunk={}", $channels);
            let others = ["direct:threads=64", "direct:threads=64,run=2,chunk=2", "cooperative", "split"];
            let schedules = Vec::from_iter(others.map(str::to_owned).into_iter().chain([whole]));
            let instances = agrees_with_the_cpu(stringify!($T $pixels $channels), &schedules, |device| {
                let (x, bias) = (noise::<$T>(device, &[$pixels, $channels], 1)?, noise(device, &[$channels], 2)?);
                let (mut channel, mut shortfall) = (Tensor::zeros(device, [$pixels])?, Tensor::zeros(device, x.shape())?);
                strongest::launch(device, &x, &bias, &mut channel, &mut shortfall)?;
                let channel = channel.to_vec()?.into_iter().map(f64::from);
                Ok(channel.chain(shortfall.to_vec()?.into_iter().map(<$T as Element>::to_f64)).collect())
            });
            assert!(gpus().is_empty() || instances.iter().any(|it| it.contains("run=4")), "no run of pixels");
        };
    }
    check!(u8, 301, 3);
    check!(u8, 300, 4);
    check!(f16, 77, 2);
    check!(f32, 130, 3);
}

#[test]
fn staged_rows_of_one_or_two_long_runs_are_kept_from_the_driver() {
    for gpu in gpus() {
        let launch = |width: usize| {
            let (x, mut out) = (noise::<f32>(gpu, &[1, 12, width], 1)?, Tensor::zeros(gpu, [1, 12, width])?);
            let window = Geometry::sliding([7, 7, 1]).pad([3, 3, 0]);
            skipping_sum::launch(gpu, x.permute([1, 2, 0]), &window, out.as_view_mut().permute([1, 2, 0]))
        };
        let pinned = |width: usize| format!("staged:threads=64,run=4,width={width}").parse::<Schedule>().unwrap();
        assert!(matches!(pinned(8).pin(|| launch(8)), Err(Error::Schedule { .. })));
        pinned(12).pin(|| launch(12)).unwrap();
        for width in 2..=10 {
            let (result, launches) = explain(|| Schedule::from(Lowering::Staged).pin(|| launch(width)));
            result.unwrap();
            let chosen = launches[0].instance.schedule().to_string();
            assert!(width > 8 || !chosen.contains("run=4"), "{chosen} for rows of {width}");
            assert!(!chosen.contains("run=5"), "{chosen} for rows of {width}");
        }
    }
}

#[test]
fn long_windows_share_their_loads_by_rule() {
    let forms = [(4096, 101, 1), (4099, 101, 1), (4096, 40, 1), (4099, 13, 1), (8192, 75, 2)];
    for (index, stencil) in stencils_of!(f32).iter().enumerate() {
        let (length, taps, stride) = forms[index % forms.len()];
        let (shape, window) = ([40, length, 1], Geometry::sliding([1, taps, 1]).stride([1, stride, 1]));
        let window = window.pad([0, taps / 2, 0]);
        let instances = agrees_with_the_cpu(&format!("stencil {index}, {window:?} on {shape:?}"), &[], |device| {
            let (x, weights) = (noise::<f32>(device, &shape, 1)?, noise::<f32>(device, &[1, taps, 1], 2)?);
            let mut out = Tensor::zeros(device, window.output_shape(shape)?)?;
            stencil(device, x.as_view(), &window, weights.as_view(), out.as_view_mut())?;
            Ok(out.to_vec()?.into_iter().map(f64::from).collect())
        });
        let lowering = if index % 2 == 1 && taps / stride >= 40 { "/sliding:" } else { "/direct:" };
        let is_shared = |instance: &String| instance.contains(lowering) && instance.contains("run=");
        assert!(instances.iter().all(is_shared), "stencil {index}");
    }
}

#[tile_kernel]
fn brightest<H: Grid, W: Grid, C: Grid>(x: In<f32, Rank<3>>, window: Window<(H, W, C)>, out: Out<f32, (H, W, C)>) {
    let (values, positions) = x.windows(window).argmax(Nan::Propagate);
    out.store(values + positions.cast::<f32>() * 100.0);
}

#[test]
fn the_middle_of_a_long_staged_window_is_folded_once() {
    let brightest: Stencil<f32> = |device, x, window, _, out| brightest::launch(device, x, window, out);
    let [_, skipping, _, _, _, reflected, ..] = stencils_of!(f32);
    let forms =
        [([60, 7], 1, true), ([5, 75], 1, true), ([51, 64], 2, true), ([53, 50], 1, false), ([50, 57], 3, false)];
    for (index, (size, stride, is_planar)) in forms.into_iter().enumerate() {
        let window =
            Geometry::sliding([size[0], size[1], 1]).stride([stride, stride, 1]).pad([size[0] / 2, size[1] / 3, 0]);
        for stencil in [skipping, reflected, brightest] {
            check_pinned(stencil, [40, 61 + index, 2], (size, &window), is_planar, "staged");
        }
    }
}

#[test]
fn a_long_window_is_put_together_from_blocks() {
    let brightest: Stencil<f32> = |device, x, window, _, out| brightest::launch(device, x, window, out);
    let [_, skipping, _, clamped, ..] = stencils_of!(f32);
    let forms = [
        // Three tiers, and more blocks after a tile than it has lanes.
        ([2, 1400, 1], [1, 1203], 1, true, "sliding:threads=64,run=8,lanes=32,depth=3"),
        ([3, 700, 2], [1, 101], 3, true, "sliding"),
        ([300, 5, 3], [125, 1], 1, false, "sliding:threads=64,rows=2,height=16,chunk=4"),
        ([45, 70, 2], [33, 50], 1, true, "sliding"),
        ([70, 41, 3], [61, 3], 2, false, "sliding"),
    ];
    for (shape, size, stride, is_planar, schedule) in forms {
        let stride = size.map(|size| stride.min(size));
        let window = Geometry::sliding([size[0], size[1], 1]).stride([stride[0], stride[1], 1]);
        for stencil in [skipping, clamped, brightest] {
            check_pinned(
                stencil,
                shape,
                (size, &window.clone().pad([size[0] / 2, size[1] / 3, 0])),
                is_planar,
                schedule,
            );
        }
    }
}

#[test]
fn a_long_weighted_window_is_taken_in_bands() {
    let [skipping, _, _, _, reflected, ..] = stencils_of!(f32);
    let forms = [
        ([23, 1], 1, "direct:threads=64,run=4,rows=3,depth=4"),
        ([1, 19], 1, "direct:threads=64,run=4,rows=4,depth=2"),
        ([2, 16], 2, "direct:threads=64,run=2,rows=2,depth=7"),
    ];
    for (size, stride, schedule) in forms {
        let window =
            Geometry::sliding([size[0], size[1], 1]).stride([stride, stride, 1]).pad([size[0] / 2, size[1] / 2, 0]);
        for stencil in [skipping, reflected] {
            check_pinned(stencil, [26, 53, 4], (size, &window), false, schedule);
        }
    }
}

/// `shape` is channels last, and `size` is that of the window. The schedule must fit.
fn check_pinned(
    stencil: Stencil<f32>,
    shape: [usize; 3],
    (size, window): ([usize; 2], &Geometry),
    is_planar: bool,
    schedule: &str,
) {
    let (stored, seen) = if is_planar { ([2, 0, 1], [1, 2, 0]) } else { ([0, 1, 2], [0, 1, 2]) };
    let in_memory = |shape: &[usize]| stored.map(|axis| shape[axis]);
    let instances = agrees_with_the_cpu(&format!("{window:?}"), &[schedule.to_owned()], |device| {
        let x = noise::<f32>(device, &in_memory(&shape), 1)?;
        let weights = noise::<f32>(device, &in_memory(&[size[0], size[1], shape[2]]), 2)?;
        let mut out = Tensor::zeros(device, in_memory(&window.output_shape(shape)?))?;
        stencil(device, x.permute(seen), window, weights.permute(seen), out.as_view_mut().permute(seen))?;
        Ok(out.to_vec()?.into_iter().map(f64::from).collect())
    });
    let wanted = format!("/{}", schedule.parse::<Schedule>().unwrap());
    assert!(gpus().is_empty() || instances.iter().any(|it| it.contains(&wanted)), "{schedule} never fits {window:?}");
}

#[tile_kernel]
fn box_sum<H: Grid, W: Grid>(x: In<i32, (H, W)>, down: i32, across: u32, out: Out<i32, (H, W)>) {
    let row = x.around([0, across]).border(Border::Clamp).sum();
    out.store(x.around([down as usize, across as usize]).sum() * 1000 + row);
}

#[test]
fn a_radius_may_be_a_parameter() {
    let ([height, width], input) = ([4, 7], Vec::from_iter(1..=28));
    for (down, across) in [(0, 0), (1, 2), (2, 1), (1, 9), (1, 2)] {
        let total = |at: i32| {
            let (row, column) = (at / width, at % width);
            let is_near = |other: &i32| (other / width - row).abs() <= down && (other % width - column).abs() <= across;
            let clamped = (-across..=across).map(|offset| row * width + (column + offset).clamp(0, width - 1) + 1);
            (0..height * width).filter(is_near).map(|other| other + 1).sum::<i32>() * 1000 + clamped.sum::<i32>()
        };
        let launch = |device: &Device, x: &Tensor<i32>, out: &mut Tensor<i32>| {
            box_sum::launch(device, x.view([4, 7]), down, across as u32, out.view_mut([4, 7]))
        };
        crate::check(&input, launch, &Vec::from_iter((0..height * width).map(total)));
    }
    for device in devices() {
        let (x, mut out) = (Tensor::zeros(device, [4, 7]).unwrap(), Tensor::zeros(device, [4, 7]).unwrap());
        let mut refusal = |down, across| box_sum::launch(device, &x, down, across, &mut out).unwrap_err().to_string();
        assert_eq!(refusal(-1, 1), "the radius `down` is -1, but must be from 0 to 536870912");
        assert_eq!(refusal(1, u32::MAX), "the radius `across` is 4294967295, but must be from 0 to 536870912");
    }
}
