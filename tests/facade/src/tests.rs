//! The macros work in a crate whose manifest does not name `tile-core`.

use tile_test_support::tile::prelude::*;

mod without_prelude {
    use tile_test_support::tile;

    #[tile::tile_fn(crate = tile)]
    pub fn twice(x: f32) -> f32 {
        x * 2.0
    }
}

#[tile_fn]
fn next(x: f32) -> f32 {
    x + 1.0
}

#[tile_kernel(gradient)]
fn scale<N: Grid>(x: InOut<f32, (N,)>, #[cfg(miri)] extra: f32) {
    x.store(x.load().map(without_prelude::twice).map(next));
}

#[test]
fn a_kernel_launches() {
    for device in tile_test_support::devices() {
        let mut x = Tensor::from_slice(device, [2], &[1.0, 2.0]).unwrap();
        scale::launch(device, &mut x).unwrap();
        assert_eq!(x.to_vec().unwrap(), [3.0, 5.0]);
        let mut dx = Tensor::zeros(device, [2]).unwrap();
        scale::backward(device, &x, &x, Some(dx.as_view_mut())).unwrap();
        assert_eq!(dx.to_vec().unwrap(), [6.0, 10.0]);
    }
}
