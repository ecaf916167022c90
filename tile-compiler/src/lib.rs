//! The compiler behind `#[tile_kernel]` and `#[tile_fn]`. Use `tile-core`: nothing here is a stable
//! interface.
//!
//! The stages only point forward: `front` checks the Rust and builds the `ir`, `lower` groups that
//! into passes, `wgsl` writes them, `validate` has naga check the text, and `rust` writes the launcher.

mod expand;
mod front;
mod ir;
mod lower;
mod rust;
mod validate;
mod wgsl;

pub use expand::{expand_configured, expand_function, expand_kernel};

use front::{Interface, Signature};
use ir::{Callee, FoldKind, Op, Program};
use proc_macro2::TokenStream;
use tile_abi::{Configuration, DType, Descriptor, Dialect, Variant};

/// The descriptor of a kernel, for tests of the compiler.
pub fn compile(attribute: TokenStream, item: TokenStream) -> syn::Result<Descriptor> {
    front::check_height(&item)?;
    Ok(Kernel::compile(attribute, &mut syn::parse2(item)?)?.descriptor)
}

/// The WGSL of a `#[tile_fn]`, for tests of the compiler.
pub fn compile_function(item: TokenStream) -> syn::Result<String> {
    front::check_height(&item)?;
    Ok(Function::compile(TokenStream::new(), &mut syn::parse2(item)?)?.wgsl)
}

struct Kernel {
    signature: Signature,
    descriptor: Descriptor,
    interface: Interface,
}

impl Kernel {
    fn compile(attribute: TokenStream, item: &mut syn::ItemFn) -> syn::Result<Self> {
        let signature = Signature::parse(attribute, item)?;
        front::prepare(&mut item.block);
        let source = wgsl::Source::of(&item.block);
        let mut interface = Interface::default();
        let (mut variants, mut kinds) = (Vec::new(), Vec::new());
        for types in signature.variants() {
            let mut program = front::evaluate_kernel(&signature, &types, &item.block, &mut interface)?;
            kinds = fold_kinds(&program);
            let functions = function_names(&interface.functions);
            let context = wgsl::Context { signature: &signature, source: &source, functions: &functions };
            let stubs = stubs(&functions, &interface.functions);
            variants.push(compile_variant(&mut program, types, &context, &stubs)?);
        }
        let mut folds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
        let mut seen = std::collections::HashSet::new();
        folds.retain(|name| seen.insert(*name));
        let descriptor = Descriptor {
            name: syn::ext::IdentExt::unraw(&signature.name).to_string().into(),
            dims: signature.described_dims(),
            params: signature.described_params(),
            windows: interface.windows.clone().into(),
            folds: folds.join("+").into(),
            indices: kinds.iter().any(|kind| matches!(kind, FoldKind::Search(_))),
            functions: function_names(&interface.functions).into_iter().map(Into::into).collect(),
            variants: variants.into(),
        };
        Ok(Self { signature, descriptor, interface })
    }
}

fn compile_variant(
    program: &mut Program,
    types: Vec<Vec<DType>>,
    context: &wgsl::Context,
    stubs: &str,
) -> syn::Result<Variant> {
    let lowered = lower::lower(&mut program.graph, &program.stores);
    let temporaries = wgsl::Temporaries::of(&lowered);
    let passes: Vec<_> =
        lowered.passes.iter().map(|pass| wgsl::write_pass(&mut program.graph, pass, &temporaries, context)).collect();
    // A body is the same text under every other choice of fragments, which the project's tests cover.
    let first_types: Vec<_> = types.iter().map(|list| list[0]).collect();
    for pass in &passes {
        let module = tile_abi::link(pass, stubs, &Configuration::general(pass, &first_types), Dialect::Naga);
        validate::validate(&module.wgsl, &context.signature.name)?;
    }
    Ok(Variant {
        types: types.into_iter().map(Into::into).collect(),
        temporaries: temporaries.buffers.into(),
        passes: passes.into(),
    })
}

fn fold_kinds(program: &Program) -> Vec<FoldKind> {
    let nodes = program.graph.reachable(&lower::values_of(&program.stores), true).into_iter();
    nodes.filter_map(|id| if let Op::Fold(fold) = program.graph[id].op { Some(fold.kind) } else { None }).collect()
}

fn function_names(functions: &[Callee]) -> Vec<String> {
    let name = |(index, callee): (usize, &Callee)| {
        let last = callee.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
        format!("call{index}_{}_fn", last.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    };
    functions.iter().enumerate().map(name).collect()
}

fn stubs(names: &[String], functions: &[Callee]) -> String {
    names.iter().zip(functions).map(|(name, callee)| wgsl::write_stub(name, callee)).collect()
}

struct Function {
    wgsl: String,
    interface: Interface,
}

impl Function {
    fn compile(attribute: TokenStream, item: &mut syn::ItemFn) -> syn::Result<Self> {
        if !attribute.is_empty() {
            return Err(syn::Error::new_spanned(attribute, "`#[tile_fn]` takes no arguments but `crate = path`"));
        }
        front::prepare(&mut item.block);
        let mut interface = Interface::default();
        let function = front::evaluate_function(item, &mut interface)?;
        let wgsl = wgsl::write_function(&function, &wgsl::Source::of(&item.block));
        let name = tile_abi::Function::SELF;
        let callees: Vec<_> =
            (0..interface.functions.len()).map(|index| tile_abi::Function::callee(name, index)).collect();
        let module = tile_abi::link_function(name, &(stubs(&callees, &interface.functions) + &wgsl));
        validate::validate(&module, &item.sig.ident)?;
        Ok(Self { wgsl, interface })
    }
}
