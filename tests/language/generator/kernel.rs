//! A kernel's dimensions, parameters and stores.

use super::choice::{Choose, list};
use super::lane::{Element, Lane, Type};
use super::scalar::{Code, Outside, Variable, Writer};
use super::tensor::Tensor;
use super::tile::{Shape, Tile, dims_of};
use super::window::Window;
use super::{Argument, Program};
use fastrand::Rng;

/// With the temporaries of a kernel's passes, these must fit the eight bindings that WebGPU promises.
const MAX_TENSORS: usize = 6;
/// Names that mean something in WGSL, or in the text that the compiler writes.
const NAMES: &[&str] = &[
    "target", "filter", "min", "step", "place", "launch", "round", "turn", "k", "r", "c", "fold0", "array", "var",
    "r#type", "bitcast", "value", "walk", "_x", "größe", "x_buffer", "x", "x_lanes", "device", "program", "main",
];

pub struct Dim {
    pub name: &'static str,
    pub whole: bool,
    /// Its extent is their product, and a grouped view has an axis for each.
    pub factors: Vec<usize>,
}

#[derive(Clone)]
pub struct Param {
    pub name: String,
    pub ty: String,
    pub argument: Argument,
    /// Of a tensor that has the shape of a tile.
    pub shape: Option<Shape>,
    /// Whether its element type is written `T`.
    pub generic: bool,
}

pub struct Generator {
    pub rng: Rng,
    pub dims: Vec<Dim>,
    /// Two dimensions that few tensors have both of, so that a temporary with both would be larger than the tensors.
    pub apart: Option<[usize; 2]>,
    pub params: Vec<Param>,
    pub statements: Vec<String>,
    /// The variables that hold tiles.
    pub tiles: Vec<Tile>,
    pub windows: Vec<Window>,
    pub outside: Outside,
    scalars: Vec<Variable>,
    /// Of `scalars`.
    pub values: Vec<Lane>,
    /// What `T` stands for, if the kernel has it.
    generic: Option<Element>,
    names: Vec<&'static str>,
    named: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let apart = rng.one_in(3).then_some([0, 1]);
        let dims = if apart.is_some() { dims_for_nested_folds(&mut rng) } else { random_dims(&mut rng) };
        Self::with_dims(seed, rng, dims, apart)
    }

    pub fn with_dims(seed: u64, mut rng: Rng, dims: Vec<Dim>, apart: Option<[usize; 2]>) -> Self {
        let generic = rng.one_in(4).then(|| rng.pick(Element::ALL));
        let mut names = NAMES.to_vec();
        rng.shuffle(&mut names);
        let (params, statements, tiles, windows, scalars, values, named) = Default::default();
        Self {
            rng,
            dims,
            apart,
            params,
            statements,
            tiles,
            windows,
            outside: Outside {
                seed,
                has_constants: (Program::FIRST_BUILT..Program::FIRST_PRODUCT).contains(&seed),
                items: Vec::new(),
            },
            scalars,
            values,
            generic,
            names,
            named,
        }
    }

    pub fn extent(&self, axis: Option<usize>) -> usize {
        axis.map_or(1, |dim| self.dims[dim].factors.iter().product())
    }

    pub fn show(&self, shape: &[Option<usize>]) -> String {
        tuple(shape.iter().map(|axis| axis.map_or("One", |dim| self.dims[dim].name)))
    }

    pub fn fresh_name(&mut self) -> String {
        self.named += 1;
        self.names.pop().map_or(format!("t{}", self.named), str::to_owned)
    }

    pub fn add_param(&mut self, ty: String, argument: Argument) -> String {
        let name = self.fresh_name();
        self.params.push(Param { name: name.clone(), ty, argument, shape: None, generic: false });
        name
    }

    pub fn has_room_for_tensor(&self) -> bool {
        let is_tensor = |param: &&Param| {
            matches!(param.argument, Argument::Input(_) | Argument::OptionalInput(..) | Argument::Output(..))
        };
        self.params.iter().filter(is_tensor).count() < MAX_TENSORS
    }

    /// An element type, which more often than not loads as `ty`.
    pub fn element_for(&mut self, ty: Type) -> Element {
        let fitting = self.rng.any(Element::ALL.iter().copied().filter(|element| element.lane() == ty));
        fitting.filter(|_| !self.rng.one_in(4)).unwrap_or_else(|| self.rng.pick(Element::ALL))
    }

    /// The dimensions that are kept apart, if a shape has both.
    pub fn joined_by(&self, shape: &Shape) -> Option<[usize; 2]> {
        self.apart.filter(|dims| dims.iter().all(|&dim| shape.contains(&Some(dim))))
    }

    /// An input whose shape is not that of a tile.
    pub fn add_input(&mut self, element: Element, shape: &str, extents: &[usize]) -> (String, Tensor) {
        let factors: Vec<_> = extents.iter().map(|&extent| vec![extent]).collect();
        let tensor = Tensor::random(&mut self.rng, element, &factors, true);
        (self.add_param(format!("In<{element}, {shape}>"), Argument::Input(tensor.clone())), tensor)
    }

    /// A tensor that has the shape of a tile.
    pub fn add_tensor(&mut self, role: &str, element: Element, shape: &Shape) -> (Param, Tensor) {
        let generic = self.generic.filter(|_| self.rng.bool());
        let (element, grouped) = (generic.unwrap_or(element), shape.len() < 4 && self.rng.one_in(3));
        let factors = |&axis: &Option<usize>| match axis {
            Some(dim) if grouped => self.dims[dim].factors.clone(),
            _ => vec![self.extent(axis)],
        };
        let factors: Vec<_> = shape.iter().map(factors).collect();
        let tensor = Tensor::random(&mut self.rng, element, &factors, role == "In");
        let argument =
            if role == "In" { Argument::Input(tensor.clone()) } else { Argument::Output(tensor.clone(), vec![]) };
        let ty = format!("{role}<{}, {}>", generic.map_or(element.to_string(), |_| "T".to_owned()), self.show(shape));
        let param =
            Param { name: self.fresh_name(), ty, argument, shape: Some(shape.clone()), generic: generic.is_some() };
        self.params.push(param.clone());
        (param, tensor)
    }

    /// Writes code that sees the kernel's scalars and `arguments`.
    pub fn scalar_code<R>(&mut self, arguments: &[(&str, Type)], write: impl FnOnce(&mut Writer) -> R) -> R {
        let arguments = arguments.iter().map(|&(name, ty)| Variable { name: name.to_owned(), ty, mutable: false });
        let variables = self.scalars.iter().cloned().chain(arguments).collect();
        write(&mut Writer { rng: &mut self.rng, variables, returns: None, loops: 0, outside: &mut self.outside })
    }

    pub fn closure_body(&mut self, arguments: &[(&str, Type)], ty: Type, calls: usize) -> Code {
        self.scalar_code(arguments, |writer| writer.function_body(ty, calls))
    }

    /// A `#[tile_fn]` of a pair: its name, and its body.
    pub fn add_helper(&mut self, [first, second]: [Type; 2], ty: Type, calls: usize) -> (String, Code) {
        let variables =
            [("p", first), ("q", second)].map(|(name, ty)| Variable { name: name.to_owned(), ty, mutable: false });
        let body = Writer {
            rng: &mut self.rng,
            variables: variables.into(),
            returns: None,
            loops: 0,
            outside: &mut self.outside,
        }
        .function_body(ty, calls);
        let name =
            self.outside.function(|name| format!("{name}((p, q): ({first}, {second})) -> {ty} {{ {} }}", body.text));
        (name, body)
    }

    /// A scalar of the kernel whose value is known.
    pub fn scalar(&mut self, ty: Type) -> (String, Lane) {
        loop {
            let code = self.scalar_code(&[], |writer| {
                let depth = writer.rng.pick(&[0, 0, 0, 1, 2]);
                writer.expression(ty, depth)
            });
            let value = code.evaluate(&self.values, &[]);
            if value.is_exact() {
                return (code.text, value);
            }
        }
    }

    fn add_scalar(&mut self) {
        let ty = self.rng.pick(&[Type::F32, Type::I32, Type::U32]);
        let (value, other, set) = (ty.random(&mut self.rng), ty.small(&mut self.rng), self.rng.bool());
        let (name, ty, value) = match self.rng.u8(..8) {
            7 => (self.add_struct(ty, [value, other], set), ty, if set { value } else { other }),
            0 | 1 => (self.add_param(ty.to_string(), Argument::Number(value)), ty, value),
            2 | 3 => (self.add_param("bool".to_owned(), Argument::Flag(set)), Type::Bool, Lane::Bool(set)),
            4 => {
                let (name, fallback) =
                    (self.add_param(format!("Option<{ty}>"), Argument::Optional(value, set)), other.literal());
                let text = self.rng.pick(&[
                    format!("{name}.unwrap_or({fallback})"),
                    format!("(if let Some(some) = {name} {{ some }} else {{ {fallback} }})"),
                    format!("(match {name} {{ None => {fallback}, Some(some) => some }})"),
                ]);
                (text, ty, if set { value } else { other })
            }
            5 => {
                let name = format!("CONSTANT{}", self.scalars.len());
                self.statements.push(format!("const {name}: {ty} = {};", value.literal()));
                (name, ty, value)
            }
            _ => match self.rng.any(0..self.dims.len()) {
                Some(dim) => {
                    (format!("len::<{}>()", self.dims[dim].name), Type::I32, Lane::I32(self.extent(Some(dim)) as i32))
                }
                None => return,
            },
        };
        self.scalars.push(Variable { name, ty, mutable: false });
        self.values.push(value);
    }

    /// A parameter with an array of two numbers, and an enum. It gives an expression for the number that this picks.
    fn add_struct(&mut self, ty: Type, [first, second]: [Lane; 2], picks_first: bool) -> String {
        let derive = "#[derive(Clone, Copy, TileValue)]\npub";
        let pick = self.outside.item("Pick", |name| format!("{derive} enum {name} {{ Neither, First = 7, Second }}"));
        let settings = self
            .outside
            .item("Settings", |name| format!("{derive} struct {name} {{ pick: {pick}, items: [{ty}; 2] }}"));
        let (variant, items) = (if picks_first { "First" } else { "Second" }, list([first, second].map(Lane::literal)));
        let parts = [[first, second].map(Argument::Number), [picks_first, !picks_first].map(Argument::Flag)].concat();
        let text = format!("{settings} {{ pick: {pick}::{variant}, items: [{items}] }}");
        let name = self.add_param(settings, Argument::Value(text, parts));
        format!("{name}.items[{name}.pick as usize - 7]")
    }

    /// It has every `Grid` dimension.
    fn add_output(&mut self) -> usize {
        let mut shape: Shape =
            (0..self.dims.len()).filter(|&dim| !self.dims[dim].whole || self.rng.one_in(3)).map(Some).collect();
        shape.retain(|&axis| axis != self.apart.map(|[_, whole]| whole));
        if self.rng.one_in(3) {
            self.rng.shuffle(&mut shape);
        }
        if self.rng.one_in(6) {
            shape.insert(self.rng.usize(..=shape.len()), None);
        }
        let (role, element) = (self.rng.pick(&["Out", "Out", "InOut"]), self.rng.pick(Element::ALL));
        let element = if self.rng.one_in(3) { Element::F32 } else { element };
        let (param, tensor) = self.add_tensor(role, element, &shape);
        if role == "InOut" {
            let loaded = self.load(&param, &tensor);
            self.bind(loaded);
        }
        self.params.len() - 1
    }

    /// The statement that stores to an output, and what it leaves in its buffer.
    fn store(&mut self, output: usize, depth: usize, may_call: bool) -> (String, Vec<Lane>) {
        let Param { argument: Argument::Output(tensor, _), shape: Some(shape), .. } = self.params[output].clone()
        else {
            unreachable!("only outputs are stored")
        };
        let mut own: Shape = dims_of(&shape).map(Some).collect();
        if self.rng.one_in(3) {
            self.rng.shuffle(&mut own);
        }
        let ty = tensor.element.lane();
        let from = if self.rng.one_in(4) { self.rng.pick(Type::ALL) } else { ty };
        let mut tile = self.tile(from, &own, depth);
        if may_call && self.rng.one_in(3) {
            tile = self.through_function(tile);
        }
        if from == Type::F32 && ty == from && self.rng.one_in(6) {
            tile = self.with_maths(&tile);
        }
        self.store_tile(output, tile)
    }

    fn store_tile(&self, output: usize, mut tile: Tile) -> (String, Vec<Lane>) {
        let Param { name, argument: Argument::Output(tensor, _), shape: Some(shape), generic, .. } =
            self.params[output].clone()
        else {
            unreachable!("only outputs are stored")
        };
        let ty = tensor.element.lane();
        if generic || tile.ty != ty {
            let target = if generic { "T".to_owned() } else { tensor.element.to_string() };
            tile = tile.map(format!("{}.cast::<{target}>()", tile.text), ty, |lane| tensor.element.cast(lane));
        }
        (format!("{name}.store({});", tile.text), tensor.stored(|index| tile.at_index(&shape, index)))
    }

    fn stores(&mut self, outputs: &[usize], depth: usize, may_call: bool) -> (Vec<String>, Vec<Vec<Lane>>) {
        outputs.iter().map(|&output| self.store(output, depth, may_call)).unzip()
    }

    pub fn finish(mut self, name: String) -> Program {
        (0..self.rng.usize(..5)).for_each(|_| self.add_scalar());
        let outputs: Vec<_> = (0..self.rng.pick(&[1, 1, 1, 2, 2, 3])).map(|_| self.add_output()).collect();
        self.store_arrays(&self.params[outputs[0]].shape.clone().unwrap_or_default());
        if self.has_room_for_tensor() && self.rng.one_in(6) {
            self.add_scatter();
        }
        let least = if self.apart.is_some() { 3 } else { 1 };
        let depth = self.rng.usize(least..=if outputs.len() == 1 { 4 } else { 3 });
        // In a branch that a constant rules out, rustc would refuse a tile for a function's scalar.
        let branches = self.rng.one_in(6);
        let (mut stores, mut buffers) = self.stores(&outputs, depth, !branches);
        if branches {
            let ((condition, holds), (early, early_buffers)) =
                (self.scalar(Type::Bool), self.stores(&outputs, 1, false));
            let (early, late) = (early.join(" "), stores.join(" "));
            stores = vec![match self.rng.bool() {
                true => format!("if {condition} {{ {early} return; }}\n    {late}"),
                false => format!("if {condition} {{ {early} }} else {{ {late} }}"),
            }];
            if holds.truth() == Some(true) {
                buffers = early_buffers;
            }
        }
        for (&output, buffer) in outputs.iter().zip(buffers) {
            if let Argument::Output(_, expected) = &mut self.params[output].argument {
                *expected = buffer;
            }
        }
        for dim in 0..self.dims.len() {
            if !self.params.iter().flat_map(|param| &param.shape).any(|shape| shape.contains(&Some(dim))) {
                self.add_tensor("In", Element::U8, &vec![Some(dim)]);
            }
        }
        self.rng.shuffle(&mut self.params);
        self.statements.extend(stores);
        self.program(name)
    }

    /// The program that ends by storing a tile to the last parameter.
    pub fn storing(mut self, tile: Tile, name: String) -> Program {
        let output = self.params.len() - 1;
        let (store, buffer) = self.store_tile(output, tile);
        if let Argument::Output(_, expected) = &mut self.params[output].argument {
            *expected = buffer;
        }
        self.statements.push(store);
        self.program(name)
    }

    fn program(self, name: String) -> Program {
        let generic = self.generic.filter(|_| self.params.iter().any(|param| param.generic));
        let (attribute, bound) = match generic {
            None => ("", None),
            Some(Element::U8) => ("T = [u8, bf16]", Some("T: Element")),
            Some(Element::U16 | Element::I16 | Element::I8) => ("T = [u16, i16, i8]", Some("T: Element")),
            Some(Element::I32 | Element::U32) => ("T = [f32, i32, u32]", Some("T: Num")),
            Some(_) => ("T = [f32, f16, bf16]", Some("T: Float")),
        };
        let dims = self.dims.iter().map(|dim| format!("{}: {}", dim.name, if dim.whole { "Whole" } else { "Grid" }));
        let generics = list(bound.map(str::to_owned).into_iter().chain(dims));
        let params = list(self.params.iter().map(|param| format!("{}: {}", param.name, param.ty)));
        Program {
            function: format!("fn {name}<{generics}>({params}) {{\n    {}\n}}\n", self.statements.join("\n    ")),
            name,
            attribute: attribute.to_owned(),
            items: self.outside.items.concat(),
            types: Vec::from_iter(generic),
            arguments: self.params.into_iter().map(|param| (param.name, param.argument)).collect(),
        }
    }
}

pub fn tuple<T: ToString>(items: impl ExactSizeIterator<Item = T>) -> String {
    if items.len() == 1 { format!("({},)", list(items)) } else { format!("({})", list(items)) }
}

/// As in a sum over pairs: a `Grid` and a `Whole` dimension that are long, and one or two that are short.
fn dims_for_nested_folds(rng: &mut Rng) -> Vec<Dim> {
    let (short, least) = (rng.usize(1..=2), usize::from(!rng.one_in(4)));
    let dims = [("A", false, 16..40), ("Row", true, 16..40), ("D", true, 1..4), ("Col", rng.bool(), least..4)];
    let dim = |(name, whole, extents)| Dim { name, whole, factors: vec![rng.usize(extents)] };
    dims.into_iter().take(2 + short).map(dim).collect()
}

/// Extents that are tiny, aligned for vectors, odd, or long enough to be shared among threads.
fn random_dims(rng: &mut Rng) -> Vec<Dim> {
    let count = if rng.one_in(60) { 0 } else { rng.pick(&[1, 2, 2, 2, 3, 3, 3, 4, 5]) };
    let mut room = if rng.one_in(30) { 100_000 } else { rng.pick(&[60, 600, 600, 4000, 4000, 20_000]) };
    let mut dims = Vec::new();
    for &name in &["A", "Row", "Col", "D", "Step"][..count] {
        let factors = match rng.u8(..32) {
            0 => vec![0],
            1..=3 => vec![1],
            4..=11 => vec![rng.usize(2..=9)],
            12..=16 => vec![rng.pick(&[4, 8, 16, 32, 64, 256])],
            17..=20 => vec![rng.usize(2..=5), rng.pick(&[2, 3, 4, 7, 8, 16])],
            21..=26 if room < 50_000 => vec![rng.usize(10..=70)],
            _ => vec![rng.usize(1..=room)],
        };
        let factors = if factors.iter().product::<usize>() > room { vec![rng.usize(1..=room.max(3))] } else { factors };
        room = (room / factors.iter().product::<usize>().max(1)).max(1);
        dims.push(Dim { name, whole: rng.u8(..5) < 2, factors });
    }
    rng.shuffle(&mut dims);
    dims
}
