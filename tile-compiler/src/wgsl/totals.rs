//! The accumulator of a level of folds, with the functions that the fragments handle it by.

use super::expression::{Expression, type_name};
use super::resources::Resources;
use super::scope::write_values;
use super::writer::Writer;
use crate::ir::{Graph, Id, Op, Type};
use std::collections::HashMap;

/// The folds of a level, side by side as one.
pub struct Level {
    /// The prefix of its names.
    pub name: String,
    /// The fold and the field of it that each field of the total is.
    pub fields: Vec<(Id, usize)>,
    pub values: Vec<Id>,
    pub identities: Vec<Id>,
    combined: Vec<Id>,
    packed: Vec<Id>,
    unpacked: Vec<Id>,
}

impl Level {
    pub fn new(graph: &mut Graph, index: usize, folds: &[Id]) -> Self {
        let part = |graph: &Graph, part: usize| -> Vec<_> {
            folds.iter().flat_map(|&fold| graph.parts_of(fold)[part].to_vec()).collect()
        };
        let (values, identities) = (part(graph, 0), part(graph, 1));
        let [a, b] = graph.combiner_arguments(&values);
        let (mut fields, mut combined) = (Vec::new(), Vec::new());
        for &fold in folds {
            let [own_values, _, own_combined] = graph.parts_of(fold).map(<[Id]>::to_vec);
            let [own_a, own_b] = graph.combiner_arguments(&own_values);
            let renumbered = own_a.into_iter().zip(&a[fields.len()..]).chain(own_b.into_iter().zip(&b[fields.len()..]));
            let renumbered: HashMap<_, _> = renumbered.map(|(own, &shared)| (own, shared)).collect();
            combined.extend(graph.substitute(&own_combined, renumbered, false));
            fields.extend((0..own_values.len()).map(|field| (fold, field)));
        }
        let types: Vec<_> = values.iter().map(|&value| graph[value].ty).collect();
        graph.line = 0;
        let packed = graph.split_into_words(&a);
        let unpacked = graph.join_words(&types, |graph, word| graph.add(Op::Argument(word), Type::U32, &[]));
        Self { name: tile_abi::level_name(index), fields, values, identities, combined, packed, unpacked }
    }

    pub fn words(&self) -> usize {
        self.packed.len()
    }

    /// A total that has these fields.
    pub fn total(&self, fields: &[Expression]) -> Expression {
        match fields {
            [only] => only.clone(),
            _ => Expression::call(format_args!("{}Total", self.name), fields),
        }
    }

    pub fn field(&self, total: &str, field: usize) -> Expression {
        match self.fields.len() {
            1 => Expression::atom(total),
            _ => Expression::atom(format_args!("{total}.field{field}")),
        }
    }

    pub fn write(&self, graph: &Graph, resources: &mut Resources, writer: &mut Writer) {
        let name = &self.name;
        writer.line(format_args!("const {name}WORDS = {};", self.words()));
        if let [only] = self.values[..] {
            writer.line(format_args!("alias {name}Total = {};\n", type_name(graph[only].ty)));
        } else {
            writer.open(format_args!("struct {name}Total"));
            for (field, &value) in self.values.iter().enumerate() {
                writer.line(format_args!("field{field}: {},", type_name(graph[value].ty)));
            }
            writer.close();
        }

        let (total, words) = (format!("{name}Total"), format!("array<u32, {name}WORDS>"));
        let of_totals = |index| self.field(["a", "b"][index / self.fields.len()], index % self.fields.len());
        let of_words = |index| Expression::atom(format_args!("words[{index}]"));
        let functions: [(_, _, _, &dyn Fn(usize) -> Expression); 4] = [
            ("identity()".to_owned(), &total, &self.identities, &of_totals),
            (format!("combine(a: {total}, b: {total})"), &total, &self.combined, &of_totals),
            (format!("pack(a: {total})"), &words, &self.packed, &of_totals),
            (format!("unpack(words: {words})"), &total, &self.unpacked, &of_words),
        ];
        for (head, result, roots, argument) in functions {
            writer.open(format_args!("fn {name}{head} -> {result}"));
            let values =
                write_values(graph, roots, resources.namer.clone(), writer, |id, operands| match graph[id].op {
                    Op::Argument(index) => argument(index),
                    _ => resources.global(graph, id, operands).expect("identities and combiners see only scalars"),
                });
            let value = if *result == words { Expression::call(&words, &values) } else { self.total(&values) };
            writer.line(format_args!("return {value};"));
            writer.close();
        }
    }
}
