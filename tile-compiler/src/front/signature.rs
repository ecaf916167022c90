//! A kernel's attribute, generics and parameters.

use super::{error, refuse, types};
use crate::ir::Type;
use proc_macro2::TokenStream;
use syn::Ident;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use tile_abi::{Axis, DType, List, ParamKind, Role, TypeRef};

pub const MAX_SHAPE: usize = 6;
const MAX_DIMS: usize = 12;
const MAX_VARIANTS: usize = 16;

pub struct Signature {
    pub name: Ident,
    /// In the order that they are declared.
    pub generics: Vec<Generic>,
    pub types: Vec<TypeParam>,
    pub dims: Vec<Dim>,
    pub constants: Vec<syn::ConstParam>,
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
    pub mutable: bool,
    pub kind: Kind,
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
    pub fn of_function(name: Ident) -> Self {
        let (generics, types, dims, constants, params) = Default::default();
        Self { name, generics, types, dims, constants, params }
    }

    pub fn parse(attribute: TokenStream, item: &syn::ItemFn) -> syn::Result<Self> {
        check_plain_function(&item.sig)?;
        if let syn::ReturnType::Type(_, ty) = &item.sig.output {
            return refuse(ty, "a kernel returns nothing: give it an `Out` parameter and `store` to that");
        }
        let mut signature = Self::of_function(item.sig.ident.clone());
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
            signature.add_param(input)?;
        }
        signature.check_coverage()?;
        Ok(signature)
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
        let describe = |param: &Param| tile_abi::Param {
            name: param.name.to_string().into(),
            kind: match &param.kind {
                Kind::Tensor { role, axes, .. } => ParamKind::Tensor { role: *role, axes: axes.clone().into() },
                Kind::Window(_) => ParamKind::Geometry,
                Kind::Number(_) => ParamKind::Number,
                Kind::Optional(_) => ParamKind::Optional,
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
        let bound = match Vec::from_iter(&param.bounds)[..] {
            [syn::TypeParamBound::Trait(bound)] if param.default.is_none() => types::last_name(&bound.path),
            _ => String::new(),
        };
        if let "Grid" | "Whole" = bound.as_str() {
            if self.dims.len() == MAX_DIMS {
                return refuse(
                    &name,
                    format_args!("a kernel has at most {MAX_DIMS} dimensions: join some with `View::group`"),
                );
            }
            self.generics.push(Generic::Dim(self.dims.len()));
            self.dims.push(Dim { name, whole: bound == "Whole" });
            return Ok(());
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

    fn add_param(&mut self, input: &syn::FnArg) -> syn::Result<()> {
        let syn::FnArg::Typed(input) = input else { return refuse(input, "a kernel cannot take `self`") };
        let syn::Pat::Ident(syn::PatIdent { ident, mutability, by_ref: None, subpat: None, .. }) = &*input.pat else {
            return refuse(&input.pat, "a kernel's parameter is a plain name, which errors at launch refer to");
        };
        if self.params.iter().any(|other| other.name == *ident) {
            return refuse(ident, format_args!("`{ident}` is declared twice"));
        }
        let kind = self.kind_of(&input.ty, ident)?;
        self.params.push(Param { name: ident.clone(), mutable: mutability.is_some(), kind });
        Ok(())
    }

    fn kind_of(&self, ty: &syn::Type, name: &Ident) -> syn::Result<Kind> {
        let number = |ty: &syn::Type| {
            Type::from_name(&types::head(ty).0).filter(|ty| matches!(ty, Type::F32 | Type::I32 | Type::U32))
        };
        let (head, arguments) = types::head(ty);
        Ok(match (head.as_str(), &arguments[..]) {
            ("In", [dtype, shape]) => Kind::Tensor { role: Role::In, dtype: self.dtype(dtype)?, axes: self.shape(shape)? },
            ("Out" | "InOut", [dtype, shape]) => {
                let (dtype, axes) = (self.dtype(dtype)?, self.tile_shape(shape)?);
                let mut grid = self.dims.iter().enumerate().filter(|(_, dim)| !dim.whole);
                if let Some((_, Dim { name: dim, .. })) = grid.find(|(dim, _)| !axes.contains(&Axis::Dim(*dim))) {
                    return refuse(shape, format_args!(
                        "`{name}` lacks the `Grid` dimension `{dim}`, so programs would race to write it: \
                         add `{dim}` to its shape, or make `{dim}` `Whole` and reduce along it"
                    ));
                }
                Kind::Tensor { role: if head == "Out" { Role::Out } else { Role::InOut }, dtype, axes }
            }
            ("In" | "Out" | "InOut", _) => {
                return refuse(ty, format_args!("`{head}` takes an element type and a shape, as in `{head}<f32, (Row, Col)>`"));
            }
            ("Window", [shape]) => match self.tile_shape(shape)? {
                axes if axes.is_empty() || axes.contains(&Axis::One) => {
                    return refuse(shape, "a `Window` names an output dimension for each axis of its input");
                }
                axes => Kind::Window(axes),
            },
            ("bool", []) => Kind::Flag,
            ("Nan", []) => Kind::Nan,
            ("Option", [inner]) => {
                Kind::Optional(number(inner).ok_or_else(|| error(inner, "an optional parameter is an `f32`, `i32` or `u32`"))?)
            }
            _ => Kind::Number(number(ty).ok_or_else(|| {
                let kinds = "`In`, `Out`, `InOut`, `Window`, `f32`, `i32`, `u32`, an `Option` of those numbers, `bool` or `Nan`";
                error(ty, format_args!("a kernel cannot take this type: a parameter is {kinds}"))
            })?),
        })
    }

    fn check_coverage(&self) -> syn::Result<()> {
        let is_output = |param: &Param| matches!(param.kind, Kind::Tensor { role: Role::Out | Role::InOut, .. });
        if !self.params.iter().any(is_output) {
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

pub fn check_plain_function(signature: &syn::Signature) -> syn::Result<()> {
    let syn::Signature { constness, asyncness, safety, abi, variadic, generics, .. } = signature;
    let extras = quote::quote!(#constness #asyncness #safety #abi #variadic);
    if !extras.is_empty() {
        return refuse(&extras, format_args!("code for the GPU is a plain `fn`: remove `{extras}`"));
    }
    match &generics.where_clause {
        Some(clause) => refuse(clause.where_token, "write bounds beside their parameters, as in `<T: Float, N: Grid>`"),
        None => Ok(()),
    }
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
