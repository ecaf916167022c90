//! The derivatives of element-wise operations.

use super::formula::Formulas;
use crate::ir::{Binary, Graph, Id, Node, Op, Unary};
use std::f32::consts::{FRAC_2_SQRT_PI, LN_2};

/// What goes to one operand.
pub enum Share {
    None,
    /// The gradient, and where it is had at all.
    Some(Id, Option<Id>),
    Unknown,
}

/// `gradient` is that of the node.
pub fn share(graph: &mut Graph, node: Id, operand: usize, gradient: Id) -> Share {
    let Node { op, operands, .. } = graph[node].clone();
    let (own, other) = (operands[operand], operands[(operand + 1) % operands.len()]);
    let (is_repeated, meets_constant) = (graph.dims(own) != graph.dims(node), graph.as_constant(other).is_some());
    let formulas = Formulas::new(graph);
    let [g, y, own, other] = [gradient, node, own, other].map(|id| formulas.of(id));
    let [a, b, c] = [0, 1, 2].map(|index| formulas.of(operands[index % operands.len()]));
    let (zero, one) = (formulas.float(0.0), formulas.float(1.0));

    let (value, guard) = match (op, operand) {
        (Op::Select, 1) => (g, a),
        (Op::Select, 2) => (g, !a),
        (Op::Unary(Unary::Abs), _) => (a.lt(zero).select(-g, g), !a.eq(zero)),
        (Op::Binary(Binary::Pow), 0) => (g * b * a.binary(Binary::Pow, b - 1.0), !b.eq(zero)),
        (Op::Binary(Binary::Pow), _) => (g * y * a.unary(Unary::Ln), !a.eq(zero)),
        (Op::Binary(op @ (Binary::Max | Binary::Min | Binary::MaxNumber | Binary::MinNumber)), _) => {
            let (low, high) = if matches!(op, Binary::Max | Binary::MaxNumber) { (own, other) } else { (other, own) };
            // Equal operands share the gradient, but a constant keeps all of it, as in a ReLU.
            let (value, wins) =
                if meets_constant { (g, !low.le(high)) } else { (a.eq(b).select(g * 0.5, g), !low.lt(high)) };
            (value, if matches!(op, Binary::Max | Binary::Min) { wins } else { wins & !own.unary(Unary::IsNan) })
        }
        (Op::Named("clamp"), 0) => (g, b.le(a) & a.le(c)),
        (Op::Named("hypot"), _) => (g * own / y, !y.eq(zero)),
        (Op::Named("copysign"), 1) => return Share::None,
        _ => {
            let value = match (op, operand) {
                (Op::Round(_) | Op::Binary(Binary::Add), _) => g,
                (Op::Binary(Binary::Sub | Binary::Rem) | Op::Named("rem_euclid"), 0) => g,
                (Op::Unary(Unary::Neg) | Op::Binary(Binary::Sub), _) => -g,
                (Op::Binary(Binary::Mul), _) => g * other,
                (Op::Binary(Binary::Div), 0) => g / b,
                // The sum along the repeats then need not wait for the divisor.
                (Op::Binary(Binary::Div), _) if is_repeated => -(g * a / b / b),
                (Op::Binary(Binary::Div), _) => -(g * y / b),
                (Op::Binary(Binary::Rem) | Op::Named("rem_euclid"), _) => -(g * ((a - y) / b).unary(Unary::Round)),
                (Op::Unary(Unary::Sqrt), _) => g * 0.5 / y,
                (Op::Unary(Unary::Exp), _) => g * y,
                (Op::Unary(Unary::Exp2), _) => g * y * LN_2,
                (Op::Unary(Unary::Ln), _) => g / a,
                (Op::Unary(Unary::Log2), _) => g / (a * LN_2),
                (Op::Unary(Unary::Sin), _) => g * a.unary(Unary::Cos),
                (Op::Unary(Unary::Cos), _) => -(g * a.unary(Unary::Sin)),
                (Op::Unary(Unary::Tanh), _) => g * (one - y * y),
                (Op::Named("tan_f32"), _) => g * (y * y + 1.0),
                (Op::Named("cbrt"), _) => g / (y * y * 3.0),
                (Op::Named("rsqrt"), _) => g * y * y * y * -0.5,
                (Op::Named("exp_m1"), _) => g * a.unary(Unary::Exp),
                (Op::Named("ln_1p"), _) => g / (a + 1.0),
                (Op::Named("erf"), _) => g * (-(a * a)).unary(Unary::Exp) * FRAC_2_SQRT_PI,
                (Op::Named("midpoint"), _) => g * 0.5,
                (Op::Named("copysign"), _) => {
                    a.is_sign_negative().binary(Binary::Xor, b.is_sign_negative()).select(-g, g)
                }
                (Op::Named("angle_of"), _) => {
                    let radius = a.call("hypot", Some(b));
                    (if operand == 0 { g } else { -g }) * (other / radius / radius)
                }
                (Op::Named("other_leg"), _) => -(g * a / y),
                (Op::Named("sinh_f32"), _) => g * a.call("cosh_f32", None),
                (Op::Named("cosh_f32"), _) => g * a.call("sinh_f32", None),
                (Op::Named("asinh_f32"), _) => g / a.call("hypot", Some(one)),
                (Op::Named("acosh_f32"), _) => g / (a - 1.0).unary(Unary::Sqrt) / (a + 1.0).unary(Unary::Sqrt),
                (Op::Named("atanh_f32"), _) => g / ((one - a) * (a + 1.0)),
                _ => return Share::Unknown,
            };
            return Share::Some(value.id, None);
        }
    };
    Share::Some(value.id, Some(guard.id))
}
