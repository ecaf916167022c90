//! The WGSL that the macro writes, and what it costs to run.

use crate::texture::TextureForm;
use crate::{List, Text};

/// A whole shader for one pass, but for the values of the constants in its header.
#[derive(Clone, Debug)]
pub struct Module {
    /// The name of the lowering that wrote it.
    pub lowering: Text,
    /// Whether it needs subgroups, and whether it needs their matrix units.
    pub subgroups: bool,
    pub matrices: bool,
    /// Whether it stores narrow elements one at a time, into words that threads share.
    pub atomics: bool,
    /// The names that the header declares, with a line for each group. Those that have a value for each axis end in `[]`.
    pub constants: Text,
    /// The members of the uniform buffer, and then those that it has for each axis. Each group starts on 16 bytes.
    pub uniforms: Text,
    pub axis_uniforms: Text,
    pub wgsl: Text,
    /// For the bindings that can be textures.
    pub textures: List<TextureForm>,
    pub cost: Cost,
    pub workgroup_bytes: Formula,
}

/// Upper bounds for one thread.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// The turns of all its loops.
    pub turns: Formula,
    /// The author's operations, once the loops that are marked for it are unrolled.
    pub operations: Formula,
}

/// Arithmetic on a module's numbers, in reverse Polish notation. A comparison gives 0 or 1.
#[derive(Clone, Debug, Default)]
pub struct Formula(pub Text);

impl Formula {
    pub fn evaluate<'a>(&'a self, number: impl Fn(&'a str) -> u64) -> u64 {
        let mut stack = Vec::new();
        for token in self.0.split_whitespace() {
            let operator: fn(u64, u64) -> u64 = match token {
                "+" => u64::saturating_add,
                "-" => u64::saturating_sub,
                "*" => u64::saturating_mul,
                "/" => |a, b| a / b.max(1),
                "==" => |a, b| (a == b).into(),
                "<" => |a, b| (a < b).into(),
                _ => {
                    stack.push(token.parse().unwrap_or_else(|_| number(token)));
                    continue;
                }
            };
            let (b, a) = (stack.pop().unwrap_or(0), stack.pop().unwrap_or(0));
            stack.push(operator(a, b));
        }
        stack.pop().unwrap_or(0)
    }
}
