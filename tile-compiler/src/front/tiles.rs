//! The methods of tiles.

mod entry;
mod scan;

use super::calls::Method;
use super::lanes::names_after;
use super::operators::Operand;
use super::shape::{self, Shape};
use super::value::Value;
use super::{Evaluator, Flow, LaneType, refuse};
use crate::ir::{Binary, Dims, Extreme, Fold, FoldKind, Id, Op, Over, Type};
use tile_abi::Axis;

const METHODS: &str = "sum max min argmax argmin reduce cumsum cummax cummin scan scan_exclusive scan_reverse scan_reverse_exclusive \
    dot at map zip unzip cast coord to select maximum minimum eq ne lt le gt ge";

/// The kind of fold that a method of tiles or windows is.
pub fn fold_kind(method: &str) -> Option<FoldKind> {
    Some(match method {
        "sum" => FoldKind::Sum,
        "max" | "max_with" => FoldKind::Extreme(Extreme::Max),
        "min" | "min_with" => FoldKind::Extreme(Extreme::Min),
        "argmax" => FoldKind::Search(Extreme::Max),
        "argmin" => FoldKind::Search(Extreme::Min),
        "reduce" => FoldKind::Custom,
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    /// Applies `operation` to the lanes of operands that are tiles or scalars. The result is a
    /// tile if any of them is.
    pub(super) fn by_lane(
        &mut self,
        operands: &[Operand<'_, 'a>],
        operation: impl FnOnce(&mut Self, &[Value<'a>]) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (mut shape, mut lanes) = (None::<Shape>, Vec::new());
        for &(value, tokens) in operands {
            self.refuse_tensor((value, tokens))?;
            let Value::Tile(lane, own) = value else {
                lanes.push(value.clone());
                continue;
            };
            let so_far = shape.as_deref().unwrap_or(own);
            let Some(joined) = shape::broadcast(so_far, own) else {
                let (a, b) = (self.signature.show(so_far), self.signature.show(own));
                let fix = "give both one shape with `.to::<(..)>()`, which rearranges and repeats by name";
                return refuse(tokens, format_args!("shapes `{a}` and `{b}` do not broadcast: {fix}"));
            };
            shape = Some(joined);
            lanes.push((**lane).clone());
        }
        let result = operation(self, &lanes)?;
        Ok(match shape {
            Some(shape) => Value::Tile(Box::new(result), shape),
            None => result,
        })
    }

    pub(super) fn tile_method(
        &mut self,
        tile: Operand<'_, 'a>,
        lane: &Value<'a>,
        shape: &Shape,
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        let name = method.name.as_str();
        let same_shape = |lane| Value::Tile(Box::new(lane), shape.clone());
        match name {
            "map" => self.map_lane(lane, method).map(same_shape),
            "cast" => self.cast_lane(lane, method).map(same_shape),
            "coord" => self.coordinate(shape, method),
            "at" => self.entry(lane, shape, method),
            "dot" => self.dot_tiles((lane, tile.1), shape, method),
            "maximum" | "minimum" => {
                let [other] = method.arguments("other")?;
                self.by_lane_with(if name == "maximum" { Binary::Max } else { Binary::Min }, method, tile, other)
            }
            "eq" | "ne" | "lt" | "le" | "gt" | "ge" => {
                let [other] = method.arguments("other")?;
                self.by_lane(&[tile, other], |this, lanes| {
                    let operands = this.numbers(method, (&lanes[0], tile.1), (&lanes[1], other.1))?;
                    Ok(Value::Lane(this.compare(name, operands)))
                })
            }
            "select" => {
                let [then, otherwise] = method.arguments("if_true, if_false")?;
                self.by_lane(&[tile, then, otherwise], |this, lanes| {
                    let condition = this.scalar_of_type(&lanes[0], Type::Bool, tile.1)?;
                    this.expect_lane(&lanes[1], then.1)?;
                    Ok(this.choose(condition, &lanes[1], &lanes[2], otherwise.1)?)
                })
            }
            "zip" => {
                let [other] = method.arguments("other")?;
                self.by_lane(&[tile, other], |this, lanes| {
                    this.expect_lane(&lanes[1], other.1)?;
                    Ok(Value::Tuple(lanes.to_vec()))
                })
            }
            "unzip" => match (method.arguments("")?, lane) {
                ([], Value::Tuple(fields)) => Ok(Value::Tuple(fields.iter().cloned().map(same_shape).collect())),
                _ => refuse(
                    method.ident,
                    format_args!("`unzip` needs lanes that are tuples, not {}", self.describe(lane)),
                ),
            },
            "to" => {
                let [] = method.arguments("")?;
                let target = method.required_type("a shape", "to::<(Row, Col)>()")?;
                let new = self.signature.tile_shape(target)?;
                match shape::dims(shape).without(shape::dims(&new)).iter().next() {
                    Some(dim) => refuse(
                        target,
                        format_args!(
                            "`to` cannot drop `{}`: add it, or reduce along it first",
                            self.signature.dims[dim].name
                        ),
                    ),
                    None => Ok(Value::Tile(Box::new(lane.clone()), new)),
                }
            }
            "store" => method.unknown("a tile", "call it on the output, as in `out.store(tile)`"),
            "load" | "windows" | "transposed_windows" | "around" | "gather" => {
                method.unknown("a tile", "call it on the `In` parameter itself")
            }
            "matmul" | "mm" => method.unknown("a tile", "name the dimension to sum along, as in `a.dot::<K>(b)`"),
            "mean" => method.unknown("a tile", "write `x.sum::<D>() / len::<D>() as f32`"),
            "cumprod" => method.unknown("a tile", "write `x.scan::<D>(1.0, |a, b| a * b)`"),
            _ if let Some(kind) = scan::scan_kind(name) => self.scan(kind, lane, shape, method),
            _ if let Some(kind) = fold_kind(name).filter(|_| !name.ends_with("_with")) => {
                self.reduce_tile(kind, lane, shape, method)
            }
            _ => {
                let unknown = || method.misspelt("a tile", names_after(METHODS), "apply scalar code to it with `map`");
                self.lane_method(tile, method)?.map_or_else(unknown, Ok)
            }
        }
    }

    pub(super) fn map_lane(&mut self, lane: &Value<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [(_, tokens)] = method.arguments("|x| ..")?;
        let declared = method.type_argument();
        let result = self.apply(method, 0, vec![lane.clone()])?;
        self.expect_lane(&result, tokens)?;
        Ok(match declared {
            Some(ty) => self.annotated(result, ty, tokens)?,
            None => result,
        })
    }

    pub(super) fn coordinate(&mut self, shape: &[Axis], method: &Method<'a>) -> Flow<Value<'a>> {
        let [] = method.arguments("")?;
        let dim = self.dim_in(shape, method.required_type("a dimension", "coord::<N>()")?)?;
        Ok(Value::tile(self.graph.add(Op::Coordinate(dim), Type::I32, &[]), shape.to_vec()))
    }

    fn dim_in(&self, shape: &[Axis], ty: &syn::Type) -> syn::Result<usize> {
        match self.signature.dim(ty)? {
            dim if shape.contains(&Axis::Dim(dim)) => Ok(dim),
            dim => refuse(
                ty,
                format_args!(
                    "shape `{}` has no dimension `{}`: it was reduced already, or needs adding with `.to::<(..)>()`",
                    self.signature.show(shape),
                    self.signature.dims[dim].name
                ),
            ),
        }
    }

    pub(super) fn check_whole(&self, dim: usize, tokens: &syn::Type) -> syn::Result<()> {
        self.check_whole_for("reduce", dim, tokens)
    }

    fn check_whole_for(&self, verb: &str, dim: usize, tokens: &syn::Type) -> syn::Result<()> {
        let super::signature::Dim { name, whole: false } = &self.signature.dims[dim] else { return Ok(()) };
        refuse(
            tokens,
            format_args!(
                "cannot {verb} along `{name}`: it is a `Grid` dimension, so this program sees only part of it; declare it `{name}: Whole`"
            ),
        )
    }

    fn reduce_tile(
        &mut self,
        kind: FoldKind,
        lane: &Value<'a>,
        shape: &[Axis],
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        let name = &method.name;
        if matches!(kind, FoldKind::Extreme(_)) && method.arguments::<1>("").is_ok() {
            return refuse(
                method.ident,
                format_args!("`{name}` reduces along a dimension: use `{name}imum` to compare lane by lane"),
            );
        }
        let target = method.required_type(
            "the dimension to reduce along",
            &format!("{name}::<Col>(..)").replace("(..)", if name == "reduce" { "(..)" } else { "()" }),
        )?;
        let dim = self.dim_in(shape, target)?;
        self.check_whole(dim, target)?;
        let fold = Fold { over: Over::Dims(Dims::from_iter([dim])), skips: false, kind };
        let always = self.graph.boolean(true);
        let result = if kind == FoldKind::Custom {
            self.reduce_with(fold, lane, always, method)?
        } else {
            let [] = method.arguments("")?;
            let value = self.number(lane, method)?;
            Value::Lane(if let FoldKind::Search(_) = kind {
                let position = self.graph.add(Op::Coordinate(dim), Type::I32, &[]);
                self.graph.search(fold, [value, position], always, always)[1]
            } else {
                self.graph.reduce(fold, value, always, always)
            })
        };
        Ok(Value::Tile(Box::new(result), shape::reduced(shape, dim)))
    }

    /// `reduce(identity, combiner)`.
    pub(super) fn reduce_with(
        &mut self,
        fold: Fold,
        lane: &Value<'a>,
        inside: Id,
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        self.fold_with_combiner(fold, lane, inside, method).map(|(ty, fields)| ty.assemble(&fields))
    }

    /// The type of a total, and the fields of the fold.
    fn fold_with_combiner(
        &mut self,
        fold: Fold,
        lane: &Value<'a>,
        inside: Id,
        method: &Method<'a>,
    ) -> Flow<(LaneType, Vec<Id>)> {
        let [identity, (_, combiner)] = method.arguments("identity, |a, b| ..")?;
        // Whichever of the two has a type gives it to the other.
        let always = self.graph.boolean(true);
        let typed = self.choose(always, lane, identity.0, identity.1).unwrap_or_else(|_| lane.clone());
        let ty = self.expect_lane(&typed, method.ident)?;
        let values = self.scalars_of_type(lane, &ty, method.ident)?;
        let identities = self.scalars_of_type(identity.0, &ty, identity.1)?;
        let totals = self.graph.combiner_arguments(&values).map(|total| ty.assemble(&total));
        let combined = self.apply(method, 1, totals.into())?;
        let combined = self.scalars_of_type(&combined, &ty, combiner)?;
        let values = self.graph.leave_out(fold, inside, &values, &identities);
        Ok((ty, self.graph.fold(fold, &values, &identities, &combined)))
    }
}
