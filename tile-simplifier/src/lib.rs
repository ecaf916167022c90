//! Simplifies a WGSL compute shader. Use `tile-core`: nothing here is a stable interface.
//!
//! A driver inlines every call before it drops dead code, and unrolls loops as it sees fit. So the time that it takes
//! over a general shader is long, and the speed of the result is luck. This runs the entry point on symbols instead,
//! and writes down what is left to do at run time, as one flat function:
//!
//! - Calls are inlined, constants are folded, equal expressions become one, and dead code is dropped.
//! - A `for` whose counter is an `i32` and whose bound is constant is unrolled. WGSL has no pragma for that, so a loop
//!   that is to stay one counts in `u32`.
//! - Private arrays and structs become scalars.
//! - Loads go before the arithmetic that they do not need.
//! - The uniform buffer is packed down to the words that are read.
//! - For FXC, the older compiler of DirectX 12, no `u32`s are ordered.
//!
//! Float arithmetic is left exactly as it is written, though halves that are only moved stay packed.
//! Anything outside the part of WGSL that tile writes is an error.

mod control;
mod evaluate;
mod fold;
mod liveness;
mod order;
mod print;
mod program;
mod signed;

use naga::valid::{Capabilities, ValidationFlags, Validator};

pub struct Simplified {
    pub wgsl: String,
    /// For each word of its uniform buffer, the word of the original's that it stands for.
    pub uniform_words: Vec<usize>,
}

type Result<T> = std::result::Result<T, String>;

/// `wgsl` has one entry point and at most one uniform buffer. Its directives are its first lines.
pub fn simplify(wgsl: &str, is_for_fxc: bool) -> Result<Simplified> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    // Only the types are wanted: wgpu validates the result.
    let info = Validator::new(ValidationFlags::empty(), Capabilities::all())
        .validate(&module)
        .map_err(|error| error.emit_to_string(wgsl))?;
    let [entry] = &module.entry_points[..] else { return unsupported("a module without exactly one entry point") };
    let mut program = evaluate::entry_point(&module, &info, is_for_fxc)?;
    liveness::drop_dead_code(&mut program);
    order::load_early(&module, &mut program);
    let is_directive = |line: &&str| line.starts_with("enable ") || line.starts_with("diagnostic(");
    let directives: String = wgsl.split_inclusive('\n').take_while(is_directive).collect();
    Ok(print::module(&module, entry, &program, &directives))
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(format!("the simplifier cannot follow {what}"))
}
