//! The WGSL of a `#[tile_fn]`. It takes scalars and returns words, so that callers need no type of its.

use super::expression::{Expression, type_name};
use super::namer::Namer;
use super::scope::write_values;
use super::writer::{Source, Writer};
use crate::ir::{Callee, Function, Op};

pub fn write_function(function: &Function, source: &Source) -> String {
    let (graph, name) = (&function.graph, tile_abi::Function::SELF);
    let mut namer = Namer::default();
    let names: Vec<_> =
        function.arguments.iter().map(|&id| namer.fresh(graph.name(id).unwrap_or("argument"))).collect();
    let declare = |(name, &id)| format!("{name}: {}", type_name(graph[id].ty));
    let arguments: Vec<_> = names.iter().zip(&function.arguments).map(declare).collect();
    let result = words_type(function.result_words.len());

    let mut writer = Writer::new(source);
    writer.open(format_args!("fn {name}({}) -> {result}", arguments.join(", ")));
    let words = write_values(graph, &function.result_words, namer, &mut writer, |id, operands| match graph[id].op {
        Op::Call(callee) => Expression::call(tile_abi::Function::callee(name, callee), operands),
        Op::Argument(index) => Expression::atom(&names[index]),
        op => unreachable!("a function has no parameters of a kernel, so no {op:?}"),
    });
    writer.quote(function.result_words.iter().map(|&word| graph.line_of(word)).max().unwrap_or(0));
    writer.line(format_args!("return {};", Expression::call(result, &words)));
    writer.close();
    writer.finish()
}

/// Stands in for a function, whose body the macro cannot see, while its caller is validated.
pub fn write_stub(name: &str, callee: &Callee) -> String {
    let declare = |(index, &ty)| format!("a{index}: {}", type_name(ty));
    let arguments: Vec<_> = callee.arguments.iter().enumerate().map(declare).collect();
    let result = words_type(callee.result_words);
    format!("fn {name}({}) -> {result} {{ return {result}(); }}\n", arguments.join(", "))
}

fn words_type(words: usize) -> String {
    format!("array<u32, {words}>")
}
