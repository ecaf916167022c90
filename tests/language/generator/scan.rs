//! Scans, most of them with combiners that do not commute.

use super::choice::Choose;
use super::choice::Index;
use super::kernel::Generator;
use super::lane::{self, Lane, Type};
use super::tile::{Shape, Tile, dims_of, index_of};

/// Whether each sum of floats is exact takes a walk over its terms.
const LONGEST_FLOAT_SUM: usize = 300;

impl Generator {
    pub fn scan(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let dim = self.rng.any((0..self.dims.len()).filter(|&dim| self.dims[dim].whole))?;
        let mut inner: Shape = dims_of(shape).filter(|&own| own != dim).map(Some).collect();
        inner.insert(self.rng.usize(..=inner.len()), Some(dim));
        let ty = if ty == Type::Bool { Type::U32 } else { ty };
        let tile = self.tile(ty, &inner, depth);
        let scanned = if self.rng.one_in(3) { self.built_in_scan(&tile, dim) } else { self.custom_scan(&tile, dim) };
        if shape.contains(&Some(dim)) && !self.rng.one_in(4) {
            return Some(scanned);
        }
        let (scanned, name) = (self.bind(scanned), self.rng.pick(&["sum", "max", "min"]));
        let total = self.fold_built_in(name, &self.along(&scanned, dim));
        Some(if shape.contains(&Some(dim)) { self.binary("-", &scanned, &total, ty, &inner) } else { total })
    }

    /// `scan` takes the lanes of a line, and gives its results.
    fn by_line(&self, text: String, tile: &Tile, dim: usize, scan: impl Fn(Vec<Lane>) -> Vec<Lane>) -> Tile {
        let lines = self.along(tile, dim);
        let results = Vec::from_iter(lines.lanes.into_iter().map(scan));
        let number = |point: &Index| {
            let index = index_of(&lines.shape, point);
            lines.shape.iter().zip(index).fold(0, |number, (&axis, at)| number * self.extent(axis) + at)
        };
        self.tabulate(text, tile.ty, &tile.shape, |point| results[number(point)][point[dim]])
    }

    fn built_in_scan(&mut self, tile: &Tile, dim: usize) -> Tile {
        let (ty, may_sum) = (tile.ty, tile.ty != Type::F32 || self.extent(Some(dim)) <= LONGEST_FLOAT_SUM);
        let forms = [("cummax", "maximum"), ("cummin", "minimum"), ("cumsum", "+"), ("cumsum", "+")];
        let (name, op) = self.rng.pick(&forms[..if may_sum { 4 } else { 2 }]);
        self.by_line(format!("{}.{name}::<{}>()", tile.text, self.dims[dim].name), tile, dim, |mut lanes| {
            if (op, ty) == ("+", Type::F32) {
                return (1..=lanes.len()).map(|count| lane::sum(&lanes[..count], ty)).collect();
            }
            (1..lanes.len()).for_each(|at| lanes[at] = lanes[at - 1].binary(op, lanes[at]));
            lanes
        })
    }

    /// Of integers a linear recurrence, which wraps, or else the latest lane that is above 1.
    fn custom_scan(&mut self, tile: &Tile, dim: usize) -> Tile {
        let (ty, is_reversed, is_exclusive) = (tile.ty, self.rng.bool(), self.rng.bool());
        let suffixes =
            [("_reverse", is_reversed), ("_exclusive", is_exclusive)].map(|(text, has)| if has { text } else { "" });
        let (scan, is_linear) =
            (format!("scan{}::<{}>", suffixes.concat(), self.dims[dim].name), ty.is_integer() && !self.rng.one_in(3));
        let ([zero, one], text) = ([0, 1].map(|number| ty.of(number).literal()), &tile.text);
        let text = match is_linear {
            true => format!(
                "{text}.map(|v| (v | {one}, v)).{scan}(({one}, {zero}), |a, b| (a.0 * b.0, a.1 * b.0 + b.1)).unzip().1"
            ),
            false => format!(
                "{text}.map(|v| if v > {one} {{ v }} else {{ {zero} }}).{scan}({zero}, |a, b| if b > {one} {{ b }} else {{ a }})"
            ),
        };
        let next = |total: Lane, lane: Lane| match is_linear {
            true => total.binary("*", lane.binary("|", ty.of(1))).binary("+", lane),
            false => lane.binary("gt", ty.of(1)).choose(lane, total),
        };
        self.by_line(text, tile, dim, |mut lanes| {
            let (mut total, last) = (ty.of(0), lanes.len().saturating_sub(1));
            for at in (0..lanes.len()).map(|at| if is_reversed { last - at } else { at }) {
                let before = total;
                total = next(before, lanes[at]);
                lanes[at] = if is_exclusive { before } else { total };
            }
            lanes
        })
    }
}
