//! The examples as a library, so that tests can run each of them on every device.
//!
//! Each module is also a whole program: `cargo run --example saxpy`.

pub mod compact;
pub mod depthwise;
pub mod edges;
pub mod embedding;
pub mod equalize;
pub mod fused;
pub mod grade;
pub mod gravity;
pub mod group_norm;
pub mod integral;
pub mod kmeans;
pub mod life;
pub mod mandelbrot;
pub mod nbody;
pub mod recurrence;
pub mod resize;
pub mod saxpy;
pub mod sinkhorn;
pub mod ssim;
pub mod train;
pub mod welford;

/// Every kernel of the examples.
pub fn kernels() -> Vec<&'static tile_core::Kernel> {
    let forward = vec![
        compact::keep_above::kernel(),
        depthwise::depthwise::kernel(),
        edges::blur::kernel(),
        edges::brightness::kernel(),
        edges::sobel::kernel(),
        embedding::embed::kernel(),
        equalize::apply_curve::kernel(),
        equalize::histogram::kernel(),
        equalize::level_curve::kernel(),
        fused::pool_scale_silu::kernel(),
        grade::grade8::kernel(),
        grade::grade16::kernel(),
        gravity::gravity::kernel(),
        group_norm::group_norm::kernel(),
        integral::integral_image::kernel(),
        kmeans::assign_points::kernel(),
        kmeans::move_centres::kernel(),
        life::life::kernel(),
        mandelbrot::mandelbrot::kernel(),
        nbody::accelerate::kernel(),
        recurrence::recur::kernel(),
        resize::resize::kernel(),
        saxpy::saxpy::kernel(),
        sinkhorn::sinkhorn::kernel(),
        ssim::ssim::kernel(),
        train::cross_entropy::kernel(),
        train::descend::kernel(),
        train::relu::kernel(),
        welford::welford::kernel(),
    ];
    [forward, train::cross_entropy::backward_kernels(), train::relu::backward_kernels()].concat()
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
#[doc = include_str!("../docs/gradients.md")]
mod gradients {}

#[cfg(doctest)]
#[doc = include_str!("../docs/integration.md")]
mod integration {}

#[cfg(doctest)]
#[doc = include_str!("../docs/export.md")]
mod export {}

#[cfg(test)]
mod tests {
    use tile_core::{Explanation, Geometry, Lowering, Result, Tensor, explain};
    use tile_test_support::{devices, gpus};

    macro_rules! on_every_device {
        ($($example:ident)*) => {$(
            #[test]
            fn $example() {
                devices().iter().for_each(|device| crate::$example::run(device).unwrap());
            }
        )*};
    }

    on_every_device!(depthwise embedding fused grade gravity group_norm life mandelbrot nbody);
    on_every_device!(resize saxpy sinkhorn ssim welford);
    on_every_device!(compact equalize integral kmeans recurrence train);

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

    /// The one launch of `work`.
    fn explained(work: impl FnOnce() -> Result<()>) -> Explanation {
        let (launched, mut explanations) = explain(work);
        launched.unwrap();
        assert_eq!(explanations.len(), 1);
        explanations.remove(0)
    }

    #[test]
    fn gravity_has_no_temporary() -> Result<()> {
        for (device, count) in gpus().iter().flat_map(|device| [(device, 300), (device, 65_536)]) {
            let (bodies, mut out) = (Tensor::zeros(device, [count, 3])?, Tensor::zeros(device, [count, 3])?);
            let launch = || crate::gravity::gravity::launch(device, &bodies, &bodies, &mut out);
            assert!(explained(|| device.prepare(launch)).temporaries.is_empty());
        }
        Ok(())
    }

    #[test]
    fn sinkhorn_has_little_wgsl() -> Result<()> {
        // One pass starts the loop, two make a turn, and one stores the result.
        let bytes = Vec::from_iter(crate::sinkhorn::sinkhorn::kernel().wgsl().iter().map(String::len));
        assert!(bytes.len() <= 4 && bytes.iter().all(|&bytes| bytes < 20_000), "its modules have {bytes:?} bytes");

        let device = &tile_core::__private::dry_h100()?;
        let (x, mut out) = (Tensor::zeros(device, [64, 4, 4])?, Tensor::zeros(device, [64, 4, 4])?);
        let launched = explained(|| crate::sinkhorn::sinkhorn::launch(device, &x, &mut out)).modules.concat().len();
        assert!(launched < 20_000, "a launch runs {launched} bytes");
        Ok(())
    }

    #[test]
    fn ssim_hands_on_one_word_for_each_window() -> Result<()> {
        let device = &tile_core::__private::dry_h100()?;
        let (pictures, weights) = (Tensor::zeros(device, [4, 1080, 1920])?, Tensor::zeros(device, [1, 11, 11])?);
        let (window, mut out) = (Geometry::sliding([1, 11, 11]), Tensor::zeros(device, [4])?);
        let launch = explained(|| crate::ssim::ssim::launch(device, &pictures, &pictures, window, &weights, &mut out));
        let temporaries = Vec::from_iter(launch.temporaries.iter().map(|temporary| temporary.bytes));
        assert_eq!(temporaries, [4 * 4 * 1070 * 1910]);
        let lowerings = Vec::from_iter(launch.passes.iter().map(|schedule| schedule.lowering()));
        assert_eq!(lowerings, [Lowering::Direct, Lowering::Split]);
        Ok(())
    }
}
