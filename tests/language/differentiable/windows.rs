//! Windows: their geometry, borders and weights, and the ways to reduce them.

use super::array::{Dims, Point, moved, shape};
use super::tiles::{greatest, least};
use super::{Argument, Generator, Values};
use fastrand::Rng;

const OWN: Dims = 0b1111;
const BROUGHT: Dims = 1 << 4;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub extent: usize,
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pads: [usize; 2],
}

impl Axis {
    fn around(extent: usize, radius: usize) -> Self {
        Self { extent, size: 2 * radius + 1, stride: 1, dilation: 1, pads: [radius; 2] }
    }

    fn room(self) -> Option<usize> {
        (self.extent + self.pads[0] + self.pads[1]).checked_sub((self.size - 1) * self.dilation + 1)
    }
}

/// Along `N`, `C`, `H` and `W`. An adaptive one has `size` outputs along the last two.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub axes: [Axis; 4],
    pub is_adaptive: bool,
    is_transposed: bool,
}

impl Geometry {
    /// Over an input of these extents.
    pub fn random(rng: &mut Rng, extents: [usize; 4]) -> Self {
        let mut sliding = |extent| loop {
            let [size, stride, dilation] = [3, 3, 2].map(|most| rng.usize(1..=most));
            let axis = Axis { extent, size, stride, dilation, pads: [0, 1].map(|_| rng.usize(..=2)) };
            if axis.room().is_some_and(|room| room / stride < 4) {
                break axis;
            }
        };
        let axes = [Axis::around(extents[0], 0), Axis::around(extents[1], 0), sliding(extents[2]), sliding(extents[3])];
        Self { axes, is_adaptive: rng.usize(..6) == 0, is_transposed: false }
    }

    pub fn outputs(&self) -> [usize; 4] {
        let outputs = |axis: Axis| axis.room().unwrap() / axis.stride + 1;
        [0, 1, 2, 3]
            .map(|axis| if self.is_adaptive && axis > 1 { self.axes[axis].size } else { outputs(self.axes[axis]) })
    }

    fn positions(&self, axis: usize, output: usize) -> Vec<i64> {
        let Axis { extent, size, stride, dilation, pads } = self.axes[axis];
        match self.is_adaptive {
            true => ((output * extent / size) as i64..((output + 1) * extent).div_ceil(size) as i64).collect(),
            false => (0..size).map(|tap| (output * stride + tap * dilation) as i64 - pads[0] as i64).collect(),
        }
    }

    /// The numbers of each tap along `H` and `W`, and the element that it reads, if any.
    fn taps(&self, at: Point, border: &str) -> Vec<([usize; 2], Option<usize>)> {
        let [_, channels, height, width] = self.axes.map(|axis| axis.extent);
        if self.is_transposed {
            let (plane, [.., rows, columns]) = (at[0] * channels + at[1], self.outputs());
            let holding = |window: usize| {
                let point = [at[0], at[1], window / columns, window % columns, 0];
                let taps = Self { is_transposed: false, ..*self }.taps(point, border).into_iter();
                let own = taps.filter(move |(_, place)| *place == Some((plane * height + at[2]) * width + at[3]));
                own.map(move |(tap, _)| (tap, Some(plane * rows * columns + window)))
            };
            return (0..rows * columns).flat_map(holding).collect();
        }
        let mut taps = Vec::new();
        for (row, &y) in self.positions(2, at[2]).iter().enumerate() {
            for (column, &x) in self.positions(3, at[3]).iter().enumerate() {
                let place = inside(y, height, border).zip(inside(x, width, border));
                taps.push(([row, column], place.map(|(y, x)| ((at[0] * channels + at[1]) * height + y) * width + x)));
            }
        }
        taps
    }
}

fn inside(position: i64, extent: usize, border: &str) -> Option<usize> {
    let last = extent as i64 - 1;
    let position = match border {
        "Clamp" => position.clamp(0, last),
        "Wrap" => position.rem_euclid(last + 1),
        "Reflect" => last - (position.rem_euclid((2 * last).max(1)) - last).abs(),
        _ => position,
    };
    (0..=last).contains(&position).then_some(position as usize)
}

/// What goes with a tap, from its numbers and its element.
type Other = Box<dyn Fn(&Values, Point, [usize; 2], Option<usize>) -> f64>;

impl Generator {
    pub fn windows(&mut self) {
        let (extents, radii) = (self.extents, [0, 0, self.rng.usize(..=1), self.rng.usize(..=2)]);
        let around = Geometry {
            axes: [0, 1, 2, 3].map(|axis| Axis::around(extents[axis], radii[axis])),
            is_adaptive: false,
            is_transposed: false,
        };
        let (geometry, ty, open) = match self.rng.usize(..5) {
            1 => {
                let own = Geometry::random(&mut self.rng, [0, 1, 2, 3].map(|axis| extents[axis]));
                let (window, _) = (self.param("Window<(N, C, H, W)>", Argument::Geometry(own)), self.load_along(OWN));
                (Geometry { is_transposed: true, ..own }, "In<f32, Rank<4>>", format!("transposed_windows({window})"))
            }
            0 => (around, "In<f32, (N, C, H, W)>", format!("around({radii:?})")),
            _ => {
                let window = self.param("Window<(N, C, H, W)>", Argument::Geometry(self.geometry));
                (self.geometry, "In<f32, Rank<4>>", format!("windows({window})"))
            }
        };
        self.declared |= OWN;
        let borders = ["", "", "", "Constant(0.25)", "Constant(0.0)", "Clamp", "Reflect", "Wrap"];
        let border = if geometry.is_adaptive { "" } else { borders[self.rng.usize(..borders.len())] };
        let open = if border.is_empty() { open } else { format!("{open}.border(Border::{border})") };
        let (input_shape, outside) = (
            if geometry.is_transposed { geometry.outputs() } else { geometry.axes.map(|axis| axis.extent) }.to_vec(),
            0.25 * f64::from(border == borders[3]),
        );
        let (x, input) = self.input(ty, input_shape.clone());
        let read = move |values: &Values, input: usize, place: Option<usize>| {
            place.map_or(outside, |at| values.inputs[input][at])
        };

        let (mut dims, mut text) = (OWN, format!("{x}.{open}"));
        let (operand, other): (_, Other) = match self.rng.usize(..if geometry.is_adaptive { 3 } else { 6 }) {
            0 => (None, Box::new(move |values, _, _, place| read(values, input, place))),
            1 => {
                let (y, second) = self.input(ty, input_shape);
                (Some(format!("{y}.{open}")), Box::new(move |values, _, _, place| read(values, second, place)))
            }
            2 => {
                let tile = self.operand();
                let tile = if self.tiles[tile].dims & BROUGHT == 0 { tile } else { self.load_along(0b0110) };
                (
                    Some(format!("t{tile}.to::<{}>()", shape(OWN))),
                    Box::new(move |values, at, _, _| values.tiles[tile].at(at)),
                )
            }
            _ => {
                let has = [self.rng.bool(), self.rng.usize(..4) == 0, self.rng.bool(), self.rng.usize(..4) > 0, true];
                let names = ["O", "N", "C", "Tap", "Tap"]
                    .into_iter()
                    .zip(has)
                    .map(|(name, has)| if has { name } else { "One" });
                let sizes = [extents[4], extents[0], extents[1], geometry.axes[2].size, geometry.axes[3].size];
                let (sizes, first) =
                    ([0, 1, 2, 3, 4].map(|axis| if has[axis] { sizes[axis] } else { 1 }), usize::from(!has[0]));
                dims |= BROUGHT * Dims::from(has[0]);
                self.declared |= dims;
                let ty = format!("In<f32, ({})>", Vec::from_iter(names.skip(first)).join(", "));
                let (name, weights) = self.input(&ty, sizes[first..].to_vec());
                let weight = move |values: &Values, at: Point, [row, column]: [usize; 2], _| {
                    let indices = [at[4], at[0], at[1], row, column].into_iter().zip(sizes);
                    values.inputs[weights][indices.fold(0, |index, (own, size)| index * size + own % size)]
                };
                (Some(format!("{name}.taps()")), Box::new(weight))
            }
        };
        let (formula, combine) = if self.rng.bool() { self.scalar_formula() } else { ("", (|a, b| a * b) as _) };
        let combine = match (operand, formula) {
            (None, "") => |a, _| a,
            (operand, _) => {
                text = match (operand, formula) {
                    (Some(operand), "") => format!("({text} * {operand})"),
                    (Some(operand), _) => format!("{text}.zip({operand}).map(|(a, b)| {formula})"),
                    (None, _) => format!("{text}.map(|a| {{ let b = a; {formula} }})"),
                };
                combine
            }
        };
        let taps = move |values: &Values, at: Point| {
            let taps = geometry.taps(at, border).into_iter().filter(|(_, place)| place.is_some() || !border.is_empty());
            Vec::from_iter(
                taps.map(|(tap, place)| {
                    (tap, place, combine(read(values, input, place), other(values, at, tap, place)))
                }),
            )
        };
        self.reduce_taps(geometry, (&format!("{x}.{open}"), &text), dims, taps);
    }

    /// `plain` are the same windows before anything was done to them.
    fn reduce_taps(
        &mut self,
        geometry: Geometry,
        (plain, text): (&str, &str),
        dims: Dims,
        taps: impl Fn(&Values, Point) -> Vec<([usize; 2], Option<usize>, f64)> + 'static,
    ) {
        let kind = self.rng.usize(..if geometry.is_adaptive { 7 } else { 8 });
        let kind = if geometry.is_transposed { [0, 1, 4, 5][kind % 4] } else { kind };
        if kind == 7 {
            let chosen = [2, 3].map(|axis| self.rng.usize(..geometry.axes[axis].size));
            let centre = |axis: usize| if plain.contains("around") { geometry.axes[axis].pads[0] as i64 } else { 0 };
            let offsets = [0, 0, 0, chosen[0] as i64 - centre(2), chosen[1] as i64 - centre(3)];
            let text = format!("{text}.at({:?})", &offsets[usize::from(dims == OWN)..]);
            self.define(dims, &text, move |values, at| {
                taps(values, at).iter().filter(|it| it.0 == chosen).map(|it| it.2).sum()
            });
            return;
        }
        let taps = std::rc::Rc::new(taps);
        let own = taps.clone();
        let lanes = move |values: &Values, at| Vec::from_iter(own(values, at).into_iter().map(|(.., lane)| lane));
        let sum = |lanes: Vec<f64>| lanes.iter().sum::<f64>();
        let channels = self.extents[1];
        match kind {
            0 => self.define(dims, &format!("{text}.sum()"), move |values, at| sum(lanes(values, at))),
            1 => self
                .define(dims, &format!("{text}.reduce(0.0, |a, b| b + a)"), move |values, at| sum(lanes(values, at))),
            2 => self.define(dims, &format!("{text}.max()"), move |values, at| greatest(&lanes(values, at))),
            3 => {
                self.define(dims, &format!("{text}.argmin(Nan::Ignore).0"), move |values, at| least(&lanes(values, at)))
            }
            4 if geometry.is_transposed => {
                let shares = format!("{plain}.window_count().map(|count| count as f32 + 1.0)");
                let count = move |at: Point, window: usize| {
                    let [.., rows, columns] = geometry.outputs();
                    let point = [at[0], at[1], window / columns % rows, window % columns, 0];
                    let taps = Geometry { is_transposed: false, ..geometry }.taps(point, "");
                    taps.iter().filter(|(_, place)| place.is_some()).count() as f64 + 1.0
                };
                self.define(dims, &format!("({text} / {shares}).sum()"), move |values, at| {
                    taps(values, at).iter().map(|(_, place, lane)| lane / count(at, place.unwrap())).sum()
                })
            }
            4 => self.define(dims, &format!("{text}.sum() / {plain}.count().cast::<f32>()"), move |values, at| {
                sum(lanes(values, at))
                    / geometry.taps(at, "").iter().filter(|(_, place)| place.is_some()).count() as f64
            }),
            _ => self.define(dims & !0b10, &format!("{text}.sum().sum::<C>()"), move |values, at| {
                (0..channels).map(|channel| sum(lanes(values, moved(at, 1, channel)))).sum()
            }),
        };
    }
}
