//! The Rust type of a tensor's elements.

use crate::front::Signature;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Path;
use tile_abi::TypeRef;

pub fn element(signature: &Signature, dtype: TypeRef, root: &Path) -> TokenStream {
    match dtype {
        TypeRef::Param(index) => signature.types[index].name.to_token_stream(),
        TypeRef::Fixed(dtype) => {
            let name = format_ident!("{}", dtype.name());
            if dtype.size() == 2 { quote!(#root::#name) } else { quote!(#name) }
        }
    }
}
