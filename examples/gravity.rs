//! The pull on each body from all the others: a reduction inside another, with no memory for the pairs.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel]
pub fn gravity<Body: Grid, Other: Whole, Axis: Whole>(
    bodies: In<f32, (Body, Axis)>,
    others: In<f32, (Other, Axis)>,
    out: Out<f32, (Body, Axis)>,
) {
    let towards = others.load() - bodies.load().to::<(Body, Other, Axis)>();
    let softened = (towards * towards).sum::<Axis>() + 0.01;
    out.store((towards / (softened * softened.sqrt())).sum::<Other>());
}

const BODIES: usize = 300;

pub fn run(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let places: Vec<f32> = (0..BODIES * 3).map(|_| f32::from(random.i8(..)) / 16.0).collect();
    let bodies = Tensor::from_slice(device, [BODIES, 3], &places)?;
    let mut pulls = Tensor::zeros(device, [BODIES, 3])?;

    gravity::launch(device, &bodies, &bodies, &mut pulls)?;

    let pulls = pulls.to_vec()?;
    pulls.iter().enumerate().for_each(|(index, &pull)| check_pull(&places, index, pull));
    println!("the pull on the first body is {:?} on {device}", &pulls[..3]);
    Ok(())
}

/// Compares one element of the output with a plain loop.
pub fn check_pull(places: &[f32], index: usize, pull: f32) {
    let term = |other: &[f32]| {
        let towards = [0, 1, 2].map(|axis| f64::from(other[axis] - places[index / 3 * 3 + axis]));
        towards[index % 3] / (towards.iter().map(|it| it * it).sum::<f64>() + 0.01).powf(1.5)
    };
    let (sum, size) = places.chunks(3).map(term).fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
    assert!((f64::from(pull) - sum).abs() <= 1e-5 * size, "pull {index} is {pull}, and not {sum}");
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
