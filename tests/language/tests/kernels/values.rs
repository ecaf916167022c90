//! Arrays, structs and enums, in bodies, lanes and parameters; and optional inputs.

use crate::check;
use tile_core::prelude::*;
use tile_core::{Error, explain};
use tile_test_support::{devices, gpus};

#[tile_kernel]
fn indexed<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| {
        let (mut digits, index) = ([1, 2, 3, 4, 5], x as usize);
        let before = digits[index - 1];
        digits[index] += 4;
        digits.swap(0, (index * 2).min(7));
        digits.iter().fold(before, |number, digit| number * 10 + digit)
    }));
}

#[test]
fn an_index_past_the_end_means_the_last_item() {
    let expected = [552_345, 136_145, 252_741, 592_341, 592_341, 512_349];
    check(&[0, 1, 2, 7, -1, i32::MIN], |device, x, out| indexed::launch(device, x, out), &expected);
}

#[tile_fn]
fn bumped(index: usize) -> i32 {
    let mut digits = [1, 2, 3];
    digits[index] += 4;
    digits.swap(0, index);
    digits[0] * 10 + digits[index]
}

#[tile_kernel]
fn indexed_by_constants<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| x + bumped(7) * 100 + [10, 20][(-14_i32).isqrt() as usize % 2]));
}

#[test]
fn an_index_means_the_same_where_it_turns_out_constant() {
    check(&[1], |device, x, out| indexed_by_constants::launch(device, x, out), &[7111]);
}

#[tile_fn]
fn wrapped_indices(number: i32, index: usize) -> i32 {
    let (sum, product) = (number as u32 as usize + 3, (index + 3) * 0x6000_0000);
    let digits = [sum, product >> 29, (index - 1) % 7, 5 / index, 8 >> (index + 33)];
    digits.iter().fold(0, |number, &digit| number * 10 + digit as i32)
}

#[tile_kernel]
fn wrapped_by_constants<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| if x == 0 { wrapped_indices(x - 1, x as usize) } else { wrapped_indices(-1, 0) }));
}

#[test]
fn a_usize_wraps_where_it_turns_out_constant() {
    check(&[0, 1], |device, x, out| wrapped_by_constants::launch(device, x, out), &[21_354; 2]);
}

#[tile_kernel]
fn sorted<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|x| {
        let mut bytes = x.to_le_bytes();
        for pass in 0..20 {
            let at = pass % 3;
            if bytes[at] > bytes[at + 1] {
                bytes.swap(at, at + 1);
            }
        }
        bytes.reverse();
        u32::from_le_bytes(bytes)
    }));
}

#[tile_kernel]
fn counted<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|mut x| {
        let mut counts = [0_u32; 4];
        for _ in 0..16 {
            counts[x as usize % 4] += 1;
            x >>= 2;
        }
        counts.iter().enumerate().map(|(digit, &count)| count << (8 * digit)).sum()
    }));
}

#[test]
fn loops_carry_arrays() {
    check(&[0x0703_0901_u32], |device, x, out| sorted::launch(device, x, out), &[0x0103_0709_u32]);
    check(&[0b11_10_10_01_u32], |device, x, out| counted::launch(device, x, out), &[0x0102_010c_u32]);
}

#[tile_kernel]
fn iterated<N: Grid>(x: In<i32, (N,)>, weights: [i32; 3], out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| {
        let powers: [i32; 3] = std::array::from_fn(|index| x.pow(index as u32));
        let total: i32 = powers.iter().zip(&weights).map(|(power, weight)| power * weight).sum();
        let largest = powers.into_iter().skip(1).chain([7]).reduce(i32::max).unwrap_or(0);
        let flags =
            [weights.contains(&x), powers.iter().any(|power| *power < 0), powers.iter().all(|&power| power > 0)];
        total + largest + flags.map(i32::from).iter().rev().take(2).product::<i32>() + i32::from(flags[0])
    }));
}

#[test]
fn iterators_mean_what_they_do_in_rust_and_wrap() {
    let launch = |device: &Device, x: &Tensor<i32>, out: &mut Tensor<i32>| iterated::launch(device, x, [1, 2, 3], out);
    check(&[2, -3, 1 << 15], launch, &[25, 31, 65_537]);
}

#[derive(Clone, Copy, PartialEq, TileValue)]
enum Blend {
    Add,
    Multiply,
    Keep,
}

#[derive(Clone, Copy, TileValue)]
struct Gain(f32, u8);

#[derive(Clone, Copy, TileValue)]
struct Settings {
    matrix: [[f32; 2]; 2],
    gain: Gain,
    blend: Blend,
    negate: bool,
    far: i64,
}

const PLAIN: Settings =
    Settings { matrix: [[1.0, 0.0], [0.0, 1.0]], gain: Gain(1.0, 0), blend: Blend::Keep, negate: false, far: 0 };

#[tile_kernel]
fn configured<N: Grid>(x: In<f32, (N,)>, given: Settings, plain: bool, out: Out<f32, (N,)>) {
    let settings = if plain { Settings { far: 1 << 32, ..PLAIN } } else { given };
    let Settings { matrix, gain: Gain(gain, lift), .. } = settings;
    out.store(x.load().map(|x| {
        let [a, b] = matrix.map(|row| row[0] * x + row[1]);
        let y = match settings.blend {
            Blend::Add => a + b,
            Blend::Multiply => a * b,
            Blend::Keep => a,
        };
        (if settings.negate { -y } else { y }) * gain + lift as f32 + (settings.far >> 32) as f32
    }));
}

#[test]
fn a_parameter_may_be_a_struct_of_matrices_enums_and_structs() {
    let given = Settings { matrix: [[1.0, 2.0], [3.0, 4.0]], gain: Gain(0.5, 200), far: -3 << 32, ..PLAIN };
    for (blend, negate, plain, expected) in [
        (Blend::Add, false, false, 204.0_f32),
        (Blend::Multiply, true, false, 177.0),
        (Blend::Keep, false, false, 199.0),
        (Blend::Add, true, true, 3.0),
    ] {
        let settings = Settings { blend, negate, ..given };
        check(&[2.0_f32], |device, x, out| configured::launch(device, x, settings, plain, out), &[expected]);
    }
}

#[tile_kernel]
fn widest<N: Grid>(x: In<u32, (N,)>, table: [f32; 254], out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| table[x as usize]));
}

#[test]
fn parameters_may_be_256_in_all() {
    let table = std::array::from_fn(|index| index as f32 * 0.5);
    check(&[0, 101, 253_u32], |device, x, out| widest::launch(device, x, table, out), &[0.0, 50.5, 126.5_f32]);
}

#[derive(Clone, Copy, TileValue)]
struct Range {
    least: f32,
    most: f32,
    count: u32,
}

#[tile_kernel]
fn spread<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (One,)>) {
    let ranges = x.load().map(|x| Range { least: x, most: x, count: 1 });
    let empty = Range { least: f32::INFINITY, most: f32::NEG_INFINITY, count: 0 };
    let join =
        |a: Range, b: Range| Range { least: a.least.min(b.least), most: a.most.max(b.most), count: a.count + b.count };
    let sums = x.load().map(|x| [x, x * x]).reduce::<N>([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    out.store(
        ranges
            .reduce::<N>(empty, join)
            .zip(sums)
            .map(|(it, [_, squares])| (it.most - it.least) * it.count as f32 + squares),
    );
}

#[tile_kernel]
fn bouncing<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| {
        let (mut range, mut blend) = (Range { least: x, most: x, count: 0 }, Blend::Add);
        for _ in 0..11 {
            range.most += if blend == Blend::Add { 1.0 } else { 100.0 };
            range.count += blend as u32;
            blend = if matches!(blend, Blend::Add) { Blend::Keep } else { Blend::Add };
        }
        range.most + range.count as f32 * 1000.0
    }));
}

#[test]
fn structs_arrays_and_enums_are_lanes_and_are_carried() {
    check(&[1.0_f32, -2.0, 4.0], |device, x, out| spread::launch(device, x, out), &[39.0_f32]);
    check(&[1.0_f32], |device, x, out| bouncing::launch(device, x, out), &[10_507.0_f32]);
}

#[tile_kernel]
fn shifted<Row: Grid, Col: Grid, Extra: Whole>(
    bias: Option<In<f32, (Col,)>>,
    x: In<f32, (Row, Col)>,
    extras: Option<In<f32, (Extra,)>>,
    out: Out<f32, (Row, Col)>,
) {
    let y = x.load() + len::<Extra>() as f32 * 100.0;
    let y = if let Some(extras) = extras { y + extras.load().sum::<Extra>().to::<()>() } else { y };
    out.store(match bias {
        Some(bias) => y + bias.load(),
        None => y,
    });
}

#[test]
fn an_input_may_be_absent() {
    for device in devices() {
        let x = Tensor::from_slice(device, [2, 2], &[1.0, 2.0, 3.0, 4.0]).unwrap();
        let (row, mut out) = (x.as_view().reshape([4]), Tensor::zeros(device, [2, 2]).unwrap());
        shifted::launch(device, None, &x, None, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1.0, 2.0, 3.0, 4.0]);
        shifted::launch(device, row.clone().slice(0, 2..), &x, row.clone(), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [414.0, 416.0, 416.0, 418.0]);
        assert!(matches!(shifted::launch(device, row, &x, None, &mut out), Err(Error::Argument { .. })));
    }
}

#[tile_kernel]
fn curved<N: Grid>(x: In<f32, (N,)>, blend: Blend, bias: Option<In<f32, (N,)>>, out: Out<f32, (N,)>) {
    let y = if let Some(bias) = bias { x.load() + bias.load() } else { x.load() };
    out.store(if blend == Blend::Multiply { y.cos() } else { y });
}

#[test]
fn a_launch_has_no_code_for_other_variants_or_absent_inputs() {
    for device in gpus() {
        let (x, mut out) = (Tensor::zeros(device, [64]).unwrap(), Tensor::zeros(device, [64]).unwrap());
        let mut text =
            |blend, bias| explain(|| curved::launch(device, &x, blend, bias, &mut out)).1[0].modules.concat();
        let (lean, full) = (text(Blend::Keep, None), text(Blend::Multiply, Some(&x)));
        assert!(full.contains("cos(") && !lean.contains("cos("));
        assert!(full.matches("bias").count() > 1 && lean.matches("bias").count() <= 1, "{lean}");
    }
}

#[tile_fn]
fn between(table: In<f32, Rank<1>>, at: f32) -> f32 {
    let (left, share) = (at.floor() as i32, at - at.floor());
    table.gather([left]) * (1.0 - share) + table.gather([left + 1], 100.0) * share
}

#[tile_kernel]
fn sampled<N: Grid>(x: In<f32, (N,)>, table: In<f32, Rank<1>>, out: Out<f32, (N,)>) {
    let mut y = between(table, x.load());
    for _ in 0..table.gather([1]) as u32 {
        y += 1000.0;
    }
    out.store(y);
}

#[test]
fn scalar_code_gathers() {
    let launch = |device: &Device, x: &Tensor<f32>, out: &mut Tensor<f32>| sampled::launch(device, x, x, out);
    check(&[-0.5, 2.0, 2.5], launch, &[1999.75, 2002.5, 2051.25]);
}

const PRIMES: &[u32] = &[2, 3, 5];

#[tile_kernel]
fn nth_prime<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|x| x + PRIMES[x as usize]));
}

#[test]
fn a_constant_slice_is_indexed_as_an_array_is() {
    check(&[1, 9_u32], |device, x, out| nth_prime::launch(device, x, out), &[4, 14_u32]);
}

#[tile_fn]
fn fifth<const N: usize>(items: [i32; N], at: usize) -> i32 {
    items[4] + items[at]
}

#[tile_kernel]
fn past_the_end<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| {
        let (mut items, far) = ([x, 10, 100], 7_u32);
        for index in 0..5 {
            items[index] += 1;
        }
        items.swap(0, far as usize);
        items[(far - 2) as usize] * 1000 + fifth([0, 0, 0, 0, items[0], 2], 9)
    }));
}

#[test]
fn an_index_that_only_folds_to_a_constant_past_the_end_means_the_last_item() {
    check(&[4], |device, x, out| past_the_end::launch(device, x, out), &[5105]);
}
