//! Changes of layout, element type and device.

use tile_core::{Device, Element, Error, Layout, Tensor, bf16, f16};
use tile_test_support::devices;

#[test]
fn layouts_and_views_copy_to_dense_tensors() {
    for device in devices() {
        let values: Vec<_> = (0..2 * 3 * 5 * 7).map(|value| f16::from_f32(value as f32)).collect();
        let x = Tensor::from_slice(device, [2, 3, 5, 7], &values).unwrap();
        let last = x.to_layout(Layout::ChannelsLast).unwrap();
        assert_eq!((last.layout(), last.to_vec().unwrap()), (Layout::ChannelsLast, values.clone()));
        assert_eq!(last.to_layout(Layout::ChannelsFirst).unwrap().to_vec().unwrap(), values);
        assert_eq!(last.to_device(&Device::cpu()).unwrap().to_vec().unwrap(), values);

        let views = [
            x.permute([3, 0, 2, 1]).slice(0, 1..6).step(2, 2),
            x.slice(1, 1..2).broadcast([2, 2, 4, 5, 7]),
            x.as_view().group(&[&[1], &[0, 2, 3]]),
            x.slice(2, 3..3),
        ];
        for view in views {
            assert_eq!(view.to_tensor().unwrap().to_vec().unwrap(), view.to_vec().unwrap(), "{view:?}");
            let mut room = vec![f16::NAN; view.shape().unwrap().elements()];
            view.read_into(&mut room).unwrap();
            assert_eq!(room, view.to_vec().unwrap(), "{view:?}");
        }
    }
}

#[test]
fn casts_follow_rust() {
    fn cast<T: Element, U: Element>(device: &Device, values: &[T]) -> Vec<U> {
        Tensor::from_slice(device, [values.len()], values).unwrap().cast().unwrap().to_vec().unwrap()
    }
    for device in devices() {
        let floats = [-1.75_f32, 0.5, 300.0, 3e9, f32::NAN];
        assert_eq!(cast::<_, i32>(device, &floats), floats.map(|value| value as i32));
        assert_eq!(cast::<_, u32>(device, &floats), floats.map(|value| value as u32));
        assert_eq!(cast::<_, u8>(device, &floats), floats.map(|value| value as u8));
        assert_eq!(cast::<_, bf16>(device, &floats[..4]), floats.map(bf16::from_f32)[..4]);
        let integers = [-1, 257, i32::MAX, 16_777_217];
        assert_eq!(cast::<_, i32>(device, &integers), integers);
        assert_eq!(cast::<_, u8>(device, &integers), integers.map(|value| value as u8));
        assert_eq!(cast::<_, f16>(device, &[0_u8, 7, 255]), [0.0, 7.0, 255.0].map(f16::from_f32));
    }
}

#[test]
fn a_write_to_part_of_a_reused_buffer_leaves_zeros_around_it() {
    for device in devices() {
        drop(Tensor::full(device, [3, 7], 0xff_u8).unwrap());
        let mut x = Tensor::<u8>::zeros(device, [3, 7]).unwrap();
        x.as_view_mut().slice(0, 1..2).slice(1, 1..).step(1, 2).fill(5).unwrap();
        assert_eq!(x.to_vec().unwrap(), [[0; 7], [0, 5, 0, 5, 0, 5, 0], [0; 7]].concat());
    }
}

#[test]
fn a_copy_needs_equal_shapes() {
    let (x, mut y) =
        (Tensor::full(&Device::cpu(), [2, 3], 1).unwrap(), Tensor::full(&Device::cpu(), [3, 2], 2).unwrap());
    assert!(matches!(y.as_view_mut().copy_from(&x), Err(Error::Argument { .. })));
}
