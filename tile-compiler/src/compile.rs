//! Takes a kernel or a `#[tile_fn]` through the stages.

use crate::front::{self, Definitions, Interface, Kind, Signature};
use crate::ir::{self, FoldKind, Graph, Op, values_of};
use crate::passes::{self, FloatSums, Nesting, Passes, Targets};
use crate::reductions::reductions;
use crate::validate::validate;
use proc_macro2::TokenStream;
use std::rc::Rc;
use tile_abi::{DType, Descriptor, Program, Temporary, Variant};
use tile_backend::write::{self, Context, Parameter, Source};
use tile_backend::{general_module, lowering};

pub struct Kernel {
    pub signature: Signature,
    pub descriptor: Descriptor,
    pub interface: Interface,
}

impl Kernel {
    pub fn compile(attribute: TokenStream, item: &mut syn::ItemFn, definitions: &Rc<Definitions>) -> syn::Result<Self> {
        let signature = Signature::of_kernel(attribute, item, definitions)?;
        front::prepare(&mut item.block);
        let (source, mut interface) = (source_of(&item.block), Interface::default());
        let (mut variants, mut kinds, mut reduced) = (Vec::new(), Vec::new(), Vec::new());
        for types in signature.variants() {
            let program = front::evaluate_kernel(&signature, &types, &item.block, &mut interface)?;
            (kinds, reduced) = (fold_kinds(&program), reductions(&program));
            variants.push(variant(program, types, &signature, &interface, &source));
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
            reductions: reduced.into(),
            indices: kinds.iter().any(|kind| matches!(kind, FoldKind::Search(_))),
            constants: stand_ins(&interface).into(),
            variants: variants.into(),
        };
        // naga is slow inside a macro. The other modules hold the same code of the author's, and tests cover the rest.
        let kernel = Self { signature, descriptor, interface };
        kernel.validate(|programs| &programs[..1]).map(|()| kernel)
    }

    /// Has naga check one module of each pass, in some of each variant's programs.
    pub fn validate(&self, some: fn(&[Program]) -> &[Program]) -> syn::Result<()> {
        let mut modules = Vec::new();
        for variant in self.descriptor.variants.iter() {
            let types: Vec<_> = variant.types.iter().map(|list| list[0]).collect();
            let passes = some(&variant.programs).iter().flat_map(|program| program.passes.iter());
            modules.extend(passes.map(|pass| general_module(&self.descriptor, pass, &types)));
        }
        validate(&modules, &self.signature.name)
    }
}

fn variant(
    program: ir::Program,
    types: Vec<Vec<DType>>,
    signature: &Signature,
    interface: &Interface,
    source: &Source,
) -> Variant {
    let ir::Program { mut graph, stores } = program;
    let targets = Targets { signature, types: &types, sums: FloatSums::FixedPoint, in_scans: false };
    let stored = passes::group(&mut graph, &stores, targets, None);
    let nesting = Nesting { signature, windows: &interface.windows };
    let nested = (!stored.buffers.is_empty()).then(|| passes::group(&mut graph, &stores, targets, Some(&nesting)));
    let fused = passes::fuse(&mut graph, &stores, targets);
    let gathers = graph.reachable(&values_of(&stores), true).into_iter().any(|id| matches!(graph[id].op, Op::Read(_)));
    let banked = gathers.then(|| passes::group(&mut graph, &stores, targets, None));
    let shortcuts = targets.shortcuts(&graph, &stores).into_iter();
    let shortcuts = Vec::from_iter(shortcuts.map(|targets| passes::group(&mut graph, &stores, targets, None)));

    let parameter = |param: &front::Param| {
        let dtype = if let Kind::Tensor { dtype, .. } = param.kind { Some(dtype) } else { None };
        Parameter { name: param.name.to_string(), dtype }
    };
    let (params, dims) = (Vec::from_iter(signature.params.iter().map(parameter)), signature.described_dims());
    let constants = Vec::from_iter(interface.constants.iter().map(|word| word.name.clone()));
    let context = Context {
        params: &params,
        dims: &dims,
        windows: &interface.windows,
        types: &types,
        constants: &constants,
        homes: &[],
        source,
        is_banked: false,
    };
    let programs = std::iter::once(stored).chain(nested.filter(|nested| nested.has_nested));
    let programs = programs.map(|passes| write_program(&mut graph, passes, &context)).collect();
    let fused = fused.map(|passes| write_program(&mut graph, passes, &context));
    let banked = banked.map(|passes| write_program(&mut graph, passes, &Context { is_banked: true, ..context }));
    let shortcuts = shortcuts.into_iter().map(|passes| write_program(&mut graph, passes, &context)).collect();
    Variant { types: types.into_iter().map(Into::into).collect(), programs, fused, banked, shortcuts }
}

fn write_program(
    graph: &mut Graph,
    Passes { passes, repeats, buffers, homes, .. }: Passes,
    context: &Context,
) -> Program {
    let temporary = |passes::Buffer { dims, words, line }| {
        let text = context.source.line(line).unwrap_or_default().to_owned();
        Temporary { dims: dims.iter().collect(), words, line: (line, text.into()) }
    };
    let context = Context { homes: &homes, ..*context };
    Program {
        temporaries: buffers.into_iter().map(temporary).collect(),
        passes: passes.iter().map(|pass| write::pass(graph, pass, &context, &lowering::authors())).collect(),
        repeats: repeats.into(),
    }
}

/// Values for the constants that only rustc knows, under which a module can be validated.
fn stand_ins(interface: &Interface) -> Vec<u32> {
    vec![1; interface.constants.len()]
}

fn source_of(block: &syn::Block) -> Source {
    let span = block.brace_token.span.join();
    Source::new(span.start().line, &span.source_text().unwrap_or_default())
}

fn fold_kinds(program: &ir::Program) -> Vec<FoldKind> {
    let nodes = program.graph.reachable(&values_of(&program.stores), true).into_iter();
    nodes.filter_map(|id| if let Op::Fold(fold) = program.graph[id].op { Some(fold.kind) } else { None }).collect()
}

pub struct Function {
    pub interface: Interface,
    /// The types in its signature that were taken for `f32`.
    pub aliases: Vec<syn::Path>,
}

impl Function {
    pub fn compile(attribute: TokenStream, item: &mut syn::ItemFn, definitions: &Rc<Definitions>) -> syn::Result<Self> {
        front::note_backward(attribute, item)?;
        front::prepare(&mut item.block);
        let (interface, aliases) = front::check_function(item, definitions)?;
        Ok(Self { interface, aliases })
    }

    /// Of the item as it is before its Rust copy is made of it.
    pub fn bundle(&self, item: &syn::ItemFn, definitions: &Definitions) -> (u64, TokenStream) {
        let constants = self.interface.constants.iter().map(|word| front::fingerprint(&word.value)).collect();
        let attrs = item.attrs.iter().filter(|attribute| front::is_backward(attribute)).cloned().collect();
        definitions.bundle(syn::Item::Fn(syn::ItemFn { attrs, ..item.clone() }), constants)
    }
}
