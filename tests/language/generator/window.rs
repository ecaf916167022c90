//! Expressions that give windows, and their reductions.

mod transposed;

use super::Argument;
use super::choice::{Choose, Index, list};
use super::kernel::{Generator, Param, tuple};
use super::lane::{Element, Lane, Type};
use super::layout::{Geometry, Tap};
use super::reduce::{Groups, first_extreme};
use super::scalar::binary_text;
use super::tensor::Tensor;
use super::tile::{Shape, Tile, dims_of, index_of, is_within};
use std::rc::Rc;

/// The taps of one window, with `None` for those that are skipped.
type Taps = Vec<Option<Lane>>;

/// A `Window` parameter, or the radii of an `around`.
#[derive(Clone)]
pub struct Window {
    param: Option<String>,
    /// If the radii are parameters, their names.
    radii: Option<String>,
    shape: Shape,
    geometry: Geometry,
    /// Each output's point and taps.
    outputs: Rc<[(Index, Vec<Tap>)]>,
    /// If it is transposed, its border. Its geometry then has inputs and outputs exchanged, and a tap's place is a window.
    transposed: Option<&'static str>,
}

/// An expression, and for each output and tap its lane, unless it is skipped.
#[derive(Clone)]
struct Windows {
    text: String,
    ty: Type,
    lanes: Vec<Taps>,
    /// Row-major in the input, where there is one.
    positions: Vec<Vec<Option<usize>>>,
}

impl Window {
    fn each<T>(&self, value: impl Fn(&Index, &Tap) -> T) -> Vec<Vec<T>> {
        self.outputs.iter().map(|(point, taps)| taps.iter().map(|tap| value(point, tap)).collect()).collect()
    }
}

impl Windows {
    fn map(self, text: String, ty: Type, change: impl Fn(Lane) -> Lane) -> Self {
        let lanes = self.lanes.iter().map(|taps| taps.iter().map(|tap| tap.map(&change)).collect()).collect();
        Self { text, ty, lanes, ..self }
    }

    fn zip(self, other: &[Vec<Option<Lane>>], text: String, ty: Type, join: impl Fn(Lane, Lane) -> Lane) -> Self {
        let window = |(own, other): (&Vec<Option<Lane>>, &Vec<Option<Lane>>)| {
            own.iter().zip(other).map(|(&a, &b)| Some(join(a?, b?))).collect()
        };
        Self { text, ty, lanes: self.lanes.iter().zip(other).map(window).collect(), ..self }
    }

    fn converted(self, ty: Type) -> Self {
        let text = format!("{}.cast::<{ty}>()", self.text);
        if ty == self.ty { self } else { self.map(text, ty, |lane| lane.cast(ty)) }
    }

    fn groups(&self, window: &Window) -> Groups {
        let lanes = self.lanes.iter().map(|taps| taps.iter().flatten().copied().collect()).collect();
        let (text, shape) = (self.text.clone(), window.shape.clone());
        Groups { text, ty: self.ty, shape, lanes, terms: None, turbofish: String::new() }
    }
}

impl Generator {
    pub fn pooling(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        if self.rng.clone().one_in(4)
            && let Some(tile) = self.transposed_pooling(ty, shape, depth)
        {
            return Some(tile);
        }
        let window = self.window(shape)?;
        let from = if ty == Type::Bool || self.rng.one_in(4) { self.rng.pick(Type::NUMBERS) } else { ty };
        let mut windows = self.open(&window, from)?;
        for _ in 0..self.rng.pick(&[0, 0, 1, 1, 2]) {
            windows = self.changed(&window, windows, from, depth)?;
        }
        let (groups, name) = (windows.groups(&window), self.rng.pick(&["sum", "sum", "max", "min"]));
        Some(match self.rng.u8(..14) {
            0..=5 => self.fold_built_in(name, &groups),
            6 | 7 => self.fold_custom(ty, &groups),
            8 => {
                let padded = self.rng.bool();
                let counted = window.each(|_, tap| window.geometry.is_inside(tap, padded));
                let counts = counted.iter().map(|taps| Lane::I32(taps.iter().map(|&inside| i32::from(inside)).sum()));
                let text = format!("{}.{}count()", windows.text, if padded { "padded_" } else { "" });
                let counts = self.with_lanes(text, Type::I32, &window.shape, counts.collect()).converted(windows.ty);
                self.binary("-", &self.fold_built_in("sum", &groups), &counts, windows.ty, &window.shape)
            }
            9 if window.radii.is_none() => self.one_tap(&window, &windows)?,
            _ => self.extreme(&window, &windows),
        })
    }

    /// A function from a tile of `shape` to the sum of windows that it is combined with, for a loop to call.
    pub fn pooling_with(&mut self, ty: Type, shape: &Shape) -> Option<impl Fn(&Self, &Tile) -> Tile + use<>> {
        let window = self.window(shape).filter(|window| is_within(shape, &window.shape))?;
        let (windows, name) = (self.open(&window, ty)?, self.rng.pick(&["sum", "max"]));
        Some(move |this: &Self, tile: &Tile| {
            let text = binary_text("-", &windows.text, &this.reshaped(tile.clone(), &window.shape).text);
            let lanes = window.each(|point, _| Some(tile.at(point)));
            let differences = windows.clone().zip(&lanes, text, ty, |a, b| a.binary("-", b));
            this.reshaped(this.fold_built_in(name, &differences.groups(&window)), &tile.shape)
        })
    }

    fn window(&mut self, shape: &Shape) -> Option<Window> {
        let known = self.rng.any(self.windows.iter().filter(|window| is_within(&window.shape, shape)));
        if let Some(window) = known.filter(|_| self.rng.bool()) {
            return Some(window.clone());
        }
        let mut shape: Shape = dims_of(shape).filter(|_| !self.rng.one_in(12)).map(Some).collect();
        if self.rng.one_in(6) {
            self.rng.shuffle(&mut shape);
        }
        let (extents, radii): (Vec<_>, _) = (shape.iter().map(|&axis| self.extent(axis)).collect(), self.rng.one_in(3));
        // A window cannot slide along a dimension that some view makes from several axes.
        let slides = Vec::from_iter(dims_of(&shape).map(|dim| self.dims[dim].factors.len() == 1));
        let geometry = extents.first().map(|_| Geometry::random(&mut self.rng, &extents, &slides, radii))?;
        let ty = format!("Window<{}>", self.show(&shape));
        let param = (!radii).then(|| self.add_param(ty, Argument::Geometry(geometry.clone())));
        let radii = (radii && self.rng.one_in(3)).then(|| {
            let mut add = |radius| self.add_param("u32".to_owned(), Argument::Number(Lane::U32(radius as u32)));
            list(geometry.each(|axis| axis.before).into_iter().map(&mut add))
        });
        let outputs = self.points(&shape).into_iter().map(|point| (point, geometry.taps(&index_of(&shape, &point))));
        self.windows.push(Window { param, radii, outputs: outputs.collect(), shape, geometry, transposed: None });
        self.windows.last().cloned()
    }

    fn input_for(&mut self, window: &Window, ty: Type) -> Option<(String, Tensor)> {
        let extents = window.geometry.each(|axis| axis.inputs);
        let rank = format!("Rank<{}>", extents.len());
        let fitting = |param: &Param| match &param.argument {
            Argument::Input(tensor) if tensor.shape() == extents && !tensor.is_grouped() => {
                let is_named = param.shape.as_ref() == Some(&window.shape)
                    && (!param.generic || tensor.element.lane() == Type::F32);
                (is_named || (window.param.is_some() && param.ty.contains(&rank)))
                    .then(|| (param.name.clone(), tensor.clone()))
            }
            _ => None,
        };
        let known = self.rng.any(self.params.iter().filter_map(fitting));
        if !self.has_room_for_tensor() || (known.is_some() && self.rng.bool()) {
            return known;
        }
        let (element, shape) =
            (self.element_for(ty), if window.param.is_some() { rank } else { self.show(&window.shape) });
        // With its narrow elements it is still smaller than a temporary.
        let element =
            self.joined_by(&window.shape).map_or(element, |_| self.rng.pick(&[Element::U8, Element::U8, Element::F16]));
        let input = self.add_input(element, &shape, &extents);
        self.params.last_mut()?.shape = window.param.is_none().then(|| window.shape.clone());
        Some(input)
    }

    fn open(&mut self, window: &Window, ty: Type) -> Option<Windows> {
        let ((name, tensor), geometry) = (self.input_for(window, ty)?, &window.geometry);
        let mut text = match &window.param {
            Some(param) if window.transposed.is_some() => format!("{name}.transposed_windows({param})"),
            Some(param) => format!("{name}.windows({param})"),
            None if let Some(radii) = &window.radii => format!("{name}.around([{radii}])"),
            None => format!("{name}.around([{}])", list(geometry.each(|axis| axis.before))),
        };
        let (own, border) =
            (tensor.element.lane(), self.rng.pick(&["", "", "", "", "Constant", "Clamp", "Reflect", "Wrap"]));
        let border = window.transposed.unwrap_or(border);
        let outside = match border {
            "" => None,
            "Constant" => {
                let (constant, value) = self.scalar(own);
                text += &format!(".border(Border::Constant({constant}))");
                Some(value)
            }
            _ => {
                text += &format!(".border(Border::{border})");
                Some(own.of(0))
            }
        };
        let lanes = window.each(|_, tap| geometry.source(tap, border).map(|index| tensor.get(&index)).or(outside));
        let row_major =
            |index: Index| geometry.axes.iter().zip(index).fold(0, |outer, (axis, at)| outer * axis.inputs + at);
        let positions = window.each(|_, tap| geometry.source(tap, border).map(row_major));
        Some(Windows { text, ty: own, lanes, positions }.converted(ty))
    }

    /// Windows of `ty` that are made from `windows`.
    fn changed(&mut self, window: &Window, mut windows: Windows, ty: Type, depth: usize) -> Option<Windows> {
        let op = self.rng.pick(if ty == Type::F32 { &["+", "-", "*"][..] } else { &["+", "-", "*", "/"] });
        let taps = windows.lanes.iter().map(Vec::len).sum();
        let spread = |tile: Tile| (tile.text.clone(), tile.ty, window.each(|point, _| Some(tile.at(point))));
        let (other, other_ty, lanes) = match self.rng.u8(..12) {
            0 => {
                let body = self.closure_body(&[("v", windows.ty)], ty, taps);
                let text = format!("{}.map(|v| {})", windows.text, body.text);
                return Some(windows.map(text, ty, |lane| body.evaluate(&self.values, &[lane])));
            }
            1 => {
                let ((condition, holds), other) = (self.scalar(Type::Bool), self.open(window, ty)?);
                let text = format!("(if {condition} {{ {} }} else {{ {} }})", windows.text, other.text);
                return Some(Windows { text, ..if holds.truth()? { windows } else { other } });
            }
            2 => {
                let ((other, value), text) = (self.scalar(ty), &windows.text);
                let text = binary_text(op, text, &other);
                return Some(windows.map(text, ty, |lane| lane.binary(op, value)));
            }
            3 => {
                let (name, fold) = (self.fresh_name(), self.rng.pick(&["sum", "max", "min"]));
                self.statements.push(format!("let {name} = {};", std::mem::replace(&mut windows.text, name.clone())));
                spread(self.fold_built_in(fold, &windows.groups(window)))
            }
            4 => spread(self.narrower(ty, &window.shape, depth)),
            5 | 6 => self.open(window, ty).map(|other| (other.text, other.ty, other.lanes))?,
            _ => self.weights(window, ty)?,
        };
        if other_ty == ty && !self.rng.one_in(4) {
            let text = binary_text(op, &windows.text, &other);
            return Some(windows.zip(&lanes, text, ty, |a, b| a.binary(op, b)));
        }
        let body = self.closure_body(&[("p", windows.ty), ("q", other_ty)], ty, taps);
        let text = format!("{}.zip({other}).map(|(p, q)| {})", windows.text, body.text);
        Some(windows.zip(&lanes, text, ty, |a, b| body.evaluate(&self.values, &[a, b])))
    }

    fn weights(&mut self, window: &Window, ty: Type) -> Option<(String, Type, Vec<Taps>)> {
        if window.geometry.adaptive || !self.has_room_for_tensor() {
            return None;
        }
        let axis = |(axis, dim): (&super::Axis, usize)| match self.rng.u8(..6) {
            0 => ("One", 1),
            1 => (self.dims[dim].name, axis.outputs),
            2 | 3 if axis.size == 1 => (self.dims[dim].name, axis.outputs),
            _ => ("Tap", axis.size),
        };
        let (names, extents): (Vec<_>, Vec<_>) =
            window.geometry.axes.iter().zip(dims_of(&window.shape)).map(axis).unzip();
        let element = self.element_for(ty);
        let (name, tensor) = self.add_input(element, &tuple(names.iter()), &extents);
        let lanes = window.each(|point, tap| {
            let output = index_of(&window.shape, point);
            let along = |axis| match names.get(axis) {
                Some(&"Tap") => tap.number[axis],
                Some(&"One") | None => 0,
                Some(_) => output[axis],
            };
            Some(tensor.get(&std::array::from_fn::<_, 6, _>(along)))
        });
        Some((format!("{name}.taps()"), element.lane(), lanes))
    }

    fn one_tap(&mut self, window: &Window, windows: &Windows) -> Option<Tile> {
        let axes = (!window.geometry.adaptive).then_some(&window.geometry.axes)?;
        let beyond = usize::from(window.param.is_some() && self.rng.one_in(8));
        let number: Vec<_> = axes.iter().map(|axis| self.rng.usize(..axis.size + beyond)).collect();
        let origin = |axis: &super::Axis| if window.param.is_some() { 0 } else { axis.before as i64 };
        let offsets = list(number.iter().zip(axes).map(|(&number, axis)| number as i64 - origin(axis)));
        let lanes = window.outputs.iter().zip(&windows.lanes).map(|((_, taps), lanes)| {
            let found = taps.iter().position(|tap| tap.number.starts_with(&number));
            found.and_then(|found| lanes[found]).unwrap_or(windows.ty.of(0))
        });
        Some(self.with_lanes(format!("{}.at([{offsets}])", windows.text), windows.ty, &window.shape, lanes.collect()))
    }

    /// `max_with`, `min_with`, `argmax` or `argmin`.
    fn extreme(&mut self, window: &Window, windows: &Windows) -> Tile {
        let (greatest, propagates) = (self.rng.bool(), self.rng.bool());
        let nan = match self.rng.bool() {
            true => self.add_param("Nan".to_owned(), Argument::Nan(propagates)),
            false => if propagates { "Nan::Propagate" } else { "Nan::Ignore" }.to_owned(),
        };
        let search = |(lanes, positions): (&Vec<Option<Lane>>, &Vec<Option<usize>>)| {
            let mut taps: Vec<_> =
                lanes.iter().zip(positions).filter_map(|(&lane, &position)| Some((lane?, position))).collect();
            taps.sort_by_key(|(_, position)| position.unwrap_or(usize::MAX));
            let lanes: Vec<_> = taps.iter().map(|(lane, _)| *lane).collect();
            let last_nan = taps.iter().filter(|(lane, _)| lane.is_nan()).max_by_key(|(_, position)| *position);
            let number = first_extreme(&lanes, greatest).map(|index| &taps[index]);
            match if propagates { last_nan.or(number) } else { number.or(last_nan) } {
                _ if !lanes.iter().all(|lane| lane.is_exact()) => (Lane::Unknown, Lane::Unknown),
                Some(&(lane, position)) => (lane, Lane::I32(position.map_or(-1, |position| position as i32))),
                None => (windows.ty.limit(greatest), Lane::I32(-1)),
            }
        };
        let (values, positions): (Vec<_>, Vec<_>) = windows.lanes.iter().zip(&windows.positions).map(search).unzip();
        let (text, name) = (&windows.text, if greatest { "max" } else { "min" });
        if self.rng.one_in(3) {
            return self.with_lanes(format!("{text}.{name}_with({nan})"), windows.ty, &window.shape, values.into());
        }
        let (value, position) = (self.fresh_name(), self.fresh_name());
        self.statements.push(format!("let ({value}, {position}) = {text}.arg{name}({nan});"));
        let found = [(value, windows.ty, values), (position, Type::I32, positions)];
        let found = found.map(|(text, ty, lanes)| self.with_lanes(text, ty, &window.shape, lanes.into()));
        self.tiles.extend_from_slice(&found);
        self.rng.pick(&found)
    }
}
