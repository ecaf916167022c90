//! Keeps other jobs out of a scope whose closure calls rayon.
//!
//! A thread of a pool runs other jobs while it waits, on top of the closure's stack, and rayon has no hook for that. It
//! does promise an order: the thread's own jobs, newest first, then broadcasts, and only then the jobs of other threads.
//! So a stand-in is posted ahead of the older jobs of its own, and one as a broadcast. A thread that waits meets one
//! first, and the stand-in takes the next job in its place, outside the scopes.

use rayon::Yield;
use std::cell::Cell;
use std::time::Duration;

/// The thread cannot sleep until its wait is over, as it always has a stand-in to run. It naps instead.
const NAP: Duration = Duration::from_micros(200);

thread_local! {
    static IS_BROADCAST_POSTED: Cell<bool> = const { Cell::new(false) };
    /// Whether the last job of this thread was a stand-in with nothing to do.
    static MET_STAND_IN: Cell<bool> = const { Cell::new(false) };
}

/// Does nothing on a thread that is not a pool's.
pub(super) fn post() {
    let Some(owner) = rayon::current_thread_index().filter(|_| cfg!(not(target_family = "wasm"))) else { return };
    if rayon_core::current_thread_has_pending_tasks() == Some(true) {
        rayon::spawn(move || stand_in_for(owner));
    }
    if !IS_BROADCAST_POSTED.replace(true) {
        rayon::spawn_broadcast(move |thread| {
            if thread.index() == owner {
                IS_BROADCAST_POSTED.set(false);
            }
            stand_in_for(owner);
        });
    }
}

fn stand_in_for(owner: usize) {
    if rayon::current_thread_index() == Some(owner) && super::is_open() {
        // Coming back posts the next stand-in.
        super::outside(run_one_job);
    } else {
        MET_STAND_IN.set(true);
    }
}

/// Stand-ins do not count, or two threads could keep each other from the jobs that both wait for.
fn run_one_job() {
    loop {
        MET_STAND_IN.set(false);
        match rayon::yield_now() {
            Some(Yield::Executed) if MET_STAND_IN.get() => {}
            Some(Yield::Executed) => return,
            Some(Yield::Idle) | None => return std::thread::sleep(NAP),
        }
    }
}
