//! A binding that may be a texture is reached through one function. Here are both forms of that, with their declarations.

use tile_abi::DType;
use tile_abi::texture::{PITCH, header_names};

#[derive(Clone)]
pub struct Port {
    /// The binding's name.
    pub name: String,
    pub pixel: DType,
    pub is_written: bool,
}

impl Port {
    pub fn function(&self) -> String {
        format!("{}_{}", if self.is_written { "put" } else { "fetch" }, self.name)
    }

    fn head(&self, vector: &str) -> String {
        match self.is_written {
            true => format!("fn {}(at: i32, words: {vector})", self.function()),
            false => format!("fn {}(at: i32) -> {vector}", self.function()),
        }
    }

    /// What follows the declaration of `buffer`.
    pub fn for_buffer(&self, buffer: &str, vector: &str) -> String {
        let body = if self.is_written { format!("{buffer}[at] = words;") } else { format!("return {buffer}[at];") };
        format!("{} {{ {body} }}", self.head(vector))
    }

    /// The function of the library that [`for_texture`](Self::for_texture) calls.
    pub fn needs(&self) -> Option<&'static str> {
        match self.pixel {
            DType::F32X4 | DType::U8X4 => Some("curve"),
            DType::F16X4 if !self.is_written => Some("f16_bits"),
            _ => None,
        }
    }

    /// Only code for moves of several pixels names `buffer`, and a texture has none of those.
    pub fn for_texture(&self, binding: usize, buffer: &str, vector: &str) -> String {
        let (texture, [curve, ty]) = (format!("{}_texture", self.name), header_names(&self.name));
        let place = format!("{texture}, vec2(at & {}, at >> {}u)", PITCH - 1, PITCH.ilog2());
        let channels = |of: &str| [0, 1, 2, 3].map(|index| format!("{of}[{index}]"));
        let curved = |[r, g, b, a]: [String; 4]| {
            format!("vec4(curve({curve}, {r}), curve({curve}, {g}), curve({curve}, {b}), {a})")
        };
        let body = if self.is_written {
            let texel = match self.pixel {
                DType::F32X4 => curved(channels("words").map(|word| format!("bitcast<f32>({word})"))),
                DType::F16X4 => "vec4(unpack2x16float(words[0]), unpack2x16float(words[1]))".to_owned(),
                DType::U8X4 => "unpack4x8unorm(words[0])".to_owned(),
                _ => "vec4(bitcast<f32>(words[0]), 0.0, 0.0, 1.0)".to_owned(),
            };
            format!("textureStore({place}, {texel});")
        } else {
            let [r, g, b, a] = channels("texel").map(|channel| format!("bitcast<u32>({channel})"));
            let (texel, words) = match self.pixel {
                DType::F32X4 => (curved(channels("loaded")), vec![r, g, b, a]),
                DType::F16X4 => {
                    let pair = |(low, high)| format!("f16_bits({low}) | (f16_bits({high}) << 16u)");
                    ("loaded".to_owned(), [(r, g), (b, a)].map(pair).into())
                }
                DType::U8X4 => (curved(channels("loaded")), vec!["pack4x8unorm(texel)".to_owned()]),
                _ => ("loaded".to_owned(), vec![r]),
            };
            let filled = String::from_iter(words.iter().enumerate().map(|(w, word)| format!(" words[{w}] = {word};")));
            let loads = format!("let loaded = textureLoad({place}, 0);\n    let texel = {texel};");
            format!("{loads}\n    var words: {vector};\n   {filled}\n    return words;")
        };
        let declared = format!("@group(0) @binding({binding}) var {texture}: {ty};");
        format!("{declared}\nvar<private> {buffer}: array<{vector}, 1>;\n{} {{\n    {body}\n}}", self.head(vector))
    }
}
