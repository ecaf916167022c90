use crate::gpu::Gpu;
use crate::launch::Argument;
use crate::{DType, Error, Kernel, Result};
#[derive(Default)]
pub(crate) struct Planner;
pub(crate) struct Request<'a> {
    pub kernel: &'a Kernel,
    pub variant: &'static tile_abi::Variant,
    pub types: &'a [DType],
    pub arguments: &'a [Argument<'a>],
}
impl Planner {
    pub fn launch(&self, _: &Gpu, _: Request) -> Result<()> {
        Err(Error::Unsupported("launches yet".into()))
    }
}
