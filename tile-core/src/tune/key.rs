//! What a winner is filed under. The standard hasher may change between releases of Rust, so this
//! is FNV-1a of a text.

use crate::plan::{Problem, Request};
use std::fmt::Write;

pub(super) fn of(request: Request, problem: &Problem) -> u64 {
    let capabilities = problem.capabilities;
    let limits = (capabilities.max_threads, capabilities.workgroup_bytes, capabilities.subgroup, capabilities.halves);
    let mut text = format!("{}\n{limits:?}\n{:?}\n", capabilities.identity, problem.flags);
    let code = problem.pass.body.lines().filter(|line| !line.trim_start().starts_with("//"));
    text.extend(code.chain([request.kernel.functions_text().as_str()]));
    for operand in &problem.operands {
        let _ = write!(text, "{} {} ", operand.dtype, alignment(operand.placement.offset));
    }
    for axis in &problem.axes {
        let window = &axis.window;
        let size = if window.is_spanning() || window.adaptive { bucket(window.size) } else { window.size };
        let strides: Vec<_> =
            axis.strides.iter().map(|&stride| if stride <= 1 { stride } else { 2 + alignment(stride) }).collect();
        let _ = write!(
            text,
            "\n{} {size} {} {} {} {strides:?}",
            bucket(window.outputs),
            window.stride,
            window.dilation,
            window.pad_begin
        );
    }
    hash(&text)
}

pub(super) fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn bucket(length: usize) -> usize {
    length.next_power_of_two()
}

fn alignment(elements: usize) -> usize {
    elements.trailing_zeros().min(3) as usize
}
