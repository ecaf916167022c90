//! Scalar code that goes by way of arrays, structs, enums and functions.

use super::choice::{Choose, list};
use super::lane::{Lane, Type};
use super::scalar::{Code, Exit, Writer, binary_text, code};

impl Writer<'_> {
    pub fn by_way_of_values(&mut self, ty: Type, depth: usize) -> Code {
        // The parts are leaves or nearly, since all of them are evaluated.
        let items =
            Vec::from_iter((0..self.rng.usize(2..=5)).map(|index| self.expression(ty, depth.saturating_sub(index))));
        let array = format!("[{}]", list(items.iter().map(|item| &item.text)));
        let items: Code<Vec<Lane>> =
            code(array, move |variables| items.iter().map(|item| (item.run)(variables)).collect());
        match self.rng.u8(..9) {
            0 => self.item_of(items),
            1 => self.changed_item_of(items, ty),
            2 => self.fold_of(items, ty),
            3 => self.field_of(items, ty),
            4 => self.by_variant(items, ty),
            5 => self.chain_of(items),
            6 if ty != Type::Bool => self.found_in(items, ty),
            7 => self.through_closure(items, ty),
            _ => self.generic_call(items, ty),
        }
    }

    /// A `usize`, which may be past the end of any array. It is never a constant, for which that would be refused.
    pub(super) fn index(&mut self) -> Code<usize> {
        let from = self.rng.pick(&[Type::I32, Type::U32]);
        let visible =
            self.visible().into_iter().filter(|&index| ["v", "p", "q"].contains(&&*self.variables[index].name));
        let Some(variable) = self.rng.any(visible) else { return code("1".to_owned(), |_| Ok(1)) };
        let (name, own) = (self.variables[variable].name.clone(), self.variables[variable].ty);
        let number = super::scalar::converted(code(name, move |variables| Ok(variables[variable])), own, from);
        let (step, modulus) = (self.rng.u32(..3), self.rng.pick(&[2, 2, 7]));
        code(format!("({} as usize + {step}) % {modulus}", number.text), move |variables| {
            let number = (number.run)(variables)?.integer().ok_or(Exit::Lost)?;
            Ok(((number as u32).wrapping_add(step) % modulus) as usize)
        })
    }

    fn item_of(&mut self, items: Code<Vec<Lane>>) -> Code {
        let index = self.index();
        code(format!("{}[{}]", items.text, index.text), move |variables| {
            let items = (items.run)(variables)?;
            Ok(items[(index.run)(variables)?.min(items.len() - 1)])
        })
    }

    fn changed_item_of(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let ([first, second, third], op) = ([(); 3].map(|()| self.index()), self.rng.pick(&ty.operators()[..3]));
        let changes = format!("items[{}] {op}= items[0]; items.swap({}, 1);", first.text, second.text);
        code(format!("({{ let mut items = {}; {changes} items[{}] }})", items.text, third.text), move |variables| {
            let mut items = (items.run)(variables)?;
            let mut place = |index: &Code<usize>| Ok((index.run)(variables)?.min(items.len() - 1));
            let (first, second, third) = (place(&first)?, place(&second)?, place(&third)?);
            items[first] = items[first].binary(op, items[0]);
            items.swap(second, 1);
            Ok(items[third])
        })
    }

    fn fold_of(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let op = self.rng.pick(&ty.operators()[..3]);
        let pairs = format!("items.iter().zip(items.iter().rev()).map(|(a, &b)| {})", binary_text(op, "*a", "b"));
        let (total, join) = match ty {
            Type::Bool => (format!("{pairs}.any(|it| it)"), "|"),
            _ if ty.is_integer() && self.rng.bool() => (format!("{pairs}.sum::<{ty}>()"), "+"),
            _ => (format!("{pairs}.fold(items[0], |most, it| most.max(it))"), "max"),
        };
        code(format!("({{ let items = {}; {total} }})", items.text), move |variables| {
            let items = (items.run)(variables)?;
            let first = if join == "max" { items[0] } else { ty.of(0) };
            let terms = items.iter().zip(items.iter().rev()).map(|(a, &b)| a.binary(op, b));
            Ok(terms.fold(first, |total, term| total.binary(join, term)))
        })
    }

    /// A struct goes through a function, which changes a field.
    fn field_of(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let op = self.rng.pick(&ty.operators()[..3]);
        let fields = format!("{{ second: {ty}, first: [{ty}; 1], count: u32 }}");
        let pair =
            self.outside.item("Pair", |name| format!("#[derive(Clone, Copy, TileValue)]\nstruct {name} {fields}"));
        let body = format!("pair.second {op}= pair.first[0]; {pair} {{ count: pair.count - 1, ..pair }}");
        let function = self.outside.function(|name| format!("{name}(mut pair: {pair}) -> {pair} {{ {body} }}"));
        let call = format!("{function}({pair} {{ first: [items[0]], second: items[1], count: 0 }})");
        let text = format!("let items = {}; let {pair} {{ second, count, .. }} = {call};", items.text);
        code(format!("({{ {text} if count > 9 {{ second }} else {{ items[0] }} }})"), move |variables| {
            (items.run)(variables).map(|items| items[1].binary(op, items[0]))
        })
    }

    fn by_variant(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let side = self
            .outside
            .item("Side", |name| format!("#[derive(Clone, Copy, TileValue)]\nenum {name} {{ Left = 4, Right }}"));
        let body = format!("match side {{ {side}::Left => items[0], {side}::Right => items[1] }}");
        let function = self
            .outside
            .function(|name| format!("{name}<const N: usize>(side: {side}, items: [{ty}; N]) -> {ty} {{ {body} }}"));
        let condition = self.leaf(Type::Bool);
        let side = format!("if {} {{ {side}::Right }} else {{ {side}::Left }}", condition.text);
        code(format!("{function}({side}, {})", items.text), move |variables| {
            let is_right = condition.holds(variables)?;
            Ok((items.run)(variables)?[usize::from(is_right)])
        })
    }

    fn generic_call(&mut self, items: Code<Vec<Lane>>, ty: Type) -> Code {
        let (op, bound) = if ty == Type::Bool { ("^", "BitXor") } else { self.rng.pick(&[("-", "Sub"), ("*", "Mul")]) };
        let generics = format!("T: Copy + std::ops::{bound}<Output = T>, const N: usize");
        let function = self
            .outside
            .function(|name| format!("{name}<{generics}>(items: &[T; N]) -> T {{ items[0] {op} items[N - 1] }}"));
        code(format!("{function}(&{})", items.text), move |variables| {
            (items.run)(variables).map(|items| items[0].binary(op, items[items.len() - 1]))
        })
    }
}
