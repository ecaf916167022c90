//! Branches and loops whose values are tiles.

use super::choice::Choose;
use super::kernel::Generator;
use super::lane::{Lane, Type};
use super::tile::{Shape, Tile};

impl Generator {
    pub fn control(&mut self, ty: Type, shape: &Shape, depth: usize) -> Tile {
        let (a, b) = (self.tile(ty, shape, depth), self.tile(ty, shape, depth.min(1)));
        let (then, otherwise) = (&a.text, &b.text);
        let (text, holds) = match self.rng.u8(..5) {
            0 => {
                let (condition, holds) = self.scalar(Type::Bool);
                (format!("(if {condition} {{ {then} }} else {{ {otherwise} }})"), holds)
            }
            1 => {
                let (subject, value) = self.scalar(Type::U32);
                let text = format!("(match {subject} {{ 0..4 | 9 => {then}, _ => {otherwise} }})");
                (text, Lane::Bool(matches!(value, Lane::U32(0..4 | 9))))
            }
            2 => {
                let ((condition, holds), name) = (self.scalar(Type::Bool), self.fresh_name());
                self.statements
                    .push(format!("let mut {name} = {otherwise};\n    if {condition} {{ {name} = {then}; }}"));
                (name, holds)
            }
            _ => return self.for_loop(a, b),
        };
        if holds.truth() == Some(true) { a } else { b }.with_text(text)
    }

    fn for_loop(&mut self, mut total: Tile, term: Tile) -> Tile {
        let (term, name, turns) = (self.bind(term), self.fresh_name(), self.rng.i32(1..=4));
        let [skips, ends] =
            [(); 2].map(|()| self.scalar_code(&[("i", Type::I32)], |writer| writer.expression(Type::Bool, 1)));
        let op = self.rng.pick(total.ty.operators());
        self.statements.push(format!(
            "let mut {name} = {};\n    for i in 0..{turns}_i32 {{ if {} {{ continue; }} {name} {op}= {}; if {} {{ break; }} }}",
            total.text, skips.text, term.text, ends.text
        ));
        for turn in 0..turns {
            match [&skips, &ends].map(|condition| condition.evaluate(&self.values, &[Lane::I32(turn)]).truth()) {
                [Some(true), _] => {}
                [Some(false), Some(ends)] => {
                    total = self.binary(op, &total, &term, total.ty, &total.shape);
                    if ends {
                        break;
                    }
                }
                _ => return total.map(name, total.ty, |_| Lane::Unknown),
            }
        }
        total.with_text(name)
    }
}
