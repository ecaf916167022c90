//! Devices, tensors and the queue, through the public API.

mod device;
mod printing;
