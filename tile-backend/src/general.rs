//! The numbers under which a pass's plainest module serves tensors of any shape and strides, on any WebGPU device.

use crate::launch::Arguments;
use crate::launch::parts::{Merging, Numbering, Parts};
use crate::launch::scan::{Choices, Duty, Scanning};
use crate::launch::scatter::Scattering;
use crate::launch::transposed::Transposing;
use crate::launch::vectors::buffer;
use crate::launch::walk::Walk;
use crate::layout::{self, Access, Bound, Lanes, Motion, Piece, Steps, Thread};
use crate::lowering::{direct, scan, scatter};
use crate::numbers::{Number, Settings, Uniform};
use tile_abi::{
    Axis, Binding, DType, Descriptor, IndexedBy, Lowering, Memory, Module, ParamKind, Pass, Scalar, Space, Target,
    WindowSource,
};

const THREADS: usize = 64;

/// The module with its header. A thread makes one output, and takes one tap a round. There is an axis for each of the
/// pass's dimensions, the last declared first.
pub fn general_module(kernel: &Descriptor, pass: &Pass, types: &[DType]) -> String {
    let (mut dims, mut window) = (pass.grid.to_vec(), None);
    match &pass.space {
        Space::None => {}
        Space::Dims(folded) => dims.extend(folded.iter()),
        Space::Scan(dim) => dims.push(*dim),
        Space::Window(index) => window = Some(&kernel.windows[*index]),
    }
    dims.sort_unstable_by(|a, b| b.cmp(a));
    let rank = dims.len().max(1);
    // Which of the window's axes each is.
    let own = |axis: usize| window?.dims.iter().position(|dim| Some(dim) == dims.get(axis));

    let (any, unused) = (Number::varying(0), Uniform(0));
    let roundings = pass.roundings.iter().map(|(_, dtype)| dtype.resolve(types)).collect();
    let scalar = |(_, scalar): &(_, Scalar)| match *scalar {
        Scalar::Constant(index) => Number::fixed(kernel.constants[index] as usize),
        Scalar::Unroll(_) => Number::fixed(1),
        _ => any,
    };
    let (scalars, flags) = (pass.scalars.iter().map(scalar).collect(), vec![false; pass.flags.len()]);
    let mut settings = Arguments { scalars, flags, roundings, has_halves: false }.settings(pass);
    settings.set(Thread {
        rank,
        threads: THREADS,
        run: 1,
        span: 1,
        tail: false,
        grain: 1,
        grain_lead: 0,
        inside_start: 0,
        inside_end: 0,
        near: false,
        filled: true,
        exact_pack: false,
        clamps_loads: true,
    });
    settings.set(Steps {
        chunk: 1,
        unroll: 1,
        rounds: any,
        ragged: false,
        even: true,
        whole: 0,
        separable: true,
        keep: false,
        ahead: false,
    });
    settings.set(Piece { tile_count: unused, groups: any, step_count: any, has_inverses: false });
    crate::launch::peel::set_none(&mut settings, pass);
    let lowering = set_lowering(&mut settings, pass, rank);
    settings.set_axes((0..rank).map(|axis| {
        let pad = match (window.map(|window| &window.source), own(axis)) {
            (Some(WindowSource::Around(radii)), Some(own)) => match radii[own] {
                tile_abi::Radius::Fixed(radius) => radius.among(&kernel.constants),
                tile_abi::Radius::Param(..) => 1,
            },
            _ => 0,
        };
        layout::Axis {
            tile: Number::fixed(1),
            tiles: any,
            tiles_inverse: unused,
            origin: Number::fixed(0),
            end: any,
            outputs: unused,
            steps: any,
            steps_inverse: unused,
            first_tap: Number::fixed(0),
            size: any,
            extent: any,
            stride: 1,
            dilation: 1,
            pad,
            padding: 2 * pad,
            padded: own(axis).is_some(),
            overhangs: own(axis).is_some(),
            repeats_edges: false,
            adaptive: false,
            numbered: own(axis).map_or(0, |own| own + 1),
        }
    }));
    settings.set_axes((0..rank).map(|_| Transposing::PLAIN));
    for binding in pass.bindings.iter() {
        settings.set_of(&binding.name, [buffer(binding.dtype.resolve(types), 1, false)]);
        settings.set_of(&binding.name, [Bound { start: unused }]);
    }
    for access in pass.accesses.iter() {
        let by_tap = |axis: usize| match (access.by, access.target, window.zip(own(axis))) {
            (IndexedBy::Tap, Target::Binding(binding), Some((window, own))) => {
                is_tap(kernel, pass.bindings[binding].memory, window, own)
            }
            _ => false,
        };
        settings.set_of(&access.name, [Access { length: 1, lead: 0, partial: false }]);
        settings.set_of(&access.name, (0..rank).map(|axis| Motion { stride: any, by_tap: by_tap(axis) }));
    }

    let is_narrow = |binding: &Binding| binding.dtype.resolve(types).units().0.size() < 4;
    let atomics = pass.bindings.iter().any(|binding| binding.written && !binding.gathered && is_narrow(binding));
    let is_wanted = |module: &&Module| module.lowering == lowering && module.atomics == atomics;
    let module = pass.modules.iter().find(is_wanted).expect("the lowering applies to the pass");
    settings.header(module) + &module.wgsl
}

/// Sets the numbers of the plainest lowering that applies, under which threads share nothing, and gives its name.
fn set_lowering(settings: &mut Settings, pass: &Pass, rank: usize) -> &'static str {
    let unused = Uniform(0);
    match pass.only_lowering() {
        Some(Lowering::Scan) => {
            let choices = Choices { duty: Duty::Scans, has_parts: false, is_striped: false, spares_masks: false };
            settings.set(Scanning::new(choices, Walk::plain(THREADS), 1));
            settings.set(Lanes::ALONE);
            settings.set(Parts {
                first_part: Number::fixed(0),
                piece_parts: Uniform(1),
                part_count: unused,
                output_count: unused,
            });
            settings.set_axes((0..rank).map(|_| Numbering { apart_in_piece: Number::fixed(0) }));
            settings.set(Merging::of(1, 1));
            scan::NAME
        }
        Some(Lowering::Scatter) => {
            settings.set(Scattering { unroll: 1, rounds: Number::fixed(1), copies: 0, room: 1, bin_count: unused });
            scatter::NAME
        }
        _ => {
            settings.set(direct::Numbers { block: 1 });
            direct::NAME
        }
    }
}

fn is_tap(kernel: &Descriptor, memory: Memory, window: &tile_abi::Window, axis: usize) -> bool {
    let Memory::Param(param) = memory else { return false };
    matches!(&kernel.params[param].kind, ParamKind::Tensor { axes, .. } if axes[window.axis_of_weights(axes, axis)] == Axis::Tap)
}
