use crate::ensure;
use tile_core::wgpu31;
use tile_core::{Device, DeviceOptions, Error, Tensor};
use wasm_bindgen::prelude::*;

/// Checks that what a browser cannot do, or only logs, gives an error and not a hang or zeros.
#[wasm_bindgen]
pub async fn run_faults() -> Result<(), JsError> {
    ensure(!Device::new().is_gpu(), "`Device::new` cannot block, so it takes the CPU")?;
    let gpu = Device::open_async(&DeviceOptions::new()).await?;
    let x = Tensor::from_slice(&gpu, [2], &[1, 2])?;
    let blocking = [x.to_vec().map(drop), gpu.synchronize(), gpu.time(|| Ok(())).map(drop)];
    ensure(blocking.iter().all(|result| matches!(result, Err(Error::Unsupported(_)))), "blocking is refused")?;
    ensure(x.to_vec_async().await? == [1, 2], "the device is still usable")?;

    let (buffer, _) = wgpu31::buffer(&x)?;
    let copy = x.cast::<f32>()?;
    buffer.destroy();
    ensure(matches!(copy.to_vec_async().await, Err(Error::Rejected(_))), "a refused launch fails the read")?;

    let gpu = Device::open_async(&DeviceOptions::new()).await?;
    let x = Tensor::from_slice(&gpu, [2], &[1, 2])?;
    wgpu31::handles(&gpu)?.0.destroy();
    ensure(matches!(x.to_vec_async().await, Err(Error::DeviceLost(_))), "a lost device fails the read")
}
