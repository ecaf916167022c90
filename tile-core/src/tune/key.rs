//! What a winner is filed under: the adapter, the pass's tile IR and the class of its shapes. A change to the text of a
//! shader alone keeps it.

use std::fmt::Write;
use tile_abi::fingerprint;
use tile_backend::launch::Problem;
use tile_backend::lowering::VERSION;

pub(super) fn of(adapter: &str, problem: &Problem) -> u64 {
    let Problem { limits, pass, arguments, .. } = problem;
    let limits = (limits.max_threads, limits.workgroup_bytes, limits.subgroup, limits.halves, limits.simplifies);
    // Stored keys were made with the brackets.
    let mut text = format!("{VERSION}\n{adapter}\n{limits:?}\n{:?}\n{} []\n", arguments.flags, pass.fingerprint);
    if arguments.has_halves && problem.limits.fragment > 0 {
        let _ = writeln!(text, "fragments of {}", problem.limits.fragment);
    }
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
    fingerprint(&text)
}

fn bucket(length: usize) -> usize {
    length.next_power_of_two()
}

fn alignment(elements: usize) -> usize {
    elements.trailing_zeros().min(3) as usize
}
