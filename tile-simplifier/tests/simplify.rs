//! What is left of some small shaders. That it computes the same is held by every test that launches a kernel.

use naga::BinaryOperator::{GreaterEqual, Less};
use naga::MathFunction::{Clamp, Max, Min};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Expression, ScalarKind};
use tile_simplifier::{Simplified, simplify};

const HEAD: &str = "
    struct Pair { unused: i32, second: i32, @size(8) third: i32 }
    struct Numbers { unread: i32, count: i32, @align(16) pairs: array<Pair, 2> }
    @group(0) @binding(0) var<uniform> numbers: Numbers;
    @group(0) @binding(1) var<storage> x: array<f32>;
    @group(0) @binding(2) var<storage, read_write> y: array<f32>;
    const TAPS = 3;
    fn twice(value: f32) -> f32 { return value + value; }
    fn nothing(value: i32) -> i32 { return value * 0; }
    @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) thread: u32)";

fn simplified(body: &str, is_for_fxc: bool) -> Simplified {
    let simplified = simplify(&format!("{HEAD} {{ {body} }}"), is_for_fxc).unwrap();
    let module = naga::front::wgsl::parse_str(&simplified.wgsl).unwrap();
    Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module).unwrap();
    simplified
}

/// The statements of the entry point, on one line.
fn left_of(body: &str) -> String {
    let wgsl = simplified(body, false).wgsl;
    let lines = wgsl.lines().skip_while(|line| !line.starts_with("fn main")).skip(1);
    lines.take_while(|&line| line != "}").map(str::trim).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_constant_loop_is_unrolled_and_its_array_becomes_scalars() {
    let body = "var taps = array<f32, TAPS>();
        for (var i = 0; i < TAPS; i++) { taps[i] = twice(x[i32(thread) + i]); }
        y[thread] = taps[0] - taps[2];";
    let left = "let v_1 = i32(thread); let v_2 = x[v_1]; let v_3 = x[v_1 + 2i]; \
                y[thread] = (v_2 + v_2) - (v_3 + v_3);";
    assert_eq!(left_of(body), left);
}

#[test]
fn a_loop_that_counts_in_u32_stays_and_hands_on_what_it_has_at_a_break() {
    let body = "var sum = 0.0;
        for (var i = 0u; i < 100u; i++) { sum += x[i]; if sum > 9.0 { break; } }
        y[thread] = sum;";
    let left = left_of(body);
    assert!(left.contains("loop {") && left.matches("x[").count() == 1, "{left}");
    assert_eq!(left.matches("v_1 = v_6;").count(), 2, "{left}");
}

#[test]
fn a_cheap_branch_becomes_a_select_and_a_load_keeps_its_guard() {
    let cheap = left_of("var value = 1.0; if thread > 2u && thread != 5u { value = 2.0; } y[thread] = value;");
    assert_eq!(cheap, "y[thread] = select(1.0f, 2.0f, (thread > 2u) & (thread != 5u));");
    let guarded = left_of("var value = 1.0; if thread > 2u { value = x[thread]; } y[thread] = value;");
    assert!(guarded.contains("if thread > 2u { let v_2 = x[thread];"), "{guarded}");
}

#[test]
fn floats_are_not_folded_and_what_wgsl_refuses_as_a_constant_is_hidden() {
    let left = left_of("let big = 3e37; y[thread] = big * 100.0 + x[thread] * 0.0 + f32(numbers.count / nothing(7));");
    assert!(left.contains("= 3e37f;") && left.contains("* 0.0f") && left.contains("f32(numbers.count)"), "{left}");
}

#[test]
fn the_elements_of_an_aligned_vector_have_one_index_and_constant_places() {
    let sum = |start: &str| {
        left_of(&format!(
            "var sum = 0.0;
            for (var i = 4; i < 6; i++) {{ let at = {start} + i; sum += x[at >> 2u] * f32(at & 3); }}
            y[thread] = sum;"
        ))
    };
    let aligned = sum("(numbers.count & -4) * i32(thread)");
    assert!(aligned.matches("x[").count() == 1 && aligned.contains("* 1.0f") && !aligned.contains("& 3i"), "{aligned}");
    let even = sum("(numbers.count & -2) * i32(thread)");
    assert_eq!((even.matches("x[").count(), even.matches("& 3i").count()), (2, 2), "{even}");
}

#[test]
fn only_the_uniforms_that_are_read_are_kept() {
    let body = "y[numbers.pairs[1].second] = f32(numbers.count + nothing(numbers.unread));";
    assert_eq!(simplified(body, false).uniform_words, [1, 9]);
}

#[test]
fn what_it_cannot_follow_is_an_error() {
    for body in
        ["var a = array<f32, 2>(); a[thread] = 1.0; y[0] = a[0];", "while x[0] > 0.0 { y[0] = 1.0; }", "y[0] = z;"]
    {
        assert!(simplify(&format!("{HEAD} {{ {body} }}"), false).is_err(), "{body}");
    }
}

#[test]
fn halves_that_are_only_masked_stay_packed() {
    let packed = |low: &str, high: &str| {
        left_of(&format!(
            "let pair = unpack2x16float(thread); let on = numbers.count == 1;
            y[0] = f32(pack2x16float(vec2(select(0.0, {low}, on), select(0.0, {high}, on))));"
        ))
    };
    assert_eq!(packed("pair.x", "pair.y"), "y[0i] = f32(select(0u, thread, numbers.count == 1i));");
    assert!(packed("pair.y", "pair.x").contains("pack2x16float(vec2"));
}

#[test]
fn fxc_is_given_no_u32s_to_order() {
    let body = "let pair = max(vec2(thread, 7u), vec2(thread * thread));
        if thread >= 5u { y[min(thread + 2u, thread + 1u)] = f32(abs(i32(thread))); }
        y[clamp(thread, pair.x, pair.y)] = f32(thread / 2u < thread / 2u - 1u);";
    let ordered_kinds = |is_for_fxc| {
        let module = naga::front::wgsl::parse_str(&simplified(body, is_for_fxc).wgsl).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module).unwrap();
        let ordered = module.entry_points[0].function.expressions.iter().filter_map(|(_, it)| match *it {
            Expression::Binary { op: Less | GreaterEqual, left, .. } => Some(left),
            Expression::Math { fun: Min | Max | Clamp, arg, .. } => Some(arg),
            _ => None,
        });
        Vec::from_iter(ordered.filter_map(|it| info.get_entry_point(0)[it].ty.inner_with(&module.types).scalar_kind()))
    };
    assert_eq!(ordered_kinds(false), [ScalarKind::Uint; 5]);
    assert_eq!(ordered_kinds(true), [ScalarKind::Sint; 5]);
}
