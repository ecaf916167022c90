//! Joins a body to fixed fragments. In a fragment, `$` stands for the name of a tensor or a fold,
//! and `#` for the name of an access or a direction.

use crate::aliases::write_out_aliases;
use crate::prune::prune;
use crate::template::expand;
use crate::uniforms::NUMBERING;
use crate::{Binding, Border, Constants, DType, IndexedBy, Pass, Sharing, Target, Uniforms, Usage};
use std::fmt::Write;

/// Everything that tells two pipelines of one pass apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub staged: bool,
    pub constants: Constants,
    /// One for each of the pass's bindings, as the fields below are for its other lists.
    pub buffers: Vec<(DType, BufferKind)>,
    pub accesses: Vec<AccessMode>,
    pub flags: Vec<bool>,
    pub roundings: Vec<DType>,
    /// The values that the pipeline is built for, in the order of [`Uniforms::numbers`].
    pub fixed: Vec<Option<u32>>,
}

/// How a buffer is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferKind {
    /// Vectors of 1, 2 or 4 words.
    Words(usize),
    /// Words that threads share, for narrow elements that are stored one at a time.
    Atomic,
    /// 16-bit integers, where the adapter has them.
    Halves,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessMode {
    /// Whether whole vectors are moved, rather than elements.
    pub vector: bool,
    /// How far into a vector each strip starts.
    pub lead: usize,
    /// Whether axis 0 ends inside a vector.
    pub partial: bool,
    /// The axes along which it moves with the tap alone. Of an input that can only be axis 0.
    pub tap_axes: usize,
}

/// naga and Tint disagree about `enable subgroups;`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Naga,
    Browser,
}

impl Configuration {
    /// The plainest configuration of a pass.
    pub fn general(pass: &Pass, type_arguments: &[DType]) -> Self {
        let buffer = |binding: &Binding| {
            let dtype = binding.dtype.resolve(type_arguments);
            (dtype, if binding.written && dtype.size() < 4 { BufferKind::Atomic } else { BufferKind::Words(1) })
        };
        Self {
            staged: false,
            fixed: Vec::new(),
            constants: Constants::default(),
            buffers: pass.bindings.iter().map(buffer).collect(),
            accesses: vec![AccessMode::default(); pass.accesses.len()],
            flags: vec![false; pass.flags.len()],
            roundings: pass.roundings.iter().map(|(_, dtype)| dtype.resolve(type_arguments)).collect(),
        }
    }
}

/// The prefix of the names that belong to a level of folds.
pub fn level_name(level: usize) -> String {
    format!("fold{level}_")
}

macro_rules! fragment {
    ($name:literal) => {
        include_str!(concat!("wgsl/", $name, ".wgsl"))
    };
}

pub struct Shader {
    pub wgsl: String,
    /// Which of [`Uniforms::numbers`] it is given at run time.
    pub inputs: Vec<usize>,
}

/// A whole module. `functions` is the text of the helpers that the body calls.
///
/// The uniforms take binding 0, the pass's buffers the next, and the parts of a split the last.
pub fn link(pass: &Pass, functions: &str, configuration: &Configuration, dialect: Dialect) -> Shader {
    let constants = &configuration.constants;
    let mut module = Module(String::new());
    constants.declare(&mut module.0);
    for ((name, _), set) in pass.flags.iter().zip(&configuration.flags) {
        let _ = writeln!(module.0, "const {name} = {set};");
    }
    module.add(&pass.body);
    module.add(functions);
    module.add_lowering(pass, configuration);
    for (index, (binding, &(dtype, kind))) in pass.bindings.iter().zip(&configuration.buffers).enumerate() {
        module.add_buffer(index + 1, binding, dtype, kind);
    }
    for slot in 0..pass.accesses.len() {
        module.add_access(slot, pass, configuration);
    }
    for ((name, _), &dtype) in pass.roundings.iter().zip(&configuration.roundings) {
        module.add_codec(name, dtype);
    }
    module.add(if constants.subgroup > 0 { fragment!("subgroups") } else { fragment!("no_subgroups") });
    module.add(&fragment!("access/address").replace('#', NUMBERING));
    for text in [fragment!("grid"), fragment!("fold"), MATHS] {
        module.add(text);
    }
    let names = Uniforms::names(pass, constants.rank);
    let code = write_out_aliases(&prune(&expand(&module.0, constants), "main"));
    let (code, inputs) = write_fixed(&code, &names, &configuration.fixed);

    let mut text = String::new();
    if constants.subgroup > 0 && dialect == Dialect::Browser {
        text.push_str("enable subgroups;\n");
    }
    if configuration.buffers.iter().any(|(_, kind)| *kind == BufferKind::Halves) {
        text.push_str("enable wgpu_int16;\n");
    }
    text += &code;
    text += "\nstruct Launch {\n";
    for &input in &inputs {
        let _ = writeln!(text, "    {}: i32,", names[input]);
    }
    // As immediates they would cost an H100 0.4 µs a dispatch.
    Shader { wgsl: text + "}\n\n@group(0) @binding(0) var<uniform> launch: Launch;\n", inputs }
}

/// Puts each fixed number in place of its name, and lists the others that `text` reads.
fn write_fixed(text: &str, names: &[String], fixed: &[Option<u32>]) -> (String, Vec<usize>) {
    let (mut written, mut inputs) = (String::with_capacity(text.len()), Vec::new());
    for line in text.split_inclusive('\n') {
        let mut rest = line;
        while let Some((before, after)) = rest.split_once("launch.").filter(|_| !line.trim_start().starts_with("//")) {
            let name;
            (name, rest) = after.split_at(after.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).unwrap_or(0));
            let index = names.iter().position(|known| known == name);
            let _ = match index.and_then(|index| *fixed.get(index)?) {
                Some(bits) => write!(written, "{before}{}i", bits as i32),
                None => {
                    inputs.extend(index.filter(|index| !inputs.contains(index)));
                    write!(written, "{before}launch.{name}")
                }
            };
        }
        written.push_str(rest);
    }
    (written, inputs)
}

/// A module that holds one `#[tile_fn]`, to validate it with.
pub fn link_function(name: &str, text: &str) -> String {
    prune(&[text, MATHS].concat(), name)
}

const MATHS: &str = concat!(fragment!("scalar"), "\n", fragment!("wide"));

struct Module(String);

impl Module {
    fn add(&mut self, text: &str) {
        if !text.is_empty() {
            self.0.push('\n');
            self.0.push_str(text.trim_end());
            self.0.push('\n');
        }
    }

    fn add_for(&mut self, name: &str, text: &str) {
        self.add(&text.replace('$', name));
    }

    /// `$Value` stands for the type of a lane.
    fn add_typed(&mut self, name: &str, dtype: DType, text: &str) {
        let lane = match dtype {
            DType::I32 => "i32",
            DType::U32 | DType::U8 => "u32",
            DType::F32 | DType::F16 | DType::BF16 => "f32",
        };
        self.add_for(name, &text.replace("$Value", lane));
    }

    fn add_codec(&mut self, name: &str, dtype: DType) {
        self.add_for(
            name,
            match dtype {
                DType::F32 => fragment!("dtype/f32"),
                DType::F16 => fragment!("dtype/f16"),
                DType::BF16 => fragment!("dtype/bf16"),
                DType::I32 => fragment!("dtype/i32"),
                DType::U32 => fragment!("dtype/u32"),
                DType::U8 => fragment!("dtype/u8"),
            },
        );
        self.add_typed(name, dtype, fragment!("dtype/single"));
    }

    fn add_buffer(&mut self, index: usize, binding: &Binding, dtype: DType, kind: BufferKind) {
        let (element, read, write) = match kind {
            BufferKind::Words(words) => {
                let vector = vector_of(words);
                self.add_for(&binding.name, &format!("const $WIDTH = {words} * $PACK;\nalias $Vector = {vector};"));
                ("$Vector", fragment!("buffer/read_words"), fragment!("buffer/write_words"))
            }
            BufferKind::Atomic => ("atomic<u32>", fragment!("buffer/read_atomic"), fragment!("buffer/write_atomic")),
            BufferKind::Halves => ("u16", fragment!("buffer/read_halves"), fragment!("buffer/write_halves")),
        };
        let access = if binding.written { "read_write" } else { "read" };
        self.add_for(
            &binding.name,
            &format!("@group(0) @binding({index}) var<storage, {access}> $: array<{element}>;"),
        );
        self.add_codec(&binding.name, dtype);
        self.add_typed(&binding.name, dtype, read);
        if binding.written {
            self.add_typed(&binding.name, dtype, write);
        }
    }

    fn add_access(&mut self, slot: usize, pass: &Pass, configuration: &Configuration) {
        let (access, mode) = (&pass.accesses[slot], &configuration.accesses[slot]);
        let repeats = access.by == IndexedBy::Input && mode.tap_axes != 0;
        let element = if repeats { fragment!("access/repeating_element") } else { fragment!("access/element") };
        let mut text = format!("{}\n{element}\n", fragment!("access/address"));
        let (Target::Binding(binding), false) = (access.target, matches!(access.usage, Usage::Address(_))) else {
            return self.add(&text.replace('#', &access.name));
        };
        let length = match access.by {
            IndexedBy::Input => "SPAN",
            IndexedBy::Tap if mode.tap_axes & 1 == 1 => "CHUNK",
            IndexedBy::Tap | IndexedBy::Output => "RUN",
        };
        if access.by == IndexedBy::Tap {
            let _ = writeln!(text, "{}", fragment!("access/weights").replace("#TAP_AXES", &mode.tap_axes.to_string()));
        }
        let _ = writeln!(text, "const #LENGTH = {length};");
        let _ = match (access.usage, mode.vector) {
            (Usage::Load(border), true) => {
                let beyond = match border != Border::Zero && configuration.constants.padded_axes & 1 == 1 {
                    true => fragment!("access/border_beyond"),
                    false => fragment!("access/zeros_beyond"),
                };
                write!(text, "const #LEAD = {};\n\n{}\n{beyond}", mode.lead, fragment!("access/load_vectors"))
            }
            (Usage::Load(_), false) => write!(text, "\n{}", fragment!("access/load_elements")),
            (_, true) => {
                let partial = u8::from(mode.partial).to_string();
                write!(text, "\n{}", fragment!("access/store_vectors").replace("#PARTIAL", &partial))
            }
            (_, false) => write!(text, "\n{}", fragment!("access/store_elements")),
        };
        self.add_typed(
            &pass.bindings[binding].name,
            configuration.buffers[binding].0,
            &text.replace('#', &access.name),
        );
    }

    fn add_lowering(&mut self, pass: &Pass, configuration: &Configuration) {
        let constants = &configuration.constants;
        if configuration.staged {
            self.add_stage(constants);
        } else if constants.rows > 1 {
            let shares_totals = pass.sharing == Sharing::Totals;
            let line = if shares_totals { fragment!("line_of_totals") } else { fragment!("line_of_loads") };
            self.add_for(&level_name(0), &[fragment!("rows"), line].join("\n"));
        } else {
            self.add(if constants.lanes > 1 { fragment!("together") } else { fragment!("alone") });
        }
        let binding = pass.bindings.len() + 1;
        self.add(&format!("@group(0) @binding({binding}) var<storage, read_write> parts: array<u32>;"));
        for level in 0..pass.levels.len() {
            let name = level_name(level);
            self.add_for(&name, fragment!("totals"));
            self.add_for(&name, if constants.lanes > 1 { fragment!("lanes") } else { fragment!("one_lane") });
            self.add_for(&name, &format!("const $BEFORE = {};", pass.levels[..level].iter().sum::<usize>()));
            // FXC aborts on a loop over the words of a part, so they are written out.
            let parts = if constants.split { fragment!("parts") } else { fragment!("one_part") };
            self.add_for(&name, &parts.replace('#', &pass.levels[level].to_string()));
        }
    }

    fn add_stage(&mut self, constants: &Constants) {
        let name = level_name(0);
        self.add(&format!("alias Cell = {};", vector_of(constants.cell)));
        self.add_for(&name, fragment!("stage"));
        for (direction, inputs, outputs) in [("DOWN", "COLUMN", "ROWS"), ("ACROSS", "LINE", "RUN")] {
            let slide = fragment!("slide").replace("#_INPUTS", inputs).replace("#_OUTPUTS", outputs);
            self.add_for(&name, &slide.replace('#', direction));
        }
    }
}

fn vector_of(words: usize) -> String {
    if words == 1 { "array<u32, 1>".to_owned() } else { format!("vec{words}<u32>") }
}
