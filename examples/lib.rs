//! The examples as a library, so that tests can run each of them on every device.
//!
//! Each module is also a whole program: `cargo run --example saxpy`.

pub mod depthwise;
pub mod edges;
pub mod embedding;
pub mod fused;
pub mod group_norm;
pub mod life;
pub mod resize;
pub mod saxpy;
pub mod ssim;
pub mod welford;

/// Every kernel of the examples.
pub fn kernels() -> Vec<&'static tile_core::Kernel> {
    vec![
        depthwise::depthwise::kernel(),
        edges::blur::kernel(),
        edges::brightness::kernel(),
        edges::sobel::kernel(),
        embedding::embed::kernel(),
        fused::pool_scale_silu::kernel(),
        group_norm::group_norm::kernel(),
        life::life::kernel(),
        resize::resize::kernel(),
        saxpy::saxpy::kernel(),
        ssim::ssim::kernel(),
        welford::welford::kernel(),
    ]
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
mod language {}

#[cfg(doctest)]
#[doc = include_str!("../docs/integration.md")]
mod integration {}

#[cfg(test)]
mod tests {
    use tile_test_support::devices;

    macro_rules! on_every_device {
        ($($example:ident)*) => {$(
            #[test]
            fn $example() {
                devices().iter().for_each(|device| crate::$example::run(device).unwrap());
            }
        )*};
    }

    on_every_device!(depthwise embedding fused group_norm life resize saxpy ssim welford);

    #[test]
    fn edges() {
        for device in devices() {
            let folder = tempfile::tempdir().unwrap();
            crate::edges::run(device, &crate::edges::discs(), folder.path()).unwrap();
            let edges = image::open(folder.path().join("edges.png")).unwrap().into_luma8();
            assert_eq!(edges.get_pixel(0, 0).0, [0], "the background is flat");
            assert!(edges.pixels().any(|pixel| pixel.0[0] > 200), "the discs have rims");
        }
    }
}
