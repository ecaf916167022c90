//! Expressions that give tiles.

mod arrays;

use super::Argument;
use super::choice::{Choose, Index, indices, list};
use super::kernel::{Generator, Param};
use super::lane::{Lane, Type};
use super::scalar::{binary_text, unary_text};
use super::tensor::Tensor;
use std::rc::Rc;

/// Dimensions by number, and `None` for `One`.
pub type Shape = Vec<Option<usize>>;

pub fn dims_of(shape: &[Option<usize>]) -> impl Iterator<Item = usize> {
    shape.iter().flatten().copied()
}

pub fn is_within(inner: &[Option<usize>], outer: &[Option<usize>]) -> bool {
    dims_of(inner).all(|dim| outer.contains(&Some(dim)))
}

/// An expression and all of its lanes. A scalar is one with no axes.
#[derive(Clone)]
pub struct Tile {
    pub text: String,
    pub ty: Type,
    pub shape: Shape,
    lanes: Rc<[Lane]>,
    /// For each lane of a sum of floats, what was added up.
    pub terms: Option<Rc<[Vec<Lane>]>>,
    /// For each dimension of the kernel.
    strides: Index,
}

impl Tile {
    /// `point` has a coordinate for each dimension of the kernel.
    pub fn at(&self, point: &Index) -> Lane {
        self.lanes[self.place_of(point)]
    }

    /// What a lane is the sum of.
    pub fn terms_at(&self, point: &Index) -> &[Lane] {
        let place = self.place_of(point);
        self.terms.as_ref().map_or(&self.lanes[place..=place], |terms| &terms[place])
    }

    fn place_of(&self, point: &Index) -> usize {
        point.iter().zip(self.strides).map(|(coordinate, stride)| coordinate * stride).sum()
    }

    pub fn at_index(&self, shape: &Shape, index: &[usize]) -> Lane {
        self.at(&point_of(shape, index))
    }

    pub fn map(&self, text: String, ty: Type, change: impl Fn(Lane) -> Lane) -> Self {
        // The change may be none, and the compiler see that.
        let terms = self.terms.clone().filter(|_| ty == Type::F32);
        Self { text, ty, lanes: self.lanes.iter().copied().map(change).collect(), terms, ..self.clone() }
    }

    pub fn is_nearly_exact(&self) -> bool {
        self.lanes.iter().filter(|lane| !lane.is_exact()).count() <= self.lanes.len() / 16
    }

    pub fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }

    fn unary(&self, op: &str, ty: Type) -> Self {
        self.map(unary_text(op, &self.text), ty, |lane| lane.unary(op))
    }

    pub fn converted(self, ty: Type) -> Self {
        let (text, one) = (&self.text, self.ty.of(1));
        match ty {
            _ if ty == self.ty => self,
            Type::Bool => self.map(format!("{text}.gt({})", one.literal()), ty, |lane| lane.binary("gt", one)),
            _ => self.map(format!("{text}.cast::<{ty}>()"), ty, |lane| lane.cast(ty)),
        }
    }
}

fn point_of(shape: &Shape, index: &[usize]) -> Index {
    let mut point = Index::default();
    for (axis, &coordinate) in shape.iter().zip(index) {
        if let Some(dim) = *axis {
            point[dim] = coordinate;
        }
    }
    point
}

pub fn index_of(shape: &Shape, point: &Index) -> Index {
    std::array::from_fn(|axis| shape.get(axis).copied().flatten().map_or(0, |dim| point[dim]))
}

impl Generator {
    pub fn lanes(&self, shape: &Shape) -> usize {
        shape.iter().map(|&axis| self.extent(axis)).product()
    }

    /// In row-major order.
    pub fn points(&self, shape: &Shape) -> Vec<Index> {
        let extents: Vec<_> = shape.iter().map(|&axis| self.extent(axis)).collect();
        indices(&extents).map(|index| point_of(shape, &index)).collect()
    }

    /// `lanes` are in the order of [`Self::points`].
    pub fn with_lanes(&self, text: String, ty: Type, shape: &Shape, lanes: Rc<[Lane]>) -> Tile {
        let (mut strides, mut stride) = (Index::default(), 1);
        for &dim in shape.iter().flatten().rev() {
            (strides[dim], stride) = (stride, stride * self.extent(Some(dim)));
        }
        Tile { text, ty, shape: shape.clone(), lanes, terms: None, strides }
    }

    pub fn tabulate(&self, text: String, ty: Type, shape: &Shape, lane: impl Fn(&Index) -> Lane) -> Tile {
        self.with_lanes(text, ty, shape, self.points(shape).iter().map(lane).collect())
    }

    pub fn reshaped(&self, tile: Tile, shape: &Shape) -> Tile {
        let text = if tile.shape == *shape { tile.text } else { format!("{}.to::<{}>()", tile.text, self.show(shape)) };
        Tile { text, shape: shape.clone(), ..tile }
    }

    /// Gives a tile a name, so that later expressions can use it too.
    pub fn bind(&mut self, tile: Tile) -> Tile {
        let name = self.fresh_name();
        self.statements.push(format!("let {name} = {};", tile.text));
        self.tiles.push(tile.clone().with_text(name.clone()));
        tile.with_text(name)
    }

    pub fn load(&mut self, param: &Param, tensor: &Tensor) -> Tile {
        let (shape, ty) = (param.shape.clone().unwrap_or_default(), tensor.element.lane());
        let cast = match param.generic && ty != Type::F32 {
            true if !tensor.element.is_narrow_integer() && self.rng.bool() => {
                format!(".cast::<T::Acc>().cast::<{ty}>()")
            }
            true => format!(".cast::<{ty}>()"),
            false => String::new(),
        };
        self.tabulate(format!("{}.load(){cast}", param.name), ty, &shape, |point| tensor.get(&index_of(&shape, point)))
    }

    /// A tile of exactly this type and shape, nearly all of whose lanes are known.
    pub fn tile(&mut self, ty: Type, shape: &Shape, mut depth: usize) -> Tile {
        loop {
            let before = (self.params.len(), self.statements.len(), self.tiles.len(), self.windows.len());
            if let Some(tile) = self.attempt(ty, shape, depth)
                && tile.is_nearly_exact()
            {
                let tile = if depth > 0 && self.rng.one_in(3) { self.bind(tile) } else { tile };
                return self.reshaped(tile.converted(ty), shape);
            }
            self.params.truncate(before.0);
            self.statements.truncate(before.1);
            self.tiles.truncate(before.2);
            self.windows.truncate(before.3);
            depth -= usize::from(depth > 0 && self.rng.one_in(6));
        }
    }

    /// A tile of any type that has no dimension but those of `shape`.
    fn attempt(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, shape) };
        if self.dims.iter().any(|dim| dim.whole) && self.rng.one_in(10) {
            return self.tile_loop(ty, shape, depth);
        } else if self.apart.is_some() && !self.rng.one_in(3) {
            let pools = self.joined_by(shape).is_some() && self.rng.one_in(3);
            return if pools { self.pooling(ty, shape, depth) } else { self.reduction(ty, shape, depth) };
        }
        Some(match self.rng.u8(..36) {
            0 => self.leaf(ty, shape)?,
            1 => self.tile(ty, shape, depth).unary(self.rng.pick(ty.functions()), ty),
            2..=5 => self.arithmetic(ty, shape, depth),
            6 => self.cast(ty, shape, depth),
            7 => self.comparison(shape, depth),
            8 => self.selection(ty, shape, depth),
            9..=11 => self.mapping(ty, shape, depth),
            12 => self.gather(ty, shape, depth)?,
            13 => self.control(ty, shape, depth),
            14 | 15 => self.tile_loop(ty, shape, depth)?,
            16..=21 => self.reduction(ty, shape, depth)?,
            22 | 23 => self.entry(ty, shape, depth)?,
            24 | 25 => self.of_arrays(ty, shape, depth)?,
            26..=30 => self.scan(ty, shape, depth)?,
            _ => self.pooling(ty, shape, depth)?,
        })
    }

    fn leaf(&mut self, ty: Type, shape: &Shape) -> Option<Tile> {
        let fits = |inner: &Shape, all: bool| is_within(inner, shape) && (!all || is_within(shape, inner));
        if let Some(apart) = self.joined_by(shape) {
            let without = |dim| shape.iter().map(|axis| axis.filter(|&own| own != dim)).collect();
            let [a, b] = apart.map(|dim| self.tile(ty, &without(dim), 0));
            let op = self.rng.pick(ty.operators());
            return Some(self.binary(op, &a, &b, ty, shape));
        }
        let all = !self.rng.one_in(3);
        Some(match self.rng.u8(..12) {
            0 => {
                let (text, value) = self.scalar(ty);
                let is_full = |param: &&Param| {
                    matches!(param.argument, Argument::Output(..))
                        && param.shape.as_ref().is_some_and(|own| fits(own, true))
                };
                match self.params.iter().find(is_full) {
                    Some(Param { name, shape: Some(own), .. }) => {
                        self.tabulate(format!("{name}.full({text})"), ty, own, |_| value)
                    }
                    _ => self.tabulate(format!("splat({text})"), ty, &vec![], |_| value),
                }
            }
            1 => {
                let (dim, tile) = (self.rng.any(dims_of(shape))?, self.tile(ty, shape, 0));
                let text = format!("{}.coord::<{}>()", tile.text, self.dims[dim].name);
                self.tabulate(text, Type::I32, shape, |point| Lane::I32(point[dim] as i32))
            }
            2..=6 => self.rng.any(self.tiles.iter().filter(|tile| fits(&tile.shape, all)))?.clone(),
            7..=9 => {
                let input = |param: &Param| match &param.argument {
                    Argument::Input(tensor) if fits(param.shape.as_ref()?, all) => {
                        Some((param.clone(), tensor.clone()))
                    }
                    _ => None,
                };
                let (param, tensor) = self.rng.any(self.params.iter().filter_map(input))?;
                self.load(&param, &tensor)
            }
            _ => {
                let mut own = shape.clone();
                if self.rng.one_in(4) {
                    self.rng.shuffle(&mut own);
                }
                let element = self.element_for(ty);
                let (param, tensor) = self.has_room_for_tensor().then(|| self.add_tensor("In", element, &own))?;
                self.load(&param, &tensor)
            }
        })
    }

    /// A tile that broadcasts to `shape`.
    pub fn narrower(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let own = match self.rng.u8(..5) {
            0 => shape[self.rng.usize(..=shape.len())..].to_vec(),
            1 => {
                let first = if self.rng.bool() { 0 } else { self.rng.usize(..=shape.len()) };
                shape[first..].iter().map(|axis| axis.filter(|_| self.rng.bool())).collect()
            }
            _ => shape.clone(),
        };
        self.tile(ty, &own, depth)
    }

    /// The right side of `op`: a scalar, or a tile that broadcasts to `shape`.
    pub fn operand(&mut self, op: &str, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let (text, value) = match (op, self.rng.u8(..8)) {
            ("/", _) if ty == Type::F32 => self.rng.pick(
                &[("2.0", 2.0), ("0.25", 0.25), ("(-8.0)", -8.0)].map(|(text, x)| (text.to_owned(), Lane::F32(x))),
            ),
            (_, 0) if ty.is_integer() => {
                self.rng.pick(&[1, 3, 33, 255].map(|number| (number.to_string(), ty.of(number))))
            }
            ("", 0) if ty == Type::F32 => {
                let infinity = ty.limit(self.rng.bool());
                (infinity.literal(), infinity)
            }
            (_, 0..=2) => self.scalar(ty),
            _ => return self.narrower(ty, shape, depth),
        };
        self.tabulate(text, ty, &vec![], |_| value)
    }

    pub fn binary(&self, op: &str, a: &Tile, b: &Tile, ty: Type, shape: &Shape) -> Tile {
        self.tabulate(binary_text(op, &a.text, &b.text), ty, shape, |point| a.at(point).binary(op, b.at(point)))
    }

    /// Neither operand need have the shape of the result, as in `(M, One, K) * (N, K)`.
    fn outer(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let short = shape[self.rng.usize(..=shape.len())..].to_vec();
        let long = shape.iter().map(|axis| axis.filter(|_| !short.contains(axis) || self.rng.bool())).collect();
        let (op, mut operands) = (self.rng.pick(ty.operators()), [long, short].map(|own| self.tile(ty, &own, depth)));
        self.rng.shuffle(&mut operands);
        self.binary(op, &operands[0], &operands[1], ty, shape)
    }

    fn entry(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        // An input that is indexed cannot be grouped.
        let may_group = self.dims.iter().any(|dim| dim.factors.len() > 1);
        let dim = self.rng.any((0..self.dims.len()).filter(|&dim| self.dims[dim].whole && !may_group))?;
        let mut inner: Shape = dims_of(shape).filter(|&own| own != dim).map(Some).collect();
        inner.insert(self.rng.usize(..=inner.len()), Some(dim));
        let (tile, extent) = (self.tile(ty, &inner, depth), self.extent(Some(dim)));
        let known = Lane::I32(self.rng.i32(-1..=extent as i32));
        let (text, index) = if self.rng.one_in(3) { self.scalar(Type::I32) } else { (known.literal(), known) };
        let index = usize::try_from(index.integer()?).ok().filter(|&index| index < extent);
        let text = format!("{}.at::<{}>({text})", tile.text, self.dims[dim].name);
        let reduced = inner.iter().map(|axis| axis.filter(|&own| own != dim)).collect();
        Some(self.tabulate(text, ty, &reduced, |point| {
            let moved = |index| std::array::from_fn(|own| if own == dim { index } else { point[own] });
            index.map_or(ty.of(0), |index| tile.at(&moved(index)))
        }))
    }

    fn arithmetic(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        if self.rng.one_in(8) {
            return self.outer(ty, shape, depth);
        }
        let (op, a) = (self.rng.pick(ty.operators()), self.tile(ty, shape, depth));
        match self.rng.u8(..8) {
            0 if ty != Type::Bool => {
                let [low, high] = [0; 2].map(|depth| self.operand("", ty, shape, depth));
                let text = format!("{}.clamp({}, {})", a.text, low.text, high.text);
                self.tabulate(text, ty, shape, |at| {
                    a.at(at).binary("maximum", low.at(at)).binary("minimum", high.at(at))
                })
            }
            1 if ty != Type::Bool => {
                let (op, b) = (
                    self.rng.pick(&[&["maximum", "minimum"].repeat(2), ty.methods()].concat()),
                    self.operand("", ty, shape, depth),
                );
                self.binary(op, &a, &b, ty, shape)
            }
            2 => {
                let (text, value) = self.scalar(ty);
                self.binary(op, &self.tabulate(text, ty, &vec![], |_| value), &a, ty, shape)
            }
            3 => {
                let b = self.narrower(ty, shape, depth);
                self.binary(op, &b, &a, ty, shape)
            }
            _ => {
                let b = self.operand(op, ty, shape, depth);
                self.binary(op, &a, &b, ty, shape)
            }
        }
    }

    /// Its lanes are not exact, so nothing but a store comes after it.
    pub fn with_maths(&mut self, tile: &Tile) -> Tile {
        let names =
            "sqrt recip exp exp2 ln log2 sin cos tanh cbrt atan asin asinh ln_1p exp_m1 cosh powf / hypot atan2";
        match self.rng.pick(&Vec::from_iter(names.split(' '))) {
            op @ ("powf" | "/" | "hypot" | "atan2") => {
                let other = self.operand("", Type::F32, &tile.shape, 0);
                self.binary(op, tile, &other, Type::F32, &tile.shape)
            }
            op => tile.unary(op, Type::F32),
        }
    }

    fn cast(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let from = self.rng.pick(Type::ALL);
        let (tile, element) = (self.tile(from, shape, depth), self.element_for(ty));
        match (from, ty) {
            (Type::F32, Type::U32) if self.rng.bool() => tile.unary("to_bits", ty),
            (Type::F32, Type::Bool) => tile.unary(self.rng.pick(&["is_nan", "is_finite"]), ty),
            (_, Type::I64) => tile,
            _ => tile.map(format!("{}.cast::<{element}>()", tile.text), element.lane(), |lane| element.cast(lane)),
        }
    }

    fn comparison(&mut self, shape: &Shape, depth: usize) -> Tile {
        let (op, ty) = (self.rng.pick(&["eq", "ne", "lt", "le", "gt", "ge"]), self.rng.pick(Type::NUMBERS));
        let (a, b) = (self.tile(ty, shape, depth), self.operand(op, ty, shape, depth));
        self.binary(op, &a, &b, Type::Bool, shape)
    }

    fn selection(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let condition = self.comparison(shape, depth.saturating_sub(1));
        let (a, b) = (self.narrower(ty, shape, depth), self.operand("", ty, shape, 0));
        let text = format!("{}.select({}, {})", condition.text, a.text, b.text);
        self.tabulate(text, ty, shape, |point| condition.at(point).choose(a.at(point), b.at(point)))
    }

    fn mapping(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let [first, second] = [(); 2].map(|()| self.rng.pick(Type::ALL));
        let a = self.tile(first, shape, depth);
        let lanes = self.lanes(shape);
        if self.rng.one_in(4) {
            let (b, (name, body)) = (self.narrower(second, shape, depth), self.add_helper([first, second], ty, lanes));
            let text = format!("{}.zip({}).map::<{ty}>({name})", a.text, b.text);
            return self.tabulate(text, ty, shape, |point| body.evaluate(&[], &[a.at(point), b.at(point)]));
        } else if self.rng.bool() {
            let body = self.closure_body(&[("v", first)], ty, lanes);
            return a
                .map(format!("{}.map(|v| {})", a.text, body.text), ty, |lane| body.evaluate(&self.values, &[lane]));
        }
        let (b, body) =
            (self.narrower(second, shape, depth), self.closure_body(&[("p", first), ("q", second)], ty, lanes));
        let text = format!("{}.zip({}).map(|(p, q)| {})", a.text, b.text, body.text);
        self.tabulate(text, ty, shape, |point| body.evaluate(&self.values, &[a.at(point), b.at(point)]))
    }

    fn gather(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let extents: Vec<_> =
            (0..self.rng.usize(1..=3)).map(|_| self.rng.pick(&[0, 1, 3, 5, 8, 8, 9, 13, 13])).collect();
        let (element, rank) = (self.element_for(ty), format!("Rank<{}>", extents.len()));
        let (name, table) = self.has_room_for_tensor().then(|| self.add_input(element, &rank, &extents))?;
        let indices: Vec<_> =
            (0..extents.len()).map(|axis| self.tile(Type::I32, shape, depth.saturating_sub(axis))).collect();
        let (fallback_text, fallback) = self.scalar(element.lane());
        let text = format!("{name}.gather([{}], {fallback_text})", list(indices.iter().map(|index| &index.text)));
        Some(self.tabulate(text, element.lane(), shape, |point| {
            let Some(index) = indices.iter().map(|index| index.at(point).integer()).collect::<Option<Vec<_>>>() else {
                return Lane::Unknown;
            };
            let inside = |(index, &extent)| usize::try_from(index).ok().filter(|&index| index < extent);
            let index: Option<Vec<_>> = index.into_iter().zip(&extents).map(inside).collect();
            index.map_or(fallback, |index| table.get(&index))
        }))
    }
}
