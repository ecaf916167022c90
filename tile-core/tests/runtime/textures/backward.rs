//! Textures as the arguments of `backward`.

use super::wgpu::TextureFormat::R32Float;
use super::wgpu::TextureUsages;
use super::{BOTH, INPUT, Picture, SHAPE, floats, noise, on_each_adapter, refused};
use tile_core::Result;
use tile_core::prelude::*;

/// Its gradients take transposed windows, the positions of maxima, and a picture as weights.
#[tile_kernel(gradient)]
fn sharpen<H: Grid, W: Grid>(x: In<f32, (H, W)>, weights: In<f32, (Tap, Tap)>, out: Out<f32, (H, W)>) {
    let taps = x.around([1, 1]);
    out.store((taps * weights.taps()).sum() + taps.max() * x.load());
}

#[tile_kernel(gradient)]
fn tint<H: Grid, W: Grid>(x: In<f32, (H, W)>, table: In<f32, Rank<2>>, out: Out<f32, (H, W)>) {
    out.store(x.load() * table.gather([out.coord::<H>() / 2, out.coord::<W>() / 2]));
}

#[test]
fn backward_reads_and_writes_textures() {
    // Small whole numbers, whose sums are exact in any order.
    let digits = |base: u8| Vec::from_iter(noise(SHAPE[0] * SHAPE[1]).map(|it| f32::from(it % base)));
    let gradients = |x: &Tensor<f32>, dy: &Tensor<f32>, dx: &mut Tensor<f32>| -> Result<_> {
        let (device, weights) = (x.device(), Tensor::from_vec(x.device(), [3, 3], floats(9))?);
        let (mut dw, mut dtable) = (Tensor::zeros(device, [3, 3])?, Tensor::zeros(device, SHAPE)?);
        sharpen::backward(device, x, &weights, dy, Some(dx.as_view_mut()), Some(dw.as_view_mut()))?;
        tint::backward(device, x, x, dy, None, Some(dtable.as_view_mut()))?;
        Ok([dw.to_vec()?, dtable.to_vec()?])
    };
    let [x, dy, mut dx] = [11, 7, 1].map(|base| Tensor::from_vec(&Device::cpu(), SHAPE, digits(base)).unwrap());
    let expected = (gradients(&x, &dy, &mut dx).unwrap(), dx.to_vec().unwrap());
    on_each_adapter(|device| {
        let [x, dy, dx] = [11, 7, 5].map(|base| Picture::new(device, R32Float, SHAPE, BOTH).holding(&digits(base)));
        assert_eq!((gradients(&x.tensor(), &dy.tensor(), &mut dx.tensor())?, dx.read()), expected);
        Ok(())
    });
}

#[test]
fn backward_refuses_a_texture_before_anything_is_written() {
    on_each_adapter(|device| {
        let values = floats(SHAPE[0] * SHAPE[1]);
        let [x, other, dx] = [(); 3].map(|()| Picture::new(device, R32Float, SHAPE, BOTH).holding(&values));
        let buffer = || Tensor::<f32>::zeros(device, SHAPE).unwrap();
        let backward = |x: &Picture, dx: &Picture, mut dtable: Tensor<f32>| {
            let (mut dx, dtable) = (dx.tensor(), Some(dtable.as_view_mut()));
            tint::backward(device, &x.tensor(), &buffer(), &buffer(), Some(dx.as_view_mut()), dtable)
        };
        refused(backward(&x, &dx, other.tensor()), "`table_gradient` is a texture, but must be in a buffer");
        refused(backward(&x, &x, buffer()), "an output's texture is bound twice");
        let [unreadable, unwritable] =
            [TextureUsages::STORAGE_BINDING, INPUT].map(|usage| Picture::new(device, R32Float, SHAPE, usage));
        refused(backward(&unreadable, &dx, buffer()), "`x` is a texture that cannot be read");
        refused(backward(&x, &unwritable, buffer()), "`x_gradient` is a texture that cannot be written");
        assert!([x, other, dx].iter().all(|picture| picture.read::<f32>() == values));
        Ok(())
    });
}
