//! The numbers that a module leaves open. Each is a field of a struct that `numbers!` declares: the module's writer
//! refers to it by a function of the field's name, and a launch fills the struct in.
//!
//! The field's type says where the number goes.
//!
//! | Type | In WGSL |
//! |---|---|
//! | `usize`, `bool`, `Format` | A `const` of the header, so each value has a pipeline of its own |
//! | `Alias` | An `alias` of the header |
//! | `Uniform` | A member of the uniform buffer |
//! | [`Number`] | Both. The `const` is `VARIES` where the pipeline is not built for one value |

use std::collections::BTreeMap;

use tile_abi::{DType, Formula, Module};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub bits: u32,
    /// Whether the pipeline is built for this value.
    pub is_fixed: bool,
}

impl Number {
    pub fn fixed(value: usize) -> Self {
        Self::fixed_if(true, value)
    }

    pub fn varying(value: usize) -> Self {
        Self::fixed_if(false, value)
    }

    pub fn fixed_if(is_fixed: bool, value: usize) -> Self {
        Self { bits: value as u32, is_fixed }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Uniform(pub usize);

/// A WGSL type.
#[derive(Clone, Copy)]
pub(crate) struct Alias(pub &'static str);

/// How floats are stored.
#[derive(Clone, Copy)]
pub(crate) struct Format(pub DType);

impl Format {
    pub fn name(self) -> &'static str {
        match self.0 {
            DType::F16 => "F16",
            DType::BF16 => "BF16",
            _ => "F32",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Constant,
    Alias,
    Uniform,
    Either,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Number(Number),
    Flag(bool),
    Format(Format),
    Alias(Alias),
}

pub(crate) trait Field: Copy {
    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    const CLASS: Class;

    fn setting(self) -> Setting;
}

macro_rules! fields {
    ($($ty:ty: $class:ident, $setting:expr;)*) => {$(
        impl Field for $ty {
            const CLASS: Class = Class::$class;

            fn setting(self) -> Setting {
                $setting(self)
            }
        }
    )*};
}

fields! {
    usize: Constant, |value| Setting::Number(Number::fixed(value));
    bool: Constant, Setting::Flag;
    Format: Constant, Setting::Format;
    Alias: Alias, Setting::Alias;
    Uniform: Uniform, |Uniform(value)| Setting::Number(Number::varying(value));
    Number: Either, Setting::Number;
}

pub(crate) trait Numbers {
    fn settings(&self) -> impl Iterator<Item = (&'static str, Setting)>;
}

macro_rules! numbers {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $visibility struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl $crate::numbers::Numbers for $name {
            fn settings(&self) -> impl Iterator<Item = (&'static str, $crate::numbers::Setting)> {
                [$((stringify!($field), $crate::numbers::Field::setting(self.$field))),*].into_iter()
            }
        }

        #[cfg(feature = "write")]
        impl $name {$(
            pub fn $field() -> $crate::loops::Expr {
                $crate::loops::Expr::number(stringify!($field), <$ty as $crate::numbers::Field>::CLASS)
            }
        )*}
    };
}

/// A value for each of a module's numbers, by its name, the tensor that it belongs to if any, and its axis or 0.
#[derive(Clone, Default)]
pub struct Settings<'a>(BTreeMap<(&'a str, &'a str, usize), Setting>);

impl<'a> Settings<'a> {
    pub(crate) fn set(&mut self, numbers: impl Numbers) {
        self.set_of("", [numbers]);
    }

    pub(crate) fn set_axes<N: Numbers>(&mut self, axes: impl IntoIterator<Item = N>) {
        self.set_of("", axes);
    }

    /// The numbers that WGSL calls `name_of_owner`, for each axis or just once.
    pub(crate) fn set_of<N: Numbers>(&mut self, owner: &'a str, axes: impl IntoIterator<Item = N>) {
        for (axis, numbers) in axes.into_iter().enumerate() {
            self.0.extend(numbers.settings().map(|(name, setting)| ((name, owner, axis), setting)));
        }
    }

    /// One that has the author's name.
    pub(crate) fn set_named(&mut self, name: &'a str, value: impl Field) {
        self.0.insert((name, "", 0), value.setting());
    }

    fn get(&self, name: &'a str, axis: usize) -> Setting {
        let (field, owner) = name.split_once("_of_").filter(|_| !name.ends_with('_')).unwrap_or((name, ""));
        *self.0.get(&(field, owner, axis)).unwrap_or_else(|| panic!("a lowering left `{name}` unset"))
    }

    fn bits(&self, name: &'a str, axis: usize) -> u32 {
        match self.get(name, axis) {
            Setting::Number(number) => number.bits,
            Setting::Flag(flag) => flag.into(),
            Setting::Format(_) | Setting::Alias(_) => 0,
        }
    }

    pub(crate) fn is_set(&self, flag: &'a str) -> bool {
        matches!(self.0.get(&(flag, "", 0)), Some(Setting::Flag(true)))
    }

    pub(crate) fn evaluate(&self, formula: &'a Formula) -> u64 {
        formula.evaluate(|name| self.bits(name, 0).into())
    }

    /// What must stand before a module's text, but for `enable subgroups;`, on which naga and Tint disagree.
    pub fn header(&self, module: &'a Module) -> String {
        let rank = self.bits("rank", 0) as usize;
        let declare = |name: &'a str| {
            let (name, is_per_axis) = name.strip_suffix("[]").map_or((name, false), |name| (name, true));
            match self.get(name, 0) {
                Setting::Alias(Alias(ty)) => format!("alias {} = {ty};", alias_name(name)),
                _ if is_per_axis => {
                    let values: Vec<_> = (0..rank).map(|axis| literal(self.get(name, axis))).collect();
                    format!("const {} = array({});", name.to_uppercase(), values.join(", "))
                }
                only => format!("const {} = {};", name.to_uppercase(), literal(only)),
            }
        };
        let mut groups: Vec<Vec<_>> =
            module.constants.lines().map(|names| names.split(' ').map(declare).collect()).collect();
        let has = |Alias(ty)| groups.iter().flatten().any(|declared| declared.contains(ty));
        let (has_word, has_half) = (has(ONE_WORD), has(ONE_HALF));
        // naga takes two aliases of equal arrays for two types, and then writes HLSL that defines a helper twice.
        let singles = [(has_word, "alias OneWord = array<u32, 1>;"), (has_half, "alias OneHalf = array<u16, 1>;")];
        groups[0].extend(singles.into_iter().filter(|(is_used, _)| *is_used).map(|(_, alias)| alias.to_owned()));
        let directives = [(has_half, "enable wgpu_int16;\n"), (module.matrices, MATRIX_DIRECTIVES)];
        let directives = directives.into_iter().filter(|(is_used, _)| *is_used).map(|(_, text)| text.to_owned());
        directives.chain(groups.into_iter().map(|group| fill(group.into_iter(), ""))).collect()
    }

    /// The contents of a module's uniform buffer.
    pub fn uniforms(&self, module: &'a Module) -> Vec<u32> {
        let axes = (0..self.bits("rank", 0) as usize).map(|axis| (&module.axis_uniforms, axis));
        let mut words = Vec::new();
        for (names, axis) in std::iter::once((&module.uniforms, 0)).chain(axes) {
            words.extend(names.split_whitespace().map(|name| self.bits(name, axis)));
            words.resize(words.len().next_multiple_of(4), 0);
        }
        words
    }
}

/// naga takes a branch that a whole subgroup agrees on for one that its threads may not.
const MATRIX_DIRECTIVES: &str = "enable f16, wgpu_cooperative_matrix;\ndiagnostic(off, derivative_uniformity);\n";

/// Vectors of one element. They are indexed as the longer ones are.
pub(crate) const ONE_WORD: Alias = Alias("OneWord");
pub(crate) const ONE_HALF: Alias = Alias("OneHalf");

impl Alias {
    pub fn vector(words: usize) -> Self {
        match words {
            1 => ONE_WORD,
            2 => Self("vec2<u32>"),
            _ => Self("vec4<u32>"),
        }
    }
}

/// `vector_of_x` is `Vector_of_x`. No other name starts with a capital and goes on in small letters.
pub(crate) fn alias_name(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}

/// The width of a line of WGSL, where there is a choice.
pub(crate) const WIDTH: usize = 120;

/// Short declarations, as many to a line as fit.
pub(crate) fn fill(items: impl Iterator<Item = String>, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(" {item}"),
            Some(_) => lines.push(format!("{indent}{item}")),
            None => lines.push(item),
        }
    }
    lines.join("\n") + "\n"
}

fn literal(setting: Setting) -> String {
    match setting {
        Setting::Number(Number { bits: 0x8000_0000, is_fixed: true }) => format!("i32({})", i32::MIN),
        Setting::Number(Number { bits, is_fixed: true }) => format!("{}i", bits as i32),
        Setting::Number(_) => "VARIES".to_owned(),
        Setting::Flag(flag) => flag.to_string(),
        Setting::Format(format) => format.name().to_owned(),
        Setting::Alias(Alias(ty)) => ty.to_owned(),
    }
}
