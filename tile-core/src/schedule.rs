//! How a launch is laid onto threads.

use crate::{Error, Result, scope};
use std::fmt;
use std::rc::Rc;
use std::str::FromStr;
use tile_abi::Lowering;
use tile_backend::launch::{Mapping, Problem};
use tile_backend::lowering::Sizes;
use tile_backend::rule::{self, Exact};

/// A lowering, alone or with every size that it takes. It prints and parses as `staged`, or as
/// `cooperative:threads=256,chunk=4,lanes=64`, where a size that is left out is 1.
///
/// ```
/// # use tile_core::{Lowering, Schedule};
/// let schedule: Schedule = "direct:threads=128,run=4".parse()?;
/// assert_eq!(schedule.lowering(), Lowering::Direct);
/// schedule.pin(|| { /* launches */ });
/// # Ok::<(), tile_core::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Schedule {
    lowering: Lowering,
    sizes: Option<Sizes>,
}

const MAX_SIZE: usize = 1 << 16;

impl Schedule {
    /// The lowering.
    pub fn lowering(self) -> Lowering {
        self.lowering
    }

    /// Runs `work`, with this schedule for each launch that it makes on this thread. A launch that
    /// the schedule does not fit gives [`Error::Schedule`]. The CPU has no schedules, and ignores it,
    /// and a copy takes only a direct one.
    pub fn pin<R>(self, work: impl FnOnce() -> R) -> R {
        scope::within(Rc::new(self), work)
    }

    pub(crate) fn pinned() -> Option<Self> {
        scope::innermost(|schedule: &Self| Some(*schedule))
    }

    pub(crate) fn with_sizes((lowering, sizes): Exact) -> Self {
        Self { lowering, sizes: Some(sizes) }
    }

    pub(crate) fn of(mapping: &Mapping) -> Self {
        Self::with_sizes((mapping.lowering, mapping.sizes))
    }

    pub(crate) fn exact(self) -> Option<Exact> {
        Some((self.lowering, self.sizes?))
    }

    pub(crate) fn fit<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        rule::fit(problem, self.lowering, self.sizes)
    }

    pub(crate) fn write_key(self, key: &mut Vec<usize>) {
        key.extend([self.lowering as usize, self.sizes.is_some().into()]);
        key.extend(self.sizes.unwrap_or(Sizes::ONES).named().map(|(_, size)| *size));
    }
}

impl From<Lowering> for Schedule {
    /// The sizes are left to the rule.
    fn from(lowering: Lowering) -> Self {
        Self { lowering, sizes: None }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(mut sizes) = self.sizes else { return self.lowering.fmt(f) };
        let shown = sizes.named().filter(|(name, size)| *name == "threads" || **size != 1);
        let shown: Vec<_> = shown.map(|(name, size)| format!("{name}={size}")).collect();
        f.pad(&format!("{}:{}", self.lowering, shown.join(",")))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({self})")
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, settings) = text.split_once(':').map_or((text, None), |(name, settings)| (name, Some(settings)));
        let Some(&lowering) = Lowering::ALL.iter().find(|lowering| lowering.to_string() == name) else {
            let names = Vec::from_iter(Lowering::ALL.iter().map(Lowering::to_string));
            return Err(Error::argument("the lowering", name, format_args!("one of {}", names.join(", "))));
        };
        let Some(settings) = settings else { return Ok(lowering.into()) };
        let mut sizes = Sizes::ONES;
        let names = sizes.named().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        for setting in settings.split(',') {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            match (sizes.named().find(|(name, _)| *name == key), value.parse()) {
                (Some((_, size)), Ok(value @ 1..=MAX_SIZE)) => *size = value,
                _ => {
                    let allowed = format_args!("name=size, with a size from 1 to {MAX_SIZE} and a name among {names}");
                    return Err(Error::argument("a schedule's setting", setting, allowed));
                }
            }
        }
        Ok(Self::with_sizes((lowering, sizes)))
    }
}
