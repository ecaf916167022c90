//! Outputs that are written at computed indices.

use super::Argument;
use super::choice::{Choose, list};
use super::kernel::Generator;
use super::lane::{Element, Lane, Type};
use super::reduce::built_in;
use super::tensor::Tensor;
use super::tile::{Shape, Tile};
use std::collections::HashMap;

impl Generator {
    /// Adds a `Scatter`, and statements that call it.
    pub fn add_scatter(&mut self) {
        let mut target: Shape = (0..self.dims.len()).map(Some).chain([None]).collect();
        self.rng.shuffle(&mut target);
        target.truncate(self.rng.usize(1..=2));
        let extents = Vec::from_iter(target.iter().map(|&axis| vec![self.extent(axis)]));
        let element =
            self.rng.pick(&[Element::F32, Element::F32, Element::F16, Element::Bf16, Element::I32, Element::U32]);
        let (tensor, method) =
            (Tensor::random(&mut self.rng, element, &extents, false), self.rng.pick(&["add", "add", "min", "max"]));
        let param = self.params.len();
        let name = self
            .add_param(format!("Scatter<{element}, {}>", self.show(&target)), Argument::Output(tensor.clone(), vec![]));

        let mut terms: HashMap<usize, Vec<Lane>> = HashMap::new();
        for call in 0..self.rng.pick(&[1, 1, 2]) {
            let shape: Shape =
                (0..self.dims.len()).filter(|&dim| !self.dims[dim].whole || self.rng.bool()).map(Some).collect();
            let indices = Vec::from_iter(extents.iter().map(|extent| self.index_into(extent[0], &shape)));
            let depth = self.rng.usize(..3);
            let values = self.tile(element.lane(), &shape, depth);
            let statement =
                format!("{name}.{method}([{}], {});", list(indices.iter().map(|index| &index.text)), values.text);
            let condition = (call > 0 && !self.outside.has_constants).then(|| self.scalar(Type::Bool));
            self.statements
                .push(condition.as_ref().map_or(statement.clone(), |(text, _)| format!("if {text} {{ {statement} }}")));
            if condition.is_some_and(|(_, holds)| holds.truth() != Some(true)) {
                continue;
            }
            for point in self.points(&shape) {
                let inside = |(index, extent): (&Tile, &Vec<usize>)| {
                    usize::try_from(index.at(&point).integer()?).ok().filter(|&index| index < extent[0])
                };
                if let Some(index) = indices.iter().zip(&extents).map(inside).collect::<Option<Vec<_>>>() {
                    terms
                        .entry(tensor.address(&index))
                        .or_insert_with(|| vec![tensor.get(&index)])
                        .push(values.at(&point));
                }
            }
        }
        let mut buffer = tensor.buffer.to_vec();
        for (address, terms) in terms {
            buffer[address] =
                element.round(built_in(if method == "add" { "sum" } else { method }, &terms, element.lane()));
        }
        self.params[param].argument = Argument::Output(tensor, buffer);
    }

    /// Exact indices that broadcast to a shape, some of which are out of range.
    fn index_into(&mut self, extent: usize, shape: &Shape) -> Tile {
        let (depth, ty) = (self.rng.usize(..3), self.rng.pick(&[Type::I32, Type::I32, Type::U32]));
        let (tile, modulus) = (self.narrower(ty, shape, depth), ty.of(extent as i64 + 2));
        let is_exact = self.points(&tile.shape).iter().all(|point| tile.at(point).is_exact());
        match is_exact {
            true => tile.map(format!("({} % {})", tile.text, modulus.literal()), ty, |lane| lane.binary("%", modulus)),
            false => self.tabulate("0".to_owned(), Type::I32, &vec![], |_| Lane::I32(0)),
        }
    }
}
