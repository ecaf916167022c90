//! Reductions along dimensions, and the folds that windows have too.

use super::choice::{Choose, list};
use super::kernel::Generator;
use super::lane::{self, Lane, Type};
use super::scalar::binary_text;
use super::tile::{Shape, Tile};
use std::cmp::Ordering;

/// An expression that can be reduced, and the lanes that go into each result.
pub struct Groups {
    pub text: String,
    pub ty: Type,
    /// Of the result.
    pub shape: Shape,
    pub lanes: Vec<Vec<Lane>>,
    /// Where those are sums of floats, all their terms.
    pub terms: Option<Vec<Vec<Lane>>>,
    /// Such as `::<Col>`.
    pub turbofish: String,
}

/// An associative and commutative operation, with its identity.
struct Monoid {
    op: &'static str,
    ty: Type,
    identity: (String, Lane),
    /// The turn of a loop at which the combiner does its work, if it has one.
    turn: Option<i32>,
}

impl Monoid {
    /// `may_return` is for a combiner that has no other field.
    fn combine(&self, a: &str, b: &str, may_return: bool) -> String {
        // Any scalar is an identity of this, so the combiner can capture one.
        let text = binary_text(self.op, a, b);
        let text = if self.op == "^" { binary_text("^", &text, &self.identity.0) } else { text };
        let Some(turn) = self.turn else { return text };
        let work = if may_return { format!("return {text};") } else { format!("both = {text}; break;") };
        format!("({{ let mut both = {a}; for at in 0..12 {{ if at < {turn} {{ continue; }} {work} }} both }})")
    }

    fn fold(&self, lanes: &[Lane]) -> Lane {
        let identity = self.identity.1;
        match self.op {
            "+" => lane::sum(lanes, self.ty),
            "^" => lanes.iter().fold(identity, |total, &lane| total.binary("^", lane).binary("^", identity)),
            op => lanes.iter().fold(identity, |total, &lane| total.binary(op, lane)),
        }
    }
}

/// `sum`, `max` or `min`.
pub fn built_in(name: &str, lanes: &[Lane], ty: Type) -> Lane {
    match name {
        "sum" => lane::sum(lanes, ty),
        "max" => lanes.iter().fold(ty.limit(true), |total, &lane| total.binary("maximum", lane)),
        _ => lanes.iter().fold(ty.limit(false), |total, &lane| total.binary("minimum", lane)),
    }
}

/// The number of the first lane that no other beats, leaving out NaN.
pub fn first_extreme(lanes: &[Lane], greatest: bool) -> Option<usize> {
    let better = Some(if greatest { Ordering::Greater } else { Ordering::Less });
    let numbers = (0..lanes.len()).filter(|&index| !lanes[index].is_nan());
    numbers.reduce(|best, index| if lanes[index].order(lanes[best]) == better { index } else { best })
}

impl Generator {
    /// The dimensions that are reduced may be in `shape`, so that the result is repeated along them.
    pub fn reduction(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let mut reduced: Vec<_> = (0..self.dims.len()).filter(|&dim| self.dims[dim].whole).collect();
        self.rng.shuffle(&mut reduced);
        if let Some([_, whole]) = self.apart.filter(|_| !self.rng.one_in(4)) {
            // First the long dimension, and inside that a short one.
            reduced.sort_by_key(|&dim| (dim == whole) == shape.contains(&Some(whole)));
        }
        reduced.truncate(self.rng.pick(&[1, 1, 1, 2, 3]));
        let mut inner = shape.clone();
        for &dim in reduced.iter().filter(|&&dim| !shape.contains(&Some(dim))) {
            inner.retain(Option::is_some);
            inner.insert(if self.rng.bool() { inner.len() } else { self.rng.usize(..=inner.len()) }, Some(dim));
        }
        let from = if ty == Type::Bool || self.rng.one_in(4) { self.rng.pick(Type::NUMBERS) } else { ty };
        let mut tile = reduced.first().map(|_| self.tile(from, &inner, depth))?;
        if inner == *shape && self.rng.bool() {
            // As softmax does: the tile is used again after its own reduction.
            tile = self.bind(tile);
            for _ in 0..self.rng.usize(1..=2) {
                let (name, op) = (self.rng.pick(&["sum", "max", "min"]), self.rng.pick(&["-", "maximum"]));
                let total = self.fold_built_in(name, &self.along(&tile, reduced[0]));
                tile = self.bind(self.binary(op, &tile, &total, from, shape));
            }
            return Some(tile);
        }
        let mut name = "sum";
        for (index, dim) in reduced.into_iter().enumerate() {
            if index == 0 || self.rng.one_in(3) {
                name = self.rng.pick(&["sum", "sum", "sum", "max", "min", "argmax", "argmin", "reduce", "reduce"]);
            }
            let groups = self.along(&if tile.ty == Type::Bool { tile.converted(Type::U32) } else { tile }, dim);
            tile = match name {
                "reduce" => self.fold_custom(ty, &groups),
                "argmax" | "argmin" => self.search(name, &groups),
                _ => self.fold_built_in(name, &groups),
            };
        }
        Some(tile)
    }

    pub fn along(&self, tile: &Tile, dim: usize) -> Groups {
        let shape = tile.shape.iter().map(|axis| axis.filter(|&own| own != dim)).collect();
        let line = |mut point: super::choice::Index| {
            (0..self.extent(Some(dim))).map(move |coordinate| {
                point[dim] = coordinate;
                point
            })
        };
        let lines = || self.points(&shape).into_iter().map(line);
        let lanes = lines().map(|line| line.map(|point| tile.at(&point)).collect()).collect();
        let terms = lines().map(|line| line.flat_map(|point| tile.terms_at(&point)).copied().collect());
        let (terms, turbofish) =
            (tile.terms.is_some().then(|| terms.collect()), format!("::<{}>", self.dims[dim].name));
        Groups { text: tile.text.clone(), ty: tile.ty, shape, lanes, terms, turbofish }
    }

    pub fn fold(&self, text: String, ty: Type, groups: &Groups, fold: impl Fn(&[Lane]) -> Lane) -> Tile {
        self.with_lanes(text, ty, &groups.shape, groups.lanes.iter().map(|lanes| fold(lanes)).collect())
    }

    pub fn fold_built_in(&self, name: &str, groups: &Groups) -> Tile {
        let text = format!("{}.{name}{}()", groups.text, groups.turbofish);
        if name != "sum" || groups.ty != Type::F32 {
            return self.fold(text, groups.ty, groups, |lanes| built_in(name, lanes, groups.ty));
        }
        // A sum of sums may be taken as one, so it is exact only if that is too.
        let terms = groups.terms.as_ref().unwrap_or(&groups.lanes);
        let sum = |(lanes, terms): (&Vec<Lane>, &Vec<Lane>)| {
            let is_exact = groups.terms.is_none() || lane::sum(terms, Type::F32).is_exact();
            if is_exact { lane::sum(lanes, Type::F32) } else { Lane::Unknown }
        };
        let mut sums =
            self.with_lanes(text, Type::F32, &groups.shape, groups.lanes.iter().zip(terms).map(sum).collect());
        sums.terms = Some(terms.as_slice().into());
        sums
    }

    fn search(&self, name: &str, groups: &Groups) -> Tile {
        self.fold(format!("{}.{name}{}()", groups.text, groups.turbofish), Type::I32, groups, |lanes| {
            let found = lanes.iter().position(|lane| lane.is_nan()).or(first_extreme(lanes, name == "argmax"));
            let found = Lane::I32(found.map_or(-1, |index| index as i32));
            if lanes.iter().all(|lane| lane.is_exact()) { found } else { Lane::Unknown }
        })
    }

    fn monoid(&mut self, ty: Type) -> Monoid {
        let op = self.rng.pick(match ty {
            Type::F32 => &["+", "+", "max", "min"][..],
            Type::Bool => &["&", "|", "^"],
            _ => &["+", "*", "&", "|", "^", "max", "min"],
        });
        let turn = self.rng.one_in(5).then(|| self.rng.i32(0..12));
        let identity = match op {
            "^" => return Monoid { op, ty, identity: self.scalar(ty), turn },
            "max" | "min" if ty == Type::F32 => Lane::F32(f32::NAN),
            "max" | "min" => ty.limit(op == "max"),
            "*" => ty.of(1),
            "&" => ty.of(-1),
            _ => ty.of(0),
        };
        Monoid { op, ty, identity: (identity.literal(), identity), turn }
    }

    /// A `reduce`, of the lanes themselves or of tuples that are made from them.
    pub fn fold_custom(&mut self, ty: Type, groups: &Groups) -> Tile {
        let Groups { text, turbofish, .. } = groups;
        if self.rng.one_in(3) {
            let monoid = self.monoid(groups.ty);
            let text =
                format!("{text}.reduce{turbofish}({}, |a, b| {})", monoid.identity.0, monoid.combine("a", "b", true));
            return self.fold(text, groups.ty, groups, |lanes| monoid.fold(lanes));
        }
        let mut fields = Vec::new();
        for index in 0..self.rng.pick(&[2, 2, 2, 3, 4]) {
            let ty = if index == 0 { ty } else { self.rng.pick(Type::ALL) };
            let value = self.scalar_code(&[("v", groups.ty)], |writer| writer.expression(ty, 1));
            fields.push((self.fresh_name(), value, self.monoid(ty)));
        }
        let combine = |(index, (.., monoid)): (usize, &(_, _, Monoid))| {
            monoid.combine(&format!("a.{index}"), &format!("b.{index}"), false)
        };
        self.statements.push(format!(
            "let ({}) = {text}.map(|v| ({})).reduce{turbofish}(({}), |a, b| ({})).unzip();",
            list(fields.iter().map(|(name, ..)| name)),
            list(fields.iter().map(|(_, value, _)| &value.text)),
            list(fields.iter().map(|(.., monoid)| &monoid.identity.0)),
            list(fields.iter().enumerate().map(combine)),
        ));
        let tiles = fields.into_iter().map(|(name, value, monoid)| {
            self.fold(name, monoid.ty, groups, |lanes| {
                monoid.fold(&Vec::from_iter(lanes.iter().map(|&lane| value.evaluate(&self.values, &[lane]))))
            })
        });
        let tiles: Vec<_> = tiles.collect();
        self.tiles.extend_from_slice(&tiles);
        let (first, last) = (tiles[0].clone(), tiles[tiles.len() - 1].clone().converted(ty));
        self.binary(if ty == Type::Bool { "^" } else { "+" }, &first, &last, ty, &groups.shape)
    }
}
