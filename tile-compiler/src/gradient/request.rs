//! What the attribute asks for, and the parameters of `backward`.

use crate::front::{Interface, Kind, Param, Signature, refuse, split_at_commas};
use crate::ir::Type;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;
use syn::Ident;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use tile_abi::{DType, Descriptor, Dim, ParamKind, Role, TypeRef};

/// `gradient`, or `gradient(x, weights)`.
pub struct Request {
    pub span: Span,
    names: Option<Vec<Ident>>,
}

impl Request {
    /// Gives the rest of the attribute too.
    pub fn take(attribute: &TokenStream) -> syn::Result<(Option<Self>, TokenStream)> {
        let mut parts = split_at_commas(attribute.clone());
        for (index, part) in parts.iter().enumerate() {
            let (span, names) = match &Vec::from_iter(part.clone())[..] {
                [TokenTree::Ident(word)] if word == "gradient" => (word.span(), None),
                [TokenTree::Ident(word), TokenTree::Group(list)] if word == "gradient" => {
                    let names = Punctuated::<Ident, syn::Token![,]>::parse_terminated.parse2(list.stream());
                    match names.map(Vec::from_iter) {
                        Ok(names) if !names.is_empty() && list.delimiter() == Delimiter::Parenthesis => {
                            (word.span(), Some(names))
                        }
                        _ => return refuse(list, "expected the names of some inputs, as in `gradient(x, weights)`"),
                    }
                }
                _ => continue,
            };
            parts.remove(index);
            return Ok((Some(Self { span, names }), quote!(#(#parts),*)));
        }
        Ok((None, attribute.clone()))
    }

    /// The parameters that have a gradient, in the order that they are declared.
    pub fn inputs(&self, signature: &Signature) -> syn::Result<Vec<usize>> {
        let is_input = |param: &Param| match param.kind {
            Kind::Tensor { role, dtype, .. } => matches!(role, Role::In | Role::InOut) && is_float(dtype),
            _ => false,
        };
        let is_array = |param: &&Param| match param.kind {
            Kind::Tensor { dtype: TypeRef::Fixed(dtype), .. } => dtype.channels().1 > 1,
            _ => false,
        };
        if let Some(Param { name, .. }) = signature.params.iter().filter(is_array).find(|it| use_of(it) != Use::Dropped)
        {
            return refuse(name, "elements that are arrays have no gradient: give their items a dimension");
        }
        let can_have = |name: &&Ident| signature.params.iter().any(|param| param.name == **name && is_input(param));
        if let Some(name) = self.names.iter().flatten().find(|name| !can_have(name)) {
            return refuse(
                name,
                format_args!("`{name}` is not an `In` or an `InOut` of floats, so it has no gradient"),
            );
        }
        let is_listed = |param: &Param| self.names.as_ref().is_none_or(|names| names.contains(&param.name));
        let inputs = signature.params.iter().enumerate().filter(|(_, param)| is_input(param) && is_listed(param));
        let inputs = Vec::from_iter(inputs.map(|(index, _)| index));
        if inputs.is_empty() || !signature.params.iter().any(|param| matches!(use_of(param), Use::Replaced | Use::Both))
        {
            return Err(syn::Error::new(self.span, "a gradient needs an input of floats and an output of floats"));
        }
        Ok(inputs)
    }
}

/// What `backward` takes for a parameter of the kernel.
#[derive(PartialEq)]
pub enum Use {
    /// What `launch` does. For an `InOut`, that is its value before.
    Same,
    /// Its gradient.
    Replaced,
    Both,
    Dropped,
}

pub fn use_of(param: &Param) -> Use {
    match param.kind {
        Kind::Tensor { role: Role::InOut, dtype, .. } if is_float(dtype) => Use::Both,
        Kind::Tensor { role: Role::Out | Role::Scatter, dtype, .. } if is_float(dtype) => Use::Replaced,
        Kind::Tensor { role: Role::Out | Role::Scatter, .. } => Use::Dropped,
        _ => Use::Same,
    }
}

/// `backward` takes only the floats among the types of a type parameter.
fn is_float(dtype: TypeRef) -> bool {
    !matches!(dtype, TypeRef::Fixed(dtype) if Type::of_lane(dtype.channels().0) != Type::F32)
}

pub(super) fn float_types(signature: &Signature) -> syn::Result<Vec<Vec<DType>>> {
    let mut types = Vec::new();
    for param in &signature.types {
        let mut floats = Vec::from_iter(param.dtypes.iter().copied().filter(|&it| is_float(TypeRef::Fixed(it))));
        if floats.is_empty() {
            let message =
                "`backward` takes only floats for a type parameter, and this lists none: write one integer type";
            return refuse(&param.name, message);
        }
        floats.sort();
        types.push(floats);
    }
    Ok(types)
}

/// Every tensor is an input, and the gradients of the `InOut`s come last.
pub(super) fn descriptor(signature: &Signature, interface: &Interface) -> Descriptor {
    let (mut params, mut last) = (signature.described_params().into_owned(), Vec::new());
    for (described, param) in params.iter_mut().zip(&signature.params) {
        if let ParamKind::Tensor { role, .. } = &mut described.kind {
            *role = Role::In;
        }
        let name = |end: &str| format!("{}_{end}", param.name.unraw()).into();
        match use_of(param) {
            Use::Same => {}
            Use::Replaced => described.name = name("gradient"),
            Use::Both => last.push(tile_abi::Param { name: name("output_gradient"), ..described.clone() }),
            Use::Dropped => described.kind = ParamKind::Flag,
        }
    }
    let (folds, reductions, variants) = Default::default();
    Descriptor {
        name: format!("{}_backward", signature.name.unraw()).into(),
        dims: signature.described_dims().iter().map(|dim| Dim { whole: false, ..dim.clone() }).collect(),
        params: [params, last].concat().into(),
        windows: interface.windows.clone().into(),
        indices: false,
        constants: vec![1; interface.constants.len()].into(),
        folds,
        reductions,
        variants,
    }
}
