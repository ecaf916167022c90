//! The types that tensors store, as the author writes them, and the lanes that they load as.
//!
//! An element that is an array goes to and from memory as its bits. Here those are taken apart and put together.

use super::lane_type::LaneType;
use super::narrow::Narrow;
use super::operators::Operand;
use super::signature::Signature;
use super::types;
use super::value::Value;
use super::{Evaluator, error, refuse};
use crate::ir::{Binary, Id, Op, Type};
use quote::ToTokens;
use tile_abi::{DType, TypeRef};

const NUMBERS: &str = "`f32`, `f16`, `bf16`, `i32`, `u32`, `i16`, `u16`, `i8`, `u8`";

impl Signature {
    pub fn dtype(&self, ty: &syn::Type) -> syn::Result<TypeRef> {
        if let syn::Type::Array(array) = types::ungrouped(ty) {
            return array_type(array).map(TypeRef::Fixed);
        }
        let (name, _) = types::head(ty);
        let param = self.types.iter().position(|param| param.name == name).map(TypeRef::Param);
        param.or(number_type(ty).map(TypeRef::Fixed)).ok_or_else(|| {
            error(ty, format_args!("tensors store {NUMBERS}, an array of those, or a type parameter of the kernel"))
        })
    }
}

fn number_type(ty: &syn::Type) -> Option<DType> {
    DType::from_name(&types::head(ty).0).filter(|dtype| DType::ALL.contains(dtype))
}

fn array_type(array: &syn::TypeArray) -> syn::Result<DType> {
    let Some(number) = number_type(&array.elem) else {
        return refuse(&array.elem, format_args!("name the type of this array's items: one of {NUMBERS}"));
    };
    let length = syn::parse2::<syn::LitInt>(array.len.to_token_stream()).and_then(|length| length.base10_parse());
    length.ok().and_then(|length| number.array(length)).ok_or_else(|| {
        error(&array.len, "the length of an element is written `2`, `3` or `4`: give any other a dimension of its own")
    })
}

/// Where each number of an array is: in which unit, and how many bits into it.
fn places(array: DType) -> impl Iterator<Item = (usize, i64)> {
    let ((number, count), unit) = (array.channels(), array.units().0.size());
    (0..count).map(move |index| index * number.size()).map(move |byte| (byte / unit, 8 * (byte % unit) as i64))
}

impl<'a> Evaluator<'a, '_> {
    fn array_of(&self, param: usize) -> Option<DType> {
        match self.tensor(param).1 {
            TypeRef::Fixed(dtype) if dtype.channels().1 > 1 => Some(dtype),
            _ => None,
        }
    }

    /// What a load of a tensor gives and a store takes. The integers of an array keep their type.
    fn element_type(&self, param: usize) -> LaneType {
        let Some((number, count)) = self.array_of(param).map(DType::channels) else {
            return LaneType::Scalar(self.lane_of(self.tensor(param).1));
        };
        let item = Narrow::from_name(number.name()).map_or(LaneType::Scalar(Type::of_lane(number)), LaneType::Narrow);
        LaneType::Array(Box::new(item), count)
    }

    /// The lane of an element that was loaded or read from a tensor.
    pub(super) fn element(&mut self, param: usize, loaded: Id) -> Value<'a> {
        let numbers = self.numbers_of(param, loaded);
        self.element_type(param).assemble(&numbers)
    }

    /// The same where it `exists`, and `fallback` elsewhere.
    pub(super) fn element_or(
        &mut self,
        param: usize,
        loaded: Id,
        exists: Id,
        (fallback, tokens): Operand<'_, 'a>,
    ) -> syn::Result<Value<'a>> {
        let (ty, numbers) = (self.element_type(param), self.numbers_of(param, loaded));
        let pairs = numbers.into_iter().zip(self.scalars_of_type(fallback, &ty, tokens)?);
        Ok(ty.assemble(&Vec::from_iter(pairs.map(|(number, fallback)| self.graph.select(exists, number, fallback)))))
    }

    fn numbers_of(&mut self, param: usize, loaded: Id) -> Vec<Id> {
        let Some(array) = self.array_of(param) else { return vec![loaded] };
        let (number, units) = (array.channels().0, self.graph.split_into_words(&[loaded]));
        let decode = |(unit, shift): (usize, i64)| {
            let bits = self.shifted(Binary::Shr, units[unit], shift);
            match number {
                _ if let Some(narrow) = Narrow::from_name(number.name()) => self.within(bits, narrow, Type::I32),
                DType::F16 => self.graph.add(Op::Named("f16_value"), Type::F32, &[bits]),
                DType::BF16 => {
                    let raised = self.shifted(Binary::Shl, bits, 16);
                    self.graph.bitcast(raised, Type::F32)
                }
                _ => self.graph.join_words(&[Type::of_lane(number)], |_, _| bits)[0],
            }
        };
        places(array).map(decode).collect()
    }

    /// What is stored to a tensor for a lane.
    pub(super) fn stored_element(&mut self, param: usize, (lane, tokens): Operand<'_, 'a>) -> syn::Result<Id> {
        let numbers = self.scalars_of_type(lane, &self.element_type(param), tokens)?;
        let Some(array) = self.array_of(param) else { return Ok(numbers[0]) };
        let (number, mut units) = (array.channels().0, vec![None; array.units().1]);
        for ((unit, shift), bits) in places(array).zip(self.graph.split_into_words(&numbers)) {
            let bits = match number {
                DType::F16 => self.graph.named("f16_bits", &[bits]),
                DType::BF16 => {
                    let rounded = self.graph.named("bf16_nearest", &[bits]);
                    self.shifted(Binary::Shr, rounded, 16)
                }
                DType::I8 | DType::I16 => self.graph.with_constant(Binary::And, bits, (1 << (8 * number.size())) - 1),
                _ => bits,
            };
            let placed = self.shifted(Binary::Shl, bits, shift);
            units[unit] = Some(units[unit].map_or(placed, |others| self.graph.binary(Binary::Or, others, placed)));
        }
        let units = Vec::from_iter(units.into_iter().flatten());
        Ok(self.graph.join_words(&[Type::of_lane(array)], |_, unit| units[unit])[0])
    }

    fn shifted(&mut self, op: Binary, bits: Id, amount: i64) -> Id {
        if amount == 0 { bits } else { self.graph.with_constant(op, bits, amount) }
    }
}
