//! Faults on devices that tile opened. Running out of memory has a process of its own, in `out_of_memory.rs`.

use crate::kernels::{add, advance};
#[cfg(not(feature = "wgpu-31"))]
use tile_core::wgpu30 as tile_wgpu;
#[cfg(feature = "wgpu-31")]
use tile_core::wgpu31 as tile_wgpu;
use tile_core::{Device, Error, Tensor};
use tile_test_support::{devices, gpus};

#[test]
fn a_tensor_of_another_device_is_refused() {
    for device in devices() {
        let (x, mut out) = (Tensor::full(device, [1, 1], 1).unwrap(), Tensor::zeros(device, [1, 1]).unwrap());
        for other in devices().iter().filter(|&other| other != device) {
            let foreign = Tensor::full(other, [1, 1], 1).unwrap();
            let refused = add::launch(device, &x, &foreign, &mut out);
            assert!(matches!(refused, Err(Error::WrongDevice { name, .. }) if name == "y"));
        }
        add::launch(device, &x, &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [2]);
    }
}

#[test]
fn a_tensor_past_a_limit_is_refused() {
    for device in devices() {
        assert!(matches!(Tensor::<u8>::zeros(device, [1 << 16, 1 << 15]), Err(Error::TooLarge { .. })));
    }
    if let Some(baseline) = gpus().last() {
        let refused = Tensor::<f32>::zeros(baseline, [(64 << 20) + 1]);
        assert!(matches!(refused, Err(Error::TooLarge { limit: 0x1000_0000, .. })), "{refused:?}");
    }
}

#[test]
fn a_lost_device_fails_every_later_call() {
    for _ in gpus().iter().take(1) {
        let device = Device::gpu().unwrap();
        let mut state = Tensor::from_slice(&device, [4], &[1; 4]).unwrap();
        advance::launch(&device, 1, &mut state).unwrap();
        tile_wgpu::handles(&device).unwrap().0.destroy();
        let results = [
            state.to_vec().map(drop),
            advance::launch(&device, 1, &mut state),
            Tensor::<f32>::zeros(&device, [1]).map(drop),
            device.synchronize(),
            device.speed_limit().map(drop),
        ];
        assert!(results.iter().all(|result| matches!(result, Err(Error::DeviceLost(_)))), "{results:?}");
    }
}
