//! The methods of `In`, `Out` and `InOut`.

use super::calls::Method;
use super::shape;
use super::value::Value;
use super::{Evaluator, Flow, Kind, refuse};
use crate::ir::{Binary, Id, Op, Type};
use tile_abi::{Axis, Memory, Role, Scalar, TypeRef};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn tensor(&self, param: usize) -> (Role, TypeRef, &'a [Axis]) {
        match &self.signature.params[param].kind {
            Kind::Tensor { role, dtype, axes } => (*role, *dtype, axes),
            _ => unreachable!("only a tensor parameter evaluates to a tensor"),
        }
    }

    pub(super) fn tensor_method(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let ((role, dtype, axes), name) = (self.tensor(param), &self.signature.params[param].name);
        let wrong_role = |message: &str| refuse(method.ident, format_args!("`{name}` is an `{role:?}`, {message}"));
        match (method.name.as_str(), role) {
            (_, Role::Scatter) => self.scatter(param, method),
            ("add" | "scatter" | "scatter_add", Role::Out | Role::InOut) => {
                wrong_role("whose tile is stored whole: to write at computed indices, make it a `Scatter`")
            }
            ("load", Role::Out) => wrong_role("which cannot be read: make it an `InOut`"),
            ("store" | "full", Role::In) => wrong_role("which cannot be written: make it an `Out` or an `InOut`"),
            ("windows" | "transposed_windows" | "around" | "gather" | "taps", Role::Out | Role::InOut) => wrong_role(
                "so reading beyond this program's tile would race with other programs: read from a separate `In`",
            ),
            ("load" | "coord", _) if !shape::is_tile_shape(axes) => refuse(
                method.ident,
                format_args!(
                    "`{name}` has shape `{}`, so it has no tile to load: name its axes, or read it through `windows`, `gather` or `taps`",
                    self.signature.show(axes)
                ),
            ),
            ("load", _) if self.state.stored[param].is_some() => refuse(
                method.ident,
                format_args!("`{name}` has been stored already: load it first, or use the value that was stored"),
            ),
            ("load", _) => {
                let [] = method.arguments("")?;
                let load = Op::Load(Memory::Param(param), shape::dims(axes));
                let loaded = self.graph.add(load, self.lane_of(dtype), &[]);
                Ok(Value::Tile(Box::new(self.element(param, loaded)), axes.to_vec()))
            }
            ("store", _) => self.store(param, method),
            ("full", _) => {
                let [(value, tokens)] = method.arguments("value")?;
                self.expect_lane(value, tokens)?;
                let value =
                    method.type_argument().map_or(Ok(value.clone()), |ty| self.annotated(value.clone(), ty, tokens))?;
                Ok(Value::Tile(Box::new(value), axes.to_vec()))
            }
            ("coord", _) => self.coordinate(axes, method),
            ("windows" | "transposed_windows", _) => self.windows(param, method),
            ("around", _) => self.around(param, method),
            ("gather", _) => self.gather(param, method),
            ("taps", _) => Ok(method.arguments("").map(|[]| Value::Weights(param))?),
            (_, Role::Out) => {
                method.misspelt("an `Out`", ["store", "full", "coord"], "it has `store`, `full` and `coord`")
            }
            _ => {
                let known = "load store full coord windows transposed_windows around gather taps".split(' ');
                method.misspelt("a tensor", known, &format!("get its tile first, with `{name}.load()`"))
            }
        }
    }

    fn store(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let ((_, dtype, axes), name) = (self.tensor(param), &self.signature.params[param].name);
        let [(value, tokens)] = method.arguments("tile")?;
        self.refuse_tensor((value, tokens))?;
        let Value::Tile(lane, shape) = value else {
            let fix = match value {
                Value::Windows(_) => "reduce them, as with `.sum()`".to_owned(),
                _ => format!("fill one with `{name}.full(..)`"),
            };
            return refuse(tokens, format_args!("`store` takes a tile, not {}: {fix}", self.describe(value)));
        };
        let (wanted, given) = (shape::dims(axes), shape::dims(shape));
        if wanted != given {
            let (own, other) = (self.signature.show(axes), self.signature.show(shape));
            let fix = match given.without(wanted).iter().next() {
                Some(extra) => format!("reduce along `{}` first", self.signature.dims[extra].name),
                None => format!("repeat it with `.to::<{own}>()`"),
            };
            return refuse(tokens, format_args!("`{name}` has shape `{own}`, but this tile has `{other}`: {fix}"));
        } else if self.state.stored[param].is_some() {
            return refuse(
                method.ident,
                format_args!("`{name}` is stored a second time: compute the final value, and store it once"),
            );
        }
        let mut value = self.stored_element(param, (lane, tokens))?;
        if self.graph[value].op == Op::Round(dtype) {
            // The store rounds in the same way.
            value = self.graph[value].operands[0];
        }
        self.state.stored[param] = Some((value, self.graph.line));
        Ok(Value::UNIT)
    }

    pub(super) fn has_elements(&mut self, param: usize) -> Id {
        let is_long_enough = |axis| {
            let extent = self.graph.add(Op::Uniform(Scalar::Extent(param, axis)), Type::U32, &[]);
            let zero = self.graph.constant(Type::U32, 0);
            self.graph.binary(Binary::Lt, zero, extent)
        };
        let conditions = Vec::from_iter((0..self.signature.axes(param).len()).map(is_long_enough));
        self.graph.all(conditions)
    }

    /// What a load would give at an index along each of some axes, and zero unless it is `wanted`.
    pub(super) fn read(&mut self, param: usize, indices: &[(usize, Id)], wanted: Id) -> Id {
        let mut address = self.graph.constant(Type::I32, 0);
        for &(axis, index) in indices {
            let stride = self.graph.add(Op::Uniform(Scalar::Stride(param, axis)), Type::I32, &[]);
            let distance = self.graph.binary(Binary::Mul, index, stride);
            address = self.graph.binary(Binary::Add, address, distance);
        }
        self.graph.add(Op::Read(Memory::Param(param)), self.lane_of(self.tensor(param).1), &[address, wanted])
    }
}
