//! The optional conversions.

#[cfg(feature = "ndarray")]
#[test]
fn arrays_of_any_strides_convert_both_ways() {
    use ndarray::{Array, arr0, s};
    use tile_core::{Error, Tensor};

    let array = Array::from_iter(0..24).into_shape_with_order([2, 3, 4]).unwrap();
    for device in tile_test_support::devices() {
        for view in [array.view(), array.t(), array.slice(s![.., ..;-1, 1..;2]), array.slice(s![.., ..0, ..])] {
            assert_eq!(Tensor::from_ndarray(device, &view).unwrap().to_ndarray().unwrap(), view.into_dyn());
        }
        let x = Tensor::from_ndarray(device, &array).unwrap();
        assert_eq!(x.permute([2, 1, 0]).to_ndarray().unwrap(), array.t().into_dyn());
        let huge = Tensor::from_ndarray(device, &arr0(1).broadcast([1 << 20, 1 << 20]).unwrap());
        assert!(matches!(huge, Err(Error::TooLarge { .. })));
    }
}

#[cfg(feature = "safetensors")]
#[test]
fn a_file_of_mixed_types_converts_both_ways_at_any_alignment() {
    use tile_core::{Error, Tensor, bf16};

    let weights = [1.0, -2.5, 3.0, 0.25].map(bf16::from_f32);
    for device in tile_test_support::devices() {
        let transposed = Tensor::from_slice(device, [2, 2], &weights).unwrap().permute([1, 0]).to_safetensors();
        let ids = Tensor::from_slice(device, [3], &[7, 8, 9]).unwrap().to_safetensors();
        let bytes = safetensors::serialize([("weights", transposed.unwrap()), ("ids", ids.unwrap())], None).unwrap();
        for shift in 0..2 {
            let shifted = [&vec![0; shift], &bytes[..]].concat();
            let file = safetensors::SafeTensors::deserialize(&shifted[shift..]).unwrap();
            let (stored, ids) = (file.tensor("weights").unwrap(), file.tensor("ids").unwrap());
            let loaded = Tensor::<bf16>::from_safetensors(device, &stored).unwrap();
            assert_eq!(loaded.permute([1, 0]).to_vec().unwrap(), weights);
            assert_eq!(Tensor::<i32>::from_safetensors(device, &ids).unwrap().to_vec().unwrap(), [7, 8, 9]);
            assert!(matches!(Tensor::<f32>::from_safetensors(device, &ids), Err(Error::Argument { .. })));
        }
    }
}

#[cfg(feature = "safetensors")]
#[test]
fn the_items_of_an_array_are_the_last_axis_of_a_file() {
    use tile_core::{Device, Error, Tensor};

    let (device, pixels) = (&Device::cpu(), [[1_i16, -2, 3], [4, 5, -6]]);
    let stored = Tensor::from_slice(device, [2], &pixels).unwrap().to_safetensors().unwrap();
    assert_eq!(Tensor::<[i16; 3]>::from_safetensors(device, &stored).unwrap().to_vec().unwrap(), pixels);
    let numbers = Tensor::<i16>::from_safetensors(device, &stored).unwrap();
    assert_eq!((&*numbers.shape(), &*numbers.to_vec().unwrap()), (&[2, 3][..], pixels.as_flattened()));
    assert!(matches!(Tensor::<[i16; 2]>::from_safetensors(device, &stored), Err(Error::Argument { .. })));
    assert!(matches!(Tensor::<[u16; 3]>::from_safetensors(device, &stored), Err(Error::Argument { .. })));
}
