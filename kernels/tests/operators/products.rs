//! Products at the edges of their numbers and their sizes.

use tile_core::{Error, Result, Tensor, explain};
use tile_kernels::*;
use tile_test_support::devices;

#[test]
fn gelu_is_the_exact_form_to_the_accuracy_of_f32() -> Result<()> {
    let ordinary = (-9000..9000).map(|step| step as f32 / 1000.0);
    let values: Vec<_> = ordinary.chain([1e-20, -1e-20, -15.0, 40.0, -1e30, 1e30, f32::MIN, f32::MAX]).collect();
    for device in devices() {
        let (x, one) = (Tensor::from_slice(device, [values.len(), 1], &values)?, Tensor::full(device, [1, 1], 1.0)?);
        for (&x, found) in values.iter().zip(linear(&x, &one, None, Some(Activation::Gelu))?.to_vec()?) {
            let expected = f64::from(x) * libm::erfc(-f64::from(x) / 2f64.sqrt()) / 2.0;
            let slack = 2.0 * f64::from(f32::EPSILON * x.abs().min(x.max(1.0)));
            assert!((f64::from(found) - expected).abs() <= slack, "{found} for {x} on {device}, not {expected}");
        }
    }
    Ok(())
}

#[test]
fn a_sum_of_nothing_is_zero_plus_the_bias() -> Result<()> {
    for device in devices() {
        let (empty, bias) = (|shape: &[usize]| Tensor::<f32>::zeros(device, shape), Tensor::full(device, [2], 3.0)?);
        let (x, bias) = (&empty(&[2, 0])?, || Some(bias.as_view()));
        assert_eq!(linear(x, x, None, None)?.to_vec()?, [0.0; 4]);
        assert_eq!(linear(x, x, bias(), None)?.to_vec()?, [3.0; 4]);
        assert_eq!(conv1d(&empty(&[1, 0, 3])?, &empty(&[2, 0, 2])?, bias(), Conv::new())?.to_vec()?, [3.0; 4]);
        let (query, none) = (Tensor::full(device, [2, 2], 1.0)?, empty(&[0, 2])?);
        assert_eq!(attention(&query, &none, &none, None, Attention::new())?.to_vec()?, [0.0; 4]);
        // With nothing to tell keys apart, each query takes the mean of the values.
        assert_eq!(attention(x, x, &query, None, Attention::new())?.to_vec()?, [1.0; 4]);
    }
    Ok(())
}

#[test]
fn an_input_that_is_left_out_is_not_read() -> Result<()> {
    for device in devices() {
        let x = Tensor::from_slice(device, [2, 1], &[f32::NAN, 2.0])?;
        let one = Tensor::full(device, [1, 1], 1.0)?;
        assert_eq!(linear(&x, &one, None, None)?.to_vec()?[1], 2.0);
        assert_eq!(conv1d(&one, x.view([2, 1, 1]), None, Conv::new())?.to_vec()?[1], 2.0);
        let y = attention(&x, &one, &one, None, Attention::new())?.to_vec()?;
        assert!(y[0].is_nan() && y[1] == 1.0, "{y:?} on {device}");
    }
    Ok(())
}

#[test]
fn attention_bears_huge_scores_and_rows_that_are_all_masked() -> Result<()> {
    for device in devices() {
        let column = |values: [f32; 3]| Tensor::from_slice(device, [3, 1], &values);
        let (query, key, value) = (column([1e15, -1e15, 1.0])?, column([1e15, 3e15, 2e15])?, column([4.0, 5.0, 6.0])?);
        let mask = column([0.0, 0.0, f32::NEG_INFINITY])?;
        let y = attention(&query, &key, &value, Some(mask.as_view()), Attention::new())?;
        assert_eq!(y.to_vec()?, [5.0, 4.0, 0.0], "on {device}");
    }
    Ok(())
}

/// A device that only plans has room for them.
#[test]
fn an_input_may_be_repeated_past_the_size_of_a_view() -> Result<()> {
    let device = tile_core::__private::dry_h100()?;
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape);
    let launches = |work: &dyn Fn() -> Result<Tensor<f32>>| {
        let (result, launches) = explain(work);
        result.map(|_| launches.len())
    };
    assert_eq!(launches(&|| matmul(&zeros(&[4096, 1, 1024])?, &zeros(&[1024, 1024])?))?, 1);
    assert_eq!(launches(&|| conv1d(&zeros(&[1025, 1024, 4])?, &zeros(&[1024, 1024, 3])?, None, Conv::new()))?, 2);
    let attend = |x: Tensor<f32>| attention(&x, &x, &x, None, Attention::new());
    assert_eq!(launches(&|| attend(zeros(&[1, 32, 8192, 64])?))?, 2);
    assert!(matches!(attend(zeros(&[46_341, 1])?), Err(Error::TooLarge { .. })));
    Ok(())
}
