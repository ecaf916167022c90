use super::kernels;
use crate::Axes;
use crate::operator::{checked, wrong_shape};
use tile_core::{Layout, Num, Result, Shape, Tensor, View, ViewMut};

/// How often each of `0..bins` occurs in `x`, which has any shape. Other values are left out.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [5], &[2, 0, 2, -1, 3])?;
/// assert_eq!(tile_kernels::bincount(&x, 3)?.to_vec()?, [1, 0, 2]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn bincount<'a>(x: impl Into<View<'a, i32>>, bins: usize) -> Result<Tensor<i32>> {
    let x = x.into();
    let mut out = Tensor::zeros(x.device(), [bins])?;
    count(x, out.as_view_mut())?;
    Ok(out)
}

/// [`bincount`], written to `out`, which has an element for each bin.
pub fn bincount_into<'a, 'b>(x: impl Into<View<'a, i32>>, out: impl Into<ViewMut<'b, i32>>) -> Result<()> {
    let (x, mut out) = (x.into(), out.into());
    let (_, shape) = (x.shape()?, out.shape()?);
    if shape.len() != 1 {
        return Err(wrong_shape("out", &shape, "of rank 1"));
    }
    out.fill(0)?;
    count(x, out)
}

fn count(x: View<i32>, out: ViewMut<i32>) -> Result<()> {
    let axes = Vec::from_iter(0..x.shape()?.len());
    kernels::bincount::launch(x.device(), x.group(&[&axes]), out)
}

/// The shape that [`index_select`] gives, and that [`index_add`] takes as its source, or why it would be refused.
pub fn index_select_shape(input: impl AsRef<[usize]>, axis: isize, index: impl AsRef<[usize]>) -> Result<Shape> {
    Ok(Indexing::new(Shape::new(input)?, axis, Shape::new(index)?)?.selected)
}

/// The slices of `x` along `axis` that `index` names, which has one axis. An index that is negative or past the end
/// gives zeros.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [2, 2], &[1, 2, 3, 4])?;
/// let index = Tensor::from_slice(&Device::cpu(), [3], &[1, 7, 0])?;
/// assert_eq!(tile_kernels::index_select(&x, 0, &index)?.to_vec()?, [3, 4, 0, 0, 1, 2]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn index_select<'a, 'i, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
) -> Result<Tensor<T>> {
    let (x, index) = (x.into(), index.into());
    let mut out = Tensor::zeros(x.device(), index_select_shape(x.shape()?, axis, index.shape()?)?)?;
    index_select_into(x, axis, index, &mut out)?;
    Ok(out)
}

/// [`index_select`], written to `out`.
pub fn index_select_into<'a, 'i, 'b, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, index) = (x.into(), index.into());
    let indexing = Indexing::new(x.shape()?, axis, index.shape()?)?;
    let out = checked("out", out.into(), indexing.selected)?.group(&indexing.groups());
    let copy = if indexing.suits(&x) { None } else { Some(x.to_layout(Layout::ChannelsFirst)?) };
    let x = copy.as_ref().map_or(x, Tensor::as_view);
    kernels::index_select::launch(x.device(), x.group(&indexing.groups()), index.group(&[&[0], &[]]), out)
}

/// `x`, with each slice of `source` along `axis` added to the one that `index` names. An index may repeat, and one that is
/// negative or past the end is left out. Floats are summed in `f32` or better, and in any order, so the last bits can differ
/// between runs.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let cpu = Device::cpu();
/// let (x, index) = (Tensor::from_slice(&cpu, [2], &[10, 20])?, Tensor::from_slice(&cpu, [3], &[1, 1, 2])?);
/// let source = Tensor::from_slice(&cpu, [3], &[1, 2, 4])?;
/// assert_eq!(tile_kernels::index_add(&x, 0, &index, &source)?.to_vec()?, [10, 23]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn index_add<'a, 'i, 's, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
    source: impl Into<View<'s, T>>,
) -> Result<Tensor<T>> {
    let x = x.into();
    let mut out = Tensor::zeros(x.device(), x.shape()?)?;
    index_add_into(x, axis, index, source, &mut out)?;
    Ok(out)
}

/// [`index_add`], written to `out`.
pub fn index_add_into<'a, 'i, 's, 'b, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
    source: impl Into<View<'s, T>>,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, index, source) = (x.into(), index.into(), source.into());
    let indexing = Indexing::new(x.shape()?, axis, index.shape()?)?;
    let (mut out, selected) = (checked("out", out.into(), x.shape()?)?, indexing.selected);
    if source.shape()? != selected {
        let allowed = format_args!("{selected}, as `x` is but for the length of `index`");
        return Err(wrong_shape("source", &source.shape()?, allowed));
    }
    if !indexing.suits(&View::from(&out)) {
        return out.copy_from(&index_add(x, axis, index, source)?);
    }
    out.copy_from(&x)?;
    let groups = indexing.groups();
    kernels::index_add::launch(x.device(), source.group(&groups), index.group(&[&[0], &[]]), out.group(&groups))
}

/// An axis that has been checked against the shapes of a tensor and of its indices.
struct Indexing {
    /// The axes before it, itself, and those after it.
    axes: [Vec<usize>; 3],
    selected: Shape,
}

impl Indexing {
    fn new(input: Shape, axis: isize, index: Shape) -> Result<Self> {
        let &[axis] = Axes::from(axis).over(&input)?.groups()[1] else {
            return Err(wrong_shape("x", &input, "of rank 1 or more"));
        };
        let &[count] = &*index else { return Err(wrong_shape("index", &index, "of rank 1")) };
        let selected = Shape::new([&input[..axis], &[count], &input[axis + 1..]].concat())?;
        Ok(Self { axes: [0..axis, axis..axis + 1, axis + 1..input.len()].map(Vec::from_iter), selected })
    }

    fn groups(&self) -> [&[usize]; 3] {
        self.axes.each_ref().map(Vec::as_slice)
    }

    /// Whether each group has one stride, as a tensor needs that is indexed at run time.
    fn suits<T: Num>(&self, view: &View<T>) -> bool {
        let joined = view.clone().group(&self.groups()).shape();
        joined.and_then(|shape| view.clone().reshape(shape).shape()).is_ok()
    }
}
