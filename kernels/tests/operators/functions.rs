//! The functions that the library exports, inside kernels of another crate.

use tile_core::prelude::*;
use tile_kernels::functions::{gelu, gelu_tanh, layer_norm, random_bits, rms_norm, softmax, uniform};
use tile_test_support::devices;

#[tile_kernel]
fn draw<N: Grid>(words: In<u32, (N,)>, key: [u32; 2], first: u32, low: Out<u32, (N,)>, high: Out<u32, (N,)>) {
    let bits = words.load().map(|word| random_bits(key, [first, word]));
    low.store(bits.map(|[low, _]| low));
    high.store(bits.map(|bits| bits[1]));
}

/// The answers are those that the authors of Threefry publish with their library, Random123.
#[test]
fn random_bits_are_threefry() {
    let answers = [
        ([0, 0], [0, 0], [0x6b20_0159, 0x99ba_4efe]),
        ([u32::MAX; 2], [u32::MAX; 2], [0x1cb9_96fc, 0xbb00_2be7]),
        ([0x1319_8a2e, 0x0370_7344], [0x243f_6a88, 0x85a3_08d3], [0xc492_3a9c, 0x483d_f7a0]),
    ];
    for (key, counter, bits) in answers {
        assert_eq!(random_bits(key, counter), bits);
        for device in devices() {
            let words = Tensor::from_slice(device, [1], &counter[1..]).unwrap();
            let [mut low, mut high] = [(); 2].map(|()| Tensor::zeros(device, [1]).unwrap());
            draw::launch(device, &words, key, counter[0], &mut low, &mut high).unwrap();
            assert_eq!([low, high].map(|half| half.to_vec().unwrap()[0]), bits, "on {device}");
        }
    }
}

#[test]
fn uniform_fills_its_range_evenly() {
    let mut counts = [0; 10];
    (0..100_000).for_each(|counter| counts[(uniform(7, counter) * 10.0) as usize] += 1);
    assert!(counts.iter().all(|count| (9_600..10_400).contains(count)), "{counts:?}");
}

#[tile_kernel]
fn all_in_one<B: Grid, Row: Grid, Col: Whole>(x: In<f32, (B, Row, Col)>, out: Out<f32, (B, Row, Col)>) {
    let x = x.load();
    out.store(softmax(gelu(layer_norm(x, 0.5)) + gelu_tanh(rms_norm(x, 0.25))));
}

#[test]
fn functions_on_rows_compose_under_any_leading_dimensions() {
    let values = Vec::from_iter((0..30).map(|index| (index * 7 % 11) as f32 - 4.0));
    let expected = values.chunks(5).flat_map(|row| {
        let mean = |term: &dyn Fn(f32) -> f32| row.iter().map(|&x| term(x)).sum::<f32>() / 5.0;
        let (centre, square) = (mean(&|x| x), mean(&|x| x * x));
        let weight = move |x: f32| {
            let (a, b) = ((x - centre) / (square - centre * centre + 0.5).sqrt(), x / (square + 0.25).sqrt());
            (gelu(a) + 0.5 * b * (1.0 + (0.797_884_6 * (b + 0.044_715 * b * b * b)).tanh())).exp()
        };
        let total = 5.0 * mean(&weight);
        row.iter().map(move |&x| weight(x) / total)
    });
    let expected = Vec::from_iter(expected);
    for device in devices() {
        let x = Tensor::from_slice(device, [2, 3, 5], &values).unwrap();
        let mut out = Tensor::zeros(device, [2, 3, 5]).unwrap();
        all_in_one::launch(device, &x, &mut out).unwrap();
        let found = out.to_vec().unwrap();
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?} on {device}");
    }
}
