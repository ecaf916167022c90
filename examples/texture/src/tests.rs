//! The example is about sharing an adapter, so these need one.

use super::*;
use std::cell::Cell;
use tile_test_support::{gpus, save_launches};

#[test]
fn the_picture_is_the_one_that_the_cpu_makes() -> Result<()> {
    if gpus().is_empty() {
        return Ok(());
    }
    let (folder, cpu, mut renderer) = (tempfile::tempdir()?, Device::cpu(), Renderer::new()?);
    let path = folder.path().join("bloom.png");
    write_picture(&path)?;
    let picture = image::open(path)?.into_rgba8();

    let (drawn, launches) = tile_core::explain(|| renderer.draw(1.0));
    save_launches(&drawn.map(|()| launches)?);
    let blank = |levels: &[Picture]| levels.iter().map(|it| Tensor::zeros(&cpu, it.shape()).unwrap()).collect();
    let mut bloom = Bloom { down: blank(&renderer.bloom.down), up: blank(&renderer.bloom.up) };
    let mut screen = Tensor::zeros(&cpu, renderer.screen.shape())?;
    bloom.apply(&renderer.frame.to_device(&cpu)?, 1.0, &mut screen)?;
    let srgb = |it: f32| if it <= 0.003_130_8 { 12.92 * it } else { 1.055 * it.powf(1.0 / 2.4) - 0.055 };
    for (&byte, &light) in picture.iter().zip(screen.to_vec()?.as_flattened()) {
        // Half a step, and a little for the levels, which are halves.
        assert!((f32::from(byte) - 255.0 * srgb(light)).abs() < 0.8, "{byte} stands for {light}");
    }
    // Two squares of one colour, beside the red lamp and far from it.
    let [near, far] = [(150, 110), (30, 230)].map(|(x, y)| picture.get_pixel(x, y).0[0]);
    assert!(near > far + 30, "nothing glows: {near} and {far}");
    Ok(())
}

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
}

struct Counter;

impl log::Log for Counter {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("tile_core")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) && record.args().to_string().starts_with("making a") {
            MADE.set(MADE.get() + 1);
        }
    }

    fn flush(&self) {}
}

#[test]
fn a_frame_that_repeats_makes_no_buffer_or_bind_group() -> Result<()> {
    if gpus().is_empty() {
        return Ok(());
    }
    log::set_logger(&Counter).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let (mut renderer, mut pixels) = (Renderer::new()?, vec![[0; 4]; (WIDTH * HEIGHT) as usize]);
    let mut frame = |exposure| {
        renderer.draw(exposure).unwrap();
        renderer.bytes.read_into(&mut pixels).unwrap();
        (MADE.take(), pixels[0][0])
    };
    let [first, second, third] = [1.0, 2.0, 4.0].map(&mut frame);
    assert!(first.0 > 2 * LEVELS as usize && (second.0, third.0) == (0, 0), "{first:?}, {second:?}, {third:?}");
    assert!(first.1 < second.1 && second.1 < third.1, "each frame has its own exposure");
    Ok(())
}
