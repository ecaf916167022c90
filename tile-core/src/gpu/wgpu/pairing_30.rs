//! Finds out whether a queue is a device's. wgpu 30 cannot be asked, and a wrong guess would raise an error on the
//! other device, out of reach of our error scopes. But a queue's callbacks run when its own device is polled.

use super::driver::Driver;
use crate::Result;
use crate::gpu::IN_BROWSER;
use crate::gpu::backend::Backend;
use std::sync::mpsc::channel;
use std::time::Duration;

/// For another thread that polls the device too, and has taken the callback.
const GRACE: Duration = Duration::from_secs(1);

pub(super) fn is_paired(driver: &Driver) -> Result<bool> {
    if IN_BROWSER {
        return Ok(true);
    }
    let (tell, told) = channel();
    driver.queue.on_submitted_work_done(move || tell.send(()).unwrap_or_default());
    driver.wait(None)?;
    Ok(told.recv_timeout(GRACE).is_ok())
}
