//! Branches whose values are tiles.

use super::choice::Choose;
use super::kernel::Generator;
use super::lane::{Lane, Type};
use super::tile::{Shape, Tile};

impl Generator {
    pub fn control(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let (a, b) = (self.tile(ty, shape, depth), self.tile(ty, shape, depth.min(1)));
        let (then, otherwise) = (&a.text, &b.text);
        let (text, holds) = match self.rng.u8(..3) {
            0 => {
                let (condition, holds) = self.scalar(Type::Bool);
                (format!("(if {condition} {{ {then} }} else {{ {otherwise} }})"), holds)
            }
            1 => {
                let (subject, value) = self.scalar(Type::U32);
                let text = format!("(match {subject} {{ 0..4 | 9 => {then}, _ => {otherwise} }})");
                (text, Lane::Bool(matches!(value, Lane::U32(0..4 | 9))))
            }
            _ => {
                let ((condition, holds), name) = (self.scalar(Type::Bool), self.fresh_name());
                self.statements
                    .push(format!("let mut {name} = {otherwise};\n    if {condition} {{ {name} = {then}; }}"));
                (name, holds)
            }
        };
        if holds.truth() == Some(true) { a } else { b }.with_text(text)
    }
}
