//! The macro validates a body with one choice of fragments. This validates the others: every way to hold a buffer of
//! every type, and every lowering with and without subgroups.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use tile_abi::{
    AccessMode, BufferKind, Configuration, Constants, DType, Descriptor, Dialect, IndexedBy, Pass, Sharing,
};

fn compile(attribute: &str, item: &str) -> Descriptor {
    tile_compiler::compile(attribute.parse().unwrap(), item.parse().unwrap()).unwrap()
}

fn validate(pass: &Pass, configuration: &Configuration) {
    let wgsl = tile_abi::link(pass, "", configuration, Dialect::Naga).wgsl;
    let module = naga::front::wgsl::parse_str(&wgsl).map_err(|error| error.emit_to_string(&wgsl));
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let checked = module.and_then(|module| validator.validate(&module).map_err(|error| error.emit_to_string(&wgsl)));
    checked.unwrap_or_else(|error| panic!("{error}\n{configuration:?}"));
}

#[test]
fn every_type_in_every_kind_of_buffer() {
    let copy = "fn copy<T: Element, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) { out.store(x.load()); }";
    let mut modules = 0;
    for variant in compile("T = [f32, f16, bf16, i32, u32, u8]", copy).variants.iter() {
        for &dtype in variant.types[0].iter() {
            let mut kinds = vec![BufferKind::Words(1), BufferKind::Words(2), BufferKind::Words(4)];
            kinds.extend((dtype.size() < 4).then_some(BufferKind::Atomic));
            kinds.extend((dtype.size() == 2).then_some(BufferKind::Halves));
            for (kind, other) in kinds.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
                let mut configuration = Configuration::general(&variant.passes[0], &[dtype]);
                let vector = matches!(kind, BufferKind::Words(words) if 4 * words > dtype.size());
                configuration.buffers.fill((dtype, kind));
                configuration.accesses.fill(AccessMode { vector, lead: other.into(), partial: other, tap_axes: 0 });
                configuration.constants = Constants { run: 16, exact_pack: other, ..Constants::default() };
                validate(&variant.passes[0], &configuration);
                modules += 1;
            }
        }
    }
    assert_eq!(modules, 46);
}

#[test]
fn every_lowering_of_windows_and_of_dependent_folds() {
    let pool = "fn pool<H: Grid, W: Grid>(x: In<f32, Rank<2>>, window: Window<(H, W)>, out: Out<i32, (H, W)>) {
        let taps = x.windows(window);
        out.store(taps.argmax(Nan::Propagate).1 + taps.count() + taps.padded_count());
    }";
    let softmax = "fn softmax<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
        let e = (x.load() - x.load().max::<Col>()).exp();
        out.store(e / e.sum::<Col>());
    }";
    let mut staged_modules = 0;
    for kernel in [compile("", pool), compile("", softmax)] {
        let pass = &kernel.variants[0].passes[0];
        for choices in 0..1 << 5 {
            let [staged, shared, split, subgroups, every_axis] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
            if staged && (shared || split || pass.sharing != Sharing::Totals) {
                continue;
            }
            let axes = if every_axis { 0b111 } else { 0 };
            let constants = Constants {
                rank: 3,
                lanes: if shared { 64 } else { 1 },
                subgroup: if subgroups { 32 } else { 0 },
                split,
                grid_axes: axes,
                fold_axes: axes,
                window_axes: axes,
                sliding_axes: axes,
                padded_axes: axes,
                overhang_axes: axes,
                adaptive_axes: axes & 0b101,
                cut_axes: axes,
                ..Constants::default()
            };
            let general = Configuration::general(pass, &[DType::F32]);
            validate(pass, &Configuration { staged, constants, ..general });
            staged_modules += usize::from(staged);
        }
    }
    assert_eq!(staged_modules, 4);
}

#[test]
fn every_form_of_stencils() {
    let mut modules = 0;
    for (border, weight) in
        [("", ""), ("", "* w.taps()"), (".border(Border::Reflect)", "* w.taps()"), (".border(Border::Wrap)", "")]
    {
        let weights = if weight.is_empty() { "" } else { "w: In<f32, (Tap, Tap)>," };
        let stencil = format!(
            "fn stencil<H: Grid, W: Grid>(x: In<f32, Rank<2>>, window: Window<(H, W)>, {weights} out: Out<f32, (H, W)>) {{
                out.store((x.windows(window){border} {weight}).max());
            }}"
        );
        let kernel = compile("", &stencil);
        let pass = &kernel.variants[0].passes[0];
        for choices in 0..1 << 4 {
            let [staged, vector, near, other] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
            if staged && pass.sharing != Sharing::Totals {
                continue;
            }
            let mut configuration = Configuration { staged, ..Configuration::general(pass, &[]) };
            configuration.constants = Constants {
                rank: 3,
                rows: 2,
                column: 4,
                down_size: 3,
                window_axes: 0b111,
                padded_axes: 0b111,
                has_border: !border.is_empty(),
                near,
                single_round: other,
                across: usize::from(staged && other),
                stage_gap: usize::from(staged && !other),
                ..Constants::default()
            };
            for (mode, access) in configuration.accesses.iter_mut().zip(pass.accesses.iter()) {
                let tap_axes = if access.by == IndexedBy::Tap { 0b10 | usize::from(other) } else { 0 };
                *mode = AccessMode { vector, tap_axes, ..*mode };
            }
            validate(pass, &configuration);
            modules += 1;
        }
    }
    assert_eq!(modules, 48);
}
