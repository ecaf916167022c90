//! `gather` and `at` from inputs that are larger than a binding.

use std::sync::LazyLock;
use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{Error, Lowering, Result, Schedule, explain};
use tile_test_support::{devices, gpus, save_launches};

const BINDING_BYTES: usize = 4 << 10;

/// An adapter with tiny bindings, or the CPU where there is none.
static CRAMPED: LazyLock<Device> = LazyLock::new(|| {
    if gpus().is_empty() {
        return Device::cpu();
    }
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let required_limits = wgpu::Limits { max_storage_buffer_binding_size: BINDING_BYTES as u64, ..Default::default() };
    let required_features = adapter.features() & wgpu::Features::SHADER_I16;
    let descriptor = wgpu::DeviceDescriptor { required_limits, required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    wgpu31::device(&device, &queue).unwrap()
});

fn tensor<T: Storable>(shape: &[usize], element: impl Fn(usize) -> T) -> Tensor<T> {
    Tensor::from_vec(&CRAMPED, shape, (0..shape.iter().product()).map(element).collect()).unwrap()
}

/// Reads every element of a table that starts inside a word, from the last on, and then one that is out of range.
macro_rules! reversals {
    ($($name:ident: $ty:ty = $element:expr, $fallback:tt;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            #[tile_kernel]
            fn reverse<N: Grid>(table: In<$ty, Rank<1>>, out: Out<$ty, (N,)>) {
                out.store(table.gather([len::<N>() - 2 - out.coord::<N>()], $fallback));
            }

            let (count, skipped) = (3 * BINDING_BYTES / size_of::<$ty>(), 301);
            let (table, mut out) = (tensor(&[skipped + count], $element), tensor(&[count + 1], $element));
            let (launched, launches) = explain(|| reverse::launch(&CRAMPED, table.slice(0, skipped..), &mut out));
            launched?;
            save_launches(&launches);
            let expected = (skipped..skipped + count).rev().map($element).chain([<$ty>::default()]);
            assert_eq!(out.to_vec()?, Vec::from_iter(expected));
            Ok(())
        }
    )*};
}

reversals! {
    floats: f32 = |index| index as f32, 0.0;
    halves: f16 = |index| f16::from_f32((index % 2039) as f32), 0.0;
    shorts: i16 = |index| (index * 31) as i16, 0;
    bytes: u8 = |index| (index % 251) as u8, 0;
    pixels: [u8; 3] = |index| [index, index / 3, index / 256].map(|channel| channel as u8), [0, 0, 0];
    vectors: [f32; 4] = |index| [0.0, 0.25, 0.5, 0.75].map(|part| index as f32 + part), [0.0, 0.0, 0.0, 0.0];
}

#[tile_kernel]
fn totals<N: Grid, D: Whole>(words: In<i32, Rank<2>>, places: In<i32, Rank<2>>, out: Out<i32, (N, D)>) {
    let (row, column) = (out.coord::<N>(), out.coord::<D>());
    let sum = words.gather([row * 7 % 50, column], 0) * 3 + places.gather([row, column], 0);
    out.store(sum - sum.max::<D>() + row);
}

#[test]
fn tables_share_the_spare_bindings_under_any_lowering() -> Result<()> {
    for rows in [5, 50] {
        let (words, places) =
            (tensor(&[50, 40], |index| index as i32), tensor(&[rows, 40], |index| (index % 97) as i32));
        let sum = |row: i32, column| (row * 7 % 50 * 40 + column) * 3 + (row * 40 + column) % 97;
        let row = |row| (0..40).map(move |column| sum(row, column) - (0..40).map(|d| sum(row, d)).max().unwrap() + row);
        for lowering in [Lowering::Direct, Lowering::Cooperative, Lowering::Split] {
            let mut out = tensor(&[rows, 40], |_| 1);
            match Schedule::from(lowering).pin(|| totals::launch(&CRAMPED, &words, &places, &mut out)) {
                Err(Error::Schedule { .. }) if lowering == Lowering::Split => continue,
                launched => launched?,
            }
            assert_eq!(out.to_vec()?, Vec::from_iter((0..rows as i32).flat_map(row)), "{lowering:?}");
        }
    }
    Ok(())
}

#[tile_kernel]
fn relative<N: Grid, C: Whole>(x: In<i32, (N, C)>, out: Out<i32, (N, C)>) {
    out.store(x.load() * 2 - x.load().at::<C>(1));
}

#[test]
fn an_input_is_both_loaded_and_indexed_up_to_a_stated_limit() -> Result<()> {
    let (x, mut out) = (tensor(&[1000, 5], |index| index as i32), tensor(&[1000, 5], |_| 0));
    relative::launch(&CRAMPED, &x, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..5000).map(|index| 2 * index - (index / 5 * 5 + 1))));
    let launched = relative::launch(&CRAMPED, &tensor(&[1100, 5], |_| 0), &mut tensor(&[1100, 5], |_| 0));
    assert_eq!(matches!(launched, Err(Error::TooLarge { .. })), CRAMPED.is_gpu(), "{launched:?}");
    Ok(())
}

#[tile_kernel]
fn embed<N: Grid, D: Grid>(tokens: In<i32, (N, One)>, table: In<f32, Rank<2>>, out: Out<f32, (N, D)>) {
    out.store(table.gather([tokens.load().to::<(N, D)>(), out.coord::<D>()], 0.0));
}

#[test]
fn the_embeddings_of_gpt_2_fit_the_default_limits() -> Result<()> {
    // The second lies across the end of the first 128 MiB.
    let (device, tokens) = (devices().last().unwrap(), [0, 43_690, 50_256]);
    let mut table = Tensor::zeros(device, [50_257, 768])?;
    for token in tokens {
        table.as_view_mut().slice(0, token as usize..=token as usize).fill(token as f32 + 0.5)?;
    }
    let mut out = Tensor::zeros(device, [3, 768])?;
    embed::launch(device, &Tensor::from_slice(device, [3, 1], &tokens)?, &table, &mut out)?;
    assert_eq!(out.to_vec()?, tokens.map(|token| [token as f32 + 0.5; 768]).concat());
    Ok(())
}

#[tile_kernel]
fn swap<N: Grid>(x: In<[u8; 3], (N,)>, out: Out<[u8; 3], (N,)>) {
    out.store(x.load().map(|[r, g, b]| [b, g, r]));
}

#[test]
fn pixels_of_three_bytes_are_bound_in_pieces() -> Result<()> {
    let pixel = |index: usize| [index, index / 3, index / 256].map(|channel| channel as u8);
    for schedule in ["direct:threads=64,run=1", "direct:threads=64,run=8"] {
        let (x, mut out) = (tensor(&[9001], pixel), tensor(&[9001], pixel));
        schedule.parse::<Schedule>()?.pin(|| swap::launch(&CRAMPED, &x, &mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..9001).map(pixel).map(|[r, g, b]| [b, g, r])), "{schedule}");
    }
    Ok(())
}
