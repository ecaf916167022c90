//! The gradients of random programs, against finite differences of the generator's own evaluation.
//!
//! | Variable | Default | |
//! |---|---|---|
//! | `TILE_GRADIENTS` | 16 | How many programs to derive while the test runs, for the adapters |
//! | `TILE_FIRST_SEED` | 0 | The seed of the first of them |
//! | `TILE_RUST_GRADIENTS` | 6 | How many go through the macro and rustc, for the CPU too. Read by the build |
//! | `RAYON_NUM_THREADS` | every core | How many run at once |

use crate::differentiable::{self, Argument, Program};
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tile_core::__private::{self as private, Derived};
use tile_core::prelude::*;
use tile_core::{Kernel, Result, explain};
use tile_test_support::{devices, gpus, save_shader};

/// As a share of the largest element of a gradient, or of 1.
const TOLERANCE: f64 = 1e-3;

type Launch = for<'a> fn(&Device, &'a [Bound], Vec<Option<ViewMut<'a, f32>>>) -> Result<()>;

#[allow(unused, clippy::all)]
mod built {
    use super::Launch;
    use tile_core::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/gradients.rs"));
}

/// A tensor whose axes may lie in memory in the reverse of their order.
struct Stored<T> {
    tensor: Tensor<T>,
    order: Vec<usize>,
}

impl<T: Element> Stored<T> {
    fn new(device: &Device, shape: &[usize], elements: &[T], is_reversed: bool) -> Result<Self> {
        let order =
            Vec::from_iter((0..shape.len()).map(|axis| if is_reversed { shape.len() - 1 - axis } else { axis }));
        let elements = Tensor::from_slice(&Device::cpu(), shape, elements)?.permute(&order).to_vec()?;
        let tensor = Tensor::from_slice(device, Vec::from_iter(order.iter().map(|&axis| shape[axis])), &elements)?;
        Ok(Self { tensor, order })
    }

    fn view(&self) -> View<'_, T> {
        self.tensor.permute(&self.order)
    }
}

enum Bound {
    Floats(Stored<f32>),
    Indices(Stored<i32>),
    Geometry(Box<Geometry>),
    Scalar(Argument),
}

impl Bound {
    fn floats(&self) -> View<'_, f32> {
        if let Self::Floats(tensor) = self { tensor.view() } else { unreachable!() }
    }

    fn indices(&self) -> View<'_, i32> {
        if let Self::Indices(tensor) = self { tensor.view() } else { unreachable!() }
    }

    fn geometry(&self) -> &Geometry {
        if let Self::Geometry(geometry) = self { geometry } else { unreachable!() }
    }

    fn untyped(&self) -> private::Argument<'_> {
        match self {
            Self::Floats(_) => private::Argument::input(self.floats()),
            Self::Indices(_) => private::Argument::input(self.indices()),
            Self::Geometry(_) => private::Argument::geometry(self.geometry()),
            Self::Scalar(Argument::Number(number)) => private::Argument::number(*number),
            Self::Scalar(Argument::Count(count)) => private::Argument::number(*count),
            Self::Scalar(flag) => private::Argument::flag(matches!(flag, Argument::Flag(true))),
        }
    }
}

fn geometry(own: &differentiable::Geometry) -> Geometry {
    let axes = own.axes;
    if own.is_adaptive {
        return Geometry::adaptive(own.outputs());
    }
    let sliding = Geometry::sliding(axes.map(|it| it.size)).stride(axes.map(|it| it.stride));
    sliding.dilation(axes.map(|it| it.dilation)).pad_ends(axes.map(|it| it.pads[0]), axes.map(|it| it.pads[1]))
}

/// Gives the first difference.
fn run(
    (seed, program): (u64, &Program),
    device: &Device,
    launch: impl for<'a> FnOnce(&'a [Bound], Vec<Option<ViewMut<'a, f32>>>) -> Result<()>,
) -> Result<Option<String>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let bind = |argument: &Argument| {
        Ok(match argument {
            Argument::Floats(shape, elements) => Bound::Floats(Stored::new(device, shape, elements, rng.bool())?),
            Argument::Indices(shape, elements) => Bound::Indices(Stored::new(device, shape, elements, rng.bool())?),
            Argument::Geometry(own) => Bound::Geometry(geometry(own).into()),
            scalar => Bound::Scalar(scalar.clone()),
        })
    };
    let bound = program.arguments.iter().map(bind).collect::<Result<Vec<_>>>()?;
    let poisoned = |(shape, own): &(Vec<_>, Vec<_>)| Stored::new(device, shape, &vec![f32::NAN; own.len()], rng.bool());
    let mut gradients = program.gradients.iter().map(poisoned).collect::<Result<Vec<_>>>()?;
    let views = gradients.iter_mut().map(|it| Some(it.tensor.as_view_mut().permute(&it.order))).collect();
    let (outcome, explanations) = explain(|| launch(&bound, views));
    // The other compilers take shaders from each name in turn, which these would crowd out under their own.
    for launch in &explanations {
        let (name, lowering) = (format!("derived_{}", seed % 4), launch.instance.schedule().lowering().to_string());
        launch.modules.iter().for_each(|wgsl| save_shader(&name, &lowering, wgsl));
    }
    outcome?;
    for (input, (found, (_, expected))) in gradients.iter().zip(&program.gradients).enumerate() {
        let (found, largest) = (found.view().to_vec()?, expected.iter().fold(1.0, |most: f64, it| most.max(it.abs())));
        if !found
            .iter()
            .zip(expected)
            .all(|(&found, expected)| (f64::from(found) - expected).abs() <= TOLERANCE * largest)
        {
            return Ok(Some(format!("the gradient of input {input} is\n{found:.4?}, not\n{expected:.4?}")));
        }
    }
    Ok(None)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a setting is a number"))
}

/// Prints each failure as it happens.
fn check_all(seeds: impl ParallelIterator<Item = u64>, check: impl Fn(u64, &Program) -> Result<(), String> + Sync) {
    let fails = |&seed: &u64| {
        let program = Program::new(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(seed, &program))).unwrap_or(Err("it panicked".to_owned()));
        let geometry = program.arguments.iter().find(|argument| matches!(argument, Argument::Geometry(_)));
        outcome.map_err(|fault| println!("seed {seed}: {fault}\n{}{geometry:?}\n", program.source())).is_err()
    };
    let failed: Vec<_> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn judged(device: &Device, outcome: Result<Option<String>>) -> Result<(), String> {
    outcome.unwrap_or_else(|error| Some(error.to_string())).map_or(Ok(()), |fault| Err(format!("on {device}: {fault}")))
}

#[test]
fn derived_shaders_give_the_slopes_of_the_evaluation() {
    let (first, count) = (setting("TILE_FIRST_SEED", 0), setting("TILE_GRADIENTS", 16));
    check_all((first..first + count).par_bridge(), |seed, program| {
        // A driver that crashes leaves no other clue.
        if std::env::var_os("TILE_GRADIENTS").is_some() {
            println!("starting seed {seed}");
        }
        let items = format!("{}{}", program.items, program.function).parse().unwrap();
        let derived = tile_compiler::derive(&"gradient".parse().unwrap(), items);
        let derived = Box::leak(Box::new(derived.map_err(|error| format!("refused: {error}"))?.unwrap()));
        // SAFETY: the descriptors are the compiler's.
        let kernel = |descriptor| &*Box::leak(Box::new(unsafe { Kernel::new(descriptor) }));
        let kernels = Vec::from_iter(derived.kernels.iter().map(|(descriptor, _)| kernel(descriptor)));
        let bodies = &|_, _: &_, _: &_| unreachable!("an adapter runs the WGSL");
        let backward =
            Derived { signature: kernel(&derived.signature), plan: &derived.plan, kernels: &kernels, bodies };
        // The adapter's own limits and WebGPU's default ones take turns.
        let Some(device) = gpus().get(seed as usize % gpus().len().max(1)) else { return Ok(()) };
        let outcome = run((seed, program), device, |bound, gradients| {
            let gradients = Vec::from_iter(gradients.into_iter().map(|it| it.map(private::Argument::output)));
            backward.launch(device, &[], &Vec::from_iter(bound.iter().map(Bound::untyped)), &gradients)
        });
        let sources = || String::from_iter(derived.kernels.iter().map(|(_, source)| format!("\n{source}")));
        judged(device, outcome).map_err(|fault| fault + &sources())
    });
    println!("{count} programs agree");
}

#[test]
fn rustc_accepts_the_derived_kernels_and_every_device_agrees() {
    check_all(built::PROGRAMS.par_iter().map(|(seed, _)| *seed), |seed, program| {
        let (_, launch) = built::PROGRAMS.iter().find(|(other, _)| *other == seed).unwrap();
        let on =
            |device| judged(device, run((seed, program), device, |bound, gradients| launch(device, bound, gradients)));
        devices().iter().take(2).try_for_each(on)
    });
}

/// Those programs have all of the language, but results that are too coarse to differentiate.
#[test]
fn any_program_is_derived_or_told_why_not() {
    let (first, count) = (setting("TILE_FIRST_SEED", 0), setting("TILE_GRADIENTS", 16));
    let derive = |seed| {
        let program = crate::generator::Program::new(seed);
        let (attribute, items) =
            (format!("gradient, {}", program.attribute), format!("{}{}", program.items, program.function));
        let message = tile_compiler::derive(&attribute.parse().unwrap(), items.parse().unwrap()).err()?.to_string();
        println!("seed {seed}: {message}");
        Some((seed, message))
    };
    let refusals: Vec<_> = crate::generator::Program::seeds(first, count).par_bridge().filter_map(derive).collect();
    let faults =
        Vec::from_iter(refusals.iter().filter(|(_, it)| it.contains("is refused") || it.contains("cannot compute")));
    assert!(faults.is_empty() && (refusals.len() as u64) < count, "{faults:?}");
}
