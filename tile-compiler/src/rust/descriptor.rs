//! Writes a descriptor, or a part of one, as a constant expression, where `abi` and `Borrowed` are in scope.

use proc_macro2::TokenStream;
use quote::quote;
use tile_abi::backward::{Backward, Extent, Given, Relaid, Source, Step, Take};
use tile_abi::*;

pub trait Constant {
    fn constant(&self) -> TokenStream;
}

impl<T: Constant + Clone> Constant for List<T> {
    fn constant(&self) -> TokenStream {
        let items = self.iter().map(T::constant);
        quote!(Borrowed(&[#(#items),*]))
    }
}

impl<T: Constant> Constant for Option<T> {
    fn constant(&self) -> TokenStream {
        let variant = self.as_ref().map(T::constant).map_or(quote!(None), |value| quote!(Some(#value)));
        quote!(::core::option::Option::#variant)
    }
}

impl Constant for Text {
    fn constant(&self) -> TokenStream {
        quote!(Borrowed(#self))
    }
}

impl<A: Constant, B: Constant> Constant for (A, B) {
    fn constant(&self) -> TokenStream {
        let (a, b) = (self.0.constant(), self.1.constant());
        quote!((#a, #b))
    }
}

macro_rules! literals {
    ($($ty:ty),*) => {$(
        impl Constant for $ty {
            fn constant(&self) -> TokenStream {
                quote!(#self)
            }
        }
    )*};
}

macro_rules! structs {
    ($($ty:ident { $($field:ident),* })*) => {$(
        impl Constant for $ty {
            fn constant(&self) -> TokenStream {
                let Self { $($field),* } = self;
                let fields = [$({ let value = $field.constant(); quote!($field: #value) }),*];
                quote!(abi::$ty { #(#fields),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($ty:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        impl Constant for $ty {
            fn constant(&self) -> TokenStream {
                match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        let path = quote!(abi::$ty::$variant);
                        $(let items = [$($item.constant()),*]; let path = quote!(#path(#(#items),*));)?
                        $(
                            let fields = [$({ let value = $field.constant(); quote!($field: #value) }),*];
                            let path = quote!(#path { #(#fields),* });
                        )?
                        path
                    }
                )*}
            }
        }
    )*};
}

impl Constant for DType {
    fn constant(&self) -> TokenStream {
        let variant = quote::format_ident!("{}", self.name().to_uppercase());
        quote!(abi::DType::#variant)
    }
}

impl Constant for Formula {
    fn constant(&self) -> TokenStream {
        let text = self.0.constant();
        quote!(abi::Formula(#text))
    }
}

/// The inside of a block that gives a reference to a descriptor, with the slice that rustc evaluates for its constants.
pub fn with_constants(descriptor: &Descriptor, constants: &TokenStream) -> TokenStream {
    let Descriptor { name, dims, params, windows, folds, reductions, indices, constants: _, variants } = descriptor;
    macro_rules! fields {
        ($($field:ident)*) => { [$({ let value = $field.constant(); quote!($field: #value) }),*] };
    }
    let fields = fields!(name dims params windows folds reductions indices);
    let (count, variants) = (variants.len(), variants.iter().map(Constant::constant));
    // Plans and pipelines are found by these addresses, and only those of a `static` are no other kernel's.
    quote! {
        static VARIANTS: [abi::Variant; #count] = [#(#variants),*];
        const { &abi::Descriptor { constants: Borrowed(#constants), variants: Borrowed(&VARIANTS), #(#fields),* } }
    }
}

literals!(bool, usize, u64);

structs! {
    Reduction { along, operands }
    Dim { name, whole }
    Param { name, kind }
    Window { source, dims, inputs, weights, sliding_only, transposed }
    Variant { types, programs, fused, banked, shortcuts }
    Program { temporaries, passes, repeats }
    Repeat { passes, turns, swaps }
    Pass {
        grid, space, levels, skips_outside, is_idempotent, bindings, accesses, scalars, flags, roundings, sharing, contraction, scatter,
        loads_ahead, has_loops, checks_turns, controls, fingerprint, modules
    }
    Contraction { factors, finish, inner, half_types }
    Scatter { targets, calls, adds_floats }
    Module { lowering, subgroups, matrices, atomics, constants, uniforms, axis_uniforms, wgsl, textures, cost, workgroup_bytes }
    Control { terms, nest }
    Carry { carried, initial, stopped, next }
    TextureForm { binding, replaces, wgsl }
    Cost { turns, operations }
    Binding { name, memory, dtype, written, gathered }
    Access { name, target, by, usage, word }
    Temporary { dims, words, line }
    Backward { inputs, tensors, steps }
    Step { types, output, inputs }
    Relaid { window, before, swapped, plain, without }
}

enums! {
    ParamKind { Tensor { role, axes }, Geometry, Number(dtype), Optional(dtype), Flag, Nan }
    Role { In, Out, InOut, Scatter }
    Axis { Dim(dim), One, Tap, Free }
    Count { Known(count), Constant(index) }
    Radius { Fixed(count), Param(param, is_signed) }
    Turns { Fixed(count), Counted { control, changes_last } }
    Term {
        Constant(bits), Given(scalar, is_signed), Flag(param), Apply { operation, from, to, operands }, Carried,
        After { of, carried }, Loop { count, stops, carries, varying }
    }
    WindowSource { Param(param), Around(radii) }
    Space { None, Dims(dims), Window(window), Scan(dim) }
    TypeRef { Param(param), Fixed(dtype) }
    Memory { Param(param), Temporary(temporary) }
    Target { Binding(binding), Coordinate(dim), Position }
    IndexedBy { Output, Input, Tap }
    Sharing { Nothing, Loads, Totals }
    Usage { Load(border), Store, Address(border) }
    Border { Zero, Clamp, Reflect, Wrap }
    Scalar {
        Param(param), Constant(index), Len(dim), Turns(dim), Rounds(dim), Unroll(dim), Extent(param, axis),
        Stride(param, axis), Step(param, axis, dim), Window(window, axis, measure)
    }
    Source { Param(param), Gradient(input), Scratch(dtype, shape), TapNumbers(window), View(of, takes) }
    Extent { Dim(dim), Axis(param, axis), Taps(window, axis) }
    Take { Axis(axis), Repeat(extent), One }
    Given { Tensor(tensor), Number(param), Flag(param), Constant(index), Length(extent), Geometry(relaid) }
    Measure { Size, Stride, Dilation, PadBegin, PadEnd, Extent }
}
