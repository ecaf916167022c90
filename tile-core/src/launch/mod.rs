//! From a typed `launch` call to work on a device.

mod backward;
mod explain;
mod launcher;
mod tape;
#[cfg(test)]
mod tests;

pub use backward::Derived;
pub use explain::explain;
pub(crate) use launcher::Launcher;
#[cfg(feature = "export")]
pub(crate) use tape::{Launch, Tape};

use crate::call::{Argument, Call, check_ownership};
use crate::lang::Program;
use crate::plan::Request;
use crate::{DType, Device, Kernel, Result, cpu, scope};

impl Kernel {
    /// What a typed `launch` calls. `body` runs one program on the CPU.
    #[doc(hidden)]
    pub fn launch(
        &self,
        device: &Device,
        types: &[DType],
        arguments: &[Argument],
        body: &(dyn Fn(&Program) + Sync),
    ) -> Result<()> {
        self.launch_with_names(device, types, arguments, body, &|param| &self.descriptor.params[param].name)
    }

    fn launch_with_names(
        &self,
        device: &Device,
        types: &[DType],
        arguments: &[Argument],
        body: &(dyn Fn(&Program) + Sync),
        names: tape::Names,
    ) -> Result<()> {
        let variant = self.variant(types)?;
        check_ownership(device, self.descriptor, arguments)?;
        if let (Some(gpu), Some(launcher)) = (device.as_gpu(), device.launcher()) {
            return launcher.launch(gpu, Request { kernel: self, variant, types, arguments }, names);
        }
        let call = Call::new(self.descriptor, arguments)?;
        if call.is_empty() { Ok(()) } else { scope::outside(|| cpu::run(&call, &|| body(&Program::new()))) }
    }
}
