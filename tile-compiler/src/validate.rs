//! The last line of defence: the front end should have refused whatever fails here.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// What rustc has. naga recurses.
const STACK_BYTES: usize = 8 << 20;

/// Checks modules against what every WebGPU device has. naga is slow inside a macro, so threads share them.
pub fn validate(modules: &[String], name: &syn::Ident) -> syn::Result<()> {
    let next = AtomicUsize::new(0);
    let work = || std::iter::from_fn(|| modules.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(|it| check(it));
    let outcome = thread::scope(|scope| {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(modules.len());
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers = Vec::from_iter((1..threads).filter_map(spawn));
        let join = |helper: thread::ScopedJoinHandle<_>| helper.join().unwrap_or(Err("naga panicked".to_owned()));
        let own = work();
        helpers.into_iter().map(join).fold(own, Result::and)
    });
    outcome.map_err(|cause| {
        let message = format!("`{name}` is valid, but tile made a bad shader of it; please report this fault\n{cause}");
        syn::Error::new(name.span(), message)
    })
}

fn check(wgsl: &str) -> Result<(), String> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default());
    validator.validate(&module).map(drop).map_err(|error| error.emit_to_string(wgsl))
}
