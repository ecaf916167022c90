use crate::{Instance, Schedule, scope};
use std::cell::RefCell;
use std::rc::Rc;

/// What one launch ran as, from [`explain`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The form of the kernel, with its exact schedule.
    pub instance: Instance,
    /// Why that schedule was taken.
    pub reason: String,
    /// The shader of the dispatch that does the most work.
    pub wgsl: String,
    /// The shader of each pipeline of the launch, in order of first use.
    pub modules: Vec<String>,
    /// How many dispatches the launch took.
    pub dispatches: usize,
    /// Schedules that fit the launch, the one that ran included.
    pub alternatives: Vec<Schedule>,
    /// The schedule of each pass. It is not a stable interface.
    #[doc(hidden)]
    pub passes: Vec<Schedule>,
}

/// The scope of [`explain`].
#[derive(Default)]
struct Explaining(RefCell<Vec<Explanation>>);

/// Runs `work`, and explains each launch that it makes on an adapter from this thread. A launch
/// whose outputs are empty does nothing, and has no explanation.
///
/// ```
/// # use tile_core::prelude::*;
/// #[tile_kernel]
/// fn double<N: Grid>(x: InOut<f32, (N,)>) {
///     x.store(2.0 * x.load());
/// }
///
/// let device = Device::new();
/// let mut x = Tensor::<f32>::zeros(&device, [1000])?;
/// let (launched, explanations) = tile_core::explain(|| double::launch(&device, &mut x));
/// launched?;
/// for explanation in explanations {
///     println!("{}: {}", explanation.instance, explanation.reason);
/// }
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn explain<R>(work: impl FnOnce() -> R) -> (R, Vec<Explanation>) {
    let explaining = Rc::new(Explaining::default());
    let result = scope::within(explaining.clone(), work);
    (result, explaining.0.take())
}

pub(crate) fn is_explaining() -> bool {
    scope::innermost(|_: &Explaining| Some(())).is_some()
}

/// Tells every [`explain`] that the thread is inside.
pub(crate) fn record(explanation: &Explanation) {
    scope::innermost(|Explaining(explanations)| {
        explanations.borrow_mut().push(explanation.clone());
        None::<()>
    });
}
