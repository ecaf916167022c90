//! The WGSL that some kernels become, under one lowering each.
//!
//! `INSTA_UPDATE=always` writes the snapshots anew.

/// The first line of `source` is the attribute's arguments.
fn snapshot(lowering: &str, source: &str) {
    let (attribute, item) = source.split_once('\n').unwrap();
    let descriptor = tile_compiler::compile(attribute.parse().unwrap(), item.parse().unwrap()).unwrap();
    let passes = descriptor.variants.iter().flat_map(|variant| variant.programs[0].passes.iter().enumerate());
    let wgsl = String::from_iter(passes.map(|(index, pass)| {
        let module = pass.modules.iter().find(|module| module.lowering == lowering).unwrap();
        format!("// ---- pass {index}, {lowering} ----\n{}\n", module.wgsl)
    }));
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(&*descriptor.name, format!("{item}\n\n{wgsl}"));
    });
}

#[test]
fn lane_by_lane() {
    snapshot(
        "direct",
        "T = [f32, f16]
fn saxpy<T: Float, N: Grid>(a: f32, x: In<T, (N,)>, y: InOut<T, (N,)>) {
    y.store(a * x.load() + y.load());
}",
    );
}

#[test]
fn a_window_with_flags() {
    snapshot(
        "staged",
        "
fn average<H: Grid, W: Grid>(x: In<f32, Rank<2>>, window: Window<(H, W)>, padded: bool, out: Out<f32, (H, W)>) {
    let taps = x.windows(window);
    let count = if padded { taps.padded_count() } else { taps.count() };
    out.store(taps.sum() / count.cast::<f32>());
}",
    );
}

#[test]
fn a_weighted_window_with_a_border() {
    snapshot(
        "rows",
        "
fn blur<H: Grid, W: Grid>(x: In<u8, (H, W)>, weights: In<f32, (Tap, Tap)>, out: Out<u8, (H, W)>) {
    let taps = x.around([2, 2]).border(Border::Reflect).cast::<f32>();
    out.store((taps * weights.taps()).sum().round().cast::<u8>());
}",
    );
}

#[test]
fn dependent_folds() {
    snapshot(
        "cooperative",
        "
fn softmax<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    let x = x.load();
    let e = (x - x.max::<Col>()).exp();
    out.store(e / e.sum::<Col>());
}",
    );
}

#[test]
fn two_passes_and_a_custom_fold() {
    snapshot(
        "split",
        "
fn widest_row<Row: Whole, Col: Whole>(x: In<i32, (Row, Col)>, out: Out<i32, ()>) {
    let pairs = x.load().map(|lane| (lane, lane));
    let (low, high) = pairs.reduce::<Col>((i32::MAX, i32::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1))).unzip();
    out.store((high - low).argmax::<Row>());
}",
    );
}

#[test]
fn a_scan_and_a_fold_of_it() {
    snapshot(
        "scan",
        "
fn deepest_debt<Row: Grid, Col: Whole>(x: In<i32, (Row, Col)>, out: Out<i32, (Row,)>) {
    out.store(x.load().cumsum::<Col>().min::<Col>());
}",
    );
}

#[test]
fn a_histogram() {
    snapshot(
        "scatter",
        "
fn histogram<N: Grid, Bins: Whole>(x: In<i32, (N,)>, counts: Scatter<u32, (Bins,)>) {
    counts.add([x.load()], 1);
}",
    );
}
