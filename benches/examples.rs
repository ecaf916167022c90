//! Times the examples' kernels, which stand for those that users write, against their roofline:
//! `cargo bench -p tile-benches --bench examples [-- NAME… --all-instances]`.

use rayon::prelude::*;
use std::time::Duration;
use tile_core::prelude::*;
use tile_core::{Layout, Result, SpeedLimit, Storable, explain};
use tile_examples::{compact, equalize, integral, kmeans, recurrence};
use tile_examples::{depthwise, edges, embedding, fused, grade, group_norm, life, resize, saxpy, ssim, welford};

/// An input is rotated through this much memory, so that a launch does not find it in cache.
const ROTATED_BYTES: usize = 256 << 20;
/// The multiply-adds in a second that count as the speed of arithmetic: about what an H100 sustains.
const PEAK: f64 = 25e12;
const RUN_TIME: Duration = Duration::from_millis(4);

/// One of the two passes of a separable filter.
#[tile_kernel]
fn filter<H: Grid, W: Grid, C: Grid>(
    picture: In<f32, Rank<3>>,
    window: Window<(H, W, C)>,
    weights: In<f32, (Tap, Tap, One)>,
    out: Out<f32, (H, W, C)>,
) {
    out.store((picture.windows(window).border(Border::Clamp) * weights.taps()).sum());
}

#[tile_kernel]
fn mix_colours<N: Grid, O: Grid, C: Whole>(picture: In<u8, (N, C)>, matrix: In<f32, (O, C)>, out: Out<u8, (N, O)>) {
    out.store((picture.load().cast::<f32>().dot::<C>(matrix.load()) + 0.5).cast::<u8>());
}

/// The first pass of a k-means step.
#[tile_kernel]
fn nearest_centre<N: Grid, K: Whole, D: Whole>(points: In<f32, (N, D)>, centres: In<f32, (K, D)>, out: Out<i32, (N,)>) {
    let offsets = points.load().to::<(N, One, D)>() - centres.load();
    out.store((offsets * offsets).sum::<D>().argmin::<K>());
}

/// What a kernel must do besides reading its input and writing its output.
#[derive(Clone, Copy)]
struct Work {
    other_bytes: usize,
    multiply_adds: usize,
}

const PLAIN: Work = Work { other_bytes: 0, multiply_adds: 0 };

fn reading(other_bytes: usize) -> Work {
    Work { other_bytes, ..PLAIN }
}

fn products(shape: &[usize], each: usize) -> Work {
    Work { multiply_adds: shape.iter().product::<usize>() * each, ..PLAIN }
}

struct Bench {
    device: Device,
    limit: SpeedLimit,
    filters: Vec<String>,
    all_instances: bool,
}

fn bytes<T: Storable>(tensor: &Tensor<T>) -> usize {
    tensor.shape().elements() * size_of::<T>()
}

impl Bench {
    /// Whole numbers below `bound`.
    fn noise<T: Element>(&self, shape: &[usize], bound: u32) -> Result<Tensor<T>> {
        let mut random = fastrand::Rng::with_seed(0);
        let values = (0..shape.iter().product()).map(|_| T::from_f64(random.u32(..bound).into()));
        Tensor::from_vec(&self.device, shape, values.collect())
    }

    /// The median of five runs.
    fn time(&self, launch: &mut impl FnMut() -> Result<()>) -> Result<Duration> {
        launch()?;
        self.device.warm_up()?;
        let launches = RUN_TIME.div_duration_f64(self.device.time(&mut *launch)?).clamp(1.0, 64.0) as u32;
        let mut run = || Ok(self.device.time(|| (0..launches).try_for_each(|_| launch()))? / launches);
        let mut times = [run()?, run()?, run()?, run()?, run()?];
        times.sort();
        Ok(times[2])
    }

    /// `launch` takes an input and an output of these shapes.
    fn case<X: Element, Y: Element>(
        &self,
        name: &str,
        [input, output]: [&[usize]; 2],
        work: Work,
        launch: impl Fn(&Tensor<X>, &mut Tensor<Y>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.case_of(name, || self.noise(input, 2), output, work, launch)
    }

    /// The same for any input.
    fn case_of<X: Storable, Y: Storable>(
        &self,
        name: &str,
        input: impl Fn() -> Result<Tensor<X>>,
        output: &[usize],
        work: Work,
        launch: impl Fn(&Tensor<X>, &mut Tensor<Y>) -> Result<()> + Sync,
    ) -> Result<()> {
        if !self.filters.is_empty() && !self.filters.iter().any(|filter| name.contains(filter)) {
            return Ok(());
        }
        let (x, mut y) = (input()?, Tensor::<Y>::zeros(&self.device, output)?);
        let limit = self.limit.time_for((bytes(&x) + bytes(&y) + work.other_bytes) as u64);
        let roofline = limit.max(Duration::from_secs_f64(work.multiply_adds as f64 / PEAK));
        let copy = |_| {
            let mut copy = Tensor::zeros(&self.device, x.shape())?;
            copy.as_view_mut().copy_from(&x).map(|()| copy)
        };
        let copies = (0..ROTATED_BYTES.div_ceil(bytes(&x))).map(copy).collect::<Result<Vec<_>>>()?;
        let mut turns = copies.iter().cycle();
        let mut next = || launch(turns.next().unwrap_or(&x), &mut y);
        let show = |name: &str, time: Duration, schedule: &str| {
            println!(
                "{name:26} {:9.1} µs {:6.2} × limit {:6.2} × roofline  {schedule}",
                time.as_secs_f64() * 1e6,
                time.div_duration_f64(limit),
                time.div_duration_f64(roofline)
            );
        };

        let explanation = explain(&mut next).1.pop();
        let by_rule = explanation.as_ref().map_or("cpu".to_owned(), |it| it.instance.schedule().to_string());
        show(name, self.time(&mut next)?, &by_rule);
        let others = explanation.filter(|_| self.all_instances).map_or(Vec::new(), |it| it.alternatives);
        // Building pipelines is the slow part, so all threads do it.
        let prepare = |schedule: &tile_core::Schedule| {
            schedule.pin(|| self.device.prepare(|| launch(&x, &mut Tensor::zeros(&self.device, output)?))).is_ok()
        };
        for schedule in others.into_par_iter().filter(prepare).collect::<Vec<_>>() {
            show("", schedule.pin(|| self.time(&mut next))?, &schedule.to_string());
        }
        Ok(())
    }

    fn pictures(&self) -> Result<()> {
        let (device, rgba, grey): (_, &[_], &[_]) = (&self.device, &[2160, 3840, 4], &[4320, 7680]);
        let (weights, shares) = (self.noise(&[5, 5, 1], 2)?, self.noise(&[4], 64)?);
        self.case("blur 4K RGBA8", [rgba, rgba], products(rgba, 25), |x, y| {
            edges::blur::launch(device, x, &weights, y)
        })?;
        for (radius, (pass, axis)) in
            [8, 32].into_iter().flat_map(|radius| [(radius, ("down", 0)), (radius, ("across", 1))])
        {
            let pad: [_; 3] = std::array::from_fn(|own| if own == axis { radius } else { 0 });
            let size = pad.map(|pad| 2 * pad + 1);
            let (name, work) = (format!("gaussian r={radius} {pass}"), products(rgba, 2 * radius + 1));
            let (window, weights) = (Geometry::sliding(size).pad(pad), self.noise(&size, 2)?);
            self.case(&name, [rgba, rgba], work, |x, y| filter::launch(device, x, &window, &weights, y))?;
        }
        let (flat, matrix) = (&[2160 * 3840, 4], self.noise(&[4, 4], 2)?);
        self.case("colour matrix 4K RGBA8", [flat, flat], products(flat, 4), |x, y| {
            mix_colours::launch(device, x, &matrix, y)
        })?;
        self.case("brightness 4K RGBA8", [rgba, &rgba[..2]], PLAIN, |x, y| {
            edges::brightness::launch(device, x, &shares, y)
        })?;
        self.case("sobel 8K u8", [grey, grey], PLAIN, |x, y| edges::sobel::launch(device, x, y))?;
        self.case("life 8K u8", [grey, grey], PLAIN, |x, y| life::life::launch(device, x, y))?;
        self.case::<f32, f32>("resize 4K to 8K f32", [&rgba[..2], grey], PLAIN, |x, y| {
            resize::resize::launch(device, x, 2160, 3840, y)
        })?;

        let (pixels, level) = (2160 * 3840, |_| fastrand::u16(..));
        let deep = || (0..pixels).map(|_| std::array::from_fn::<_, 4, _>(level));
        let shallow = || Tensor::from_vec(device, [pixels], deep().map(|pixel| pixel.map(|it| it as u8)).collect());
        self.case_of("grade 4K RGBA8", shallow, &[pixels], PLAIN, |x, y| {
            grade::grade8::launch(device, x, grade::WARM, y)
        })?;
        let deep = || Tensor::from_vec(device, [pixels], deep().collect());
        self.case_of("grade 4K RGBA16", deep, &[pixels], PLAIN, |x, y| {
            grade::grade16::launch(device, x, grade::WARM, y)
        })?;

        let (pair, weights) = ([4, 1080, 1920], self.noise(&[1, 11, 11], 2)?);
        let (b, window) = (self.noise(&pair, 2)?, Geometry::sliding([1, 11, 11]));
        self.case(
            "ssim 11×11 1080p f32",
            [&pair, &[4]],
            Work { other_bytes: bytes(&b), ..products(&[4, 1070, 1910], 5 * 121) },
            |a, y| ssim::ssim::launch(device, a, &b, &window, &weights, y),
        )
    }

    /// `shape` is channels last, whatever the order in memory.
    fn depthwise<T: Float>(&self, shape: [usize; 4], layout: Layout, size: usize, stride: usize) -> Result<()> {
        let (stored, seen, order) = match layout {
            Layout::ChannelsLast => ([0, 1, 2, 3], [0, 1, 2, 3], "NHWC"),
            _ => ([0, 3, 1, 2], [0, 2, 3, 1], "NCHW"),
        };
        let in_memory = |shape: &[usize]| stored.map(|axis| shape[axis]);
        let pad = size / 2;
        let window = Geometry::sliding([1, size, size, 1]).stride([1, stride, stride, 1]).pad([0, pad, pad, 0]);
        let weights = self.noise::<T>(&in_memory(&[1, size, size, shape[3]]), 2)?;
        let bias = self.noise::<T>(&shape[3..], 2)?;
        let name = format!("depthwise {size}×{size}/{stride} {order} {}", T::DTYPE);
        let output = in_memory(&window.output_shape(shape)?);
        self.case::<T, T>(&name, [&in_memory(&shape), &output], products(&output, size * size), |x, y| {
            let (x, weights, y) = (x.permute(seen), weights.permute(seen), y.as_view_mut().permute(seen));
            depthwise::depthwise::launch(&self.device, x, &window, weights, &bias, y)
        })
    }

    fn scans_and_scatters(&self) -> Result<()> {
        let (device, grey) = (&self.device, &[2160, 3840]);
        for (name, levels) in [("histogram 4K u8, random", 256), ("histogram 4K u8, flat", 1)] {
            self.case_of(
                name,
                || self.noise(grey, levels),
                &[256],
                PLAIN,
                |x, y| equalize::histogram::launch(device, x, y),
            )?;
        }
        self.case("integral image 4K u8", [grey, grey], PLAIN, |x, y| integral::integral_image::launch(device, x, y))?;
        self.case("compaction f32", [&[1 << 24], &[1 << 23]], PLAIN, |x, y| {
            compact::keep_above::launch(device, x, 0.5, y, &mut Tensor::zeros(device, [1])?)
        })?;
        let (points, centres) = (|| self.noise(&[1 << 20, 16], 100), self.noise(&[32, 16], 100)?);
        self.case_of("k-means step f32", points, &[32, 16], products(&[1 << 20, 16], 32), |x, y| {
            kmeans::assign_points::launch(device, x, &centres, y, &mut Tensor::zeros(device, [32])?)
        })?;
        self.case_of("its nearest centres", points, &[1 << 20], products(&[1 << 20, 16], 32), |x, y| {
            nearest_centre::launch(device, x, &centres, y)
        })?;
        let (steps, decay) = (&[8192, 4096], self.noise(&[8192, 4096], 2)?);
        self.case::<f32, f32>("recurrence f32", [steps, steps], reading(bytes(&decay)), |x, y| {
            recurrence::recur::launch(device, &decay, x, y)
        })
    }

    fn networks(&self) -> Result<()> {
        let (device, long) = (&self.device, &[1 << 24]);
        self.case::<f32, f32>("saxpy f32", [long, long], reading(4 << 24), |x, y| {
            saxpy::saxpy::launch(device, 2.0, x, y)
        })?;
        for layout in [Layout::ChannelsLast, Layout::ChannelsFirst] {
            self.depthwise::<f32>([32, 56, 56, 128], layout, 3, 1)?;
            self.depthwise::<f16>([32, 112, 112, 96], layout, 3, 2)?;
            self.depthwise::<f32>([64, 28, 28, 240], layout, 5, 1)?;
            self.depthwise::<f16>([64, 56, 56, 96], layout, 7, 1)?;
        }

        let (signals, filter) = (&[2048, 1, 4096, 1], Geometry::sliding([1, 1, 101, 1]).pad([0, 0, 50, 0]));
        let (weights, bias) = (self.noise(&[1, 1, 101, 1], 2)?, self.noise(&[1], 2)?);
        self.case::<f32, f32>("filter of 101 taps f32", [signals, signals], products(signals, 101), |x, y| {
            depthwise::depthwise::launch(device, x, &filter, &weights, &bias, y)
        })?;

        let (window, scale) = (Geometry::sliding([1, 2, 2]).stride([1, 2, 2]), self.noise(&[256, 1, 1], 2)?);
        self.case::<f32, f32>("pool, scale and SiLU f32", [&[256, 256, 256], &[256, 128, 128]], PLAIN, |x, y| {
            fused::pool_scale_silu::launch(device, x, &window, &scale, 0.25, y)
        })?;
        self.case::<f32, f32>("welford f32", [&[4096, 4096], &[4096]], reading(4 * 4096), |x, mean| {
            welford::welford::launch(device, x, mean, &mut Tensor::zeros(device, [4096])?)
        })?;

        let (groups, scale) = (&[16, 32, 10, 4096], self.noise(&[1, 32, 10, 1], 2)?);
        self.case::<f16, f16>("group_norm f16", [groups, groups], PLAIN, |x, y| {
            group_norm::group_norm::launch(device, x, &scale, &scale, 1e-5, y)
        })?;

        let (table, sentences) = ([30_522, 384], [256, 128]);
        let (tokens, mask) = (self.noise(&sentences, table[0] as u32)?, self.noise(&sentences, 2)?);
        self.case::<f32, f32>("embedding f32", [&table, &[256, 384]], PLAIN, |table, y| {
            embedding::embed::launch(device, table, &tokens, &mask, y)
        })
    }
}

fn main() -> Result<()> {
    let (flags, filters) = std::env::args().skip(1).partition::<Vec<_>, _>(|argument| argument.starts_with("--"));
    let device = Device::new();
    let all_instances = flags.iter().any(|flag| flag == "--all-instances");
    let bench = Bench { limit: device.speed_limit()?, device, filters, all_instances };
    bench.pictures()?;
    bench.networks()?;
    bench.scans_and_scatters()?;
    println!("on {}", bench.device);
    Ok(())
}
