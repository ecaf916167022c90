//! The pieces that lowerings are written with, in the loop IR.
//!
//! A thread makes `RUN` outputs, numbered `r`. It takes a fold in rounds of `UNROLL` steps. A step has `CHUNK` taps,
//! numbered `c`, in the window of each output, and loads `SPAN` inputs, numbered `k`.

mod address;
mod arrivals;
pub(crate) mod block;
mod body;
mod cells;
pub(crate) mod crossed;
mod exact;
mod factor;
pub(crate) mod fragments;
mod items;
mod lanes;
mod level;
mod memory;
mod namer;
mod operations;
mod overrun;
mod parts;
mod patch;
mod peel;
mod place;
mod point;
mod prefix;
pub(crate) mod registers;
mod request;
mod resources;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod scatter;
mod slide;
pub(crate) mod sliding;
pub(crate) mod softmax;
mod source;
pub(crate) mod staged;
mod step;
mod storage;
mod texture;
mod transposed;
mod values;
mod walk;

pub use namer::stem;
pub use resources::{Context, Parameter};
pub use source::Source;

pub(crate) use arrivals::Meeting;
pub(crate) use body::{Body, Writer};
pub(crate) use cells::Cells;
pub(crate) use items::each_item;
pub(crate) use lanes::Team;
pub(crate) use level::{Level, Totals, assign};
pub(crate) use operations::bitcast;
pub(crate) use parts::Saved;
pub(crate) use place::{Place, Tiles, index_type};
pub(crate) use point::{Loaded, Point};
pub(crate) use step::{Share, Step};
pub(crate) use walk::Walk;

use crate::ir::{Graph, Over, Pass, values_of};
use crate::launch::Subgroups;
use crate::layout::Thread;
use crate::loops::Builder;
use tile_abi::{Module, Space};

/// The half of a lowering that runs while a crate builds.
pub struct Author {
    pub(crate) name: &'static str,
    pub(crate) subgroups: Subgroups,
    pub(crate) applies: fn(&tile_abi::Pass) -> bool,
    pub(crate) write: fn(&mut Builder, Writer),
}

/// A pass, with a module for each lowering that applies to it and each kind of adapter.
pub fn pass(graph: &mut Graph, pass: &Pass, context: &Context, lowerings: &[Author]) -> tile_abi::Pass {
    let body = Body::new(graph, pass, context);
    let stores: Vec<_> = pass.stores.iter().map(|store| (store.memory, store.dims)).collect();
    let mut description = format!("{:?} {stores:?} {:?}", pass.domain, body.graph.describe(&values_of(&pass.stores)));
    description += if body.is_transposed() { " transposed" } else { "" };
    let resources = body.resources.clone();
    let mut described = tile_abi::Pass {
        grid: pass.domain.grid.iter().collect(),
        space: match pass.domain.over {
            None => Space::None,
            Some(Over::Dims(dims)) => Space::Dims(dims.iter().collect()),
            Some(Over::Window(window)) => Space::Window(window.index),
            Some(Over::Scan(scan)) => Space::Scan(scan.dim),
        },
        levels: body.levels.iter().map(Level::words).collect(),
        skips_outside: body.levels.iter().all(|level| level.skips_outside),
        is_idempotent: body.is_idempotent,
        bindings: resources.bindings.into(),
        accesses: resources.accesses.into(),
        scalars: resources.scalars.into(),
        flags: resources.flags.into(),
        roundings: resources.roundings.into(),
        sharing: body.sharing,
        contraction: body.contraction(),
        scatter: body.scatter(),
        loads_ahead: body.loads_ahead,
        has_loops: body.has_loops,
        checks_turns: body.checks_turns,
        controls: crate::control::of_checked_loops(body.graph, &values_of(&pass.stores)).into(),
        fingerprint: tile_abi::fingerprint(&description),
        modules: Vec::new().into(),
    };
    let may_need_atomics = described
        .bindings
        .iter()
        .any(|binding| binding.written && !binding.gathered && context.may_be_narrow(binding.dtype));
    let mut modules = Vec::new();
    for entry in lowerings.iter().filter(|entry| (entry.applies)(&described)) {
        let forms: &[_] = match entry.subgroups {
            Subgroups::Unused => &[(false, false), (false, true)],
            Subgroups::Shuffle => &[(false, false), (false, true), (true, false), (true, true)],
            // A device that has matrix units can store a half alone.
            Subgroups::Multiply => &[(true, false)],
        };
        for &(subgroups, atomics) in forms.iter().filter(|(_, atomics)| may_need_atomics || !atomics) {
            let printed =
                Builder::module(Thread::threads, |b| (entry.write)(b, Writer::new(&body, subgroups, atomics)));
            modules.push(Module {
                lowering: entry.name.into(),
                subgroups,
                matrices: entry.subgroups == Subgroups::Multiply,
                atomics,
                constants: printed.constants.into(),
                uniforms: printed.uniforms.into(),
                axis_uniforms: printed.axis_uniforms.into(),
                wgsl: printed.wgsl.into(),
                textures: printed.textures.into(),
                cost: printed.cost,
                workgroup_bytes: printed.workgroup_bytes,
            });
        }
    }
    described.modules = modules.into();
    described
}
