//! No arguments make the public API panic, and what it accepts has the shape that it promised.

use crate::harness::{scaled, seeded};
use fastrand::Rng;
use std::fmt::Debug;
use tile_core::{Device, Geometry, Instance, Layout, Result, Schedule, Shape, Tensor, View};
use tile_kernels::onnx::{self, AutoPad, ReduceMean, StorageOrder};
use tile_kernels::*;
use tile_test_support::gpus;

const LIMIT: usize = i32::MAX as usize;
const EXTREMES: [usize; 10] =
    [0, 0, 65_536, LIMIT / 2, LIMIT - 1, LIMIT, LIMIT + 1, usize::MAX / 2 + 1, usize::MAX - 1, usize::MAX];
/// Valid work that is larger than this is sized but not run.
const MOST_ELEMENTS: usize = 2000;

struct Hostile {
    rng: Rng,
    /// The share of numbers that are extreme.
    malice: f64,
}

impl Hostile {
    fn new(name: &str, index: u64) -> Self {
        let mut rng = seeded(name, index);
        Self { malice: [0.02, 0.1, 0.4][rng.usize(..3)], rng }
    }

    fn size(&mut self, ordinary: std::ops::Range<usize>) -> usize {
        if self.rng.f64() < self.malice { EXTREMES[self.rng.usize(..EXTREMES.len())] } else { self.rng.usize(ordinary) }
    }

    fn array<const D: usize>(&mut self, ordinary: std::ops::Range<usize>) -> [usize; D] {
        std::array::from_fn(|_| self.size(ordinary.clone()))
    }

    /// Usually of `length` entries.
    fn list(&mut self, length: usize, ordinary: std::ops::Range<usize>) -> Vec<usize> {
        let length = if self.rng.f64() < self.malice / 2.0 { self.rng.usize(..11) } else { length };
        (0..length).map(|_| self.size(ordinary.clone())).collect()
    }

    fn axes(&mut self) -> Vec<isize> {
        let length = self.rng.usize(..3);
        self.list(length, 0..5).iter().map(|axis| axis.wrapping_sub(2).cast_signed()).collect()
    }

    fn tensor(&mut self, device: &Device, rank: usize) -> Result<Tensor<f32>> {
        let shape = Shape::new(self.list(rank, 1..5))?;
        self.tensor_of(device, shape)
    }

    /// Usually of this shape.
    fn tensor_near(&mut self, device: &Device, shape: &[usize]) -> Result<Tensor<f32>> {
        let mut shape: Vec<_> = shape.iter().map(|&extent| self.size(extent..extent + 1)).collect();
        if self.rng.f64() < self.malice / 2.0 {
            shape = self.list(shape.len(), 0..4);
        }
        self.tensor_of(device, Shape::new(shape)?)
    }

    fn tensor_of(&mut self, device: &Device, shape: Shape) -> Result<Tensor<f32>> {
        let shape = if shape.elements() > MOST_ELEMENTS { Shape::new([1, 2, 3])? } else { shape };
        let values: Vec<_> = (0..shape.elements()).map(|_| self.rng.i8(..).into()).collect();
        let layout = if self.rng.bool() { Layout::ChannelsLast } else { Layout::ChannelsFirst };
        Tensor::from_slice_in(device, shape, layout, &values)
    }

    fn view<'a>(&mut self, tensor: &'a Tensor<f32>) -> View<'a, f32> {
        let (mut view, rank) = (tensor.as_view(), tensor.shape().len());
        while self.rng.u8(..4) == 0 {
            view = match self.rng.u8(..6) {
                0 => view.slice(self.size(0..3), self.size(0..2)..=self.size(0..3)),
                1 => view.step(self.size(0..3), self.size(1..3)),
                2 => view.permute(self.list(rank, 0..rank + 1)),
                3 => view.reshape(self.list(rank, 1..5)),
                4 => view.broadcast([&self.list(1, 1..3), &*tensor.shape()].concat()),
                _ => view.group(&[&self.list(1, 0..2), &(1..rank).collect::<Vec<_>>()]),
            };
        }
        view
    }

    /// Calls one operator, and gives its values unless they would be too many.
    fn call(&mut self, device: &Device) -> Result<Option<Vec<f32>>> {
        let (choice, spatial) = (self.rng.u8(..24), self.rng.usize(1..=4));
        let tensor =
            self.tensor(device, [3, 4, 5, 3, 4, 5, 4, 5].get(usize::from(choice)).map_or(2 + spatial, |&rank| rank))?;
        let x = self.view(&tensor);
        let shape = x.shape();

        macro_rules! run {
            ($options:expr, $operator:expr) => {{
                let options = $options;
                let promised = shape.clone().and_then(|shape| options.output_shape(shape));
                checked(&options, &x, promised, || $operator(&x, &options))
            }};
        }
        macro_rules! sliding {
            ($Pool:ident<$D:literal>) => {{
                let kernel = self.array::<$D>(1..4);
                let padding = if self.rng.bool() { kernel.map(|size| size / 2) } else { self.array(0..1) };
                $Pool::new(kernel).stride(self.array::<$D>(1..3)).padding(padding).ceil_mode(self.rng.bool())
            }};
        }
        macro_rules! onnx_pool {
            ($Pool:ident) => {
                onnx::$Pool::new(self.list(spatial, 1..3))
                    .strides(self.list(spatial, 1..3))
                    .dilations(self.list(spatial, 1..2))
                    .pads(self.list(2 * spatial, 0..1 + usize::from(choice % 2)))
                    .auto_pad(
                        [AutoPad::SameUpper, AutoPad::SameLower].get(self.rng.usize(..4)).copied().unwrap_or_default(),
                    )
                    .ceil_mode(self.rng.bool())
            };
        }
        let divisor = [0, i32::MIN, -1].get(self.rng.usize(..9)).copied();
        let axes = Axes::new(self.axes()).keepdims(self.rng.bool());
        match choice {
            0 => run!(sliding!(AvgPool<1>).divisor_override(divisor), |x, &pool| avg_pool1d(x, pool)),
            1 => run!(sliding!(AvgPool<2>).count_include_pad(false), |x, &pool| avg_pool2d(x, pool)),
            2 => run!(sliding!(AvgPool<3>), |x, &pool| avg_pool3d(x, pool)),
            3 => run!(sliding!(MaxPool<1>).dilation(self.size(1..3)), |x, &pool| min_pool1d(x, pool)),
            4 => run!(sliding!(MaxPool<2>).dilation(self.size(1..2)), |x, &pool| {
                max_pool2d_with_indices(x, pool).map(|(values, _)| values)
            }),
            5 => run!(sliding!(MaxPool<3>).nan(Nan::Ignore), |x, &pool| max_pool3d(x, pool)),
            6 => run!(AdaptivePool::<2>::new(self.array(1..7)), |x, &pool| adaptive_avg_pool2d(x, pool)),
            7 => run!(AdaptivePool::<3>::new(self.array(1..4)), |x, &pool| adaptive_max_pool3d(x, pool)),
            8 | 9 => run!(onnx_pool!(AveragePool).count_include_pad(self.rng.bool()), onnx::average_pool),
            10 | 11 => run!(onnx_pool!(MaxPool).storage_order(StorageOrder::ColumnMajor), |x, pool| {
                onnx::max_pool_with_indices(x, pool).map(|(values, _)| values)
            }),
            12 => run!(onnx_pool!(LpPool).p(self.size(1..4) as u32), onnx::lp_pool),
            13 => run!(ReduceMean::new(self.axes()).noop_with_empty_axes(self.rng.bool()), onnx::reduce_mean),
            14 => run!(axes, |x, axes| argmin(x, axes).and_then(|_| max(x, axes))),
            15 => checked("global", &x, shape.and_then(global_pool_shape), || global_avg_pool(&x)),
            16 => checked("softmax", &x, shape, || softmax(&x, self.size(0..4).wrapping_sub(1).cast_signed())),
            17 => {
                let (weight, eps) = (self.tensor(device, 1)?, f32::from_bits(self.rng.u32(..)));
                let norms = || rms_norm(&x, &weight, eps).and_then(|_| layer_norm(&x, &weight, &weight, eps));
                checked("norms", &x, shape, || norms().and_then(|_| bias_gelu(&x, &weight)))
            }
            18 => {
                let mut out = self.tensor(device, 1)?;
                let target = out.as_view_mut().step(self.size(0..1), self.size(1..3));
                checked(&axes, &x, shape.and_then(|shape| axes.output_shape(shape)), || {
                    sum_into(&x, &axes, target).or_else(|_| transpose(&x).map(drop)).and_then(|()| sum(&x, &axes))
                })
            }
            20..24 => self.product(device, choice - 20),
            _ => self.parts_of_a_launch(spatial).map(|()| None),
        }
    }

    fn product(&mut self, device: &Device, choice: u8) -> Result<Option<Vec<f32>>> {
        let [a, b, c, d] = [(); 4].map(|()| self.rng.usize(1..4));
        let shapes: [&[usize]; 3] = match choice {
            0 => [&[a, b, c], &[a, c, d], &[]],
            1 => [&[a, b, c], &[d, c], &[d]],
            2 => [&[a, 2 * b, 3, 4], &[2 * c, b, d, 2], &[2 * c]],
            _ => [&[a, 2 * b, c, 2], &[a, b, d, 2], &[c, d]],
        };
        let [x, other, optional] = shapes.map(|shape| self.tensor_near(device, shape));
        let (x, other, optional) = (x?, other?, optional?);
        let (x, other) = (self.view(&x), self.view(&other));
        let optional = self.rng.bool().then(|| self.view(&optional));
        let (shape, other_shape) = (x.shape()?, other.shape()?);
        if other_shape.elements() > MOST_ELEMENTS {
            return Ok(None);
        }
        match choice {
            0 => checked(other_shape, &x, matmul_shape(shape, other_shape), || matmul(&x, &other)),
            1 => checked(other_shape, &x, linear_shape(shape, other_shape), || {
                linear(&x, &other, optional, Some(Activation::Relu))
            }),
            2 => {
                let conv = Conv::<2>::new().stride(self.array(1..3)).padding(self.array(0..3));
                let conv = conv.dilation(self.array(1..3)).groups(self.size(2..3));
                checked(conv, &x, conv.output_shape(shape, other_shape), || conv2d(&x, &other, optional, conv))
            }
            _ => {
                // A power of two keeps the scores exact, so that devices agree.
                let scale = [0.25, -0.5, 0.0, f32::INFINITY, f32::NAN][self.rng.usize(..5)];
                let options = Attention::new().causal(self.rng.bool()).scale(scale);
                checked(options, &x, options.output_shape(shape, other_shape, other_shape), || {
                    attention(&x, &other, &other, optional, options)
                })
            }
        }
    }

    /// Calls one operator's gradient, and gives that of `x` unless it would be too large.
    fn gradient(&mut self, device: &Device) -> Result<Option<Vec<f32>>> {
        let (choice, [a, b, c, d]) = (self.rng.u8(..8), [(); 4].map(|()| self.rng.usize(1..4)));
        let other_shape: &[usize] = match choice {
            4 => &[2 * c, b, d, 2],
            5 => &[4, d],
            6 => &[a, b, d, 4],
            _ => &[4],
        };
        let (tensor, other) = (self.tensor_near(device, &[a, 2 * b, 3, 4])?, self.tensor_near(device, other_shape)?);
        let (x, axes) = (self.view(&tensor), Axes::new(self.axes()));
        let pool = onnx::AveragePool::new(self.list(2, 1..4)).strides(self.list(2, 1..4)).dilations(self.list(2, 1..3));
        let (pool, adaptive) = (pool.pads(self.list(4, 0..3)), AdaptivePool::<2>::new(self.array(1..7)));
        let conv =
            Conv::<2>::new().stride(self.array(1..4)).padding(self.array(0..3)).dilation(self.array(1..3)).groups(2);
        let shape = x.shape()?;
        let result = match choice {
            0 | 1 => pool.output_shape(shape)?,
            2 => adaptive.output_shape(shape)?,
            3 => axes.output_shape(shape)?,
            4 => conv.output_shape(shape, other.shape())?,
            5 => matmul_shape(shape, other.shape())?,
            _ => shape,
        };
        if result.elements().max(shape.elements()) > MOST_ELEMENTS {
            return Ok(None);
        }
        let (grad, mut grad_x) = (&self.tensor_near(device, &result)?, self.tensor_near(device, &shape)?);
        let mut grad_other = self.tensor_near(device, &other.shape())?;
        let (out, second) = (grad_x.as_view_mut(), Some(grad_other.as_view_mut()));
        match choice {
            0 | 1 => backward::onnx::average_pool(grad, &pool, out),
            2 => backward::adaptive_avg_pool(grad, adaptive, out),
            3 => backward::mean(grad, &axes, out).and_then(|()| backward::max(grad, x, &axes, &mut grad_x)),
            4 => backward::conv(grad, x, &other, conv, Some(out), second, None),
            5 => backward::matmul(grad, x, &other, Some(out), second),
            6 => {
                backward::attention(grad, x, &other, &other, None, Attention::new().scale(0.0), Some(out), None, second)
            }
            _ => backward::layer_norm(grad, x, &other, 1.0, Some(out), second, None),
        }?;
        Ok(Some([grad_x.to_vec()?, grad_other.to_vec()?].concat()))
    }

    fn parts_of_a_launch(&mut self, rank: usize) -> Result<()> {
        const WORDS: [&str; 14] =
            ["direct", "staged", "split", ":", ",", "=", "/", "threads", "f32", "mean", "0", "256", "4294967296", "é"];
        let text: String = (0..self.rng.usize(..12)).map(|_| WORDS[self.rng.usize(..WORDS.len())]).collect();
        if let Ok(schedule) = text.parse::<Schedule>() {
            assert_eq!(schedule.to_string().parse(), Ok(schedule));
        }
        if let Ok(instance) = text.parse::<Instance>() {
            assert_eq!(instance.to_string().parse(), Ok(instance));
        }
        let sizes = self.list(rank, 1..4);
        let geometry = match self.rng.bool() {
            true => Geometry::adaptive(sizes),
            false => Geometry::sliding(sizes)
                .stride(self.list(rank, 1..3))
                .dilation(self.list(rank, 1..3))
                .pad_ends(self.list(rank, 0..3), self.list(rank, 0..3)),
        };
        let input = self.list(rank, 1..9);
        assert_eq!(geometry.ceil_mode(self.rng.bool()).output_shape(&input)?.len(), input.len());
        Ok(())
    }
}

fn checked(
    options: impl Debug,
    x: &View<f32>,
    promised: Result<Shape>,
    operator: impl FnOnce() -> Result<Tensor<f32>>,
) -> Result<Option<Vec<f32>>> {
    if [&promised, &x.shape()].iter().any(|shape| shape.as_ref().is_ok_and(|shape| shape.elements() > MOST_ELEMENTS)) {
        return Ok(None);
    }
    let y = operator()?;
    assert_eq!(Ok(y.shape()), promised, "{options:?} of {x:?}");
    y.to_vec().map(Some)
}

#[test]
fn a_hundred_thousand_argument_sets_cause_no_panic() {
    let (cpu, total) = (Device::cpu(), scaled(100_000));
    let ran =
        (0..total).filter(|&index| matches!(Hostile::new("hostile", index).call(&cpu), Ok(Some(_)))).count() as u64;
    assert!((total / 10..total * 9 / 10).contains(&ran), "{ran} of {total} ran, so the mix is poor");
}

#[test]
fn no_arguments_make_a_gradient_panic() {
    let (cpu, total) = (Device::cpu(), scaled(20_000));
    let has_run = |&index: &u64| matches!(Hostile::new("gradients", index).gradient(&cpu), Ok(Some(_)));
    let ran = (0..total).filter(has_run).count() as u64;
    assert!((total / 10..total * 9 / 10).contains(&ran), "{ran} of {total} ran, so the mix is poor");
}

#[test]
fn adapters_accept_and_refuse_what_the_cpu_does() {
    let (cpu, adapters) = (Device::cpu(), gpus());
    let devices = adapters.iter().chain(adapters.is_empty().then_some(&cpu));
    for (index, device) in (0..scaled(400)).zip(devices.cycle()) {
        let operator = if index < scaled(300) { Hostile::call } else { Hostile::gradient };
        let call = |device| operator(&mut Hostile { malice: 0.2, ..Hostile::new("adapters", index) }, device);
        match (call(&cpu), call(device)) {
            (Ok(Some(expected)), Ok(Some(found))) => {
                let is_close = |(a, b): (&f32, &f32)| {
                    a == b || (a - b).abs() <= 1e-4 * a.abs().max(1.0) || (a.is_nan() && b.is_nan())
                };
                assert!(
                    expected.iter().zip(&found).all(is_close),
                    "set {index} on {device}: {found:?}, not {expected:?}"
                );
            }
            (expected, found) => assert_eq!(found, expected, "set {index} on {device}"),
        }
    }
}
