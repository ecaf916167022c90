//! Opening devices, measuring them, and moving data to and from them.

use std::time::Duration;
use tile_core::{Device, DeviceOptions, Error, Layout, Tensor, f16};
use tile_test_support::{devices, gpus};

#[test]
fn adapters_are_chosen_by_index_and_by_name() {
    assert_eq!(Device::adapters().is_empty(), gpus().is_empty());
    if let Some(first) = Device::adapters().first() {
        for options in [DeviceOptions::new().adapter(0), DeviceOptions::new().adapter(first.name().to_uppercase())] {
            assert_eq!(Device::open(&options).unwrap().adapter(), Some(first));
        }
    }
    for missing in ["no such adapter", "99"] {
        let error = Device::open(&DeviceOptions::new().adapter(missing)).unwrap_err();
        assert!(matches!(&error, Error::NoAdapter(why) if why.contains(missing)), "{error}");
    }
}

#[test]
fn data_comes_back_as_it_went() {
    for device in devices() {
        for len in [0, 1, 3, 17, (16 << 20) + 5] {
            let bytes: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(len / 251 + 1)[..len].to_vec();
            let x = Tensor::from_slice(device, [len], &bytes).unwrap();
            assert!(x.to_vec().unwrap() == bytes, "{len} bytes on {device:?}");
            assert!(x.as_view().slice(0, len / 3..).to_vec().unwrap() == bytes[len / 3..]);
        }
        let halves: Vec<_> = (0..30).map(|value| f16::from_f32(value as f32)).collect();
        let x = Tensor::from_slice_in(device, [2, 3, 5], Layout::ChannelsLast, &halves).unwrap();
        assert_eq!(x.to_vec().unwrap(), halves);
        assert_eq!(x.as_view().slice(0, 1..).slice(1, 1..2).to_vec().unwrap(), halves[20..25]);
    }
}

#[test]
fn an_async_read_outlives_its_tensor() {
    for device in devices() {
        let reading = Tensor::from_slice(device, [3], &[1, 2, 3]).unwrap().to_vec_async();
        let _reuses_the_buffer = Tensor::from_slice(device, [3], &[4, 5, 6]).unwrap();
        let values = std::thread::spawn(|| pollster::block_on(reading)).join().unwrap();
        assert_eq!(values.unwrap(), [1, 2, 3]);
    }
}

#[test]
fn zeros_never_show_an_earlier_tensor() {
    for device in devices() {
        for len in [1, 7, 64, 1000, 70_001] {
            drop(Tensor::from_slice(device, [len], &vec![0xff_u8; len]).unwrap());
            assert_eq!(Tensor::<u8>::zeros(device, [len]).unwrap().to_vec().unwrap(), vec![0; len]);
        }
    }
}

#[test]
fn the_speed_limit_is_plausible() {
    for device in devices() {
        let limit = device.speed_limit().unwrap();
        assert!(limit.dispatch() > Duration::ZERO && limit.dispatch() < Duration::from_secs(1), "{limit:?}");
        assert!((1e6..1e14).contains(&limit.bytes_per_second()), "{limit:?}");
        assert_eq!(limit.time_for(0), limit.dispatch());
        let one_second = limit.time_for(limit.bytes_per_second() as u64) - limit.dispatch();
        assert!((one_second.as_secs_f64() - 1.0).abs() < 1e-3);
    }
}
