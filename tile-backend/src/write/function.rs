//! The WGSL of a `#[tile_fn]`. It takes scalars and returns words, so that callers need no type of its.

use super::namer::stem;
use super::operations::{header_word, loop_type};
use super::{Source, values};
use crate::ir::{Function, Op, Type};
use crate::loops::{self, Builder, Expr, call};
use tile_abi::{Cost, Scalar};

/// The parts of a [`tile_abi::Function`].
#[derive(Default)]
pub struct Written {
    pub wgsl: String,
    pub cost: Cost,
    pub fingerprint: u64,
}

pub fn function(function: &Function, source: &Source) -> Written {
    let (graph, name, words) = (&function.graph, tile_abi::Function::SELF, function.result_words.len());
    let printed = Builder::alone(
        name,
        || words_type(words),
        |b| {
            let parameter =
                |&id| b.parameter(&(stem(graph.name(id).unwrap_or("argument")) + "_"), loop_type(graph[id].ty));
            let arguments: Vec<_> = function.arguments.iter().map(parameter).collect();
            let mut result =
                values::write(b, graph, source, &function.result_words, &mut |b, id, operands| match graph[id].op {
                    Op::Call(callee) => call(tile_abi::Function::callee(name, callee), operands.to_vec()),
                    Op::Uniform(Scalar::Constant(index)) => {
                        header_word(b, &tile_abi::Function::constant(name, index), graph[id].ty)
                    }
                    Op::Argument(index) => arguments[index],
                    op => unreachable!("a function has no parameters of a kernel, so no {op:?}"),
                });
            source.quote(b, function.result_words.iter().map(|&word| graph.line_of(word)).max().unwrap_or(0));
            result.resize(words.max(2), Expr::literal("0u"));
            b.give(words_type(words).of(result));
        },
    );
    let fingerprint = tile_abi::fingerprint(&format!("{:?}", graph.describe(&function.result_words)));
    Written { wgsl: printed.wgsl, cost: printed.cost, fingerprint }
}

/// Stands in for a function, whose body the macro cannot see, while its caller is validated.
pub fn stub(name: &str, arguments: &[Type], words: usize) -> String {
    let body = |b: &mut Builder| {
        arguments.iter().for_each(|&ty| _ = b.parameter("argument", loop_type(ty)));
        b.give(words_type(words).zero());
    };
    Builder::alone(name, || words_type(words), body).wgsl
}

/// An array of one word would be a second type beside the header's `OneWord`, which naga's HLSL cannot take.
fn words_type(words: usize) -> loops::Type {
    loops::Type::U32.array(Expr::count(words.max(2)))
}
