//! Programs around one sum of products: a matrix product, a convolution or attention.

use super::choice::{Choose, Index, indices};
use super::kernel::{Dim, Generator, tuple};
use super::lane::{self, Element, Lane, Type};
use super::layout::Geometry;
use super::tensor::Tensor;
use super::tile::{Shape, Tile, dims_of, index_of};
use super::{Argument, Program};
use fastrand::Rng;

/// Bounds the time that the evaluation takes.
const MOST_PRODUCTS: usize = 200_000;
/// Each is too long for one of some schedule's blocks, or too short.
const SIDES: &[usize] = &[1, 2, 3, 5, 8, 13, 17, 31, 33, 37, 64, 67, 131];

type Family = (fn(&mut Rng) -> Vec<Dim>, fn(&mut Generator) -> Option<Tile>);

const FAMILIES: [Family; 4] = [
    (matrix_dims, Generator::matrix_product),
    (convolution_dims, Generator::convolution),
    (matrix_dims, Generator::matrix_product),
    (attention_dims, Generator::attention),
];

pub fn program(seed: u64, name: String) -> Program {
    let (mut rng, (dims, body)) = (Rng::with_seed(seed), FAMILIES[seed as usize % FAMILIES.len()]);
    loop {
        let dims = dims(&mut rng);
        if dims.iter().flat_map(|dim| &dim.factors).product::<usize>() > MOST_PRODUCTS {
            continue;
        }
        let mut generator = Generator::with_dims(seed, rng.fork(), dims, None);
        let Some(tile) = body(&mut generator) else { continue };
        let mut shape: Shape = dims_of(&tile.shape).map(Some).collect();
        if rng.one_in(3) {
            rng.shuffle(&mut shape);
        }
        let element = generator.element_for(tile.ty);
        generator.add_tensor("Out", element, &shape);
        let program = generator.storing(tile, name.clone());
        if program.arguments.iter().all(|(_, argument)| is_telling(argument)) {
            return program;
        }
    }
}

/// Whether most of an output would show a wrong sum.
fn is_telling(argument: &Argument) -> bool {
    let Argument::Output(tensor, lanes) = argument else { return true };
    let stored = Vec::from_iter(indices(&tensor.shape()).map(|index| lanes[tensor.address(&index)]));
    stored.iter().filter(|lane| matches!(lane, Lane::Unknown) || lane.is_nan()).count() <= stored.len() / 4
}

fn dim(name: &'static str, whole: bool, extent: usize) -> Dim {
    Dim { name, whole, factors: vec![extent] }
}

/// It may be grouped from two axes.
fn batch(rng: &mut Rng) -> Dim {
    Dim { name: "B", whole: false, factors: rng.pick(&[&[1][..], &[1], &[2], &[3], &[2, 3]]).to_vec() }
}

fn matrix_dims(rng: &mut Rng) -> Vec<Dim> {
    let depth = match rng.u8(..24) {
        0 => 0,
        1..=4 => rng.usize(300..5000),
        _ => rng.pick(SIDES),
    };
    let mut dims = vec![batch(rng), dim("M", false, rng.pick(SIDES)), dim("N", rng.one_in(6), rng.pick(SIDES))];
    dims.push(dim("K", true, depth));
    dims.extend(rng.one_in(4).then(|| dim("L", true, rng.usize(1..=7))));
    dims
}

fn convolution_dims(rng: &mut Rng) -> Vec<Dim> {
    let mut dims = vec![dim("O", false, rng.pick(&SIDES[..9])), batch(rng), dim("C", true, rng.pick(&SIDES[..7]))];
    let rank = rng.pick(&[1, 2, 2, 2, 3]);
    dims.extend(["D", "H", "W"][3 - rank..].iter().map(|name| dim(name, false, rng.usize(1..=[70, 13, 5][rank - 1]))));
    dims
}

fn attention_dims(rng: &mut Rng) -> Vec<Dim> {
    let keys = if rng.one_in(6) { rng.usize(200..1500) } else { rng.pick(SIDES) };
    let [depth, width] = [(); 2].map(|()| rng.pick(&[1, 3, 4, 7, 8, 16, 19]));
    vec![
        batch(rng),
        dim("Q", false, rng.pick(SIDES)),
        dim("K", true, keys),
        dim("D", true, depth),
        dim("E", rng.bool(), width),
    ]
}

/// Whether at most two elements are large or not finite. Each of those spoils a whole row of sums.
fn is_tame(tensor: &Tensor) -> bool {
    tensor.buffer.iter().filter(|lane| lane.is_nan() || lane.to_f64().abs() > 50.0).count() <= 2
}

impl Generator {
    /// A new input with these dimensions in any order, and some work on its lanes.
    fn factor(&mut self, ty: Type, dims: &[usize]) -> Tile {
        let mut shape: Shape = dims.iter().copied().map(Some).collect();
        if self.rng.bool() {
            self.rng.shuffle(&mut shape);
        }
        if self.rng.one_in(8) {
            shape.insert(self.rng.usize(..=shape.len()), None);
        }
        let tile = loop {
            let element = self.element_for(ty);
            match self.add_tensor("In", element, &shape) {
                (param, tensor) if is_tame(&tensor) => break self.load(&param, &tensor),
                _ => self.params.pop(),
            };
        };
        if tile.ty != Type::U32 {
            return tile.converted(ty);
        }
        // As weights of four bits are unpacked.
        let unpack =
            |lane: Lane| lane.binary(">>", Lane::U32(1)).binary("&", Lane::U32(15)).cast(ty).binary("-", ty.of(8));
        tile.map(format!("((({} >> 1_u32) & 15_u32).cast::<{ty}>() - {})", tile.text, ty.of(8).literal()), ty, unpack)
    }

    /// Up to `most` steps such as a scale, a bias, a residual or a rectifier. It leaves room for two more tensors.
    fn by_lane(&mut self, mut tile: Tile, most: usize) -> Tile {
        for _ in 0..self.rng.usize(..=most) {
            let (op, ty, shape) = (self.rng.pick(&["*", "+", "-", "maximum"]), tile.ty, tile.shape.clone());
            let other = if self.params.len() < 4 && self.rng.bool() {
                let dims = Vec::from_iter(dims_of(&shape).filter(|_| !self.rng.one_in(3)));
                let other = self.factor(ty, &dims);
                self.reshaped(other, &shape)
            } else {
                let value = Lane::F32(self.rng.pick(&[-3.0, -1.5, 2.0, 2.25, 5.0])).cast(ty);
                self.tabulate(value.literal(), ty, &vec![], |_| value)
            };
            tile = self.binary(op, &tile, &other, ty, &shape);
        }
        tile
    }

    /// `dot`, or the broadcast product and the sums that it stands for.
    fn contraction(&mut self, a: &Tile, b: &Tile, summed: &[usize], lane: impl Fn(&Self, &Index) -> Lane) -> Tile {
        let mut all: Shape = dims_of(&a.shape).map(Some).collect();
        all.extend(dims_of(&b.shape).map(Some).filter(|axis| !a.shape.contains(axis)));
        let kept: Shape = dims_of(&all).filter(|dim| !summed.contains(dim)).map(Some).collect();
        let names = Vec::from_iter(summed.iter().map(|&dim| self.dims[dim].name));
        let text = if self.rng.one_in(4) {
            self.rng.shuffle(&mut all);
            let [a, b] = [a, b].map(|tile| self.reshaped(tile.clone(), &all).text);
            let sums = String::from_iter(names.iter().map(|name| format!(".sum::<{name}>()")));
            format!("({a} * {b}){sums}.to::<{}>()", self.show(&kept))
        } else {
            let names = if let [name] = names[..] { name.to_owned() } else { tuple(names.iter()) };
            format!("{}.dot::<{names}>({})", a.text, b.text)
        };
        self.tabulate(text, a.ty, &kept, |point| lane(self, point))
    }

    fn dot(&mut self, a: &Tile, b: &Tile, summed: &[usize]) -> Tile {
        let depths = self.points(&summed.iter().copied().map(Some).collect());
        self.contraction(a, b, summed, |_, point| {
            let term = |depth: &Index| {
                let point = std::array::from_fn(|dim| point[dim] + depth[dim]);
                a.at(&point).binary("*", b.at(&point))
            };
            lane::sum(&Vec::from_iter(depths.iter().map(term)), a.ty)
        })
    }

    fn matrix_product(&mut self) -> Option<Tile> {
        let ([batch, rows, columns], summed) = ([0, 1, 2], Vec::from_iter(3..self.dims.len()));
        let ty = if self.rng.one_in(8) { Type::I32 } else { Type::F32 };
        let shared = self.rng.pick(&[[1, 1], [1, 1], [1, 0], [0, 1]]);
        let [a, b] = [(shared[0], rows), (shared[1], columns)]
            .map(|(shared, side)| self.factor(ty, &[&[batch][..shared], &[side], &summed].concat()));
        let [a, b] = [a, b].map(|factor| self.by_lane(factor, 1));
        let product = self.dot(&a, &b, &summed);
        let product = self.by_lane(product, 2);
        if !self.dims[columns].whole {
            return Some(product);
        }
        let (product, name) = (self.bind(product), self.rng.pick(&["sum", "max"]));
        let total = self.fold_built_in(name, &self.along(&product, columns));
        Some(self.binary("-", &product, &total, ty, &product.shape))
    }

    /// An input that is not a tile.
    fn float_input(&mut self, shape: &str, factors: &[Vec<usize>]) -> Option<(String, Tensor)> {
        let element = self.rng.pick(&[Element::F32, Element::F32, Element::F16, Element::Bf16]);
        let tensor = Some(Tensor::random(&mut self.rng, element, factors, true)).filter(is_tame)?;
        Some((self.add_param(format!("In<{element}, {shape}>"), Argument::Input(tensor.clone())), tensor))
    }

    /// The dimensions are the output's channels, the batch, the input's channels, and those that the window slides along.
    fn convolution(&mut self) -> Option<Tile> {
        let (window, channels): (Shape, _) = ((1..self.dims.len()).map(Some).collect(), 2);
        let extents = Vec::from_iter(window.iter().map(|&axis| self.extent(axis)));
        let slides = Vec::from_iter((0..window.len()).map(|axis| axis >= 2));
        let geometry = Geometry::random(&mut self.rng, &extents, &slides, false);
        let taps: usize = geometry.each(|axis| axis.size).iter().product();
        if geometry.adaptive || taps * self.lanes(&window) * self.extent(Some(0)) > MOST_PRODUCTS {
            return None;
        }
        let mut factors = Vec::from_iter(geometry.each(|axis| axis.inputs).into_iter().map(|extent| vec![extent]));
        factors[0].clone_from(&self.dims[1].factors);
        let (x, input) = self.float_input(&format!("Rank<{}>", window.len()), &factors)?;

        let has_groups = self.rng.bool();
        let mut axes = Vec::from_iter(self.dims[..3].iter().map(|dim| (dim.name, dim.factors.clone())));
        if !has_groups {
            axes[1] = ("One", vec![1]);
        }
        axes.extend(geometry.axes[2..].iter().map(|axis| ("Tap", vec![axis.size])));
        let (names, factors): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let (w, weights) = self.float_input(&tuple(names.iter()), &factors)?;

        let param = self.add_param(format!("Window<{}>", self.show(&window)), Argument::Geometry(geometry.clone()));
        let border = self.rng.pick(&["", "", "Constant(0.0)", "Constant(0.0)", "Constant(1.5)", "Clamp", "Reflect"]);
        let outside = (!border.is_empty()).then_some(Lane::F32(if border == "Constant(1.5)" { 1.5 } else { 0.0 }));
        let mut windows = format!("{x}.windows({param})");
        windows.extend(outside.map(|_| format!(".border(Border::{border})")));
        let shift = Lane::F32(if self.rng.one_in(4) { 2.0 } else { 0.0 });
        if shift.to_f64() != 0.0 {
            windows = format!("({windows} - 2.0)");
        }
        let kept: Shape = (0..self.dims.len()).filter(|&dim| dim != channels).map(Some).collect();
        let text = match self.rng.one_in(4) {
            true => format!("({windows} * {w}.taps()).sum().sum::<C>().to::<{}>()", self.show(&kept)),
            false => format!("{windows}.dot::<C>({w}.taps())"),
        };
        let sums = self.tabulate(text, Type::F32, &kept, |point| {
            let (mut point, mut terms) = (*point, Vec::new());
            for channel in 0..self.extent(Some(channels)) {
                point[channels] = channel;
                for tap in geometry.taps(&index_of(&window, &point)) {
                    let at = [&[point[0], if has_groups { point[1] } else { 0 }, channel], &tap.number[2..]].concat();
                    let lane = geometry.source(&tap, border).map(|index| input.get(&index)).or(outside);
                    terms.extend(lane.map(|lane| lane.binary("-", shift).binary("*", weights.get(&at))));
                }
            }
            lane::sum(&terms, Type::F32)
        });
        Some(self.by_lane(sums, 2))
    }

    fn attention(&mut self) -> Option<Tile> {
        let [batch, queries, keys, depth, width] = [0, 1, 2, 3, 4];
        let shared = &[batch][..usize::from(!self.rng.one_in(4))];
        let q = self.factor(Type::F32, &[batch, queries, depth]);
        let [k, v] = [depth, width].map(|last| self.factor(Type::F32, &[shared, &[keys, last]].concat()));
        let (scores, scale) = (self.dot(&q, &k, &[depth]), Lane::F32(self.rng.pick(&[0.015625, 0.0625, 0.25])));
        let scores =
            scores.map(format!("({} * {})", scores.text, scale.literal()), Type::F32, |it| it.binary("*", scale));
        let scores = self.by_lane(scores, 1);
        let scores = self.bind(scores);
        let scores = self.masked(scores, [queries, keys]);

        let name = self.fresh_name();
        self.statements.push(format!("let {name} = ({0} - {0}.max::<K>()).exp();", scores.text));
        let divides_last = self.rng.one_in(3);
        let text = if divides_last { name.clone() } else { format!("({name} / {name}.sum::<K>())") };
        let result = self.contraction(&scores.clone().with_text(text), &v, &[keys], |this, point| {
            let at = |key| std::array::from_fn(|dim| if dim == keys { key } else { point[dim] });
            weighted_mean((0..this.extent(Some(keys))).map(|key| [&scores, &v].map(|tile| tile.at(&at(key)))))
        });
        let text = format!("({} / {name}.sum::<K>().to::<{}>())", result.text, self.show(&result.shape));
        Some(if divides_last { result.with_text(text) } else { result })
    }

    /// With minus infinity where a rule on the coordinates says, if one is chosen.
    fn masked(&mut self, scores: Tile, [queries, keys]: [usize; 2]) -> Tile {
        let ([q, k], reach) = (["Q", "K"].map(|dim| format!("{}.coord::<{dim}>()", scores.text)), self.rng.i64(1..40));
        let (condition, distances) = match self.rng.u8(..5) {
            0 => return scores,
            1 | 2 => (format!("{k}.le({q})"), 0..i64::MAX),
            3 => (format!("({q} + {reach}).ge({k})"), -reach..i64::MAX),
            _ => (format!("({k}.le({q}) & ({q} - {k}).lt({reach}))"), 0..reach),
        };
        let text = format!("{condition}.select({}, f32::NEG_INFINITY)", scores.text);
        let masked = self.tabulate(text, Type::F32, &scores.shape, |point| {
            let is_seen = distances.contains(&(point[queries] as i64 - point[keys] as i64));
            if is_seen { scores.at(point) } else { Lane::F32(f32::NEG_INFINITY) }
        });
        self.bind(masked)
    }
}

/// The mean of some values, by the softmax of their scores.
fn weighted_mean(pairs: impl Iterator<Item = [Lane; 2]>) -> Lane {
    let pairs = pairs.map(|pair| pair.iter().all(|lane| lane.is_exact()).then(|| pair.map(Lane::to_f64)));
    let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { return Lane::Unknown };
    let most = pairs.iter().fold(f64::NEG_INFINITY, |most, [score, _]| most.max(*score));
    let [mut total, mut sum, mut size] = [0.0; 3];
    for [score, value] in pairs {
        let weight = (score - most).exp();
        (total, sum, size) = (total + weight, sum + weight * value, size + weight * value.abs());
    }
    // Each exponential is allowed the error that it is anywhere else, and there is one on each side of the quotient.
    let error = 2e-4 * size / total + 1e-20;
    if error.is_finite() { Lane::Near((sum / total) as f32, error as f32) } else { Lane::Unknown }
}
