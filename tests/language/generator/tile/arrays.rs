//! Tensors whose elements are arrays.

use super::super::Argument;
use super::super::choice::{Choose, Index, list};
use super::super::kernel::Generator;
use super::super::lane::{Element, Lane, Type};
use super::super::layout::Geometry;
use super::super::reduce::built_in;
use super::super::tensor::Tensor;
use super::{Shape, Tile, dims_of, index_of};

/// Each size of element, and each kind of number.
const ARRAYS: &[(Element, usize)] = &[
    (Element::I8, 2),
    (Element::U8, 3),
    (Element::U8, 4),
    (Element::Bf16, 2),
    (Element::I16, 3),
    (Element::U16, 4),
    (Element::F16, 4),
    (Element::U32, 2),
    (Element::F32, 3),
    (Element::F32, 4),
    (Element::I32, 4),
];

/// One item of each element of an input.
struct Channel {
    name: String,
    tensor: Tensor,
    item: usize,
}

impl Channel {
    fn get(&self, index: &[usize]) -> Lane {
        self.tensor.get(&[&index[..self.tensor.steps().1.len()], &[self.item]].concat())
    }

    /// The method that takes it from lanes or taps.
    fn text(&self) -> String {
        format!(".map(|items| items[{}] as {})", self.item, self.tensor.element.lane())
    }
}

/// A number as an item of a lane.
fn item(element: Element, text: &str) -> String {
    if element.is_narrow_integer() { format!("{text} as {element}") } else { text.to_owned() }
}

impl Generator {
    fn array_for(&mut self, ty: Type) -> (Element, usize) {
        let fitting = self.rng.any(ARRAYS.iter().copied().filter(|(element, _)| element.lane() == ty));
        fitting.unwrap_or_else(|| self.rng.pick(ARRAYS))
    }

    fn add_channel(&mut self, ty: Type, shape: &str, extents: &[usize]) -> Option<Channel> {
        let array = self.has_room_for_tensor().then(|| self.array_for(ty))?;
        let tensor = Tensor::of_arrays(&mut self.rng, array, extents, true);
        let name = self.add_param(format!("In<{}, {shape}>", tensor.ty()), Argument::Input(tensor.clone()));
        Some(Channel { name, tensor, item: self.rng.usize(..array.1) })
    }

    /// A lane for a channel's tensor, and that channel of it.
    fn array_constant(&mut self, channel: &Channel) -> (String, Lane) {
        let element = channel.tensor.element;
        let items = Vec::from_iter((0..channel.tensor.channels()).map(|_| self.scalar(element.lane())));
        let (text, value) = (list(items.iter().map(|(text, _)| item(element, text))), items[channel.item].1);
        (format!("[{text}]"), if element.is_narrow_integer() { element.cast(value) } else { value })
    }

    /// One channel of an input, by a load, through windows, or by `gather`.
    pub(super) fn of_arrays(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let mut own: Shape = dims_of(shape).map(Some).collect();
        if self.rng.one_in(4) {
            self.rng.shuffle(&mut own);
        }
        if self.rng.one_in(4) {
            return self.gathered_arrays(ty, shape, depth);
        }
        let extents = Vec::from_iter(own.iter().map(|&axis| self.extent(axis)));
        let channel = self.add_channel(ty, &self.show(&own), &extents)?;
        if !own.is_empty() && self.rng.bool() {
            return Some(self.pooled_arrays(&channel, &own, &extents));
        }
        let text = format!("{}.load(){}", channel.name, channel.text());
        Some(self.tabulate(text, channel.tensor.element.lane(), &own, |point| channel.get(&index_of(&own, point))))
    }

    fn gathered_arrays(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let length = self.rng.pick(&[0, 5, 9, 13]);
        let channel = self.add_channel(ty, "Rank<1>", &[length])?;
        let (index, (constant, fallback)) = (self.tile(Type::I32, shape, depth), self.array_constant(&channel));
        let text = format!("{}.gather([{}], {constant}){}", channel.name, index.text, channel.text());
        Some(index.map(text, channel.tensor.element.lane(), |lane| match lane.integer().map(usize::try_from) {
            Some(Ok(index)) if index < length => channel.get(&[index]),
            Some(_) => fallback,
            None => Lane::Unknown,
        }))
    }

    fn pooled_arrays(&mut self, channel: &Channel, shape: &Shape, extents: &[usize]) -> Tile {
        let slides = Vec::from_iter(dims_of(shape).map(|dim| self.dims[dim].factors.len() == 1));
        let geometry = Geometry::random(&mut self.rng, extents, &slides, true);
        let (ty, fold) = (channel.tensor.element.lane(), self.rng.pick(&["sum", "max", "min"]));
        let border = self.rng.pick(&["", "", "Constant", "Clamp", "Reflect", "Wrap"]);
        let (bordered, outside) = match border {
            "" => (String::new(), None),
            "Constant" => {
                let (constant, value) = self.array_constant(channel);
                (format!(".border(Border::Constant({constant}))"), Some(value))
            }
            _ => (format!(".border(Border::{border})"), None),
        };
        let radii = list(geometry.each(|axis| axis.before));
        let text = format!("{}.around([{radii}]){bordered}{}.{fold}()", channel.name, channel.text());
        self.tabulate(text, ty, shape, |point| {
            let taps = geometry.taps(&index_of(shape, point)[..shape.len()]);
            let lane = |tap| geometry.source(tap, border).map(|index: Index| channel.get(&index)).or(outside);
            built_in(fold, &Vec::from_iter(taps.iter().filter_map(lane)), ty)
        })
    }

    /// Now and then adds an output of arrays, with the shape of another, and the statement that stores to it.
    pub fn store_arrays(&mut self, shape: &Shape) {
        if !self.rng.one_in(4) {
            return;
        }
        let (array @ (element, length), at) = (self.rng.pick(ARRAYS), self.params.len());
        let extents = Vec::from_iter(shape.iter().map(|&axis| self.extent(axis)));
        let tensor = Tensor::of_arrays(&mut self.rng, array, &extents, false);
        let ty = format!("Out<{}, {}>", tensor.ty(), self.show(shape));
        let name = self.add_param(ty, Argument::Output(tensor.clone(), Vec::new()));
        let tiles = [2, 0].map(|depth| self.tile(element.lane(), shape, depth));
        let sources = Vec::from_iter((0..length).map(|_| self.rng.usize(..2)));
        let items = list(sources.iter().map(|&source| item(element, ["p", "q"][source])));
        self.statements
            .push(format!("{name}.store({}.zip({}).map(|(p, q)| [{items}]));", tiles[0].text, tiles[1].text));
        let expected = tensor.stored(|index| tiles[sources[index[shape.len()]]].at_index(shape, index));
        self.params[at].argument = Argument::Output(tensor, expected);
    }
}
