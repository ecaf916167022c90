use crate::{Instance, Schedule};
use std::cell::RefCell;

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

thread_local! {
    static EXPLANATIONS: RefCell<Option<Vec<Explanation>>> = const { RefCell::new(None) };
}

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
    struct Restore(Option<Vec<Explanation>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            let inner = EXPLANATIONS.replace(self.0.take());
            inner.into_iter().flatten().for_each(record);
        }
    }
    let _restore = Restore(EXPLANATIONS.replace(Some(Vec::new())));
    let result = work();
    (result, EXPLANATIONS.with_borrow(|explanations| explanations.clone().unwrap_or_default()))
}

pub(crate) fn is_explaining() -> bool {
    EXPLANATIONS.with_borrow(Option::is_some)
}

pub(crate) fn record(explanation: Explanation) {
    EXPLANATIONS
        .with_borrow_mut(|explanations| explanations.as_mut().map(|explanations| explanations.push(explanation)));
}
