//! Finds out whether a queue is a device's. A browser cannot be asked.

use super::driver::Driver;
use crate::Result;

#[cfg(not(target_family = "wasm"))]
pub(super) fn is_paired(Driver { device, queue, .. }: &Driver) -> Result<bool> {
    let own = device.as_core().and_then(|device| device.get_queue());
    Ok(own.as_ref().map(std::sync::Arc::as_ptr) == queue.as_core().as_ref().map(std::sync::Arc::as_ptr))
}

#[cfg(target_family = "wasm")]
pub(super) fn is_paired(_: &Driver) -> Result<bool> {
    Ok(true)
}
