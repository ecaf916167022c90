//! One step of bodies under each other's gravity, written with a vector struct and functions of it.

use tile_core::Result;
use tile_core::prelude::*;

#[derive(Clone, Copy, TileValue)]
struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

const ZERO: Vec3 = Vec3 { x: 0.0, y: 0.0, z: 0.0 };
pub const SOFTENING: f32 = 0.01;

#[tile_fn]
fn add(a: Vec3, b: Vec3) -> Vec3 {
    Vec3 { x: a.x + b.x, y: a.y + b.y, z: a.z + b.z }
}

#[tile_fn]
fn scaled(v: Vec3, by: f32) -> Vec3 {
    Vec3 { x: v.x * by, y: v.y * by, z: v.z * by }
}

/// A body is its place and then its mass.
#[tile_fn]
fn pull(on: [f32; 4], [x, y, z, mass]: [f32; 4]) -> Vec3 {
    let towards = Vec3 { x: x - on[0], y: y - on[1], z: z - on[2] };
    let nearness = (towards.x * towards.x + towards.y * towards.y + towards.z * towards.z + SOFTENING).rsqrt();
    scaled(towards, mass * nearness * nearness * nearness)
}

#[tile_kernel]
pub fn accelerate<Body: Grid, Other: Whole>(
    bodies: In<[f32; 4], (Body, One)>,
    others: In<[f32; 4], (Other,)>,
    time: f32,
    velocities: InOut<[f32; 3], (Body, One)>,
) {
    let change = scaled(pull(bodies.load(), others.load()).reduce::<Other>(ZERO, add), time);
    velocities.store(velocities.load().zip(change).map(|([x, y, z], by)| [x + by.x, y + by.y, z + by.z]));
}

const BODIES: usize = 300;

pub fn scatter(count: usize) -> Vec<[f32; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| [(); 4].map(|()| random.f32() * 4.0)).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let given = scatter(BODIES);
    let bodies = Tensor::from_slice(device, [BODIES], &given)?;
    let mut velocities = Tensor::zeros(device, [BODIES, 1])?;

    accelerate::launch(device, bodies.view([BODIES, 1]), &bodies, 0.5, &mut velocities)?;

    let velocities = velocities.to_vec()?;
    given.iter().zip(&velocities).for_each(|(&body, &velocity)| check(&given, body, 0.5, velocity));
    println!("the first body moves at {:?} on {device}", velocities[0]);
    Ok(())
}

/// Compares the velocity of a body that started at rest with a plain loop's.
pub fn check(bodies: &[[f32; 4]], body: [f32; 4], time: f32, velocity: [f32; 3]) {
    for (axis, found) in velocity.into_iter().enumerate() {
        let term = |other: &[f32; 4]| {
            let towards = [0, 1, 2].map(|axis| f64::from(other[axis] - body[axis]));
            let squared = towards.iter().map(|it| it * it).sum::<f64>() + f64::from(SOFTENING);
            towards[axis] * f64::from(other[3] * time) / squared.powf(1.5)
        };
        let (sum, size) = bodies.iter().map(term).fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        assert!((f64::from(found) - sum).abs() <= 1e-5 * size, "a velocity is {found}, and not {sum}");
    }
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
