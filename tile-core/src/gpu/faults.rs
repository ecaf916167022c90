//! Errors that arrive after the call that caused them.

use super::lock;
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};

#[derive(Default)]
pub(super) struct Faults {
    /// The error that ended the device.
    fatal: OnceLock<Error>,
    unanswered: Mutex<Unanswered>,
}

/// The error scopes that a browser has not answered yet, numbered in order.
#[derive(Default)]
struct Unanswered {
    next: u64,
    scopes: BTreeSet<u64>,
    waiting: Vec<Waker>,
}

impl Faults {
    pub fn check(&self) -> Result<()> {
        self.fatal.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Ends the device, and returns the first reason that was given.
    pub fn end(&self, error: Error) -> Error {
        self.fatal.get_or_init(|| error).clone()
    }

    /// The verdict of an error scope, which natively is ready at once.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(self: &Arc<Self>, verdict: impl Future<Output = Result<()>> + 'static) -> Result<()> {
        let verdict = pollster::block_on(verdict);
        self.check().and(verdict)
    }

    /// By the time that a browser answers, other work may have used the result, so any error ends the device.
    #[cfg(target_family = "wasm")]
    pub fn settle(self: &Arc<Self>, verdict: impl Future<Output = Result<()>> + 'static) -> Result<()> {
        let mut unanswered = lock(&self.unanswered);
        let (scope, faults) = (unanswered.next, self.clone());
        unanswered.next += 1;
        unanswered.scopes.insert(scope);
        wasm_bindgen_futures::spawn_local(async move {
            if let Err(error) = verdict.await {
                faults.end(error);
            }
            let mut unanswered = lock(&faults.unanswered);
            unanswered.scopes.remove(&scope);
            unanswered.waiting.drain(..).for_each(Waker::wake);
        });
        Ok(())
    }

    /// [`check`](Self::check), once every scope so far has been answered.
    pub async fn check_settled(&self) -> Result<()> {
        let until = lock(&self.unanswered).next;
        std::future::poll_fn(|context| {
            let mut unanswered = lock(&self.unanswered);
            if unanswered.scopes.first().is_none_or(|&oldest| oldest >= until) {
                return Poll::Ready(self.check());
            }
            unanswered.waiting.push(context.waker().clone());
            Poll::Pending
        })
        .await
    }
}
