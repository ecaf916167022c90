use super::*;
use std::cell::Cell;
use std::sync::Mutex;

fn each<T: Element, U: Element>(x: &[T], f: impl Fn(Tile<T::Value, (A,)>) -> Tile<U::Value, (A,)> + Sync) -> Vec<U> {
    output("in:a out:a", vec![input(&tensor(&[x.len()], x))], &[x.len()], |p| {
        p.output::<U, (A,)>(1).store(f(p.input::<T, _>(0).load()));
    })
}

#[test]
fn integers_wrap_and_never_panic() {
    let x = [i32::MIN, 7];
    assert_eq!(each::<_, i32>(&x, |x| x / -1), [i32::MIN, -7]);
    assert_eq!(each::<_, i32>(&x, |x| x / 0 + x % 0 + x % splat(-1)), x);
    assert_eq!(each::<_, i32>(&x, |x| (-x).abs() << 33), [0, 14]);
    assert_eq!(each::<_, i32>(&x, |x| (1 - x).clamp(5, 3)), [3, 3]);
}

#[test]
fn casts_round_to_their_target() {
    let x = [-1.5, 257.0, f32::NAN];
    assert_eq!(each::<_, u32>(&x, |x| x.cast::<u8>()), [0, 255, 0]);
    assert_eq!(each::<_, u32>(&x, |x| x.cast::<u32>().cast::<u8>()), [0, 1, 0]);
    assert_eq!(each::<_, u8>(&x, |x| x.cast::<i64>().cast::<u32>()), [255, 1, 0]);
    assert_same(&each::<_, f32>(&x, |x| x.cast::<bf16>()), &[-1.5, 256.0, f32::NAN]);
}

#[test]
fn the_first_nan_or_extreme_wins_along_a_dimension() {
    let argmin = |x: Tensor<f32>| {
        output::<i32>("in:ar out:a", vec![input(&x)], &[2], |p| {
            p.output::<i32, (A,)>(1).store(p.input::<f32, (A, R)>(0).load().argmin::<R>());
        })
    };
    let mut x = vec![1.0; 80];
    (x[13], x[20], x[41], x[57], x[60]) = (0.0, 0.0, 0.0, f32::NAN, f32::NAN);
    assert_eq!(argmin(tensor(&[2, 40], &x)), [13, 17]);
    assert_eq!(argmin(tensor(&[2, 0], &[])), [-1, -1]);
}

#[test]
fn a_tile_that_is_repeated_is_reduced_at_its_full_length() {
    let (x, long) = (tensor(&[2], &[1, 2]), scrambled::<i32>(&[50_000]));
    let found = output::<i32>("in:a in:r out:a", vec![input(&x), input(&long)], &[2], |p| {
        p.output::<i32, (A,)>(2).store(p.input::<i32, (A,)>(0).load().to::<(R, A)>().sum::<R>());
    });
    assert_eq!(found, [50_000, 100_000]);
}

#[test]
fn long_chains_of_large_tiles_are_computed_once() {
    let x = tensor(&[1, 40_000], &[1; 40_000]);
    let found = output::<i32>("in:ar out:a", vec![input(&x)], &[1], |p| {
        let tile = (0..100).fold(p.input::<i32, (A, R)>(0).load(), |tile, _| tile * tile);
        p.output::<i32, (A,)>(1).store(tile.sum::<R>());
    });
    assert_eq!(found, [40_000]);
}

#[test]
fn gather_falls_back_out_of_range() {
    let (x, rows) = (tensor(&[2, 4], &[0, 1, 2, 3, 4, 5, 6, 7]), tensor(&[5], &[1, -1, 2, 0, 0]));
    let found = output::<i32>("in:__ in:a out:a", vec![input(&x), input(&rows)], &[5], |p| {
        let (rows, out) = (p.input::<i32, (A,)>(1).load(), p.output::<i32, (A,)>(2));
        out.store(p.input::<i32, Rank<2>>(0).gather([rows, out.coord::<A>()], -9));
    });
    assert_eq!(found, [4, -9, -9, 3, -9]);
}

#[test]
fn tiles_and_windows_print_as_nested_lists() {
    let (x, printed) = (tensor(&[2, 2], &[1, 2, 3, 4]), Mutex::new(String::new()));
    output::<i32>("in:ab out:ab", vec![input(&x)], &[2, 2], |p| {
        let x = p.input::<i32, (A, B)>(0);
        *printed.lock().unwrap() = format!("{:?}\n{:?}", x.load(), x.around([0, 1]));
    });
    let tile = "Tile(A 0..2, B 0..2)\n[[1, 2],\n [3, 4]]";
    let windows = "Windows(A 0..2, B 0..2)\n[[[_, 1, 2],\n  [1, 2, _]],\n\n [[_, 3, 4],\n  [3, 4, _]]]";
    assert_eq!(printed.into_inner().unwrap(), format!("{tile}\n{windows}"));
}

#[test]
#[should_panic = "outside the program that it belongs to"]
fn a_tile_cannot_outlive_its_program() {
    thread_local!(static KEPT: Cell<Option<Tile<i32, (A,)>>> = const { Cell::new(None) });
    for _ in 0..2 {
        each::<_, i32>(&[1], |x| KEPT.replace(Some(x)).unwrap_or(x));
    }
}

#[test]
fn an_output_that_programs_would_share_is_refused() {
    let (x, mut out) = (tensor(&[2, 2], &[0; 4]), tensor(&[2], &[0; 2]));
    let error = launch("in:ab out:a", &[input(&x), Argument::output(out.as_view_mut())], |_| {}).unwrap_err();
    assert_eq!(error.to_string(), r#"the `Grid` dimension that `p1` lacks is "B", but must be in every output"#);
}
