//! Deals the programs of a launch out among threads.
//!
//! A sleeping thread takes as long to wake as a program does to run. So all are woken at once, and the caller works too.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How often the caller offers its core to others before it sleeps until they are done.
const MOST_YIELDS: usize = 256;

pub(crate) fn for_each(count: usize, run: &(dyn Fn(usize) + Sync)) {
    let helpers = rayon::current_num_threads().min(count).saturating_sub(1);
    let (next, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work =
        || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&it| it < count).for_each(run);
    rayon::in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                work();
                finished.fetch_add(1, Ordering::Relaxed);
            });
        }
        work();
        // A thread of the pool has better things to do.
        let yields = if rayon::current_thread_index().is_some() { 0 } else { MOST_YIELDS };
        let is_busy = |_: &usize| finished.load(Ordering::Relaxed) < helpers;
        (0..yields).take_while(is_busy).for_each(|_| std::thread::yield_now());
    });
}
