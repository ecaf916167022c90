//! The expected texts are what numpy 2.4 prints.

use tile_core::{Device, Element, Layout, Tensor, f16};
use tile_test_support::devices;

fn text<T: Element>(shape: &[usize], values: impl IntoIterator<Item = T>) -> String {
    Tensor::from_vec(&Device::cpu(), shape, values.into_iter().collect()).unwrap().to_string()
}

#[test]
fn floats_line_up_with_the_fewest_digits() {
    assert_eq!(text(&[3], [1.0_f32, 2.5, -3.25]), "[ 1.    2.5  -3.25]");
    assert_eq!(text(&[3], [1.0, f32::NAN, f32::NEG_INFINITY]), "[  1.  nan -inf]");
    assert_eq!(text(&[3], [1.5e-5_f32, 1.0, 0.0]), "[1.5e-05 1.0e+00 0.0e+00]");
    assert_eq!(text(&[2], [0.1_f32, 1.0 / 3.0]), "[0.1        0.33333334]");
    assert_eq!(text(&[2], [0.1, 1.0 / 3.0].map(f16::from_f32)), "[0.1    0.3333]");
    let x = Tensor::from_slice(&Device::cpu(), [3], &[1.0_f32 / 3.0, 2.0, 0.5004]).unwrap();
    assert_eq!(format!("{x:.3}"), "[0.333 2.    0.5  ]");
}

#[test]
fn axes_nest_and_long_rows_wrap() {
    assert_eq!(text(&[], [7]), "7");
    assert_eq!(text::<i32>(&[2, 0], []), "[]");
    assert_eq!(text(&[2, 2, 3], -2..10), "[[[-2 -1  0]\n  [ 1  2  3]]\n\n [[ 4  5  6]\n  [ 7  8  9]]]");
    assert_eq!(
        text(&[1, 24], (0..24).map(|index| index as f32 / 4.0)),
        "[[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  2.75 3.   3.25\n  \
         3.5  3.75 4.   4.25 4.5  4.75 5.   5.25 5.5  5.75]]"
    );
}

#[test]
fn large_tensors_show_their_edges() {
    assert_eq!(text(&[2000], 0..2000), "[   0    1    2 ... 1997 1998 1999]");
    for device in devices() {
        let x = Tensor::from_vec(device, [300, 500], (0..150_000).collect()).unwrap();
        let expected = "\
[[     0      1      2 ...    497    498    499]
 [   500    501    502 ...    997    998    999]
 [  1000   1001   1002 ...   1497   1498   1499]
 ...
 [148500 148501 148502 ... 148997 148998 148999]
 [149000 149001 149002 ... 149497 149498 149499]
 [149500 149501 149502 ... 149997 149998 149999]]";
        assert_eq!(x.to_string(), expected);
        assert_eq!(x.as_view().group(&[&[0], &[1]]).to_string(), expected);
        let huge = x.as_view().slice(0, ..1).slice(1, 5..6).reshape([]).broadcast([2_000_000_000]);
        assert_eq!(huge.to_string(), "[5 5 5 ... 5 5 5]");
    }
}

#[test]
fn debug_adds_what_the_elements_do_not_show() {
    let x = Tensor::from_slice_in(&Device::cpu(), [1, 2, 2], Layout::ChannelsLast, &[1, 2, 3, 4]).unwrap();
    let expected = "Tensor([[[1, 2],\n         [3, 4]]], shape=[1, 2, 2], layout=ChannelsLast, dtype=i32, device=CPU)";
    assert_eq!(format!("{x:?}"), expected);
    let mistake = "View(<the range is 0..9, but must be within 0..1>, dtype=i32, device=CPU)";
    assert_eq!(format!("{:?}", x.as_view().slice(0, ..9)), mistake);
}
