//! `#[tile_fn]` across modules and crates.

use crate::check;
use tile_core::prelude::*;
use tile_test_language::curves::smoothstep as eased;
use tile_test_language::{add_checksums, scramble, wide_product};

/// For a test of aliases, which needs one in another file.
pub type Weight = i32;

mod near {
    #[tile_core::tile_fn]
    pub fn shift(x: f32) -> f32 {
        super::far::shift(x) + super::eased(x)
    }
}

mod far {
    /// Its name is that of another helper, and it calls one whose result has another type.
    #[tile_core::tile_fn]
    pub fn shift(x: f32) -> f32 {
        if is_large(x) { x } else { x + 10.0 }
    }

    #[tile_core::tile_fn]
    fn is_large(x: f32) -> bool {
        x > 1.0
    }
}

#[tile_kernel]
fn nested<N: Grid>(x: In<f32, (N,)>, bias: f32, out: Out<f32, (N,)>) {
    let outer = far::shift;
    out.store(x.load().map(near::shift).map(outer) + tile_test_language::curves::smoothstep(bias));
}

#[test]
fn helpers_call_each_other_across_modules_and_crates() {
    check(&[0.5f32, 2.0, -10.0], |device, x, out| nested::launch(device, x, 0.5, out), &[11.5, 3.5, 10.5f32]);
    assert_eq!(near::shift(0.5), 11.0);
}

#[tile_fn]
fn longer(a: (i64, bool), b: (i64, bool)) -> (i64, bool) {
    (a.0.max(b.0), a.1 | b.1)
}

#[tile_kernel]
fn products<N: Whole>(x: In<i32, (N,)>, out: Out<i32, (One,)>) {
    let products = x.load().zip(x.load() - 1).map::<(i64, bool)>(wide_product);
    let (most, any_negative) = products.reduce::<N>((i64::MIN, false), longer).unzip();
    out.store(any_negative.select(-1, (most >> 20).cast::<i32>()));
}

#[test]
fn helpers_take_and_return_tuples_and_combine() {
    check(&[3, 1 << 22, -9], |device, x, out| products::launch(device, x, out), &[(1 << 24) - 4]);
    check(&[3, i32::MIN], |device, x, out| products::launch(device, x, out), &[-1]);
}

#[test]
fn a_kernel_of_another_crate_launches() {
    let words = [7, u32::MAX, 1 << 31, 12_345];
    let checksum = |row: &[u32]| row.iter().fold(0, |total, &word| total ^ scramble(word) >> 3);
    let expected = words.chunks(2).flat_map(|row| row.iter().map(move |word| word.wrapping_add(checksum(row))));
    let launch = |device: &Device, x: &Tensor<u32>, out: &mut Tensor<u32>| {
        *out = Tensor::from_slice(device, [2, 2], &x.to_vec()?)?;
        add_checksums::launch(device, out)
    };
    check(&words, launch, &Vec::from_iter(expected));
    assert_eq!(scramble(u32::MAX), 1_013_904_223 - 1_664_525);
}
