//! The types of lanes, and the checks of values against them.

use super::limits::check_length;
use super::narrow::Narrow;
use super::structs::Layout;
use super::types::{head, may_be_defined, ungrouped};
use super::value::Value;
use super::{Evaluator, refuse};
use crate::ir::{Id, Type};
use quote::ToTokens;
use std::fmt;
use std::rc::Rc;
use tile_abi::{DType, TypeRef};

#[derive(Clone, PartialEq)]
pub enum LaneType {
    Scalar(Type),
    Narrow(Narrow),
    Tuple(Vec<LaneType>),
    Array(Box<LaneType>, usize),
    Struct(Rc<Layout>, Vec<LaneType>),
    Enum,
}

impl LaneType {
    /// The types of its fields or items.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Scalar(_) | Self::Narrow(_) | Self::Enum => Vec::new(),
            Self::Tuple(fields) | Self::Struct(_, fields) => fields.iter().collect(),
            Self::Array(item, length) => vec![item; *length],
        }
    }

    /// The type of the node of each of its scalars.
    pub(super) fn scalars(&self) -> Vec<Type> {
        match self {
            Self::Scalar(ty) => vec![*ty],
            Self::Narrow(_) | Self::Enum => vec![Type::I32],
            _ => self.parts().into_iter().flat_map(Self::scalars).collect(),
        }
    }

    /// A value of this type, from one node for each of its scalars.
    pub(super) fn assemble<'a>(&self, scalars: &[Id]) -> Value<'a> {
        self.take(&mut scalars.iter().copied())
    }

    fn take<'a>(&self, scalars: &mut dyn Iterator<Item = Id>) -> Value<'a> {
        let parts = self.parts().into_iter().map(|part| part.take(scalars)).collect();
        let mut next = || scalars.next().expect("there is a node for each scalar");
        match self {
            Self::Scalar(_) => Value::Lane(next()),
            Self::Narrow(ty) => Value::Narrow(*ty, next()),
            Self::Tuple(_) => Value::Tuple(parts),
            Self::Array(..) => Value::Array(parts),
            Self::Struct(layout, _) => Value::Struct(layout.clone(), parts),
            Self::Enum => Value::Enum(next()),
        }
    }
}

impl fmt::Display for LaneType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => ty.fmt(f),
            Self::Narrow(ty) => f.write_str(ty.name),
            Self::Tuple(fields) => write!(f, "({})", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Array(item, length) => write!(f, "[{item}; {length}]"),
            Self::Struct(layout, _) => f.write_str(&layout.name),
            Self::Enum => f.write_str("enum"),
        }
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn lane_of(&self, dtype: TypeRef) -> Type {
        Type::of_lane(match dtype {
            TypeRef::Param(param) => self.types[param][0],
            TypeRef::Fixed(dtype) => dtype,
        })
    }

    /// `f32`, `T::Value`, `T::Acc` and the like.
    pub(super) fn scalar_type_of(&self, ty: &syn::Type) -> Option<Type> {
        let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = ungrouped(ty) else { return None };
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let [owner, member] = &names[..] else { return Type::from_name(&names.concat()) };
        let param = self.signature.types.iter().position(|param| param.name == owner);
        let lane = self.lane_of(param.map(TypeRef::Param).or(DType::from_name(owner).map(TypeRef::Fixed))?);
        match member.as_str() {
            "Acc" if lane.is_integer() => Some(Type::I64),
            "Acc" | "Value" => Some(lane),
            _ => None,
        }
    }

    pub(super) fn lane_type_of(&self, ty: &syn::Type) -> Option<LaneType> {
        match ungrouped(ty) {
            syn::Type::Tuple(tuple) if (2..=4).contains(&tuple.elems.len()) => {
                tuple.elems.iter().map(|field| self.lane_type_of(field)).collect::<Option<_>>().map(LaneType::Tuple)
            }
            syn::Type::Array(array) => {
                Some(LaneType::Array(self.lane_type_of(&array.elem)?.into(), self.length_of(array)?))
            }
            _ => self.scalar_type_of(ty).map(LaneType::Scalar).or(Narrow::from_name(&head(ty).0).map(LaneType::Narrow)),
        }
    }

    /// Where it is a number, or a constant whose value the macro knows.
    fn length_of(&self, array: &syn::TypeArray) -> Option<usize> {
        let syn::Expr::Path(name) = &array.len else { return array.len.to_token_stream().to_string().parse().ok() };
        match &self.state.variables[self.find_variable(name.path.get_ident()?)?].value {
            Some(Value::Literal(length)) => length.known()?.try_into().ok(),
            _ => None,
        }
    }

    /// The type of a value that a lane can hold. An integer that nothing has given a type is an `i32`.
    pub(super) fn lane_type(&self, value: &Value) -> Option<LaneType> {
        match value {
            Value::Lane(id) => Some(LaneType::Scalar(self.graph[*id].ty)),
            Value::Literal(literal) => Some(LaneType::Scalar(literal.ty())),
            Value::Outside(_) => Some(LaneType::Scalar(Type::F32)),
            Value::Narrow(ty, _) => Some(LaneType::Narrow(*ty)),
            Value::Array(items) => Some(LaneType::Array(Box::new(self.lane_type(items.first()?)?), items.len())),
            Value::Enum(_) => Some(LaneType::Enum),
            Value::Struct(layout, fields) => {
                let types = fields.iter().map(|field| self.lane_type(field)).collect::<Option<_>>()?;
                Some(LaneType::Struct(layout.clone(), types))
            }
            Value::Tuple(fields) if (2..=4).contains(&fields.len()) => {
                fields.iter().map(|field| self.lane_type(field)).collect::<Option<_>>().map(LaneType::Tuple)
            }
            _ => None,
        }
    }

    pub(super) fn expect_lane(&self, value: &Value, tokens: &dyn ToTokens) -> syn::Result<LaneType> {
        self.lane_type(value).map_or_else(
            || {
                let lanes =
                    "lanes are numbers, `bool` and enums, and arrays, structs and tuples of two to four of those";
                refuse(tokens, format_args!("a lane cannot hold {}: {lanes}", self.describe(value)))
            },
            Ok,
        )
    }

    pub(super) fn scalars_of_type(
        &mut self,
        value: &Value,
        ty: &LaneType,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Vec<Id>> {
        match (value, ty) {
            (_, LaneType::Scalar(ty)) => Ok(vec![self.scalar_of_type(value, *ty, tokens)?]),
            (_, LaneType::Narrow(ty)) => Ok(vec![self.narrow_of_type(value, *ty, tokens)?]),
            (_, LaneType::Enum) => Ok(vec![self.discriminant(value, tokens)?]),
            (Value::Outside(whole), _) => {
                let like = ty.take(&mut std::iter::repeat(self.graph.boolean(false)));
                self.scalars_of_type(&whole.taken_apart(&like), ty, tokens)
            }
            (Value::Tuple(values), LaneType::Tuple(_))
            | (Value::Array(values), LaneType::Array(..))
            | (Value::Struct(_, values), LaneType::Struct(..))
                if values.len() == ty.parts().len() =>
            {
                let fields = values.iter().zip(ty.parts()).map(|(value, ty)| self.scalars_of_type(value, ty, tokens));
                Ok(fields.collect::<syn::Result<Vec<_>>>()?.concat())
            }
            _ => refuse(tokens, format_args!("expected `{ty}`, found {}", self.describe(value))),
        }
    }

    pub(super) fn scalar_of_type(&mut self, value: &Value, ty: Type, tokens: &dyn ToTokens) -> syn::Result<Id> {
        let fix = match value {
            Value::Lane(id) if self.graph[*id].ty == ty => return Ok(*id),
            Value::Outside(outside) => return self.outside_of_type(outside, ty),
            Value::Literal(literal) if ty.is_integer() => return self.typed_literal(literal, ty, tokens),
            Value::Literal(literal) if let (Some(number), Type::F32) = (literal.known(), ty) => {
                format!(": write `{number}.0`")
            }
            Value::Lane(_) | Value::Narrow(..) if ty.is_number() => {
                format!(": convert a scalar with `as {ty}` and a tile with `.cast::<{ty}>()`")
            }
            _ => String::new(),
        };
        refuse(tokens, format_args!("expected `{ty}`, found {}{fix}", self.describe(value)))
    }

    pub(super) fn scalar(&mut self, value: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Lane(id) => Ok(*id),
            Value::Literal(literal) => self.default_literal(literal, tokens),
            Value::Outside(outside) => self.outside_of_type(outside, Type::F32),
            Value::Narrow(Narrow { name, .. }, _) => refuse(
                tokens,
                format_args!("a kernel cannot compute with `{name}`: widen this with `as i32` or `as u32`"),
            ),
            Value::Tuple(fields) if !fields.is_empty() => refuse(
                tokens,
                format_args!(
                    "expected a number, found {}: take it apart with `unzip` or a pattern",
                    self.describe(value)
                ),
            ),
            Value::Array(_) | Value::Struct(..) => {
                let (found, fix) = (self.describe(value), "compute with its parts, for a tile inside `map`");
                refuse(tokens, format_args!("expected a number, found {found}: {fix}"))
            }
            _ => refuse(tokens, format_args!("expected a number, found {}", self.describe(value))),
        }
    }

    /// Two scalars of one type. A mismatch is blamed on the one that is a literal, or else on `b`.
    pub(super) fn alike(&mut self, a: (&Value, &dyn ToTokens), b: (&Value, &dyn ToTokens)) -> syn::Result<[Id; 2]> {
        if let (Value::Literal(index), Value::Outside(_)) | (Value::Outside(_), Value::Literal(index)) = (a.0, b.0)
            && index.is_usize()
        {
            return Ok([self.converted(a.0, Type::U32, a.1)?, self.converted(b.0, Type::U32, b.1)?]);
        }
        if let (Value::Literal(_) | Value::Outside(_), Value::Lane(_)) | (Value::Outside(_), Value::Literal(_)) =
            (a.0, b.0)
        {
            let second = self.scalar(b.0, b.1)?;
            return Ok([self.scalar_of_type(a.0, self.graph[second].ty, a.1)?, second]);
        }
        if let (Value::Literal(a), Value::Literal(b)) = (a.0, b.0) {
            a.join(b);
        }
        let first = self.scalar(a.0, a.1)?;
        Ok([first, self.scalar_of_type(b.0, self.graph[first].ty, b.1)?])
    }

    /// Gives integers the types that an annotation says. What it does not know is left to rustc.
    pub(super) fn annotated(
        &mut self,
        value: Value<'a>,
        ty: &syn::Type,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        let (name, arguments) = head(ty);
        if let Some(ty) = self.scalar_type_of(ty) {
            return Ok(Value::Lane(self.scalar_of_type(&value, ty, tokens)?));
        } else if let Some(narrow) = Narrow::from_name(&name) {
            return Ok(Value::Narrow(narrow, self.narrow_of_type(&value, narrow, tokens)?));
        } else if matches!(name.as_str(), "f64" | "u64" | "i128" | "u128" | "f16" | "bf16") {
            return refuse(ty, format_args!("a kernel cannot compute with `{name}`: use `f32`, `i32`, `u32` or `i64`"));
        }
        let value = match (value, ungrouped(ty)) {
            (Value::Outside(whole), syn::Type::Tuple(tuple)) => Value::Tuple(whole.fields(tuple.elems.len())),
            (Value::Outside(whole), syn::Type::Array(array)) if let Some(length) = self.length_of(array) => {
                Value::Array(whole.items(check_length(length as i128, &array.len)?))
            }
            (value, syn::Type::Reference(shared)) => return self.annotated(value, &shared.elem, tokens),
            (value, syn::Type::Path(syn::TypePath { qself: None, path, .. })) if may_be_defined(path) => {
                return self.of_named_type(value, path, false, tokens);
            }
            (value, _) => value,
        };
        let mut each = |values: Vec<Value<'a>>, types: Vec<&syn::Type>| -> syn::Result<Vec<_>> {
            values.into_iter().zip(types).map(|(value, ty)| self.annotated(value, ty, tokens)).collect()
        };
        Ok(match (value, ungrouped(ty)) {
            (Value::Tuple(fields), syn::Type::Tuple(tuple)) if fields.len() == tuple.elems.len() => {
                Value::Tuple(each(fields, tuple.elems.iter().collect())?)
            }
            (Value::Array(items), syn::Type::Array(array)) => {
                let types = vec![&*array.elem; items.len()];
                Value::Array(each(items, types)?)
            }
            (Value::Tile(lanes, shape), _) if name == "Tile" && !arguments.is_empty() => {
                Value::Tile(Box::new(self.annotated(*lanes, arguments[0], tokens)?), shape)
            }
            (Value::Windows(mut windows), _) if name == "Windows" && !arguments.is_empty() => {
                windows.taps = self.annotated(windows.taps.clone(), arguments[0], tokens)?;
                Value::Windows(windows)
            }
            (Value::Option(set, Some(inner)), _) if name == "Option" && !arguments.is_empty() => {
                Value::Option(set, Some(Box::new(self.annotated(*inner, arguments[0], tokens)?)))
            }
            (Value::Literal(literal), _) if name == "usize" => {
                literal.use_as_usize();
                Value::Literal(literal)
            }
            (value, _) => {
                value.doubt_literals();
                value
            }
        })
    }
}
