//! Transposed windows, against loops that go over the forward windows and add to what each tap lies on.

use crate::contraction::explained;
use crate::products::{check_near, integers};
use fastrand::Rng;
use tile_core::Result;
use tile_core::prelude::*;
use tile_test_support::{devices, gpus};

/// The windows along one axis. Those of size 0 are adaptive, and there are `stride` of them.
#[derive(Clone, Copy, Debug)]
struct Axis {
    extent: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    pad: [usize; 2],
}

/// One tap of a forward window: the window, the tap's number, the element that it reads, and the window's two counts.
type Reading = (usize, usize, usize, [usize; 2]);

impl Axis {
    fn sliding(extent: usize, size: usize, stride: usize, pad: usize) -> Self {
        Self { extent, size, stride, dilation: 1, pad: [pad; 2] }
    }

    fn random(rng: &mut Rng) -> Self {
        let (size, stride, dilation) = (rng.usize(1..=7), rng.usize(1..=4), rng.usize(..=3).max(1));
        let span = (size - 1) * dilation + 1;
        let pad = [(); 2].map(|()| if rng.bool() { span / 2 } else { rng.usize(..=span + 1) });
        let extent = if rng.bool() { 8 * rng.usize(1..=3) } else { rng.usize(1..=9) };
        Self { extent: extent.max(span.saturating_sub(pad[0] + pad[1])), size, stride, dilation, pad }
    }

    fn windows(self) -> usize {
        match self.size {
            0 => self.stride,
            size => (self.extent + self.pad[0] + self.pad[1] - (size - 1) * self.dilation - 1) / self.stride + 1,
        }
    }

    fn readings(self, border: &str) -> Vec<Reading> {
        let (last, mut readings) = (self.extent as i64 - 1, Vec::new());
        for window in 0..self.windows() {
            let places = Vec::from_iter(match self.size {
                0 => {
                    (window * self.extent / self.stride..((window + 1) * self.extent).div_ceil(self.stride)).step_by(1)
                }
                size => (window * self.stride..window * self.stride + size * self.dilation).step_by(self.dilation),
            });
            let places = Vec::from_iter(places.into_iter().map(|place| place as i64 - self.pad[0] as i64));
            let counts = [places.iter().filter(|place| (0..=last).contains(place)).count(), places.len()];
            for (tap, mut place) in places.into_iter().enumerate() {
                while !border.is_empty() && !(0..=last).contains(&place) {
                    place = match border {
                        "wrap" => place.rem_euclid(last + 1),
                        "reflect" if last > 0 => {
                            if place < 0 {
                                -place
                            } else {
                                2 * last - place
                            }
                        }
                        _ => place.clamp(0, last),
                    };
                }
                readings.extend((0..=last).contains(&place).then_some((window, tap, place as usize, counts)));
            }
        }
        readings
    }
}

/// It leaves some `plain` axes alone, which come first.
fn geometry(plain: &[usize], axes: [Axis; 2]) -> Geometry {
    let each = |rest, own: fn(Axis) -> usize| [&vec![rest; plain.len()][..], &axes.map(own)].concat();
    if axes[0].size == 0 {
        return Geometry::adaptive([plain, &axes.map(|axis| axis.stride)].concat());
    }
    let sliding = Geometry::sliding(each(1, |axis| axis.size)).stride(each(1, |axis| axis.stride));
    sliding.dilation(each(1, |axis| axis.dilation)).pad_ends(each(0, |axis| axis.pad[0]), each(0, |axis| axis.pad[1]))
}

/// Gives `add` each tap of the windows over a plane, with row-major numbers.
fn each_reading([rows, columns]: [Axis; 2], border: &str, mut add: impl FnMut(Reading)) {
    for (window, tap, place, counts) in rows.readings(border) {
        for (across, further, column, others) in columns.readings(border) {
            let counts = [counts[0] * others[0], counts[1] * others[1]];
            add((
                window * columns.windows() + across,
                tap * columns.size + further,
                place * columns.extent + column,
                counts,
            ));
        }
    }
}

#[tile_kernel]
fn share<C: Grid, H: Grid, W: Grid>(x: In<f32, Rank<3>>, window: Window<(C, H, W)>, out: Out<f32, (C, H, W)>) {
    let taps = x.transposed_windows(window);
    out.store((taps * (taps.window_count() + taps.padded_window_count() * 2).cast::<f32>()).sum());
}

#[track_caller]
fn check_share(axes @ [rows, columns]: [Axis; 2], channels_last: bool) {
    let ([height, width], channels) = (axes.map(Axis::windows), 4);
    let x = integers(channels * height * width, 1);
    let mut expected = vec![0.0; channels * rows.extent * columns.extent];
    let at =
        |plane: usize, channel, index| if channels_last { index * channels + channel } else { channel * plane + index };
    each_reading(axes, "", |(window, _, place, [inside, padded])| {
        for channel in 0..channels {
            expected[at(rows.extent * columns.extent, channel, place)] +=
                x[at(height * width, channel, window)] * (inside + 2 * padded) as f32;
        }
    });
    let launch = |device: &Device, [x]: &[Tensor<f32>; 1], out: &mut Tensor<f32>| {
        let (x, out) = match channels_last {
            true => (
                x.view([height, width, channels]).permute([2, 0, 1]),
                out.view_mut([rows.extent, columns.extent, channels]).permute([2, 0, 1]),
            ),
            false => (x.view([channels, height, width]), out.view_mut([channels, rows.extent, columns.extent])),
        };
        share::launch(device, x, geometry(&[channels], axes), out)
    };
    println!("{axes:?}");
    check_near([&x], launch, &expected, 0.0);
}

#[test]
fn each_element_gathers_from_the_windows_that_hold_it() {
    let mut rng = Rng::with_seed(1);
    let usual = [(16, 3, 2, 1), (16, 2, 2, 0), (7, 3, 1, 1), (6, 6, 1, 0), (40, 38, 1, 0), (9, 1, 3, 0), (4, 1, 1, 2)];
    let usual = usual.map(|(extent, size, stride, pad)| [Axis::sliding(extent, size, stride, pad); 2]);
    let adaptive =
        [[(10, 3), (7, 5)], [(3, 7), (12, 4)]].map(|it| it.map(|(extent, count)| Axis::sliding(extent, 0, count, 0)));
    let random = Vec::from_iter((0..12).map(|_| [(); 2].map(|()| Axis::random(&mut rng))));
    for (index, axes) in usual.into_iter().chain(adaptive).chain(random).enumerate() {
        check_share(axes, index % 3 == 2);
    }
}

#[test]
fn long_windows_that_take_two_dispatches_keep_their_counts() {
    for channels_last in [false, true] {
        check_share([Axis::sliding(30, 27, 1, 13), Axis::sliding(28, 5, 1, 2)], channels_last);
    }
}

macro_rules! filters {
    ($($name:ident: $border:expr;)*) => {$(
        #[tile_kernel]
        fn $name<H: Grid, W: Grid>(
            x: In<f32, Rank<2>>,
            window: Window<(H, W)>,
            weights: In<f32, (Tap, Tap)>,
            out: Out<f32, (H, W)>,
        ) {
            let column = out.coord::<W>().cast::<f32>();
            out.store((x.transposed_windows(window).border($border) * weights.taps() + column).sum());
        }
    )*};
}

filters! {
    constant: Border::Constant(5.0);
    clamp: Border::Clamp;
    reflect: Border::Reflect;
    wrap: Border::Wrap;
}

#[test]
fn a_border_sends_the_taps_outside_to_the_elements_that_they_read() {
    let mut rng = Rng::with_seed(2);
    for border in ["", "clamp", "reflect", "wrap"].repeat(5) {
        let axes @ [rows, columns] = [(); 2].map(|()| Axis::random(&mut rng));
        let (x, w) = (integers(rows.windows() * columns.windows(), 1), integers(rows.size * columns.size, 2));
        let mut expected = vec![0.0; rows.extent * columns.extent];
        each_reading(axes, border, |(window, tap, place, _)| {
            expected[place] += x[window] * w[tap] + (place % columns.extent) as f32;
        });
        let launch = |device: &Device, [x, w]: &[Tensor<f32>; 2], out: &mut Tensor<f32>| {
            let (x, w) = (x.view(axes.map(Axis::windows)), w.view(axes.map(|axis| axis.size)));
            let (window, out) = (geometry(&[], axes), out.view_mut(axes.map(|axis| axis.extent)));
            match border {
                "clamp" => clamp::launch(device, x, window, w, out),
                "reflect" => reflect::launch(device, x, window, w, out),
                "wrap" => wrap::launch(device, x, window, w, out),
                _ => constant::launch(device, x, window, w, out),
            }
        };
        println!("{border} {axes:?}");
        check_near([&x, &w], launch, &expected, 0.0);
    }
}

/// PyTorch's `conv_transpose2d`, whose weights are `[C, O, taps…]`.
#[tile_kernel]
fn conv_transpose<N: Grid, C: Whole, O: Grid, H: Grid, W: Grid>(
    x: In<f32, Rank<4>>,
    window: Window<(N, C, H, W)>,
    weights: In<f32, (O, One, C, Tap, Tap)>,
    out: Out<f32, (N, O, H, W)>,
) {
    out.store(x.transposed_windows(window).dot::<C>(weights.taps()));
}

/// Gives `check` a launch with 2 pictures, 5 channels in and 6 out, and what it must make.
fn with_layer(axes @ [rows, columns]: [Axis; 2], check: impl FnOnce(&dyn Fn(&Device) -> Result<Vec<f32>>, Vec<f32>)) {
    let (windows, taps, plane) =
        (rows.windows() * columns.windows(), rows.size * columns.size, rows.extent * columns.extent);
    let (mut x, mut w, mut expected) =
        (integers(2 * 5 * windows, 1), integers(5 * 6 * taps, 2), vec![0.0; 2 * 6 * plane]);
    (x[0], w[0]) = (f32::NAN, f32::INFINITY);
    each_reading(axes, "", |(window, tap, place, _)| {
        for (n, c, o) in (0..2 * 5 * 6).map(|index| (index / 30, index / 6 % 5, index % 6)) {
            expected[(n * 6 + o) * plane + place] += x[(n * 5 + c) * windows + window] * w[(c * 6 + o) * taps + tap];
        }
    });
    let launch = |device: &Device| {
        let x = Tensor::from_slice(device, [2, 5, rows.windows(), columns.windows()], &x)?;
        let w = Tensor::from_slice(device, [1, 5, 6, rows.size, columns.size], &w)?;
        let mut out = Tensor::from_vec(device, [2, 6, rows.extent, columns.extent], vec![77.0; 2 * 6 * plane])?;
        conv_transpose::launch(device, &x, geometry(&[2, 5], axes), w.as_view().permute([2, 0, 1, 3, 4]), &mut out)?;
        out.to_vec()
    };
    check(&launch, expected);
}

fn agree(found: &[f32], expected: &[f32]) -> bool {
    found.iter().zip(expected).all(|(found, expected)| found == expected || (found.is_nan() && expected.is_nan()))
}

#[test]
fn a_transposed_convolution_is_a_contraction_for_each_residue_of_its_stride() {
    let dilated = Axis { dilation: 2, ..Axis::sliding(11, 3, 3, 1) };
    let layers = [
        ([Axis::sliding(7, 3, 1, 1); 2], 1),
        ([Axis::sliding(8, 3, 2, 1), Axis::sliding(9, 4, 2, 1)], 4),
        ([dilated, Axis::sliding(5, 2, 1, 3)], 3),
        ([Axis::sliding(5, 1, 1, 0), Axis::sliding(6, 1, 2, 0)], 2),
    ];
    for ((axes, dispatches), gpu) in layers.into_iter().zip(gpus().iter().cycle()) {
        with_layer(axes, |launch, expected| {
            for device in [&devices()[0], gpu] {
                assert!(agree(&launch(device).unwrap(), &expected), "{axes:?} on {device}");
            }
            let ran =
                explained("contraction", || launch(gpu).map(|found| assert!(agree(&found, &expected), "{axes:?}")));
            assert_eq!(ran.dispatches, dispatches, "{axes:?}");
        });
    }
}

#[test]
fn an_input_that_is_not_one_element_for_each_window_is_refused() {
    for device in devices() {
        let (x, mut out) = (Tensor::zeros(device, [1, 4, 3]).unwrap(), Tensor::zeros(device, [1, 8, 8]).unwrap());
        let error = share::launch(device, &x, geometry(&[1], [Axis::sliding(8, 2, 2, 0); 2]), &mut out).unwrap_err();
        assert!(error.to_string().contains("`x`") && error.to_string().contains("[1, 4, 4]"), "{error}");
    }
}
