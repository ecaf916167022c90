//! The closures that a thread is inside, which change what becomes of its launches: those of `prepare`, `record`,
//! `time`, `pin` and `explain`. Each keeps a value of a type of its own on one stack.

mod stand_in;

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

type Stack = Vec<Rc<dyn Any>>;

thread_local! {
    static SCOPES: RefCell<Stack> = const { RefCell::new(Vec::new()) };
}

/// Runs `work` inside `scope`.
pub(crate) fn within<R>(scope: Rc<dyn Any>, work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            let _ = SCOPES.try_with(|scopes| scopes.borrow_mut().pop());
        }
    }
    let _ = SCOPES.try_with(|scopes| scopes.borrow_mut().push(scope));
    let _leave = Leave;
    stand_in::post();
    work()
}

/// Runs `work` as if the thread were in no scope. It is for tile's own launches, and for calls that may run other
/// people's code on this thread: rayon's jobs, and wgpu's callbacks.
pub(crate) fn outside<R>(work: impl FnOnce() -> R) -> R {
    struct Return(Stack);
    impl Drop for Return {
        fn drop(&mut self) {
            SCOPES.set(std::mem::take(&mut self.0));
            stand_in::post();
        }
    }
    let _return = is_open().then(|| Return(SCOPES.take()));
    work()
}

/// The first answer that `ask` gives for the scopes of type `T`, from the innermost out.
pub(crate) fn innermost<T: Any, R>(ask: impl FnMut(&T) -> Option<R>) -> Option<R> {
    let search = |scopes: &RefCell<Stack>| scopes.borrow().iter().rev().filter_map(|s| s.downcast_ref()).find_map(ask);
    // A tensor may be used by the destructor of another thread-local.
    SCOPES.try_with(search).ok().flatten()
}

fn is_open() -> bool {
    SCOPES.try_with(|scopes| !scopes.borrow().is_empty()).unwrap_or(false)
}
