//! Arrays as elements.

use super::{everywhere, in_every_placement, noise};
use std::array::from_fn;
use tile_core::prelude::*;
use tile_core::{Error, Layout, explain};
use tile_test_support::{devices, gpus};

fn pixel<T, const N: usize>(index: usize, number: impl Fn(u32) -> T) -> [T; N] {
    from_fn(|channel| number(noise(index * N + channel)))
}

/// A kernel and a test for each size of element, and each kind of number.
macro_rules! rotations {
    ($($name:ident: [$ty:ident; $n:literal] = $number:expr, [$($from:literal),*];)*) => {$(
        mod $name {
            use super::*;

            #[tile_kernel]
            pub fn rotate<Row: Grid, Col: Grid>(x: In<[$ty; $n], (Row, Col)>, out: Out<[$ty; $n], (Row, Col)>) {
                out.store(x.load().map(|pixel| [$(pixel[$from]),*]));
            }

            #[test]
            fn is_loaded_and_stored_in_every_placement() {
                let element = |index| pixel::<$ty, $n>(index, $number);
                in_every_placement(element, |device, x, out| rotate::launch(device, x, out), |x| [$(x[$from]),*]);
            }
        }
    )*};
}

rotations! {
    i8x2: [i8; 2] = |bits| bits as i8, [1, 0];
    u8x3: [u8; 3] = |bits| bits as u8, [1, 2, 0];
    u8x4: [u8; 4] = |bits| bits as u8, [1, 2, 3, 0];
    i16x3: [i16; 3] = |bits| bits as i16, [1, 2, 0];
    u16x4: [u16; 4] = |bits| bits as u16, [1, 2, 3, 0];
    f16x4: [f16; 4] = |bits| f16::from_f32(f32::from(bits as i8) / 4.0), [1, 2, 3, 0];
    bf16x2: [bf16; 2] = |bits| bf16::from_f32(bits as f32), [1, 0];
    i32x2: [i32; 2] = |bits| bits as i32, [1, 0];
    f32x3: [f32; 3] = |bits| bits as f32, [1, 2, 0];
    f32x4: [f32; 4] = |bits| bits as f32, [1, 2, 3, 0];
}

#[test]
fn pictures_move_as_whole_vectors() {
    fn check<T: Storable>(device: &Device, launch: impl Fn(&Tensor<T>, &mut Tensor<T>) -> tile_core::Result<()>) {
        let [x, mut out] = [(); 2].map(|()| Tensor::zeros(device, [1024, 1024]).unwrap());
        let (launched, launches) = explain(|| launch(&x, &mut out));
        launched.unwrap();
        let wgsl = &launches[0].wgsl;
        // With the simplifier, and without.
        let forms = |name| [format!("{name}_buffer: array<vec4"), format!("Vector_of_{name} = vec4")];
        assert!(["x", "out"].map(forms).iter().all(|forms| forms.iter().any(|form| wgsl.contains(form))), "{wgsl}");
    }
    for device in gpus() {
        check(device, |x, out| u8x4::rotate::launch(device, x, out));
        check(device, |x, out| u16x4::rotate::launch(device, x, out));
        check(device, |x, out| f32x3::rotate::launch(device, x, out));
    }
}

#[tile_kernel]
fn to_halves<N: Grid>(x: In<[i8; 3], (N,)>, is_dim: bool, out: Out<[f16; 3], (N,)>) {
    if is_dim {
        out.store(out.full([0.5, 1e6, f32::NEG_INFINITY]));
    } else {
        out.store(x.load().map(|[r, g, b]| [r as f32, g as f32 * 0.25, b as f32]));
    }
}

#[test]
fn numbers_keep_their_sign_and_floats_are_rounded() {
    for (is_dim, expected) in [(false, [-128.0, -0.25, 127.0]), (true, [0.5, f32::INFINITY, f32::NEG_INFINITY])] {
        everywhere(&[expected.map(f16::from_f32); 3], |device| {
            let mut out = Tensor::zeros(device, [3])?;
            to_halves::launch(device, &Tensor::from_slice(device, [3], &[[-128, -1, 127]; 3])?, is_dim, &mut out)?;
            out.to_vec()
        });
    }
}

macro_rules! stencils {
    ($($name:ident: $ty:ident),*) => {$(
        mod $name {
            use super::*;

            #[tile_kernel]
            fn stencil<H: Grid, W: Grid>(x: In<[$ty; 3], (H, W)>, out: Out<[u32; 3], (H, W)>) {
                let taps = x.around([1, 1]);
                let red = taps.map(|pixel| pixel[0] as u32).sum();
                let green = taps.border(Border::Clamp).map(|pixel| pixel[1] as u32).sum();
                let blue = taps.border(Border::Constant([1, 2, 3])).map(|pixel| pixel[2] as u32).sum();
                out.store(red.zip(green).zip(blue).map(|((r, g), b)| [r, g, b]));
            }

            #[test]
            fn has_windows_with_borders() {
                let x = Vec::from_iter((0..5 * 32).map(|index| pixel(index, |bits| (bits >> 8) as $ty)));
                let at = |row: i32, column: i32| x[(row.clamp(0, 4) * 32 + column.clamp(0, 31)) as usize].map(u32::from);
                let window = |index: i32| {
                    (0..9).map(|tap| (index / 32 + tap / 3 - 1, index % 32 + tap % 3 - 1)).fold([0; 3], |sum, (i, j)| {
                        let ([r, g, b], is_inside) = (at(i, j), (0..5).contains(&i) && (0..32).contains(&j));
                        [sum[0] + if is_inside { r } else { 0 }, sum[1] + g, sum[2] + if is_inside { b } else { 3 }]
                    })
                };
                everywhere(&Vec::from_iter((0..5 * 32).map(window)), |device| {
                    let mut out = Tensor::zeros(device, [5, 32])?;
                    stencil::launch(device, &Tensor::from_slice(device, [5, 32], &x)?, &mut out)?;
                    out.to_vec()
                });
            }
        }
    )*};
}

stencils!(bytes: u8, words: u32);

#[tile_kernel]
fn paint<N: Grid>(levels: In<i32, (N,)>, palette: In<[u8; 3], Rank<1>>, out: Out<[u8; 4], (N,)>) {
    out.store(palette.gather([levels.load()], [9, 8, 7]).map(|[r, g, b]| [r, g, b, 255]));
}

#[test]
fn a_palette_is_gathered_from() {
    everywhere(&[[4, 5, 6, 255], [9, 8, 7, 255], [1, 2, 3, 255]], |device| {
        let palette = Tensor::from_slice(device, [3], &[[0; 3], [1, 2, 3], [4, 5, 6]])?;
        let mut out = Tensor::zeros(device, [3])?;
        paint::launch(device, &Tensor::from_slice(device, [3], &[1, 2, 0])?, palette.slice(0, 1..), &mut out)?;
        out.to_vec()
    });
}

#[tile_kernel]
fn centre<N: Whole>(points: InOut<[f32; 3], (N,)>, first: Out<[f32; 3], ()>) {
    let tile = points.load();
    let sum = tile.reduce::<N>([0.0; 3], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
    points.store(tile.zip(sum).map(|(p, sum)| [p[0] - sum[0], p[1] - sum[1], p[2] - sum[2]]));
    first.store(tile.at::<N>(0));
}

#[test]
fn vectors_are_reduced_and_updated_in_place() {
    let x = Vec::from_iter((0..501).map(|index| pixel::<f32, 3>(index, |bits| f32::from(bits as i8))));
    let sum: [f32; 3] = from_fn(|axis| x.iter().map(|point| point[axis]).sum());
    let centred = x.iter().map(|point| from_fn(|axis| point[axis] - sum[axis]));
    everywhere(&Vec::from_iter(centred.chain([x[0]])), |device| {
        let (mut points, mut first) = (Tensor::from_slice(device, [501], &x)?, Tensor::zeros(device, [])?);
        centre::launch(device, &mut points, &mut first)?;
        Ok([points.to_vec()?, first.to_vec()?].concat())
    });
}

#[tile_kernel]
fn correlate<M: Grid, N: Grid, K: Whole>(a: In<[u8; 3], (M, K)>, b: In<[f32; 2], (N, K)>, out: Out<[f32; 2], (M, N)>) {
    let sums = a.load().map(|pixel| pixel[1] as f32).dot::<K>(b.load().map(|[re, im]| re - im));
    out.store(sums.map(|sum| [sum, -sum]));
}

#[test]
fn the_factors_of_a_product_can_be_arrays() {
    for depth in [16, 7] {
        let a = Vec::from_iter((0..9 * depth).map(|index| pixel::<u8, 3>(index, |bits| bits as u8)));
        let b = Vec::from_iter((0..12 * depth).map(|index| pixel::<f32, 2>(index, |bits| f32::from(bits as i8))));
        let term = |a: [u8; 3], [re, im]: [f32; 2]| f32::from(a[1]) * (re - im);
        let sum = |at: usize| (0..depth).map(|k| term(a[at / 12 * depth + k], b[at % 12 * depth + k])).sum::<f32>();
        everywhere(&Vec::from_iter((0..108).map(|at| [sum(at), -sum(at)])), |device| {
            let (a, b) = (Tensor::from_slice(device, [9, depth], &a)?, Tensor::from_slice(device, [12, depth], &b)?);
            let mut out = Tensor::zeros(device, [9, 12])?;
            correlate::launch(device, &a, &b, &mut out)?;
            out.to_vec()
        });
    }
}

#[test]
fn tensors_of_arrays_are_copied_filled_and_cast() {
    let x = Vec::from_iter((0..6).map(|index| pixel::<u8, 3>(index, |bits| bits as u8)));
    for device in devices() {
        let bytes = Tensor::from_slice(device, [1, 2, 3], &x).unwrap();
        let floats = bytes.cast::<[f32; 3]>().unwrap().to_layout(Layout::ChannelsLast).unwrap();
        assert_eq!(floats.to_vec().unwrap(), Vec::from_iter(x.iter().map(|pixel| pixel.map(f32::from))));
        let turned = bytes.permute([0, 2, 1]).slice(1, 1..).to_tensor().unwrap();
        assert_eq!(turned.to_device(&Device::cpu()).unwrap().to_vec().unwrap(), [x[1], x[4], x[2], x[5]]);
        assert_eq!(Tensor::full(device, [3], [1_u16, 2, 3, 4]).unwrap().to_vec().unwrap(), [[1, 2, 3, 4]; 3]);
        assert_eq!(Tensor::full(device, [0, 2], [1_u8; 3]).unwrap().to_vec().unwrap(), [[0; 3]; 0]);
        assert!(matches!(bytes.cast::<[u8; 4]>(), Err(Error::Argument { .. })));
    }
}

#[test]
fn an_array_prints_as_one_more_axis() {
    let x = Tensor::from_slice(&Device::cpu(), [2], &[[1_u8, 2], [30, 4]]).unwrap();
    assert_eq!(format!("{x:?}"), "Tensor([[ 1,  2],\n        [30,  4]], shape=[2], dtype=u8x2, device=CPU)");
}
