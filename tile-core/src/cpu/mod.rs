//! Runs a kernel's body as Rust, once for each tile of the grid.
//!
//! Every dimension has a slot, in the order of the largest tensor's memory, and every array of a
//! launch keeps its lanes in that order. So broadcasting and rearranging by name cost nothing, and
//! inner loops are contiguous in any layout.

mod address;
mod array;
mod block;
mod buffer;
mod fold;
mod frame;
mod layout;
mod matrix;
mod memory;
mod node;
mod print;
mod product;
mod scan;
mod scatter;
pub(crate) mod simd;
mod strips;
#[cfg(test)]
mod tests;
mod tiling;
mod transposed;
mod values;
mod window;

pub use buffer::Item;
pub use frame::Handle;
pub(crate) use frame::{Frame, Param};
pub(crate) use memory::Memory;
pub(crate) use node::Node;
pub(crate) use print::{print_tile, print_windows};
pub(crate) use product::Factors;
pub(crate) use scan::Scan;
pub(crate) use scatter::{Scattered, Target};
pub(crate) use window::{Slide, Slides};

use crate::call::{Argument, Call, Value};
use crate::{Error, Result};
use frame::Launch;
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use tile_abi::{Axis, Role};
use tiling::Tiling;

/// Runs every program of a launch that is not empty. A panic in the body reaches the caller.
pub(crate) fn run(call: &Call, body: &(dyn Fn() + Sync)) -> Result<()> {
    Error::check_limit("the number of dimensions", call.extents.len() as u128, block::SLOTS as u64)?;
    check_outputs_cover_grid(call)?;
    let tiling = Tiling::new(call);
    let param = |(param, argument): (usize, &Argument)| match argument.0 {
        Value::Tensor { .. } => {
            // SAFETY: only frames hold the memory and what is made from it, a body sees them through
            // handles alone, and they end before this function does. The outputs were checked
            // above, and each frame gets another tile.
            let memory = unsafe { Memory::new(call.tensor(param), &tiling.slot_of) };
            match memory.role {
                Role::Scatter => Param::Target(Arc::new(Target::new(memory))),
                _ => Param::Tensor(Arc::new(memory)),
            }
        }
        Value::Geometry(geometry) => Param::Geometry(Arc::new(geometry.clone())),
        Value::Scalar { .. } => Param::Scalar,
    };
    let launch = Arc::new(Launch {
        kernel: call.kernel.name.clone(),
        dims: call.kernel.dims.to_vec(),
        extents: call.extents.clone(),
        slot_of: tiling.slot_of.clone(),
        params: call.arguments.iter().enumerate().map(param).collect(),
    });
    let program = |index| Frame::run(launch.clone(), tiling.tile(index), body);
    let outcome = catch_unwind(AssertUnwindSafe(|| match tiling.programs() {
        1 => program(0),
        programs => (0..programs).into_par_iter().for_each(program),
    }));
    for param in &launch.params {
        if let Param::Target(target) = param {
            target.finish();
        }
    }
    outcome.map_err(|panic| match panic.downcast::<Abandoned>() {
        Ok(abandoned) => abandoned.0,
        Err(panic) => resume_unwind(panic),
    })
}

/// The compiler refuses such a kernel too, but programs would race on it, so this is not left to trust.
fn check_outputs_cover_grid(call: &Call) -> Result<()> {
    for output in call.tensors().filter(|tensor| matches!(tensor.role, Role::Out | Role::InOut)) {
        let mut grid = call.kernel.dims.iter().enumerate().filter(|(_, dim)| !dim.whole);
        if let Some((_, dim)) = grid.find(|(dim, _)| !output.axes.contains(&Axis::Dim(*dim))) {
            let name = format_args!("the `Grid` dimension that `{}` lacks", output.name);
            return Err(Error::argument(name, &dim.name, "in every output"));
        }
    }
    Ok(())
}

struct Abandoned(Error);

/// Ends the launch with an error, from inside a body, which has no way to return one.
pub(crate) fn abandon(error: Error) -> ! {
    resume_unwind(Box::new(Abandoned(error)))
}
