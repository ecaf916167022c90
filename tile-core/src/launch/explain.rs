use crate::{Explanation, scope};
use std::cell::RefCell;
use std::rc::Rc;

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

pub(super) fn is_explaining() -> bool {
    scope::innermost(|_: &Explaining| Some(())).is_some()
}

/// Tells every [`explain`] that the thread is inside.
pub(super) fn record(explanation: &Explanation) {
    scope::innermost(|Explaining(explanations)| {
        explanations.borrow_mut().push(explanation.clone());
        None::<()>
    });
}
