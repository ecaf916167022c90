//! The Rust type of a tensor's elements.

use crate::front::Signature;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Path;
use tile_abi::{DType, TypeRef};

pub fn element(signature: &Signature, dtype: TypeRef, root: &Path) -> TokenStream {
    match dtype {
        TypeRef::Param(index) => signature.types[index].name.to_token_stream(),
        TypeRef::Fixed(dtype) => {
            let (number, count) = dtype.channels();
            let name = format_ident!("{}", number.name());
            let number = if matches!(number, DType::F16 | DType::BF16) { quote!(#root::#name) } else { quote!(#name) };
            if count == 1 { number } else { quote!([#number; #count]) }
        }
    }
}
