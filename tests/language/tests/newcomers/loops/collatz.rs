use crate::*;

#[tile_kernel]
fn collatz<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|start| {
        let (mut n, mut steps) = (start % 100 + 1, 0);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        steps
    }));
}

#[test]
fn agrees() {
    let next = |&n: &u32| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let plain = |start: u32| std::iter::successors(Some(start % 100 + 1), next).count() as u32 - 1;
    by_lane(&words(), |d, x, y| collatz::launch(d, x, y), plain);
}
