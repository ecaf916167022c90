use super::*;
use tile_abi::WindowAxis;

type Line<V> = Tile<V, (A,)>;

fn pool<T: Element, U: Element>(
    x: &View<T>,
    geometry: &Geometry,
    f: impl Fn(Windows<T::Value, (A, B, C)>) -> Tile<U::Value, (A, B, C)> + Sync,
) -> Vec<U> {
    let shape = geometry.output_shape(x.shape().unwrap()).unwrap();
    output("in:___ window:abc out:abc", vec![Argument::input(x.clone()), Argument::geometry(geometry)], &shape, |p| {
        p.output::<U, (A, B, C)>(2).store(f(p.input::<T, Rank<3>>(0).windows(p.window(1))));
    })
}

fn slide<U: Element>(
    x: &[f32],
    geometry: &Geometry,
    f: impl Fn(Windows<f32, (A,)>) -> Line<U::Value> + Sync,
) -> Vec<U> {
    let (shape, x) = (geometry.output_shape([x.len()]).unwrap(), tensor(&[x.len()], x));
    output("in:_ window:a out:a", vec![input(&x), Argument::geometry(geometry)], &shape, |p| {
        p.output::<U, (A,)>(2).store(f(p.input::<f32, Rank<1>>(0).windows(p.window(1))));
    })
}

/// The row-major positions of each window's taps, wrapped around the input or else skipped outside it.
fn positions(axes: &[WindowAxis], wrap: bool) -> Vec<Vec<usize>> {
    axes.iter().fold(vec![vec![0]], |windows, axis| {
        let extent = axis.extent as i64;
        let along = |output| {
            let taps = (0..axis.taps(output)).map(move |tap| axis.start(output) + (tap * axis.dilation) as i64);
            taps.filter(|at| wrap || (0..extent).contains(at)).map(|at| at.rem_euclid(extent) as usize)
        };
        let extend = |window: &[usize], output| {
            window.iter().flat_map(|outer| along(output).map(move |at| outer * axis.extent + at)).collect()
        };
        windows.iter().flat_map(|window| (0..axis.outputs).map(|output| extend(window, output))).collect()
    })
}

#[test]
fn windows_agree_with_a_list_of_their_taps() {
    let far = 500_000_000;
    let geometries = [
        Geometry::sliding([1, 3, 3]).pad([0, 1, 1]),
        Geometry::sliding([2, 3, 2])
            .stride([1, 2, 3])
            .dilation([2, 1, 3])
            .pad_ends([0, 2, 1], [1, 0, 2])
            .ceil_mode(true),
        Geometry::sliding([1, 2, 40]).stride([2, 9, 7]).dilation([1, 5, 2]).pad([0, 7, 90]),
        Geometry::sliding([1, 2, 2]).stride([1, far, 2]).dilation([1, 1, far]).pad_ends([0, far, far], [0, far, 0]),
        Geometry::adaptive([7, 9, 4]),
        Geometry::adaptive([1, 1, 1]),
    ];
    let x = scrambled::<f16>(&[5, 61, 131]);
    for x in [x.as_view(), x.view([131, 61, 5]).permute([2, 1, 0]).slice(1, 1..).step(2, 2)] {
        let values: Vec<_> = x.to_vec().unwrap().into_iter().map(f16::to_f32).collect();
        for geometry in &geometries {
            let axes = geometry.over(&x.shape().unwrap()).unwrap();
            let (skipped, wrapped) = (positions(&axes, false), positions(&axes, true));
            let check = |name, found: Vec<i32>, windows: &[Vec<usize>], expected: &dyn Fn(&[usize]) -> i32| {
                assert!(found.into_iter().eq(windows.iter().map(|taps| expected(taps))), "{name} {geometry:?}");
            };
            let sum = |taps: &[usize]| taps.iter().map(|&at| values[at] as i32).sum();
            let best = |taps: &[usize]| taps.iter().copied().min_by_key(|&at| -values[at] as i32);
            check("sum", pool(&x, geometry, |w| w.sum().cast::<i32>()), &skipped, &sum);
            check("wrap", pool(&x, geometry, |w| w.border(Border::Wrap).cast::<i32>().sum()), &wrapped, &sum);
            check("count", pool(&x, geometry, |w| w.count()), &skipped, &|taps| taps.len() as i32);
            let argmax = pool(&x, geometry, |w| w.argmax(Nan::Propagate).1);
            check("argmax", argmax, &skipped, &|taps| best(taps).map_or(-1, |at| at as i32));
            let below_max = pool(&x, geometry, |w| (w.border(Border::Clamp) + w - w.max()).cast::<i32>().sum());
            check("tile operand", below_max, &skipped, &|taps| {
                2 * sum(taps) - best(taps).map_or(0, |at| values[at] as i32) * taps.len() as i32
            });
        }
    }
}

#[test]
fn borders_say_what_is_outside() {
    let first_taps = |x: &[f32], border: Option<Border<f32>>| {
        slide::<f32>(x, &Geometry::sliding([2]).pad([3]), |w| border.map_or(w, |border| w.border(border)).at([0]))
    };
    let x = [1.0, 2.0, 3.0];
    assert_eq!(first_taps(&x, None), [0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 0.0, 0.0]);
    assert_eq!(first_taps(&x, Some(Border::Constant(9.0))), [9.0, 9.0, 9.0, 1.0, 2.0, 3.0, 9.0, 9.0]);
    assert_eq!(first_taps(&x, Some(Border::Clamp)), [1.0, 1.0, 1.0, 1.0, 2.0, 3.0, 3.0, 3.0]);
    assert_eq!(first_taps(&x, Some(Border::Reflect)), [2.0, 3.0, 2.0, 1.0, 2.0, 3.0, 2.0, 1.0]);
    assert_eq!(first_taps(&[4.0], Some(Border::Reflect)), [4.0; 6]);
    assert_eq!(first_taps(&[], Some(Border::Wrap)), [0.0; 5]);
}

#[test]
fn nan_is_propagated_or_ignored() {
    let (nan, lowest) = (f32::NAN, f32::NEG_INFINITY);
    let x = [nan, 1.0, nan, nan, 2.0, 2.0, lowest, lowest];
    let pairs = Geometry::sliding([2]).stride([2]).pad_ends([0], [2]);
    for (rule, values, positions) in [
        (Nan::Propagate, [nan, nan, 2.0, lowest, lowest], [0, 3, 4, 6, -1]),
        (Nan::Ignore, [1.0, nan, 2.0, lowest, lowest], [1, 3, 4, 6, -1]),
    ] {
        assert_same(&slide::<f32>(&x, &pairs, |w| w.max_with(rule)), &values);
        assert_same(&slide::<f32>(&x, &pairs, |w| -(w * -1.0).min_with(rule)), &values);
        assert_same(&slide::<f32>(&x, &pairs, |w| w.argmax(rule).0), &values);
        assert_eq!(slide::<i32>(&x, &pairs, |w| w.argmax(rule).1), positions);
    }
}
