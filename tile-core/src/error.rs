use std::fmt::{Debug, Display};

/// The result of anything that tile can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused, or what went wrong on the device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has a value that is not allowed.
    #[error("{name} is {value}, but must be {allowed}")]
    #[non_exhaustive]
    Argument {
        /// Which argument.
        name: String,
        /// The value that it has.
        value: String,
        /// What is allowed.
        allowed: String,
    },
    /// The work is valid, but past a limit of the device or of tile.
    #[error("{what} is {size}, over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The quantity that is too large, with its unit.
        what: String,
        /// Its value.
        size: u128,
        /// The largest value that works.
        limit: u64,
    },
    /// A loop did not end within the limit. On an adapter this may come after the launch, from whatever reads its
    /// results or from [`Device::synchronize`](crate::Device::synchronize). The device can still be used.
    #[error(
        "the loops of `{kernel}` took too many turns: each may take {}, and on lavapipe all of one thread's 65535",
        tile_abi::MAX_TURNS
    )]
    #[non_exhaustive]
    TooManyTurns {
        /// The kernel's name.
        kernel: String,
    },
    /// A tensor lives on another device than the one that it is used on.
    #[error("`{name}` is on another device than the launch")]
    #[non_exhaustive]
    WrongDevice {
        /// The parameter that it was passed as.
        name: String,
    },
    /// A pinned schedule does not fit a launch.
    #[error("the schedule {schedule} does not fit this launch of `{kernel}`")]
    #[non_exhaustive]
    Schedule {
        /// The schedule.
        schedule: String,
        /// The kernel's name.
        kernel: String,
    },
    /// No adapter could be opened.
    #[error("no GPU adapter could be opened: {0}")]
    NoAdapter(String),
    /// An allocation failed. The device can still be used.
    #[error("the device is out of memory")]
    OutOfMemory,
    /// The driver could not build a pipeline. The device can still be used.
    #[error("a pipeline failed to build: {0}")]
    Pipeline(String),
    /// wgpu refused some work, as when a wrapped buffer is mapped or destroyed. The device can still be used.
    #[error("wgpu refused the work: {0}")]
    Rejected(String),
    /// The device is gone, and its tensors with it.
    #[error("the device was lost: {0}")]
    DeviceLost(String),
    /// The device lacks something that the call needs.
    #[error("this device does not support {0}")]
    Unsupported(String),
    /// A file of an export could not be written, or a tuner could not keep a winner in its file. The latter comes from
    /// [`Tuner::take_error`](crate::Tuner::take_error).
    #[error("cannot write {}: {reason}", path.display())]
    #[non_exhaustive]
    NotSaved {
        /// The file.
        path: std::path::PathBuf,
        /// What stood in the way.
        reason: String,
    },
}

impl Error {
    /// An [`Error::Argument`], for operators that check arguments of their own.
    ///
    /// ```
    /// let error = tile_core::Error::argument("stride", [1, 0], "at least 1 on every axis");
    /// assert_eq!(error.to_string(), "stride is [1, 0], but must be at least 1 on every axis");
    /// ```
    pub fn argument(name: impl Display, value: impl Debug, allowed: impl Display) -> Self {
        Self::Argument { name: name.to_string(), value: format!("{value:?}"), allowed: allowed.to_string() }
    }

    pub(crate) fn too_many_turns(kernel: &str) -> Self {
        Self::TooManyTurns { kernel: kernel.to_owned() }
    }

    /// Refuses a `size` over `limit`.
    pub(crate) fn check_limit(what: impl Display, size: u128, limit: u64) -> Result<()> {
        if size <= u128::from(limit) {
            return Ok(());
        }
        let what = what.to_string();
        Err(Self::TooLarge { what, size, limit })
    }
}
