use crate::*;

#[derive(Clone, Copy)]
struct Body {
    position: f32,
    velocity: f32,
}

#[tile_kernel]
fn spring<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|position| {
        let mut body = Body { position, velocity: 1.0 };
        body.velocity -= 0.1 * body.position;
        body.position + 0.1 * body.velocity
    }));
}

#[test]
fn agrees() {
    by_lane(&ramp(-1.0, 1.0), |d, x, y| spring::launch(d, x, y), |x| x + 0.1 * (1.0 - 0.1 * x));
}
