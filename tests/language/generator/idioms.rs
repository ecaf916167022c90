//! Scalar code that goes by way of chains of iterators, `Option`s and closures as parameters.

use super::choice::Choose;
use super::lane::{Lane, Type};
use super::scalar::{Code, Exit, Writer, binary_text, code};

impl Writer<'_> {
    /// Over a range whose end and step are known only at run time.
    pub(super) fn chain_of(&mut self, items: Code<Vec<Lane>>) -> Code {
        let [end, step] = [(); 2].map(|()| self.index());
        let range = format!("(0..({}) as u32 + 4).step_by({} + 1)", end.text, step.text);
        let total = format!("{range}.filter(|i| *i != 2).map(|i| i * i).sum::<u32>()");
        code(
            format!("({{ let items = {}; if {total} % 3 == 1 {{ items[0] }} else {{ items[1] }} }})", items.text),
            move |variables| {
                let (items, end, step) = ((items.run)(variables)?, (end.run)(variables)?, (step.run)(variables)?);
                let total: usize = (0..end + 4).step_by(step + 1).filter(|&i| i != 2).map(|i| i * i).sum();
                Ok(items[usize::from(total % 3 != 1)])
            },
        )
    }

    /// The first item that is greater than the last, or else the second.
    pub(super) fn found_in(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let find = "items.iter().copied().find(|it| *it > items[items.len() - 1])";
        let found = match self.rng.u8(..3) {
            0 => format!("{find}.unwrap_or(items[1])"),
            1 => "items.iter().position(|it| *it > items[items.len() - 1]).map_or(items[1], |at| items[at])".to_owned(),
            _ => {
                let body = format!("let it = {find}?; (it == it).then_some(it)");
                let function = self
                    .outside
                    .function(|name| format!("{name}<const N: usize>(items: [{ty}; N]) -> Option<{ty}> {{ {body} }}"));
                format!("{function}(items).or(Some(items[1])).unwrap_or_else(|| items[0])")
            }
        };
        code(format!("({{ let items = {}; {found} }})", items.text), move |variables| {
            let items = (items.run)(variables)?;
            for item in &items {
                if item.binary("gt", items[items.len() - 1]).truth().ok_or(Exit::Lost)? {
                    return Ok(*item);
                }
            }
            Ok(items[1])
        })
    }

    pub(super) fn through_closure(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let op = self.rng.pick(&ty.operators()[..3]);
        let twice =
            self.outside.function(|name| format!("{name}(x: {ty}, f: impl Fn({ty}) -> {ty}) -> {ty} {{ f(f(x)) }}"));
        let call = format!("{twice}(items[0], |it| {})", binary_text(op, "it", "items[1]"));
        code(format!("({{ let items = {}; {call} }})", items.text), move |variables| {
            (items.run)(variables).map(|items| items[0].binary(op, items[1]).binary(op, items[1]))
        })
    }
}
