//! The WGSL that the macro writes, and what it costs to run.

use crate::Text;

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

/// A compiled `#[tile_fn]`. A kernel's macro cannot see it, so it follows the module, under the name that it is called by.
#[derive(Debug)]
pub struct Function {
    /// Every name that it declares starts with [`Function::SELF`].
    pub wgsl: &'static str,
    /// Over the costs of what it calls.
    pub cost: Cost,
    /// Of its tile IR.
    pub fingerprint: u64,
    /// The functions that it calls, under the names that [`Function::callee`] gives.
    pub calls: &'static [&'static Function],
    /// As those of a descriptor. Its text and its cost have them under the names that [`Function::constant`] gives.
    pub constants: &'static [u32],
}

impl Function {
    pub const SELF: &'static str = "this_tile_fn";

    /// What `caller` calls one of its functions. For a kernel, that is the function's own name.
    pub fn callee(caller: &str, index: usize) -> String {
        format!("{caller}_call{index}")
    }

    /// Whether a name is one that [`callee`](Self::callee) gives.
    pub fn is_callee(name: &str) -> bool {
        name.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("_call")
    }

    /// What a function calls one of its constants. In WGSL that is in capitals.
    pub fn constant(function: &str, index: usize) -> String {
        format!("{function}_constant{index}")
    }

    /// The function's own text under `name`, with the constants that it reads.
    pub fn text(wgsl: &str, name: &str, constants: &[u32]) -> String {
        let mut text = wgsl.replace(Self::SELF, name).replace(&Self::SELF.to_uppercase(), &name.to_uppercase());
        for (index, &word) in constants.iter().enumerate() {
            let constant = Self::constant(name, index).to_uppercase();
            if text.contains(&constant) {
                text += &format!("const {constant} = i32({});\n", word as i32);
            }
        }
        text
    }

    /// Appends the function under `name`, and all that it calls.
    pub fn append(&self, name: &str, text: &mut String) {
        text.push_str(&Self::text(self.wgsl, name, self.constants));
        for (index, callee) in self.calls.iter().enumerate() {
            callee.append(&Self::callee(name, index), text);
        }
    }

    /// One of its costs, with those of its calls.
    pub fn measure(&self, formula: fn(&Cost) -> &Formula) -> u64 {
        let callees: Vec<_> = self.calls.iter().map(|callee| callee.measure(formula)).collect();
        let index = |name: &str, kind| name.rsplit_once(kind).and_then(|(_, index)| index.parse::<usize>().ok());
        formula(&self.cost).evaluate(|name| match index(name, "_constant") {
            Some(index) => self.constants[index].into(),
            None => index(name, "_call").map_or(0, |index| callees[index]),
        })
    }
}
