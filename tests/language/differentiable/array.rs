//! The lanes of a tile, by the names of its dimensions.

/// Windows have the first four, and weights bring the last.
pub const DIMS: [&str; 5] = ["N", "C", "H", "W", "O"];

/// A bit for each.
pub type Dims = u32;
/// An index along each, or an extent.
pub type Point = [usize; DIMS.len()];

pub fn each(dims: Dims) -> impl DoubleEndedIterator<Item = usize> {
    (0..DIMS.len()).filter(move |dim| dims >> dim & 1 == 1)
}

pub fn shape(dims: Dims) -> String {
    format!("({})", String::from_iter(each(dims).map(|dim| format!("{},", DIMS[dim]))))
}

/// Row-major.
pub fn index(dims: Dims, extents: Point, point: Point) -> usize {
    each(dims).fold(0, |index, dim| index * extents[dim] + point[dim])
}

pub fn moved(mut point: Point, dim: usize, index: usize) -> Point {
    point[dim] = index;
    point
}

pub struct Array {
    dims: Dims,
    extents: Point,
    pub elements: Vec<f64>,
}

impl Array {
    pub fn new(dims: Dims, extents: Point, mut lane: impl FnMut(Point) -> f64) -> Self {
        let point = |mut index: usize| {
            let mut point = Point::default();
            for dim in each(dims).rev() {
                (point[dim], index) = (index % extents[dim], index / extents[dim]);
            }
            point
        };
        let count = each(dims).map(|dim| extents[dim]).product();
        Self { dims, extents, elements: (0..count).map(|index| lane(point(index))).collect() }
    }

    pub fn at(&self, point: Point) -> f64 {
        self.elements[index(self.dims, self.extents, point)]
    }

    pub fn along(&self, point: Point, dim: usize) -> Vec<f64> {
        (0..self.extents[dim]).map(|index| self.at(moved(point, dim, index))).collect()
    }
}
