use crate::{DType, Error, Lowering, Result, Schedule};
use std::fmt;
use std::str::FromStr;
use tile_abi::Descriptor;

/// The name of one compiled form of a kernel: `kernel/dtypes/traits/schedule`.
///
/// The traits are the kinds of fold (`map` if there are none), `indices` or `values`, the policy of
/// each `Nan` parameter, and whether threads have work `shared` among them or `private`.
///
/// ```
/// let name = "max_pool/f16/max,values,propagate,shared/staged";
/// let instance: tile_core::Instance = name.parse()?;
/// assert_eq!((instance.kernel(), instance.to_string().as_str()), ("max_pool", name));
/// # Ok::<(), tile_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    kernel: String,
    dtypes: Vec<DType>,
    traits: Vec<String>,
    schedule: Schedule,
}

impl Instance {
    /// `propagates` has an entry for each `Nan` parameter.
    pub(crate) fn new(kernel: &Descriptor, types: &[DType], propagates: &[bool], schedule: Schedule) -> Self {
        let mut traits = vec![if kernel.folds.is_empty() { "map" } else { &kernel.folds }];
        traits.push(if kernel.indices { "indices" } else { "values" });
        traits.extend(propagates.iter().map(|&propagate| if propagate { "propagate" } else { "ignore" }));
        traits.push(if schedule.lowering() == Lowering::Direct { "private" } else { "shared" });
        let mut dtypes = types.to_vec();
        if dtypes.is_empty() {
            let bindings = kernel
                .variants
                .iter()
                .flat_map(|variant| variant.programs[0].passes.iter())
                .flat_map(|pass| pass.bindings.iter());
            dtypes.extend(bindings.map(|binding| binding.dtype.resolve(types)).next());
        }
        Self {
            kernel: kernel.name.to_string(),
            dtypes,
            traits: traits.into_iter().map(str::to_owned).collect(),
            schedule,
        }
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The type of each type parameter or, for a kernel with none, of the first tensor that it reads.
    pub fn dtypes(&self) -> &[DType] {
        &self.dtypes
    }

    /// The schedule, which can be pinned.
    pub fn schedule(&self) -> Schedule {
        self.schedule
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtypes: Vec<_> = self.dtypes.iter().map(|dtype| dtype.name()).collect();
        f.pad(&format!("{}/{}/{}/{}", self.kernel, dtypes.join(","), self.traits.join(","), self.schedule))
    }
}

impl FromStr for Instance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let [kernel, dtypes, traits, schedule] = text.split('/').collect::<Vec<_>>()[..] else {
            return Err(Error::argument("the instance's name", text, "kernel/dtypes/traits/schedule"));
        };
        let dtype = |name| {
            DType::from_name(name)
                .ok_or_else(|| Error::argument("the dtype", name, "one such as f32, bf16, i8 or u8x4"))
        };
        Ok(Self {
            kernel: kernel.to_owned(),
            dtypes: dtypes.split(',').map(dtype).collect::<Result<_>>()?,
            traits: traits.split(',').map(str::to_owned).collect(),
            schedule: schedule.parse()?,
        })
    }
}
