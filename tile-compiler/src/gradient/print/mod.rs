//! Writes a step as the source of a kernel, with a `let` for each node. A tile's shape is its node's dimensions, in order.

mod lanes;
mod tiles;
mod windows;

use super::Deriver;
use super::tensors::{FIRST_OF_INPUT, FIRST_OF_TAPS, names};
use crate::ir::{Dims, Id, Type};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::{BTreeSet, HashMap, HashSet};
use syn::{Ident, ItemFn, Path};
use tile_abi::backward::{Extent, Given, Take};
use tile_abi::{Axis, ParamKind, TypeRef};

/// What a step's kernel does.
pub struct Work {
    pub output: usize,
    pub value: Id,
    /// If it scatters: the indices, and the dimensions of the lanes.
    pub scatter: Option<(Vec<Id>, Dims)>,
}

pub struct Printed {
    pub attribute: TokenStream,
    /// What follows the kernel's name.
    rest: TokenStream,
    pub types: Vec<usize>,
    pub inputs: Vec<Given>,
}

impl Printed {
    pub fn item(&self, name: &str) -> syn::Result<ItemFn> {
        let (name, rest) = (format_ident!("{name}"), &self.rest);
        syn::parse2(quote!(fn #name #rest))
    }
}

struct Printer<'p, 'a> {
    deriver: &'p mut Deriver<'a>,
    root: &'a Path,
    /// Each with its name and its type.
    inputs: Vec<(Given, Ident, TokenStream)>,
    types: BTreeSet<usize>,
    /// The dimensions that are named anywhere, those that a tensor gives an extent, and those that must be `Whole`.
    named: Dims,
    measured: Dims,
    folded: Dims,
    /// Those of windows, which give an extent too, and those of transposed ones, which take theirs from a tensor alone.
    windowed: Dims,
    transposed: Dims,
    names: HashMap<Id, Ident>,
    /// The nodes that have a variable in the body itself.
    known: HashSet<Id>,
    /// The variable of each fold that has fields, and whether that has the totals without the element at hand.
    totals: HashMap<(Id, bool), Ident>,
    body: TokenStream,
}

pub fn kernel(deriver: &mut Deriver, work: &Work) -> syn::Result<Printed> {
    let (inputs, types, names, known, totals, body) = Default::default();
    let (root, [named, measured, folded, windowed, transposed]) = (deriver.forward.root, Default::default());
    Printer { deriver, root, inputs, types, named, measured, folded, windowed, transposed, names, known, totals, body }
        .kernel(work)
}

impl Printer<'_, '_> {
    fn kernel(mut self, Work { output, value, scatter }: &Work) -> syn::Result<Printed> {
        let (root, span, axes) = (self.root, self.span(*value), self.deriver.tensors[*output].axes.clone());
        let (indices, lanes) = scatter.clone().unwrap_or((Vec::new(), names(&axes)));
        self.print(&[&indices[..], &[*value]].concat())?;
        let (value, indices) =
            (self.tile(*value, lanes), Vec::from_iter(indices.iter().map(|&id| self.tile(id, lanes))));
        let (role, store) = match scatter {
            Some(_) => (quote!(Scatter), quote_spanned!(span=> out.add([#(#indices),*], #value);)),
            None => (quote!(Out), quote_spanned!(span=> out.store(#value);)),
        };
        let output = self.tensor_type(*output, &axes);
        for dim in self.named.without(self.measured).without(self.windowed.without(self.transposed)).iter() {
            let blank = self.deriver.blank();
            let repeated = self.deriver.view(blank, [(Axis::Dim(dim), Take::Repeat(self.deriver.extent(dim)))]);
            self.tensor(repeated);
        }
        self.check_extents()?;

        let forward = self.deriver.forward;
        let type_names = Vec::from_iter(self.types.iter().map(|&param| &forward.signature.types[param].name));
        let lists = self.types.iter().map(|&param| {
            let types = forward.types[param].iter().map(|dtype| format_ident!("{}", dtype.name()));
            quote!([#(#types),*])
        });
        let attribute = quote!(#(#type_names = #lists),*);
        let grid = lanes.without(self.folded);
        let dims = self.named.iter().map(|dim| {
            let (name, is_grid) = (self.dim_name(dim), grid.includes(Dims::from_iter([dim])));
            if is_grid { quote!(#name: #root::Grid) } else { quote!(#name: #root::Whole) }
        });
        let params = self.inputs.iter().map(|(_, name, ty)| quote!(#name: #ty));
        // Shaders quote the lines of the block that they are from.
        let (body, place) = (&self.body, Span::call_site().located_at(forward.item.block.brace_token.span.join()));
        let block = quote_spanned!(place=> { #body #store });
        let rest = quote!(<#(#type_names: #root::Float,)* #(#dims),*>(#(#params,)* out: #root::#role #output) #block);
        let inputs = self.inputs.into_iter().map(|(given, ..)| given).collect();
        Ok(Printed { attribute, rest, types: self.types.into_iter().collect(), inputs })
    }

    /// `backward` takes no output of integers, so it cannot know an extent that only those have.
    fn check_extents(&self) -> syn::Result<()> {
        let forward = self.deriver.forward;
        let of_params = forward.described.params.iter().map(|param| match &param.kind {
            ParamKind::Tensor { axes, .. } => names(axes),
            _ => Dims::default(),
        });
        let of_windows = forward.described.windows.iter().flat_map(|window| window.dims.iter().copied()).collect();
        let lengths = self.inputs.iter().filter_map(|(given, ..)| match given {
            Given::Length(Extent::Dim(dim)) => Some(*dim),
            _ => None,
        });
        let unknown = self.named.with(lengths.collect()).without(of_params.fold(of_windows, Dims::with));
        match unknown.iter().find_map(|dim| forward.signature.dims.get(dim)) {
            Some(dim) => crate::front::refuse(
                &dim.name,
                "the gradient needs this extent, but only an output of integers has it, which `backward` does not take",
            ),
            None => Ok(()),
        }
    }

    /// At the author's token, though lints take it for the macro's.
    fn span(&self, id: Id) -> Span {
        Span::call_site().located_at(self.deriver.span(id))
    }

    /// The author's name, where there is one.
    fn name(&mut self, id: Id) -> Ident {
        let (count, name) = (self.names.len(), self.deriver.graph.name(id).unwrap_or("v"));
        self.names.entry(id).or_insert_with(|| variable(name, count)).clone()
    }

    fn dim_name(&self, dim: usize) -> Ident {
        let signature = self.deriver.forward.signature;
        let mut name = match dim {
            FIRST_OF_TAPS.. => format!("Taps{}", dim - FIRST_OF_TAPS),
            FIRST_OF_INPUT.. => format!("Axis{}", dim - FIRST_OF_INPUT),
            _ => return signature.dims[dim].name.clone(),
        };
        while signature.is_generic(&format_ident!("{name}").into()) {
            name.push('_');
        }
        format_ident!("{name}")
    }

    fn dim(&mut self, dim: usize) -> Ident {
        self.named = self.named.with(Dims::from_iter([dim]));
        self.dim_name(dim)
    }

    fn shape(&mut self, dims: impl IntoIterator<Item = usize>) -> TokenStream {
        let names = Vec::from_iter(dims.into_iter().map(|dim| self.dim(dim)));
        quote!((#(#names,)*))
    }

    fn element(&mut self, element: TypeRef) -> TokenStream {
        if let TypeRef::Param(param) = element {
            self.types.insert(param);
        }
        crate::rust::element(self.deriver.forward.signature, element, self.root)
    }

    /// The generic arguments of a parameter's type.
    fn tensor_type(&mut self, tensor: usize, axes: &[Axis]) -> TokenStream {
        let (root, element) = (self.root, self.element(self.deriver.tensors[tensor].element));
        if axes.contains(&Axis::Free) {
            let rank = proc_macro2::Literal::usize_unsuffixed(axes.len());
            return quote!(<#element, #root::Rank<#rank>>);
        }
        self.measured = self.measured.with(names(axes));
        let entries = Vec::from_iter(axes.iter().map(|axis| match *axis {
            Axis::Dim(dim) => self.dim(dim).into_token_stream(),
            Axis::Tap => quote!(#root::Tap),
            _ => quote!(#root::One),
        }));
        quote!(<#element, (#(#entries,)*)>)
    }

    fn input(&mut self, given: Given, name: &str, ty: TokenStream) -> Ident {
        let is_same = |(other, _, other_type): &&(Given, _, TokenStream)| {
            *other == given && other_type.to_string() == ty.to_string()
        };
        if let Some((_, name, _)) = self.inputs.iter().find(is_same) {
            return name.clone();
        }
        let name = variable(name, format_args!("in{}", self.inputs.len()));
        self.inputs.push((given, name.clone(), ty));
        name
    }

    fn tensor(&mut self, tensor: usize) -> Ident {
        let (root, own) = (self.root, self.deriver.tensors[tensor].clone());
        let arguments = self.tensor_type(tensor, &own.axes);
        self.input(Given::Tensor(tensor), &own.name, quote!(#root::In #arguments))
    }

    /// With no names for its axes, to be read through windows or by `gather`.
    fn table(&mut self, tensor: usize) -> Ident {
        let free = vec![Axis::Free; self.deriver.tensors[tensor].axes.len()];
        let unnamed = self.deriver.renamed(tensor, &free);
        self.tensor(unnamed)
    }
}

fn variable(name: &str, suffix: impl std::fmt::Display) -> Ident {
    let name = name.trim_start_matches("r#").trim_matches('_').to_lowercase();
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    format_ident!("{}_{}", if is_plain { &name } else { "v" }, suffix.to_string())
}

fn scalar_type(ty: Type) -> Ident {
    format_ident!("{}", ty.name())
}

/// `((a, b), c)`, which is what `a.zip(b).zip(c)` has in its lanes.
fn pairs<T: ToTokens>(items: impl IntoIterator<Item = T>) -> TokenStream {
    items.into_iter().map(T::into_token_stream).reduce(|a, b| quote!((#a, #b))).unwrap_or_default()
}

fn zipped(items: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    items.into_iter().reduce(|a, b| quote!(#a.zip(#b))).unwrap_or_default()
}
