//! Calls of `#[tile_fn]`s that are given tiles, or a table to `gather` from.

use super::Argument;
use super::choice::Choose;
use super::kernel::Generator;
use super::lane::{Lane, Type};
use super::scalar::binary_text;
use super::tensor::Tensor;
use super::tile::{Shape, Tile};

impl Generator {
    /// Another tile of the same type and shape, if nearly all its lanes are known.
    pub fn through_function(&mut self, tile: Tile) -> Tile {
        let called = match self.rng.u8(..4) {
            3 => self.with_optional_input(&tile),
            0 => Some(self.given_tiles(&tile)),
            1 => self.along_last_dimension(&tile),
            _ => self.looked_up(&tile),
        };
        called.filter(Tile::is_nearly_exact).unwrap_or(tile)
    }

    /// A function of scalars, given tiles.
    fn given_tiles(&mut self, a: &Tile) -> Tile {
        let (ty, other) = (a.ty, self.rng.pick(Type::ALL));
        let (b, (inner, body)) =
            (self.operand("", other, &a.shape, 0), self.add_helper([ty, other], ty, self.lanes(&a.shape)));
        let outer = self.outside.function(|name| format!("{name}(q: {other}, p: {ty}) -> {ty} {{ {inner}((p, q)) }}"));
        let text = format!("{outer}({}, {})", b.text, a.text);
        self.tabulate(text, ty, &a.shape, |point| body.evaluate(&[], &[a.at(point), b.at(point)]))
    }

    /// A function that takes an `Option<In<..>>`.
    fn with_optional_input(&mut self, tile: &Tile) -> Option<Tile> {
        let dim =
            tile.shape.last().copied().flatten().filter(|_| self.has_room_for_tensor() && tile.ty != Type::Bool)?;
        let (element, ty, is_given) = (self.element_for(tile.ty), tile.ty, self.rng.bool());
        let factors = [vec![self.extent(Some(dim))]];
        let tensor = Tensor::random(&mut self.rng, element, &factors, true);
        let (own, bound) = (self.dims[dim].name, if self.dims[dim].whole { "Whole" } else { "Grid" });
        let name = self
            .add_param(format!("Option<In<{element}, ({own},)>>"), Argument::OptionalInput(tensor.clone(), is_given));
        let (row, body) = (
            format!("Tile<{ty}, (L,)>"),
            format!("if let Some(bias) = bias {{ row + bias.load().cast::<{ty}>() }} else {{ row }}"),
        );
        let function = self.outside.function(|name| {
            format!("{name}<L: {bound}>(row: {row}, bias: Option<In<{element}, (L,)>>) -> {row} {{ {body} }}")
        });
        Some(self.tabulate(format!("{function}({}, {name})", tile.text), ty, &tile.shape, |point| match is_given {
            true => tile.at(point).binary("+", tensor.get(&[point[dim]]).cast(ty)),
            false => tile.at(point),
        }))
    }

    /// A function that reduces, perhaps in a loop. The dimensions before the last are its batch.
    fn along_last_dimension(&mut self, tile: &Tile) -> Option<Tile> {
        let dim = tile.shape.last().copied().flatten().filter(|&dim| self.dims[dim].whole && tile.ty != Type::Bool)?;
        let (fold, op, turns) =
            (self.rng.pick(&["max", "min"]), self.rng.pick(&["-", "maximum"]), self.rng.pick(&[1, 1, 9]));
        let (row, step) = (format!("Tile<{}, (L,)>", tile.ty), binary_text(op, "row", &format!("row.{fold}::<L>()")));
        let body = format!("for _ in 0..{turns} {{ row = {step}; }} row");
        let function = self.outside.function(|name| format!("{name}<L: Whole>(mut row: {row}) -> {row} {{ {body} }}"));
        let turn = |row: Tile, _| {
            let total = self.fold_built_in(fold, &self.along(&row, dim));
            self.binary(op, &row, &total, tile.ty, &tile.shape).with_text(String::new())
        };
        Some((0..turns).fold(tile.clone(), turn).with_text(format!("{function}({})", tile.text)))
    }

    /// `gather` in a closure or a function, or at indices that broadcast.
    fn looked_up(&mut self, tile: &Tile) -> Option<Tile> {
        let (element, extents) = (self.element_for(tile.ty), [3, self.rng.pick(&[0, 5, 40])]);
        let (name, table) = self.has_room_for_tensor().then(|| self.add_input(element, "Rank<2>", &extents))?;
        let (index, lane, shape): (_, _, &Shape) =
            (self.rng.pick(&[Type::I32, Type::U32]), element.lane(), &tile.shape);
        let (columns, rows) = (tile.clone().converted(index), self.narrower(Type::I32, shape, 0));
        let (column, row) = (&columns.text, &rows.text);
        let text = match self.rng.u8(..3) {
            0 => format!("{name}.gather([{row} % 4, {column}])"),
            1 => format!("{column}.zip({row}).map(|(p, q)| {name}.gather([q % 4, p]))"),
            _ => {
                let parameters = format!("table: In<{element}, Rank<2>>, p: {index}, q: i32");
                let function = self
                    .outside
                    .function(|name| format!("{name}({parameters}) -> {lane} {{ table.gather([q % 4, p]) }}"));
                format!("{function}({name}, {column}, {row})")
            }
        };
        let found =
            self.tabulate(text, lane, shape, |point| match (rows.at(point).integer(), columns.at(point).integer()) {
                (Some(row), Some(column))
                    if (0..3).contains(&(row % 4)) && (0..extents[1] as i64).contains(&column) =>
                {
                    table.get(&[(row % 4) as usize, column as usize])
                }
                (Some(_), Some(_)) => lane.of(0),
                _ => Lane::Unknown,
            });
        Some(found.converted(tile.ty))
    }
}
