//! The attribute, generics and parameters of a kernel or a `#[tile_fn]`.

use super::definitions::Definitions;
use super::inputs::Input;
use super::{refuse, types};
use crate::ir::Type;
use proc_macro2::TokenStream;
use std::rc::Rc;
use syn::Ident;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use tile_abi::{Axis, DType, List, ParamKind, Role, TypeRef};

pub const MAX_SHAPE: usize = 6;
const MAX_DIMS: usize = 12;
const MAX_VARIANTS: usize = 16;

pub struct Signature {
    pub name: Ident,
    pub is_kernel: bool,
    pub definitions: Rc<Definitions>,
    /// In the order that they are declared.
    pub generics: Vec<Generic>,
    pub types: Vec<TypeParam>,
    pub dims: Vec<Dim>,
    pub constants: Vec<syn::ConstParam>,
    /// A function's type parameters that are neither dimensions nor elements, and the type that they are taken for.
    pub others: Vec<(Ident, Type)>,
    /// The parameters as the author has them, and as the descriptor does.
    pub inputs: Vec<Input>,
    pub params: Vec<Param>,
}

#[derive(Clone, Copy)]
pub enum Generic {
    Type(usize),
    Dim(usize),
    Constant(usize),
}

pub struct TypeParam {
    pub name: Ident,
    pub dtypes: Vec<DType>,
}

pub struct Dim {
    pub name: Ident,
    pub whole: bool,
}

pub struct Param {
    pub name: Ident,
    pub kind: Kind,
}

impl Param {
    pub fn is_output(&self) -> bool {
        matches!(self.kind, Kind::Tensor { role, .. } if role != Role::In)
    }
}

pub enum Kind {
    Tensor { role: Role, dtype: TypeRef, axes: Vec<Axis> },
    Window(Vec<Axis>),
    Number(Type),
    Optional(Type),
    Flag,
    Nan,
}

impl Signature {
    pub(super) fn new(item: &syn::ItemFn, is_kernel: bool, definitions: &Rc<Definitions>) -> syn::Result<Self> {
        let syn::Signature { constness, asyncness, safety, abi, variadic, ident, .. } = &item.sig;
        let extras = quote::quote!(#constness #asyncness #safety #abi #variadic);
        if !extras.is_empty() {
            return refuse(&extras, format_args!("code for the GPU is a plain `fn`: remove `{extras}`"));
        }
        let (generics, types, dims, constants, others, inputs, params) = Default::default();
        let (name, definitions) = (ident.clone(), definitions.clone());
        Ok(Self { name, is_kernel, definitions, generics, types, dims, constants, others, inputs, params })
    }

    /// Its type parameters are taken for `stand_in`, if their bounds allow that.
    pub fn of_function(item: &syn::ItemFn, definitions: &Rc<Definitions>, stand_in: Type) -> syn::Result<Self> {
        let mut signature = Self::new(item, false, definitions)?;
        signature.constants.extend(item.sig.generics.const_params().cloned());
        for param in item.sig.generics.type_params() {
            let (name, dtype) = (param.ident.clone(), DType::from_name(stand_in.name()));
            match bound_of(param).as_str() {
                bound @ ("Grid" | "Whole") => signature.add_dim(name, bound == "Whole")?,
                "Float" => signature.types.push(TypeParam { name, dtypes: vec![DType::F32] }),
                "Num" | "Element" => signature.types.push(TypeParam { name, dtypes: Vec::from_iter(dtype) }),
                _ => signature.others.push((name, stand_in)),
            }
        }
        for parameter in super::function::parameters(&item.sig) {
            let name = if let syn::Pat::Ident(name) = &*parameter.pat { &name.ident } else { &item.sig.ident };
            let form = signature.form_of(&parameter.ty, name)?;
            signature.inputs.push(Input { name: name.clone(), mutable: false, form });
        }
        Ok(signature)
    }

    pub fn of_kernel(attribute: TokenStream, item: &syn::ItemFn, definitions: &Rc<Definitions>) -> syn::Result<Self> {
        let mut signature = Self::new(item, true, definitions)?;
        if let Some(clause) = &item.sig.generics.where_clause {
            return refuse(clause.where_token, "write bounds beside their parameters, as in `<T: Float, N: Grid>`");
        }
        if let syn::ReturnType::Type(_, ty) = &item.sig.output {
            return refuse(ty, "a kernel returns nothing: give it an `Out` parameter and `store` to that");
        }
        let mut lists = type_lists(attribute)?;
        for generic in &item.sig.generics.params {
            signature.add_generic(generic, &mut lists)?;
        }
        if let Some((name, _)) = lists.first() {
            return refuse(
                name,
                format_args!("`{name}` is not a type parameter: declare it as `{name}: Float` or `{name}: Num`"),
            );
        }
        let classes = signature.types.iter().map(|param| classes(&param.dtypes).len());
        if classes.fold(1, usize::saturating_mul) > MAX_VARIANTS {
            let message =
                format!("these types combine in over {MAX_VARIANTS} ways that compute differently: list fewer");
            return refuse(&item.sig.generics, message);
        }
        for input in &item.sig.inputs {
            signature.add_input(input)?;
        }
        definitions.check_complete()?;
        signature.check_coverage()?;
        Ok(signature)
    }

    /// Whether a path starts with one of its generic parameters, or with `Self`.
    pub fn is_generic(&self, path: &syn::Path) -> bool {
        let types = self.types.iter().map(|param| &param.name).chain(self.others.iter().map(|(name, _)| name));
        let mut names = types.chain(self.dims.iter().map(|dim| &dim.name));
        path.segments.first().is_some_and(|first| first.ident == "Self" || names.any(|name| *name == first.ident))
    }

    /// What a function's `T`, `T::Value` or `T::Acc` is taken for.
    pub fn stand_in_for(&self, path: &syn::Path) -> Option<Type> {
        let first = &path.segments.first().filter(|_| !self.is_kernel)?.ident;
        let element = self.types.iter().find(|param| param.name == *first).map(|param| Type::of_lane(param.dtypes[0]));
        let ty = element.or(self.others.iter().find(|(name, _)| name == first).map(|(_, ty)| *ty))?;
        Some(if types::last_name(path) == "Acc" && ty.is_integer() { Type::I64 } else { ty })
    }

    /// The shape of a tensor or window parameter.
    pub fn axes(&self, param: usize) -> &[Axis] {
        match &self.params[param].kind {
            Kind::Tensor { axes, .. } | Kind::Window(axes) => axes,
            _ => &[],
        }
    }

    /// The choices of types that each need code of their own.
    pub fn variants(&self) -> Vec<Vec<Vec<DType>>> {
        self.types.iter().fold(vec![Vec::new()], |variants, param| {
            let classes = classes(&param.dtypes);
            let extended = |variant: &Vec<_>| -> Vec<_> {
                classes.iter().map(|class| [&variant[..], std::slice::from_ref(class)].concat()).collect()
            };
            variants.iter().flat_map(extended).collect()
        })
    }

    pub fn described_dims(&self) -> List<tile_abi::Dim> {
        self.dims.iter().map(|dim| tile_abi::Dim { name: dim.name.to_string().into(), whole: dim.whole }).collect()
    }

    pub fn described_params(&self) -> List<tile_abi::Param> {
        let word = |ty: &Type| DType::from_name(ty.name()).unwrap_or(DType::U32);
        let describe = |param: &Param| tile_abi::Param {
            name: param.name.to_string().into(),
            kind: match &param.kind {
                Kind::Tensor { role, axes, .. } => ParamKind::Tensor { role: *role, axes: axes.clone().into() },
                Kind::Window(_) => ParamKind::Geometry,
                Kind::Number(ty) => ParamKind::Number(word(ty)),
                Kind::Optional(ty) => ParamKind::Optional(word(ty)),
                Kind::Flag => ParamKind::Flag,
                Kind::Nan => ParamKind::Nan,
            },
        };
        self.params.iter().map(describe).collect()
    }

    fn add_generic(&mut self, generic: &syn::GenericParam, lists: &mut Vec<(Ident, Vec<Ident>)>) -> syn::Result<()> {
        let param = match generic {
            syn::GenericParam::Type(param) => param,
            syn::GenericParam::Const(param) => {
                self.generics.push(Generic::Constant(self.constants.len()));
                self.constants.push(param.clone());
                return Ok(());
            }
            _ => return refuse(generic, "a kernel has no references, and so no lifetimes: remove this"),
        };
        let name = param.ident.clone();
        if self.types.iter().any(|other| other.name == name) || self.dims.iter().any(|other| other.name == name) {
            return refuse(&name, format_args!("`{name}` is declared twice"));
        }
        let bound = if param.bounds.len() == 1 && param.default.is_none() { bound_of(param) } else { String::new() };
        if let "Grid" | "Whole" = bound.as_str() {
            return self.add_dim(name, bound == "Whole");
        }
        let allowed = match bound.as_str() {
            "Float" => &DType::ALL[..3],
            "Num" => &DType::ALL[..5],
            "Element" => DType::ALL,
            _ => {
                let fix = "`Grid` or `Whole` for a dimension, and `Float`, `Num` or `Element` for a type";
                return refuse(param, format_args!("`{name}` needs exactly one bound: {fix}"));
            }
        };
        let Some(list) = lists.iter().position(|(listed, _)| *listed == name) else {
            let example = format!("#[tile_kernel({name} = [f32, f16])]");
            return refuse(&name, format_args!("list the types to compile `{name}` for, as in `{example}`"));
        };
        let mut dtypes = Vec::new();
        for listed in lists.remove(list).1 {
            match DType::from_name(&listed.to_string()).filter(|dtype| allowed.contains(dtype)) {
                Some(dtype) if dtypes.contains(&dtype) => {
                    return refuse(&listed, format_args!("`{listed}` is listed twice"));
                }
                Some(dtype) => dtypes.push(dtype),
                None => {
                    let names: Vec<_> = allowed.iter().map(|dtype| format!("`{dtype}`")).collect();
                    return refuse(
                        &listed,
                        format_args!("`{listed}` is not one of the `{bound}` types: {}", names.join(", ")),
                    );
                }
            }
        }
        self.generics.push(Generic::Type(self.types.len()));
        self.types.push(TypeParam { name, dtypes });
        Ok(())
    }

    fn add_dim(&mut self, name: Ident, whole: bool) -> syn::Result<()> {
        if self.dims.len() == MAX_DIMS {
            return refuse(
                &name,
                format_args!("a kernel has at most {MAX_DIMS} dimensions: join some with `View::group`"),
            );
        }
        self.generics.push(Generic::Dim(self.dims.len()));
        self.dims.push(Dim { name, whole });
        Ok(())
    }

    fn add_input(&mut self, input: &syn::FnArg) -> syn::Result<()> {
        let syn::FnArg::Typed(input) = input else { return refuse(input, "a kernel cannot take `self`") };
        let syn::Pat::Ident(syn::PatIdent { ident, mutability, by_ref: None, subpat: None, .. }) = &*input.pat else {
            return refuse(&input.pat, "a kernel's parameter is a plain name, which errors at launch refer to");
        };
        if self.inputs.iter().any(|other| other.name == *ident) {
            return refuse(ident, format_args!("`{ident}` is declared twice"));
        }
        let form = self.form_of(&input.ty, ident)?;
        self.inputs.push(Input { name: ident.clone(), mutable: mutability.is_some(), form });
        Ok(())
    }

    /// For a type that is just one of a descriptor's parameters.
    pub(super) fn kind_of(&self, ty: &syn::Type, name: &Ident) -> syn::Result<Option<Kind>> {
        let number = |ty: &syn::Type| {
            Type::from_name(&types::head(ty).0).filter(|ty| matches!(ty, Type::F32 | Type::I32 | Type::U32))
        };
        let (head, arguments) = types::head(ty);
        Ok(Some(match (head.as_str(), &arguments[..]) {
            ("In", [dtype, shape]) => {
                Kind::Tensor { role: Role::In, dtype: self.dtype(dtype)?, axes: self.shape(shape)? }
            }
            ("Out" | "InOut", [dtype, shape]) => {
                let (dtype, axes) = (self.dtype(dtype)?, self.tile_shape(shape)?);
                let mut grid = self.dims.iter().enumerate().filter(|(_, dim)| !dim.whole);
                if let Some((_, Dim { name: dim, .. })) = grid.find(|(dim, _)| !axes.contains(&Axis::Dim(*dim))) {
                    return refuse(
                        shape,
                        format_args!(
                            "`{name}` lacks the `Grid` dimension `{dim}`, so programs would race to write it: \
                         add `{dim}` to its shape, or make `{dim}` `Whole` and reduce along it"
                        ),
                    );
                }
                Kind::Tensor { role: if head == "Out" { Role::Out } else { Role::InOut }, dtype, axes }
            }
            ("Scatter", [element, shape]) => {
                let (dtype, axes) = (self.dtype(element)?, self.tile_shape(shape)?);
                let dtypes = match &dtype {
                    TypeRef::Param(index) => &self.types[*index].dtypes[..],
                    TypeRef::Fixed(dtype) => std::slice::from_ref(dtype),
                };
                if let Some(dtype) = dtypes.iter().find(|dtype| !DType::ALL[..5].contains(dtype)) {
                    return refuse(
                        element,
                        format_args!("`{dtype}` cannot be scattered to: use `i32`, `u32` or a float"),
                    );
                } else if axes.is_empty() {
                    return refuse(shape, "a `Scatter` needs an axis to index: for one total, write `(One,)`");
                }
                Kind::Tensor { role: Role::Scatter, dtype, axes }
            }
            ("In" | "Out" | "InOut", _) | ("Scatter", [_, ..]) => {
                return refuse(
                    ty,
                    format_args!("`{head}` takes an element type and a shape, as in `{head}<f32, (Row, Col)>`"),
                );
            }
            ("Window", [shape]) => match self.tile_shape(shape)? {
                axes if axes.is_empty() || axes.contains(&Axis::One) => {
                    return refuse(shape, "a `Window` names an output dimension for each axis of its input");
                }
                axes => Kind::Window(axes),
            },
            ("bool", []) => Kind::Flag,
            ("Nan", []) => Kind::Nan,
            ("Option", [inner]) if let Some(ty) = number(inner) => Kind::Optional(ty),
            _ if let Some(ty) = number(ty) => Kind::Number(ty),
            _ => return Ok(None),
        }))
    }

    fn check_coverage(&self) -> syn::Result<()> {
        if !self.params.iter().any(Param::is_output) {
            return refuse(&self.name, "a kernel needs an `Out` or `InOut` parameter to store its result to");
        }
        let is_used = |dim| (0..self.params.len()).any(|param| self.axes(param).contains(&Axis::Dim(dim)));
        match (0..self.dims.len()).find(|&dim| !is_used(dim)).map(|dim| &self.dims[dim].name) {
            Some(name) => {
                refuse(name, format_args!("`{name}` is in no parameter's shape, so it has no extent: remove it"))
            }
            None => Ok(()),
        }
    }
}

/// The last name of its first bound.
pub fn bound_of(param: &syn::TypeParam) -> String {
    match param.bounds.first() {
        Some(syn::TypeParamBound::Trait(bound)) => types::last_name(&bound.path),
        _ => String::new(),
    }
}

/// Those that are neither dimensions nor elements.
pub fn open_type_params(generics: &syn::Generics) -> impl Iterator<Item = &Ident> {
    let is_open =
        |param: &&syn::TypeParam| !matches!(bound_of(param).as_str(), "Grid" | "Whole" | "Float" | "Num" | "Element");
    generics.type_params().filter(is_open).map(|param| &param.ident)
}

/// Groups the types that differ only in how they are loaded and stored.
fn classes(dtypes: &[DType]) -> Vec<Vec<DType>> {
    let mut sorted = dtypes.to_vec();
    sorted.sort();
    sorted.chunk_by(|&a, &b| [a, b].map(Type::of_lane) == [Type::F32; 2]).map(<[DType]>::to_vec).collect()
}

/// `T = [f32, f16], U = [i32]`.
fn type_lists(attribute: TokenStream) -> syn::Result<Vec<(Ident, Vec<Ident>)>> {
    let list = |input: ParseStream| {
        let name: Ident = input.parse()?;
        input.parse::<syn::Token![=]>()?;
        let content;
        syn::bracketed!(content in input);
        let types = Vec::from_iter(Punctuated::<Ident, syn::Token![,]>::parse_terminated(&content)?);
        if types.is_empty() { refuse(name, "no types") } else { Ok((name, types)) }
    };
    let lists =
        (|input: ParseStream| Punctuated::<_, syn::Token![,]>::parse_terminated_with(input, list)).parse2(attribute);
    let usage = "expected a list of types for each type parameter, as in `#[tile_kernel(T = [f32, f16])]`";
    lists.map(Vec::from_iter).map_err(|error| syn::Error::new(error.span(), usage))
}
