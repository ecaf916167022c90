//! The state of the running program, and the handles through which a body reaches it.
//!
//! A handle is `Copy` and has no lifetime, so a body could smuggle one out. It holds no pointer:
//! only the numbers of its value and of its program, which every use checks.

use super::block::{BLOCK_LANES, Block};
use super::memory::Memory;
use super::scatter::Target;
use super::values::Values;
use crate::Geometry;
use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tile_abi::{Dim, Text};

/// What the programs of a launch share.
pub(crate) struct Launch {
    /// Its name.
    pub kernel: Text,
    pub dims: Vec<Dim>,
    pub extents: Vec<usize>,
    /// The slot of each dimension.
    pub slot_of: Vec<usize>,
    pub params: Vec<Param>,
}

pub(crate) enum Param {
    Tensor(Arc<Memory>),
    Target(Arc<Target>),
    Geometry(Arc<Geometry>),
    Scalar,
}

pub(crate) struct Frame {
    pub launch: Arc<Launch>,
    /// This program's part of each `Grid` dimension, and all of each `Whole` one.
    pub tile: Block,
    program: u64,
    pub values: RefCell<Values>,
    /// What this thread last computed of each deferred node, by the node's address.
    pub memos: RefCell<Vec<(usize, Box<dyn Any>)>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Frame>>> = const { RefCell::new(None) };
}

impl Frame {
    /// Runs one program. Its values are dropped when it ends, even by a panic.
    pub fn run<R>(launch: Arc<Launch>, tile: Block, body: impl FnOnce() -> R) -> R {
        /// A body may launch a kernel, so programs nest.
        struct Restore(Option<Rc<Frame>>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.replace(self.0.take());
            }
        }

        static PROGRAMS: AtomicU64 = AtomicU64::new(0);
        let program = PROGRAMS.fetch_add(1, Ordering::Relaxed);
        let frame = Self { launch, tile, program, values: RefCell::default(), memos: RefCell::default() };
        let _restore = Restore(CURRENT.replace(Some(Rc::new(frame))));
        body()
    }

    /// Runs two parts of the current program that cover `lanes` lanes, letting an idle thread take
    /// one if that is worthwhile. This is how a launch with few tiles uses every core.
    pub fn join<R: Send>(lanes: usize, low: impl FnOnce() -> R + Send, high: impl FnOnce() -> R + Send) -> (R, R) {
        if lanes <= 4 * BLOCK_LANES {
            return (low(), high());
        }
        let frame = Self::current();
        let (launch, tile) = (&frame.launch, &frame.tile);
        rayon::join(|| Self::run(launch.clone(), *tile, low), || Self::run(launch.clone(), *tile, high))
    }

    /// Keeps `handles` from being freed, in place of those that this assignment gave before.
    pub fn note_assignment(&self, assignment: usize, handles: &[Handle]) {
        self.values.borrow_mut().note_assignment(assignment, handles.iter().map(|handle| handle.number).collect());
    }

    /// Frees the values from the number `first` on that no variable has, and the memos that would keep their nodes.
    pub fn free_from(&self, first: u64) {
        self.values.borrow_mut().free_from(first);
        self.memos.borrow_mut().clear();
    }

    pub fn running() -> Option<Rc<Self>> {
        CURRENT.with_borrow(Option::clone)
    }

    pub fn current() -> Rc<Self> {
        Self::running().expect("tiles exist only inside a kernel, while it is launched")
    }
}

/// A value of the program that made it.
#[derive(Clone, Copy)]
pub struct Handle {
    program: u64,
    number: u64,
    not_send: PhantomData<*const ()>,
}

impl Handle {
    pub(crate) fn new(value: impl Any) -> Self {
        let frame = Frame::current();
        let number = frame.values.borrow_mut().push(Box::new(value));
        Self { program: frame.program, number, not_send: PhantomData }
    }

    pub(crate) fn get<T: Any + Clone>(self) -> T {
        self.get_if().expect("a handle keeps its type")
    }

    /// The value, if it is a `T`.
    pub(crate) fn get_if<T: Any + Clone>(self) -> Option<T> {
        let frame = Frame::current();
        assert!(frame.program == self.program, "a tile or a parameter was used outside the program that it belongs to");
        let values = frame.values.borrow();
        let value = values.get(self.number).expect("the macro reports every tile that outlives a turn of a loop");
        value.downcast_ref().cloned()
    }
}
