//! A compiled kernel, and the names of its forms.

mod instance;

pub use instance::Instance;

use crate::{DType, Error, Lowering, Result};
use std::fmt;
use tile_abi::{Descriptor, ParamKind, Variant};
use tile_backend::{general_module, rule};

/// A compiled kernel. `#[tile_kernel] fn name` makes one, which `name::kernel()` returns.
pub struct Kernel {
    pub(crate) descriptor: &'static Descriptor,
}

impl Kernel {
    /// # Safety
    ///
    /// The descriptor must be the compiler's, unchanged: its shaders run without
    /// a guard against endless loops, and are trusted to write their outputs whole.
    #[doc(hidden)]
    pub const unsafe fn new(descriptor: &'static Descriptor) -> Self {
        Self { descriptor }
    }

    /// The name of the function that it was made from.
    pub fn name(&self) -> &'static str {
        &self.descriptor.name
    }

    /// Its forms: one for each choice of types, of `Nan` policies and of lowering.
    pub fn instances(&self) -> Vec<Instance> {
        let nans = self.descriptor.params.iter().filter(|param| param.kind == ParamKind::Nan);
        let policies = combinations(nans.map(|_| &[true, false][..]));
        let mut instances = Vec::new();
        for (variant, types) in self.typed_variants() {
            let passes =
                || variant.programs[..1].iter().chain(&variant.fused).flat_map(|program| program.passes.iter());
            let applies = |lowering: &&Lowering| passes().any(|pass| rule::applies(pass, **lowering));
            for policies in &policies {
                let lowerings = Lowering::ALL.iter().filter(applies);
                instances.extend(
                    lowerings.map(|&lowering| Instance::new(self.descriptor, &types, policies, lowering.into())),
                );
            }
        }
        instances
    }

    /// Its WGSL: a whole module for each choice of types and each pass. Its constants are set for tensors of any shape
    /// on any WebGPU device, with a thread for each output. The manual's page on integration says how to run one.
    /// [`explain`](crate::explain) shows the text that a launch runs.
    pub fn wgsl(&self) -> Vec<String> {
        let modules = |(variant, types): (&'static Variant, Vec<DType>)| {
            let passes = variant.programs.last().into_iter().flat_map(|program| program.passes.iter());
            passes.map(move |pass| general_module(self.descriptor, pass, &types))
        };
        self.typed_variants().flat_map(modules).collect()
    }

    fn typed_variants(&self) -> impl Iterator<Item = (&'static Variant, Vec<DType>)> {
        let typed = |variant: &'static Variant| {
            combinations(variant.types.iter().map(|types| &**types)).into_iter().map(move |types| (variant, types))
        };
        self.descriptor.variants.iter().flat_map(typed)
    }

    pub(crate) fn variant(&self, types: &[DType]) -> Result<&'static Variant> {
        let serves = |variant: &&Variant| {
            variant.types.len() == types.len()
                && variant.types.iter().zip(types).all(|(list, dtype)| list.contains(dtype))
        };
        self.descriptor.variants.iter().find(serves).ok_or_else(|| {
            let show = |types: &[DType]| types.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(" with ");
            let listed: Vec<_> = self.typed_variants().map(|(_, types)| show(&types)).collect();
            let allowed = format_args!("one that `{}` lists: {}", self.name(), listed.join(", "));
            Error::argument("the element type", format_args!("{}", show(types)), allowed)
        })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.name())
    }
}

/// Every way to take one item from each list.
fn combinations<'a, T: Copy + 'a>(lists: impl Iterator<Item = &'a [T]>) -> Vec<Vec<T>> {
    lists.fold(vec![Vec::new()], |chosen, list| {
        chosen.iter().flat_map(|chosen| list.iter().map(|item| [chosen, &[*item][..]].concat())).collect()
    })
}
