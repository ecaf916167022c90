//! Copies to and from textures. Those of buffers move numbers, but a texture has only whole pixels.

use super::{RawView, Storage, Strided, View, ViewMut};
use crate::{DType, Grid, In, Layout, Out, Result, f16, scope, tile_kernel};

macro_rules! copies {
    ($($name:ident: $dtype:ident $pixel:tt;)*) => {
        $(
            #[tile_kernel]
            fn $name<N: Grid>(x: In<$pixel, (N,)>, out: Out<$pixel, (N,)>) {
                out.store(x.load());
            }
        )*

        /// The views have one shape, and one of them is of a texture.
        pub(super) fn copy(dtype: DType, views: [(RawView, Strided); 2]) -> Result<()> {
            let [source, out] = views.map(|(view, place)| RawView { place: place.flattened(1), ..view });
            let device = &out.storage.device;
            match dtype {
                $(DType::$dtype => $name::launch(device, View::new(source), ViewMut::new(out)),)*
                _ => unreachable!("a texture's pixels are of no other type"),
            }
        }
    };
}

copies! {
    copy_f32: F32 f32;
    copy_f32x4: F32X4 [f32; 4];
    copy_f16x4: F16X4 [f16; 4];
    copy_u8x4: U8X4 [u8; 4];
}

/// Fills `buffer` with the pixels of a view, and gives their place there.
pub(super) fn unload(dtype: DType, texture: &Storage, place: Strided, buffer: &Storage) -> Result<Strided> {
    let dense = Strided::dense(place.shape(), Layout::ChannelsFirst);
    let view = |storage, place| (RawView { storage, place: Ok(place) }, place);
    // A read is no launch of the caller's, to be pinned or explained.
    scope::outside(|| copy(dtype, [view(texture, place), view(buffer, dense)])).map(|()| dense)
}
