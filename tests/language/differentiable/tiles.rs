//! Loads, reductions, scans, products and gathers.

use super::array::{self, Array, DIMS, Dims, moved, shape};
use super::{Argument, Generator};

/// The call after the name of its dimension, and what it makes of some lanes in order.
type Fold = (&'static str, &'static str, fn(&[f64]) -> f64);

const REDUCTIONS: &[Fold] = &[
    ("sum", "()", |lanes| lanes.iter().sum()),
    ("max", "()", greatest),
    ("min", "()", least),
    ("at", "(1)", |lanes| lanes.get(1).copied().unwrap_or(0.0)),
    ("reduce", "(1.0, |a, b| a * b)", |lanes| lanes.iter().product()),
    ("reduce", "(f32::MIN, |a, b| a.max(b))", greatest),
    ("map(|a| (a, a * a)).reduce", "((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1)).map(|(a, b)| a * b.sin())", |lanes| {
        lanes.iter().sum::<f64>() * lanes.iter().map(|a| a * a).sum::<f64>().sin()
    }),
];

const SCANS: &[Fold] = &[
    ("cumsum", "()", |lanes| lanes.iter().sum()),
    ("cummax", "()", greatest),
    ("cummin", "()", least),
    ("scan_reverse", "(0.0, |a, b| a + b)", |lanes| lanes.iter().sum()),
    ("scan_exclusive", "(1.0, |a, b| a * b)", |lanes| lanes.iter().product()),
    ("map(|a| (a.sin(), a)).scan", RECURRENCE, recurrence),
    ("map(|a| (a.sin(), a)).scan_reverse_exclusive", RECURRENCE, recurrence),
];

const RECURRENCE: &str = "((1.0, 0.0), |a, b| (a.0 * b.0, a.1 * b.0 + b.1)).map(|a| a.1)";

fn recurrence(lanes: &[f64]) -> f64 {
    lanes.iter().fold(0.0, |total, a| total * a.sin() + a)
}

pub fn greatest(lanes: &[f64]) -> f64 {
    lanes.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

pub fn least(lanes: &[f64]) -> f64 {
    lanes.iter().copied().fold(f64::INFINITY, f64::min)
}

impl Generator {
    pub fn some_dims(&mut self, among: Dims) -> Dims {
        let count = self.rng.usize(1..=3);
        self.rng.choose_multiple(array::each(among), count).into_iter().map(|dim| 1 << dim).sum()
    }

    pub fn load(&mut self) -> usize {
        let dims = if self.rng.usize(..12) == 0 { 0 } else { self.some_dims(!0) };
        self.load_along(dims)
    }

    pub fn load_along(&mut self, dims: Dims) -> usize {
        let (own, extents) = (self.extents_of(dims), self.extents);
        let (name, input) = self.input(&format!("In<f32, {}>", shape(dims)), own);
        self.define(dims, &format!("{name}.load()"), move |values, at| {
            values.inputs[input][array::index(dims, extents, at)]
        })
    }

    /// A tile, as text that has a `Whole` dimension, and that dimension. The tile may be the same all along it.
    fn foldable(&mut self) -> (usize, String, usize) {
        let (tile, whole) = (self.operand(), !Dims::from(self.has_grid));
        let own = self.tiles[tile].dims & whole;
        let among = if own == 0 || self.rng.usize(..8) == 0 { whole } else { own };
        let dim = self.rng.choice(Vec::from_iter(array::each(among))).unwrap();
        if self.declared >> dim & 1 == 0 {
            self.load_along(1 << dim);
        }
        (tile, format!("t{tile}.to::<{}>()", shape(self.tiles[tile].dims | 1 << dim)), dim)
    }

    pub fn reduce(&mut self) {
        let (tile, text, dim) = self.foldable();
        let (method, arguments, fold) = REDUCTIONS[self.rng.usize(..REDUCTIONS.len()).min(self.rng.usize(..12))];
        let text = format!("{text}.{method}::<{}>{arguments}", DIMS[dim]);
        self.define(self.tiles[tile].dims & !(1 << dim), &text, move |values, at| {
            fold(&values.tiles[tile].along(at, dim))
        });
    }

    pub fn scan(&mut self) {
        let (tile, text, dim) = self.foldable();
        let (method, arguments, fold) = SCANS[self.rng.usize(..SCANS.len())];
        let text = format!("{text}.{method}::<{}>{arguments}", DIMS[dim]);
        self.define(self.tiles[tile].dims | 1 << dim, &text, move |values, at| {
            let (mut lanes, mut index) = (values.tiles[tile].along(at, dim), at[dim]);
            if method.contains("reverse") {
                lanes.reverse();
                index = lanes.len() - 1 - index;
            }
            fold(&lanes[..index + usize::from(!method.contains("exclusive"))])
        });
    }

    pub fn dot(&mut self) {
        let ((a, text, dim), others) = (self.foldable(), self.some_dims(!0));
        let (b, extent) = (self.load_along(others | 1 << dim), self.extents[dim]);
        self.tiles[b].is_used = true;
        let dims = (self.tiles[a].dims | others) & !(1 << dim);
        self.define(dims, &format!("{text}.dot::<{}>(t{b})", DIMS[dim]), move |values, at| {
            let points = (0..extent).map(|index| moved(at, dim, index));
            points.map(|at| values.tiles[a].at(at) * values.tiles[b].at(at)).sum()
        });
    }

    /// A tile of indices, of which some are out of range.
    pub fn indices(&mut self, dims: Dims, extent: usize) -> (String, Array) {
        let indices = Array::new(dims, self.extents, |_| f64::from(self.rng.i32(-1..=extent as i32)));
        let argument = Argument::Indices(self.extents_of(dims), indices.elements.iter().map(|&it| it as i32).collect());
        (format!("{}.load()", self.param(&format!("In<i32, {}>", shape(dims)), argument)), indices)
    }

    pub fn gather(&mut self) {
        let (dims, [rows, columns]) = (self.some_dims(!0), [3, 2].map(|most| self.rng.usize(1..=most)));
        let (table, input) = self.input("In<f32, Rank<2>>", vec![rows, columns]);
        let ((row, indices), column) = (self.indices(dims, rows), self.rng.usize(..columns));
        let count = self.param("i32", Argument::Count(column as i32));
        let text = match self.rng.bool() {
            true => format!("{table}.gather([{row}, {count}], 0.25) * {table}.gather([0, 0])"),
            false => format!("{row}.map(move |row| {table}.gather([row, {count}], 0.25) * {table}.gather([0, 0]))"),
        };
        self.define(dims, &text, move |values, at| {
            let (row, table) = (indices.at(at), &values.inputs[input]);
            table[0] * if (0.0..rows as f64).contains(&row) { table[row as usize * columns + column] } else { 0.25 }
        });
    }
}
