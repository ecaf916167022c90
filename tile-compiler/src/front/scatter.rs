//! The methods of `Scatter`.

use super::calls::Method;
use super::shape;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use crate::ir::{Binary, Combiner, Op, Scattered, Store, Type};
use tile_abi::{Axis, Memory, Scalar};

const COMBINERS: [Combiner; 3] = [Combiner::Add, Combiner::Min, Combiner::Max];

impl<'a> Evaluator<'a, '_> {
    pub(super) fn scatter(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let (axes, name) = (self.signature.axes(param), &self.signature.params[param].name);
        let Some(combiner) = COMBINERS.into_iter().find(|combiner| combiner.name() == method.name) else {
            let fix = format!("it is written through a combiner, as in `{name}.add([i], values)`, `min` or `max`");
            return method.misspelt("a `Scatter`", COMBINERS.map(Combiner::name), &fix);
        };
        self.check_combiner(param, combiner, method)?;
        let [indices, values] = method.arguments("[i, ..], values")?;
        let (indices, tokens) = (self.indices(axes.len(), indices)?, indices.1);
        let operands = Vec::from_iter(indices.iter().map(|index| (index, tokens)).chain([values]));
        let scattered = self.by_lane(&operands, |this, lanes| {
            let place =
                lanes[..axes.len()].iter().map(|lane| this.index(lane, tokens)).collect::<syn::Result<Vec<_>>>()?;
            let mut conditions = vec![this.is_reached()];
            for (axis, &index) in axes.iter().zip(&place) {
                let extent = match *axis {
                    Axis::Dim(dim) => this.graph.add(Op::Uniform(Scalar::Len(dim)), Type::I32, &[]),
                    _ => this.graph.constant(Type::I32, 1),
                };
                let [index, extent] = [index, extent].map(|number| this.graph.convert(number, Type::U32));
                conditions.push(this.graph.binary(Binary::Lt, index, extent));
            }
            let (value, wanted) =
                (this.stored_element(param, (&lanes[axes.len()], values.1))?, this.graph.all(conditions));
            Ok(Value::Lane(this.graph.scatter(Scattered { combiner, high: None, value, wanted, place })))
        })?;
        let (value, shape) = match &scattered {
            Value::Tile(lane, shape) => (lane.nodes()[0], &shape[..]),
            scalar => (scalar.nodes()[0], &[][..]),
        };
        self.check_scattered_once(shape, method)?;
        if !indices.iter().all(|index| self.is_plain_index(index, shape)) {
            self.rewrite_method(method, Rewrite::Scatter { rank: axes.len(), shape: self.signature.show(shape) });
        }
        self.scatters.push(Store {
            memory: Memory::Param(param),
            dims: shape::dims(shape),
            value,
            line: self.graph.line,
        });
        Ok(Value::UNIT)
    }

    fn check_combiner(&self, param: usize, combiner: Combiner, method: &Method) -> syn::Result<()> {
        let name = &self.signature.params[param].name;
        let own = self.scatters.iter().filter(|store| store.memory == Memory::Param(param));
        match own.filter_map(|store| self.graph.as_scatter(store.value)).find(|earlier| earlier.combiner != combiner) {
            Some(Scattered { combiner: earlier, .. }) => refuse(
                method.ident,
                format_args!(
                    "`{name}` has had `{}` already, and the order of the two would matter: give each combiner a tensor or a kernel of its own",
                    earlier.name()
                ),
            ),
            None if self.is_in_kept_loop() => refuse(
                method.ident,
                format_args!("`{name}` is scattered to inside a loop: give the turns a dimension, and scatter once"),
            ),
            None => Ok(()),
        }
    }

    /// Every program along a `Grid` dimension that the lanes lack would scatter them.
    fn check_scattered_once(&self, shape: &[Axis], method: &Method) -> syn::Result<()> {
        let mut grid = self.signature.dims.iter().enumerate().filter(|(_, dim)| !dim.whole && self.signature.is_kernel);
        let Some((_, dim)) = grid.find(|(dim, _)| !shape.contains(&Axis::Dim(*dim))) else { return Ok(()) };
        let (name, shape) = (&dim.name, self.signature.show(shape));
        refuse(
            method.ident,
            format_args!(
                "these indices and values have shape `{shape}`, so each program along `{name}` would scatter them again: \
                 declare it `{name}: Whole`, or give them that dimension with `.to::<(..)>()`"
            ),
        )
    }
}
