//! The types that tensors store, as the author writes them.

use super::signature::Signature;
use super::{error, types};
use tile_abi::{DType, TypeRef};

impl Signature {
    pub fn dtype(&self, ty: &syn::Type) -> syn::Result<TypeRef> {
        let (name, _) = types::head(ty);
        let param = self.types.iter().position(|param| param.name == name).map(TypeRef::Param);
        param.or(DType::from_name(&name).map(TypeRef::Fixed)).ok_or_else(|| {
            error(ty, "tensors store `f32`, `f16`, `bf16`, `i32`, `u32`, `u8`, or a type parameter of the kernel")
        })
    }
}
