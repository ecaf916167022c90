use crate::*;

#[tile_kernel]
fn box_blur<const R: usize, N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.around([R]).border(Border::Clamp).sum() / (2 * R + 1) as f32);
}

#[test]
fn agrees() {
    let x = ramp(-1.0, 3.0);
    let mean = |i: usize| (i..i + 5).map(|j| x[j.saturating_sub(2).min(x.len() - 1)]).sum::<f32>() / 5.0;
    whole(&x, |d, x, y| box_blur::launch::<2>(d, x, y), &Vec::from_iter((0..x.len()).map(mean)));
}
