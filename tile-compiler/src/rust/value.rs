//! What `#[derive(TileValue)]` adds: the type becomes a lane, and a macro of its name carries its definition.

use super::bundle::{Bundle, carrier};
use crate::front::Layout;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Item, Path};

pub fn value(item: &Item, bundle: Bundle, root: &Path) -> TokenStream {
    let private = quote!(#root::__private);
    let (name, blank, put) = match item {
        Item::Struct(item) => {
            let members = Vec::from_iter(Layout::of_item(item).1.into_iter().map(|(member, _)| member));
            let blank = quote!(Self { #(#members: #private::Item::BLANK),* });
            (&item.ident, blank, quote!(#(#private::Lane::put_words(self.#members, put);)*))
        }
        Item::Enum(item) => {
            let variants = Vec::from_iter(item.variants.iter().map(|variant| &variant.ident));
            let (first, positions) = (variants[0], 0_u32..);
            let arms = variants.iter().zip(positions).map(|(variant, position)| quote!(Self::#variant => #position));
            (&item.ident, quote!(Self::#first), quote!(put(match self { #(#arms),* });))
        }
        _ => unreachable!("nothing else is a value"),
    };
    let carrier = value_stub(item, bundle);
    quote! {
        #[automatically_derived]
        impl #private::Item for #name {
            const BLANK: Self = #blank;
        }

        #[automatically_derived]
        impl #private::Lane for #name {
            fn put_words(self, put: &mut dyn ::core::ops::FnMut(u32)) { #put }
        }

        #[automatically_derived]
        impl #private::loops::Holds for #name {}

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #private::Unseen for #name {}

        #carrier
    }
}

/// The macro alone.
pub fn value_stub(item: &Item, bundle: Bundle) -> TokenStream {
    let (Item::Struct(syn::ItemStruct { ident, vis, .. }) | Item::Enum(syn::ItemEnum { ident, vis, .. })) = item else {
        return TokenStream::new();
    };
    let (carrier, name) = carrier(bundle, vis);
    quote!(#carrier #[doc(hidden)] #[allow(unused_imports)] #vis use #name as #ident;)
}
