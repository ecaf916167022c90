//! Tests of single operations run closures without the macro, against descriptors that [`launch`] makes.

mod kernels;
mod memory;
mod products;
mod tiles;
mod windows;

use crate::__private::{Argument, GridDim, Program, WholeDim};
use crate::call::Call;
use crate::prelude::*;
use crate::{Result, cpu};
use tile_abi::{self as abi, Axis, Descriptor, ParamKind, Role, WindowSource};

type A = GridDim<0>;
type B = GridDim<1>;
type C = GridDim<2>;
/// The second dimension, where it is `Whole`.
type R = WholeDim<1>;

/// `signature` has a word for each parameter: its kind, `:`, and a letter for each axis. `a`, `b`
/// and `c` are the dimensions, `r` and `s` are `b` and `c` as `Whole` ones, `1` is `One`, `t` is `Tap` and `_` is
/// unnamed. A window slides over the first parameter.
fn launch(signature: &str, arguments: &[Argument], body: impl Fn(&Program) + Sync) -> Result<()> {
    let (mut dims, mut params, mut windows) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, letters) in signature.split(' ').map(|word| word.split_once(':').unwrap()) {
        let axes = letters.chars().map(|letter| match letter {
            '1' => Axis::One,
            't' => Axis::Tap,
            '_' => Axis::Free,
            _ => {
                let whole = letter >= 'r';
                let dim = letter as usize - if whole { 'q' } else { 'a' } as usize;
                dims.resize(dims.len().max(dim + 1), abi::Dim { name: "".into(), whole: false });
                dims[dim] = abi::Dim { name: letter.to_uppercase().to_string().into(), whole };
                Axis::Dim(dim)
            }
        });
        let axes: Vec<_> = axes.collect();
        let kind = match kind {
            "in" => ParamKind::Tensor { role: Role::In, axes: axes.into() },
            "out" => ParamKind::Tensor { role: Role::Out, axes: axes.into() },
            "inout" => ParamKind::Tensor { role: Role::InOut, axes: axes.into() },
            _ => {
                windows.push(abi::Window {
                    source: WindowSource::Param(params.len()),
                    dims: (0..axes.len()).collect(),
                    inputs: vec![0].into(),
                    weights: vec![].into(),
                    sliding_only: false,
                    transposed: None,
                });
                ParamKind::Geometry
            }
        };
        params.push(abi::Param { name: format!("p{}", params.len()).into(), kind });
    }
    let kernel = Descriptor {
        name: "test".into(),
        dims: dims.into(),
        params: params.into(),
        windows: windows.into(),
        folds: "".into(),
        reductions: vec![].into(),
        indices: false,
        constants: vec![].into(),
        variants: vec![].into(),
    };
    cpu::run(&Call::new(&kernel, arguments)?, &|| body(&Program::new()))
}

/// [`launch`] with one more argument: a new output, whose elements it returns.
fn output<T: Element>(
    signature: &str,
    inputs: Vec<Argument>,
    shape: &[usize],
    body: impl Fn(&Program) + Sync,
) -> Vec<T> {
    let mut out = Tensor::zeros(&Device::cpu(), shape).unwrap();
    let arguments: Vec<_> = inputs.into_iter().chain([Argument::output(out.as_view_mut())]).collect();
    launch(signature, &arguments, body).unwrap();
    out.to_vec().unwrap()
}

/// The elements of a new tensor, once `write` has launched a kernel into it.
fn written<T: Element>(shape: &[usize], write: impl FnOnce(&Device, &mut Tensor<T>) -> Result<()>) -> Vec<T> {
    let mut out = Tensor::zeros(&Device::cpu(), shape).unwrap();
    write(&Device::cpu(), &mut out).unwrap();
    out.to_vec().unwrap()
}

fn tensor<T: Element>(shape: &[usize], elements: &[T]) -> Tensor<T> {
    Tensor::from_slice(&Device::cpu(), shape, elements).unwrap()
}

fn input<T: Element>(tensor: &Tensor<T>) -> Argument<'_> {
    Argument::input(tensor.as_view())
}

/// Small integers in no order, whose sums are exact in any element type's lanes.
fn scrambled<T: Element>(shape: &[usize]) -> Tensor<T> {
    let element = |index: usize| T::from_f64((index.wrapping_mul(2_654_435_761) >> 7 & 127) as f64);
    tensor(shape, &(0..shape.iter().product()).map(element).collect::<Vec<_>>())
}

/// Compares in a way that takes NaN as equal to itself.
#[track_caller]
fn assert_same(found: &[f32], expected: &[f32]) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
}
