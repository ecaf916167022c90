//! Type aliases of every kind of lane, in every place.

use crate::check;
use crate::helpers::Weight;
use tile_core::prelude::*;

type Label = u32;
type Channel = u8;
type Pixel = [Channel; 4];
type Half = f16;
type Pair = (Label, bool);
type Offset = i32;

#[derive(Clone, Copy, TileValue)]
struct Shift {
    by: Label,
    flip: bool,
}

#[tile_fn]
fn shifted(label: Label, shift: Shift) -> Pair {
    ((label - shift.by) / 2, shift.flip)
}

#[tile_kernel]
fn relabel<N: Grid>(x: In<Label, (N,)>, shift: Shift, last: Label, out: Out<Label, (N,)>) {
    out.store(x.load().map(|label| {
        let (label, flip): Pair = shifted(label, shift);
        if flip { Label::MAX - label } else { Label::min(label, last) }
    }));
}

#[test]
fn aliases_of_integers_are_elements_parameters_and_fields() {
    let launch =
        |flip| move |device: &Device, x: &_, out: &mut _| relabel::launch(device, x, Shift { by: 2, flip }, 9, out);
    check(&[0_u32, 7], launch(false), &[9_u32, 2]);
    check(&[0_u32, 7], launch(true), &[1 << 31, u32::MAX - 2]);
}

#[tile_fn]
fn green(pixel: Pixel) -> Channel {
    pixel[1]
}

#[tile_kernel]
fn greens<N: Grid>(x: In<Pixel, (N,)>, gain: Weight, out: Out<Half, (N,)>) {
    out.store(x.load().map(|pixel| (green(pixel) as Offset - 300) as Channel as Weight * gain).cast::<Half>());
}

#[test]
fn aliases_of_arrays_and_narrow_types_and_one_of_another_file() {
    let expected = [-88.0, -428.0].map(f16::from_f32);
    check(&[[0_u8, 88, 0, 0], [1, 2, 3, 4]], |device, x, out| greens::launch(device, x, -2, out), &expected);
}

/// Its name means another type here.
mod inner {
    use tile_core::prelude::*;

    type Label = i32;

    #[tile_kernel]
    pub fn halve<N: Grid>(x: In<Label, (N,)>, out: Out<Label, (N,)>) {
        out.store(x.load() / 2);
    }
}

#[test]
fn the_nearest_declaration_counts() {
    check(&[-8, 5], |device, x, out| inner::halve::launch(device, x, out), &[-4, 2]);
}
