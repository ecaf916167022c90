//! Sums of products that are cut into pieces, and the memory that they take.

use super::memory::peak_bytes;
use super::*;

/// One program has all of it.
#[tile_kernel]
fn spelled_out<M: Whole, N: Whole, K: Whole>(a: In<f32, (M, One, K)>, b: In<f32, (One, N, K)>, out: Out<f32, (M, N)>) {
    out.store((a.load() * b.load()).sum::<K>());
}

#[test]
fn a_long_and_deep_product_takes_the_memory_of_its_tensors() {
    let [m, n, k] = [515, 40, 600];
    let (a, b) = (scrambled::<f32>(&[m, 1, k]), scrambled::<f32>(&[1, n, k]));
    let mut found = Vec::new();
    let bytes = peak_bytes(|| found = written(&[m, n], |cpu, out| spelled_out::launch(cpu, &a, &b, out)));
    assert!(bytes < 2 << 20, "{bytes} bytes");
    let (a, b) = (a.to_vec().unwrap(), b.to_vec().unwrap());
    for index in (0..m * n).step_by(7) {
        let sum: f32 = a[index / n * k..][..k].iter().zip(&b[index % n * k..]).map(|(a, b)| a * b).sum();
        assert_eq!(found[index], sum, "at {index}");
    }
}

/// Added one after another, these would be rounded from 2²⁴ on.
#[test]
fn a_deep_product_is_summed_as_a_tree() {
    let (depth, a, b) = (1 << 20, tensor(&[1], &[17.0]), tensor(&[1], &[1.0]));
    let found = written(&[6, 6], |cpu, out| {
        spelled_out::launch(cpu, a.broadcast([6, 1, depth]), b.broadcast([1, 6, depth]), out)
    });
    assert_eq!(found, [17.0 * depth as f32; 36]);
}

#[tile_kernel]
fn unnormalised_attention<Q: Grid, K: Whole, D: Whole, E: Grid>(
    q: In<f32, (Q, D)>,
    k: In<f32, (K, D)>,
    v: In<f32, (K, E)>,
    out: Out<f32, (Q, E)>,
) {
    out.store(q.load().dot::<D>(k.load()).dot::<K>(v.load()));
}

#[test]
fn attention_holds_the_scores_of_a_few_queries() {
    let (queries, keys, one) = (1024, 8192, tensor(&[1], &[1.0]));
    let bytes = peak_bytes(|| {
        let (q, k) = (one.broadcast([queries, 2]), one.broadcast([keys, 2]));
        let found = written(&[queries, 2], |cpu, out| unnormalised_attention::launch(cpu, q, k.clone(), k, out));
        assert!(found.iter().all(|&sum| sum == 2.0 * keys as f32));
    });
    assert!(bytes < (queries * keys * 4 / 3) as isize, "{bytes} bytes");
}

#[tile_kernel]
fn conv1d<O: Grid, C: Whole, N: Grid>(
    x: In<f32, Rank<2>>,
    window: Window<(C, N)>,
    weights: In<f32, (O, C, Tap)>,
    out: Out<f32, (O, N)>,
) {
    out.store(x.windows(window).dot::<C>(weights.taps()));
}

#[test]
fn a_convolution_is_not_unfolded() {
    let [outputs, channels, length, size] = [3, 40, 3000, 51];
    let (x, w) = (scrambled::<f32>(&[channels, length]), scrambled::<f32>(&[outputs, channels, size]));
    let (window, mut found) = (Geometry::sliding([1, size]).pad([0, 25]), Vec::new());
    let bytes =
        peak_bytes(|| found = written(&[outputs, length], |cpu, out| conv1d::launch(cpu, &x, &window, &w, out)));
    assert!(bytes < (channels * length * size * 4 / 4) as isize, "{bytes} bytes");
    let (x, w) = (x.to_vec().unwrap(), w.to_vec().unwrap());
    for index in (0..outputs * length).step_by(11) {
        let term = |tap: usize| {
            let at = (index % length + tap % size).checked_sub(25).filter(|&at| at < length)?;
            Some(x[tap / size * length + at] * w[index / length * channels * size + tap])
        };
        assert_eq!(found[index], (0..channels * size).filter_map(term).sum::<f32>(), "at {index}");
    }
}
