//! Runs random programs, and compares their outputs with the generator's own evaluation.
//!
//! | Variable | Default | |
//! |---|---|---|
//! | `TILE_PROGRAMS` | 40 | How many programs to compile while the test runs, for the adapters |
//! | `TILE_FIRST_SEED` | 0 | The seed of the first of them |
//! | `TILE_ALTERNATIVES` | 2 | How many schedules each is run under, beside the rule's and one of each form |
//! | `TILE_RUST_PROGRAMS` | 20 | How many go through the macro and rustc, for the CPU too. Read by the build |
//! | `RAYON_NUM_THREADS` | every core | How many run at once |
//!
//! Each count is followed by a quarter as many matrix products, convolutions and attentions, whose seeds are a billion higher.
//! A failure prints the seed, the kernel, its arguments and the schedule. [`COVERED`] lists what the
//! programs are made of.

mod arguments;
#[path = "../../generator/mod.rs"]
mod generator;

use arguments::{Bound, run};
use generator::{Argument, Lane, Program};
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use tile_core::__private::abi::Descriptor;
use tile_core::{Device, Error, Kernel, Lowering, Result, Schedule, explain};
use tile_test_support::{devices, gpus, save_launches};

type Launch = fn(&Device, &mut [Bound]) -> Result<()>;

// The macro leaves code that can never run as it is, a division by zero too.
#[allow(unused, unused_comparisons, unconditional_panic, arithmetic_overflow, invalid_nan_comparisons, clippy::all)]
#[allow(non_camel_case_types)]
mod built {
    use super::Launch;
    use tile_core::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Prints each failure as it happens, and gives the seeds that failed.
fn failures(
    seeds: impl ParallelIterator<Item = u64>,
    check: impl Fn(u64, &Program) -> Result<(), String> + Sync,
) -> Vec<u64> {
    let fails = |&seed: &u64| {
        let program = Program::new(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(seed, &program))).unwrap_or(Err("it panicked".to_owned()));
        let arguments = program.arguments.iter().map(|(name, argument)| match argument {
            Argument::Output(tensor, _) => format!("  {name} = {tensor:?}\n"),
            other => format!("  {name} = {other:?}\n"),
        });
        outcome
            .map_err(|fault| println!("seed {seed}: {fault}\n{}{}", program.source(), String::from_iter(arguments)))
            .is_err()
    };
    seeds.filter(fails).collect()
}

fn compile(program: &Program) -> Result<(Kernel, &'static Descriptor), String> {
    let (attribute, items) = (program.attribute.parse().unwrap(), format!("{}{}", program.items, program.function));
    let descriptor =
        tile_compiler::compile(attribute, items.parse().unwrap()).map_err(|error| format!("refused: {error}"))?;
    let descriptor = &*Box::leak(Box::new(descriptor));
    // SAFETY: the descriptor is the compiler's.
    Ok((unsafe { Kernel::new(descriptor) }, descriptor))
}

/// The rule takes this form only for tensors that are larger than the programs'.
fn has_rows(schedule: &Schedule) -> bool {
    schedule.lowering() == Lowering::Direct && schedule.to_string().contains("rows=")
}

/// What the programs came to on the adapters.
#[derive(Debug, Default)]
struct Tally {
    launches: AtomicUsize,
    /// The programs that ran a fold as a loop, and those that could have but kept its result in memory.
    nested: AtomicUsize,
    stored: AtomicUsize,
    /// The programs with a loop that repeats passes.
    repeated: AtomicUsize,
}

/// Launches under the rule, each lowering that fits, and some more schedules.
fn check_schedules(seed: u64, program: &Program, device: &Device, tally: &Tally) -> Result<(), String> {
    let (kernel, descriptor) = compile(program)?;
    let types = Vec::from_iter(program.types.iter().copied().map(arguments::dtype));
    let launch = |bound: &mut [Bound]| {
        let arguments = Vec::from_iter(bound.iter_mut().flat_map(Bound::untyped));
        kernel.launch(device, &types, &arguments, &|_| unreachable!("an adapter runs the WGSL"))
    };
    let attempt = |pinned: Option<Schedule>, must_fit: bool| {
        let work = || run(program, device, launch);
        let (outcome, mut explanations) = explain(|| pinned.map_or_else(work, |schedule| schedule.pin(work)));
        save_launches(&explanations);
        let explanation = explanations.pop();
        let schedule = explanation.as_ref().map(|explanation| explanation.instance.schedule()).or(pinned);
        let under = schedule.map_or("the rule".to_owned(), |schedule| schedule.to_string());
        match outcome {
            Ok(None) => Ok(explanation),
            Err(Error::Schedule { .. }) if !must_fit => Ok(None),
            Ok(Some(difference)) => Err(format!("on {device} under {under}: {difference}")),
            Err(error) => Err(format!("on {device} under {under}: {error}")),
        }
    };
    let Some(by_rule) = attempt(None, true)? else { return Ok(()) };
    let forms = &descriptor.variants[0].programs;
    tally.repeated.fetch_add((!forms[0].repeats.is_empty()).into(), Ordering::Relaxed);
    let form = if by_rule.temporaries.len() < forms[0].temporaries.len() { &tally.nested } else { &tally.stored };
    form.fetch_add(forms.len() - 1, Ordering::Relaxed);
    let mut done = vec![by_rule.instance.schedule()];
    for &lowering in Lowering::ALL.iter().filter(|&&lowering| lowering != by_rule.instance.schedule().lowering()) {
        done.extend(attempt(Some(lowering.into()), false)?.map(|explanation| explanation.instance.schedule()));
    }
    let others = Vec::from_iter(by_rule.alternatives.into_iter().filter(|schedule| !done.contains(schedule)));
    let (with_rows, others): (Vec<_>, Vec<_>) = others.into_iter().partition(has_rows);
    let mut rng = fastrand::Rng::with_seed(seed);
    let chosen = rng.choose_multiple(others, setting("TILE_ALTERNATIVES", 2) as usize);
    for schedule in chosen.into_iter().chain(rng.choice(with_rows)) {
        attempt(Some(schedule), true)?;
        done.push(schedule);
    }
    // Few programs have an input that would have it listed.
    let crossed = format!("direct:threads=16,run={},width=16,height=4", 1 << rng.u8(..3));
    done.extend(attempt(Some(crossed.parse().unwrap()), false)?.map(|explanation| explanation.instance.schedule()));
    tally.launches.fetch_add(done.len(), Ordering::Relaxed);
    Ok(())
}

#[test]
fn every_schedule_gives_the_expected_outputs() {
    let (first, count, tally) = (setting("TILE_FIRST_SEED", 0), setting("TILE_PROGRAMS", 40), Tally::default());
    let failed = failures(Program::seeds(first, count).par_bridge(), |seed, program| {
        // A driver that crashes leaves no other clue.
        if std::env::var_os("TILE_PROGRAMS").is_some() {
            println!("starting seed {seed}");
        }
        // The adapter's own limits and WebGPU's default ones take turns.
        let Some(device) = gpus().get(seed as usize % gpus().len().max(1)) else { return compile(program).map(drop) };
        check_schedules(seed, program, device, &tally)
    });
    println!("{count} programs, {} failed: {tally:?}", failed.len());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let counts = [tally.nested, tally.stored, tally.repeated].map(AtomicUsize::into_inner);
    assert!(count < 40 || gpus().is_empty() || !counts.contains(&0), "a form of kernel went untested");
}

#[test]
fn rustc_accepts_the_programs_and_every_device_agrees() {
    let failed = failures(built::PROGRAMS.par_iter().map(|(seed, _)| *seed), |seed, program| {
        let (_, launch) = built::PROGRAMS.iter().find(|(other, _)| *other == seed).unwrap();
        devices().iter().take(2).try_for_each(|device| match run(program, device, |bound| launch(device, bound)) {
            Ok(None) => Ok(()),
            Ok(Some(difference)) => Err(format!("on {device}: {difference}")),
            Err(error) => Err(format!("on {device}: {error}")),
        })
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// Pieces of source that some program must have.
const COVERED: &[&str] = &[
    "while loop 'l0; 'l1; Some(next)",
    "In<f32 In<f16 In<bf16 In<i32 In<u32 In<u8 Out<f16 Out<bf16 Out<u8 InOut< Float Num Element T::Acc Option< Nan::",
    "In<u16 In<i16 In<i8 Out<u16 Out<i16 Out<i8 cast::<i8> cast::<u16> In<[u8; In<[f32; Out<[f16; Out<[i16; .at::<",
    "cast::<i64> cast::<f16> cast::<bf16> cast::<u8> cast::<T> f32::NAN f32::NEG_INFINITY to_bits from_bits is_nan",
    "<< >> % .clamp( .maximum( .select( .mul_add( .round() .abs() .exp() .tanh() .powf( .zip( .unzip() .map(",
    ".signum() .fract() .copysign( .rem_euclid( .div_euclid( .saturating_mul( .isqrt() .swap_bytes() i16 matches! .contains(",
    "#[tile_fn] return; return break continue match && || .rev() .step_by( const unwrap_or len::< splat( .full( .coord::< .to::< .gather(",
    ".sum::< .max::< .min::< .argmax::< .argmin::< .reduce::< .windows( .around( .taps() .at( .count() .padded_count()",
    ".sum() .max() .reduce( .max_with( .min_with( .argmax( .argmin( ::Constant( ::Clamp ::Reflect ::Wrap One Whole",
    ".transposed_windows( .window_count() .padded_window_count()",
    ".cumsum::< .cummax::< .cummin::< .scan::< .scan_exclusive::< .scan_reverse::< .scan_reverse_exclusive::< a.1",
    "Scatter<f32 Scatter<f16 Scatter<bf16 Scatter<i32 Scatter<u32 .add([ .min([ .max([",
    ".filter( .find( .position( .map_or( .then_some( ?; impl .ilog10()",
    "TileValue usize .swap( .iter() .fold( .any( ..pair ::Left std::ops::Mul row.max::<L> table.gather( .items[ Option<In<",
];

#[test]
fn the_built_programs_have_constants_from_outside() {
    let source = String::from_iter((0..20).map(|seed| Program::new(Program::FIRST_BUILT + seed).source()));
    let missing = Vec::from_iter([" OUTSIDE_", "..(OUTSIDE_", "[1] as "].into_iter().filter(|it| !source.contains(it)));
    assert!(missing.is_empty(), "no program has {missing:?}");
}

#[test]
fn the_products_cover_their_forms() {
    let source = String::from_iter((0..48).map(|seed| Program::new(Program::FIRST_PRODUCT + seed).source()));
    let forms =
        ".dot::<K>( .dot::<(K, .dot::<C>( .dot::<D>( .sum().sum::<C>() ::Constant( >> .maximum( .coord::<Q>() In<f16";
    let missing = Vec::from_iter(forms.split(' ').filter(|piece| !source.contains(piece)));
    assert!(missing.is_empty(), "no program has {missing:?}");
}

#[test]
fn the_programs_cover_the_language_and_nearly_all_outputs_are_exact() {
    let programs = Vec::from_iter((0..450).map(Program::new));
    let source = String::from_iter(programs.iter().map(Program::source));
    let missing =
        Vec::from_iter(COVERED.iter().flat_map(|line| line.split(' ')).filter(|piece| !source.contains(piece)));
    assert!(missing.is_empty(), "no program has {missing:?}");

    let arguments = || programs.iter().flat_map(|program| &program.arguments).map(|(_, argument)| argument);
    let (mut tensors, mut geometries, mut lanes) = (Vec::new(), Vec::new(), Vec::<Lane>::new());
    for argument in arguments() {
        match argument {
            Argument::Input(tensor) => tensors.push(tensor),
            Argument::Output(_, expected) => lanes.extend(expected),
            Argument::Geometry(geometry) => geometries.push(geometry),
            _ => {}
        }
    }
    let slices = || tensors.iter().flat_map(|tensor| &tensor.slices);
    assert!(tensors.iter().any(|tensor| tensor.is_grouped()));
    assert!([0, 1].iter().all(|&count| slices().any(|slice| slice.count == count)));
    assert!([0, 2].iter().all(|&step| slices().any(|slice| slice.step == step)));
    assert!(
        geometries.iter().any(|geometry| geometry.adaptive) && geometries.iter().any(|geometry| geometry.ceil_mode)
    );
    assert!(geometries.iter().flat_map(|geometry| &geometry.axes).any(|axis| axis.dilation > 1));
    let exact = lanes.iter().filter(|lane| lane.is_exact()).count();
    assert!(exact > lanes.len() / 10 * 9, "only {exact} of {} lanes are exact", lanes.len());
}
