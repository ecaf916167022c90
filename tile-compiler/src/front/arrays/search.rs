//! The methods of arrays and iterators that may find nothing.

use crate::front::calls::Method;
use crate::front::literal::Literal;
use crate::front::value::Value;
use crate::front::{Evaluator, Flow};
use crate::ir::{Binary, Type};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn search_items(&mut self, items: Vec<Value<'a>>, method: &Method<'a>) -> Flow<Value<'a>> {
        let (name, always) = (method.name.as_str(), self.graph.boolean(true));
        let mut found = Value::Option(self.graph.boolean(false), None);
        let some = |item| Value::Option(always, Some(Box::new(item)));
        match name {
            "first" | "last" => {
                let ([], item) = (method.arguments("")?, if name == "first" { items.first() } else { items.last() });
                Ok(item.cloned().map_or(found, some))
            }
            "get" => {
                let [(index, tokens)] = method.arguments("index")?;
                index.literals().into_iter().for_each(Literal::use_as_usize);
                let index = self.converted(index, Type::U32, tokens)?;
                let item = (!items.is_empty()).then(|| self.choose_item(&items, 0, index, tokens)).transpose()?;
                Ok(Value::Option(self.graph.with_constant(Binary::Lt, index, items.len() as i64), item.map(Box::new)))
            }
            "min" | "max" => {
                let ([], mut items) = (method.arguments("")?, items.into_iter());
                let Some(mut best) = items.next() else { return Ok(found) };
                for item in items {
                    let pair = self.comparable((&item, method.ident), (&best, method.ident))?;
                    let wins = self.compare(if name == "min" { "lt" } else { "gt" }, pair);
                    best = self.choose(wins, &item, &best, method.ident)?;
                }
                Ok(some(best))
            }
            _ => {
                let [_] = method.arguments("|item| ..")?;
                for (index, item) in items.into_iter().enumerate().rev() {
                    let holds = self.invoke(method, 0, vec![item.clone()])?;
                    let result = some(if name == "find" { item } else { Value::index(index as i128) });
                    let holds = self.condition_of(&holds, method)?;
                    found = self.choose(holds, &result, &found, method.ident)?;
                }
                Ok(found)
            }
        }
    }
}
