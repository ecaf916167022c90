//! Random tile programs that have a gradient, each with its arguments and that gradient.
//!
//! A program is evaluated in `f64`, with plain loops and no code of tile's, and its gradient is taken from finite differences
//! of that. So nothing here knows a derivative. A program whose inputs lie too near a corner is made anew.

#![allow(dead_code, reason = "the build script and the test each use a part of it")]

mod array;
mod lanes;
mod tiles;
mod windows;

pub use windows::Geometry;

use array::{Array, DIMS, Dims, Point, shape};
use fastrand::Rng;

/// A corner within this of an input shows as two different slopes, so none is near enough for `f32` to take the other side.
const STEP: f64 = 2e-5;
/// Larger values would take the gradient's last digits with them.
const LARGEST: f64 = 20.0;

pub struct Program {
    pub name: String,
    /// The functions that it may call, and then the kernel, which has no attribute.
    pub items: String,
    pub function: String,
    /// Those of `backward`, without the gradients that it writes.
    pub arguments: Vec<Argument>,
    /// The shape and the elements of each of those.
    pub gradients: Vec<(Vec<usize>, Vec<f64>)>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Floats(Vec<usize>, Vec<f32>),
    Indices(Vec<usize>, Vec<i32>),
    Geometry(Geometry),
    Number(f32),
    Count(i32),
    Flag(bool),
}

impl Program {
    /// From this seed on, programs go through rustc.
    pub const FIRST_BUILT: u64 = 1_000_000;

    /// The same seed always gives the same program.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        std::iter::repeat_with(|| Generator::new(rng.fork()).finish(format!("program_{seed}")))
            .flatten()
            .next()
            .unwrap()
    }

    pub fn source(&self) -> String {
        format!("{}#[tile_kernel(gradient)]\n{}", self.items, self.function)
    }
}

/// The elements of each input of floats, and the values so far.
struct Values<'a> {
    inputs: &'a [Vec<f64>],
    tiles: &'a [Array],
}

type Compute = Box<dyn Fn(&Values, Point) -> f64>;

struct Tile {
    dims: Dims,
    compute: Compute,
    is_used: bool,
}

struct Generator {
    rng: Rng,
    extents: Point,
    geometry: Geometry,
    /// Whether `N` is a `Grid` dimension.
    has_grid: bool,
    /// The dimensions that a parameter has.
    declared: Dims,
    params: Vec<(String, Argument)>,
    inputs: Vec<(Vec<usize>, Vec<f64>)>,
    tiles: Vec<Tile>,
    body: String,
}

impl Generator {
    fn new(mut rng: Rng) -> Self {
        let mut extents = [0; DIMS.len()].map(|_| rng.usize(1..=3));
        let input = [2, 3, 5, 5].map(|most| rng.usize(1..=most));
        let geometry = Geometry::random(&mut rng, input);
        extents[..4].copy_from_slice(&geometry.outputs());
        let (has_grid, (declared, params, inputs, tiles, body)) = (rng.bool(), Default::default());
        Self { rng, extents, geometry, has_grid, declared, params, inputs, tiles, body }
    }

    fn param(&mut self, ty: &str, argument: Argument) -> String {
        let name = format!("p{}", self.params.len());
        self.params.push((format!("{name}: {ty}"), argument));
        name
    }

    fn random(&mut self, shape: &[usize]) -> Vec<f32> {
        (0..shape.iter().product()).map(|_| 3.0 * self.rng.f32() - 1.5).collect()
    }

    /// Its name, and its position among the inputs.
    fn input(&mut self, ty: &str, shape: Vec<usize>) -> (String, usize) {
        let elements = self.random(&shape);
        self.inputs.push((shape.clone(), elements.iter().copied().map(f64::from).collect()));
        (self.param(ty, Argument::Floats(shape, elements)), self.inputs.len() - 1)
    }

    fn extents_of(&mut self, dims: Dims) -> Vec<usize> {
        self.declared |= dims;
        array::each(dims).map(|dim| self.extents[dim]).collect()
    }

    /// Defines a tile that has the names of `dims`, in any order.
    fn define(&mut self, dims: Dims, text: &str, compute: impl Fn(&Values, Point) -> f64 + 'static) -> usize {
        self.body += &format!("    let t{} = ({text}).to::<{}>();\n", self.tiles.len(), shape(dims));
        self.tiles.push(Tile { dims, compute: Box::new(compute), is_used: false });
        self.tiles.len() - 1
    }

    /// An earlier tile, and more often a late one.
    fn operand(&mut self) -> usize {
        let tile = self.rng.usize(..self.tiles.len()).max(self.rng.usize(..self.tiles.len()));
        self.tiles[tile].is_used = true;
        tile
    }

    fn evaluate(&self, inputs: &[Vec<f64>]) -> Vec<Array> {
        let mut tiles = Vec::new();
        for Tile { dims, compute, .. } in &self.tiles {
            let array = Array::new(*dims, self.extents, |point| compute(&Values { inputs, tiles: &tiles }, point));
            tiles.push(array);
        }
        tiles
    }

    fn finish(mut self, name: String) -> Option<Program> {
        self.load();
        for _ in 0..self.rng.usize(2..7) {
            match self.rng.usize(..12) {
                0 => _ = self.load(),
                1..=3 => self.by_lane(&name),
                4..=5 => self.reduce(),
                6 => self.scan(),
                7 => self.dot(),
                8 => self.gather(),
                _ => self.windows(),
            }
        }
        let unused = Vec::from_iter((0..self.tiles.len()).filter(|&tile| !self.tiles[tile].is_used));
        let (first, second) = unused.split_at(self.rng.usize(..unused.len()));
        let outputs = [first, second].into_iter().filter(|tiles| !tiles.is_empty());
        let losses = Vec::from_iter(outputs.map(|tiles| self.output(tiles)));

        let mut inputs = Vec::from_iter(self.inputs.iter().map(|(_, elements)| elements.clone()));
        if !self.evaluate(&inputs).iter().flat_map(|tile| &tile.elements).all(|value| value.abs() < LARGEST) {
            return None;
        }
        let loss = |inputs: &[Vec<f64>]| {
            let tiles = self.evaluate(inputs);
            losses.iter().flat_map(|&tile| &tiles[tile].elements).sum::<f64>()
        };
        let (middle, mut gradients) = (loss(&inputs), Vec::new());
        for (input, (shape, elements)) in self.inputs.iter().enumerate() {
            let slope = |(index, &element): (usize, &f64)| {
                let [below, above, _] = [-STEP, STEP, 0.0].map(|step| {
                    inputs[input][index] = element + step;
                    if step == 0.0 { 0.0 } else { (loss(&inputs) - middle) / step }
                });
                ((below - above).abs() < 1e-3 * above.abs().max(1.0)).then_some(below.midpoint(above))
            };
            gradients.push((shape.clone(), elements.iter().enumerate().map(slope).collect::<Option<_>>()?));
        }

        let bound = |dim: usize| format!("{}: {}", DIMS[dim], if dim == 0 && self.has_grid { "Grid" } else { "Whole" });
        let (params, arguments): (Vec<_>, _) = self.params.iter().cloned().unzip();
        let generics = Vec::from_iter(array::each(self.declared).map(bound)).join(", ");
        let params = params.join(", ");
        let function = format!("fn {name}<{generics}>({params}) {{\n{}}}\n", self.body);
        let items = if function.contains(&format!("{name}_")) { lanes::functions(&name) } else { String::new() };
        Some(Program { name, items, function, arguments, gradients })
    }

    /// Stores the sum of some tiles, or scatters it. It gives a tile whose sum is the output's part of the loss.
    fn output(&mut self, tiles: &[usize]) -> usize {
        let dims = tiles.iter().fold(Dims::from(self.has_grid), |dims, &tile| dims | self.tiles[tile].dims);
        let text = Vec::from_iter(tiles.iter().map(|tile| format!("t{tile}.to::<{}>()", shape(dims)))).join(" + ");
        let (tiles, extents, own) = (tiles.to_vec(), self.extents, self.extents_of(dims));
        let total = move |values: &Values, point| tiles.iter().map(|&tile| values.tiles[tile].at(point)).sum::<f64>();
        let (statement, compute): (_, Compute) = if self.rng.usize(..5) == 0 {
            let ((index, indices), target) = (self.indices(dims, extents[4]), self.extents_of(1 << 4));
            let gradient = self.random(&target);
            let out = self.param("Scatter<f32, (O,)>", Argument::Floats(target, gradient.clone()));
            let weight =
                move |point| usize::try_from(indices.at(point) as i64).ok().and_then(|at| gradient.get(at).copied());
            let compute = move |values: &Values, point| total(values, point) * f64::from(weight(point).unwrap_or(0.0));
            (format!("{out}.add([{index}], {text})"), Box::new(compute))
        } else {
            let gradient = self.random(&own);
            let out = self.param(&format!("Out<f32, {}>", shape(dims)), Argument::Floats(own, gradient.clone()));
            let compute = move |values: &Values, point| {
                total(values, point) * f64::from(gradient[array::index(dims, extents, point)])
            };
            (format!("{out}.store({text})"), Box::new(compute))
        };
        self.body += &format!("    {statement};\n");
        self.tiles.push(Tile { dims, compute, is_used: true });
        self.tiles.len() - 1
    }
}
