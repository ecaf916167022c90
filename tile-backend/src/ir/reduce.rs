//! The language's reductions, as folds.

mod plain;

use super::{Binary, Dims, Fold, FoldKind, Graph, Id, Op, Over, Scan, Type, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Max,
    Min,
}

impl FoldKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Extreme(Extreme::Max) | Self::Search(Extreme::Max) => "max",
            Self::Extreme(Extreme::Min) | Self::Search(Extreme::Min) => "min",
            Self::Custom => "reduce",
            Self::At => "at",
        }
    }
}

impl Graph {
    /// The two totals that a combiner is given.
    pub fn combiner_arguments(&mut self, values: &[Id]) -> [Vec<Id>; 2] {
        [0, values.len()].map(|first| {
            let argument = |(field, &value)| self.add(Op::Argument(first + field), self[value].ty, &[]);
            values.iter().enumerate().map(argument).collect()
        })
    }

    /// The fields of the fold's result.
    pub fn fold(&mut self, fold: Fold, values: &[Id], identities: &[Id], combined: &[Id]) -> Vec<Id> {
        let node = self.add(Op::Fold(fold), Type::Several, &[values, identities, combined].concat());
        let fields = values.repeat(if self.as_scan(node).is_some() { 2 } else { 1 });
        fields.iter().enumerate().map(|(field, &value)| self.add(Op::Field(field), self[value].ty, &[node])).collect()
    }

    pub fn as_scan(&self, id: Id) -> Option<Scan> {
        if let Op::Fold(Fold { over: Over::Scan(scan), .. }) = self[id].op { Some(scan) } else { None }
    }

    /// The last scan that a fold over dimensions can be made in step with, as it takes that scan's results and has its points.
    pub fn scan_under(&self, along: Dims, parts: &[Id]) -> Option<Scan> {
        let points = parts.iter().fold(along, |dims, &part| dims.with(self.dims(part)));
        let mut whole = self.reachable(parts, false).into_iter().rev().filter(|&id| self.dims(id) == points);
        whole.find_map(|id| self.as_scan(id).filter(|scan| scan.along() == along))
    }

    fn fold_with(&mut self, fold: Fold, op: Binary, value: Id, identity: i64) -> Id {
        let identity = self.constant(self[value].ty, identity);
        let [a, b] = self.combiner_arguments(&[value]);
        let combined = self.binary(op, a[0], b[0]);
        self.fold(fold, &[value], &[identity], &[combined])[0]
    }

    /// A sum, a maximum or a minimum. `inside` says which taps count.
    pub fn reduce(&mut self, mut fold: Fold, mut value: Id, inside: Id, propagate: Id) -> Id {
        if self.is_for_gradient {
            return self.plain_reduce(fold, value, inside, propagate);
        }
        // A sum of sums is one sum over more dimensions, which needs no pass of its own.
        if let (Over::Dims(outer), Some(&(earlier, operand))) = (fold.over, self.reductions.get(&value))
            && let Over::Dims(inner) = earlier.over
            && earlier.kind == fold.kind
            && !inner.overlaps(outer)
            && self.scan_under(inner, &[operand]).is_none()
        {
            (fold.over, value) = (Over::Dims(inner.with(outer)), operand);
        }
        let ty = self[value].ty;
        let result = match fold.kind {
            FoldKind::Extreme(extreme) if ty == Type::F32 => {
                let upright = self.upright(extreme, value);
                let key = self.binary(Binary::KeyOf, upright, propagate);
                let key = self.fold_inside(fold, Binary::Max, key, i32::MIN.into(), inside);
                let greatest = self.binary(Binary::ValueOf, key, propagate);
                self.upright(extreme, greatest)
            }
            FoldKind::Extreme(Extreme::Max) => self.fold_inside(fold, Binary::Max, value, ty.range().0, inside),
            FoldKind::Extreme(Extreme::Min) => self.fold_inside(fold, Binary::Min, value, ty.range().1, inside),
            _ => self.fold_inside(fold, Binary::Add, value, 0, inside),
        };
        self.reductions.insert(result, (fold, value));
        result
    }

    fn fold_inside(&mut self, fold: Fold, op: Binary, value: Id, identity: i64, inside: Id) -> Id {
        let nothing = self.constant(self[value].ty, identity);
        let value = self.leave_out(fold, inside, &[value], &[nothing])[0];
        self.fold_with(fold, op, value, identity)
    }

    /// Puts the identity in place of the taps that do not count, unless the fold skips them itself.
    pub fn leave_out(&mut self, fold: Fold, inside: Id, values: &[Id], identities: &[Id]) -> Vec<Id> {
        let choose = |(&value, &identity)| if fold.skips { value } else { self.select(inside, value, identity) };
        values.iter().zip(identities).map(choose).collect()
    }

    /// Turns a minimum of floats into a maximum, by the sign bit alone so that NaN stays NaN.
    pub fn upright(&mut self, extreme: Extreme, value: Id) -> Id {
        if extreme == Extreme::Max {
            return value;
        }
        let bits = self.bitcast(value, Type::U32);
        let negated = self.with_constant(Binary::Xor, bits, 1 << 31);
        self.bitcast(negated, Type::F32)
    }

    /// What [`upright`](Self::upright) made a value from, if it did.
    pub fn with_other_sign(&self, value: Id) -> Option<Id> {
        let (Op::Bitcast, &[negated]) = (self[value].op, &self[value].operands[..]) else { return None };
        let (Op::Binary(Binary::Xor), &[bits, sign]) = (self[negated].op, &self[negated].operands[..]) else {
            return None;
        };
        (self[bits].op == Op::Bitcast && self.as_constant(sign) == Some(1 << 31)).then(|| self[bits].operands[0])
    }

    /// The one tap at which `chosen` holds, or zero.
    pub fn pick(&mut self, fold: Fold, values: &[Id], chosen: Id) -> Vec<Id> {
        if self.is_for_gradient {
            return values.iter().map(|&value| self.plain_pick(fold, value, chosen)).collect();
        }
        let types: Vec<_> = values.iter().map(|&value| self[value].ty).collect();
        let (words, zero) = (self.split_into_words(values), self.constant(Type::U32, 0));
        self.join_words(&types, |graph, word| {
            let word = graph.select(chosen, words[word], zero);
            graph.fold_with(fold, Binary::Or, word, 0)
        })
    }

    /// The extreme and its position: the first of equal values, and -1 if there are none. Along a
    /// dimension the first NaN wins, and in a window the last.
    pub fn search(&mut self, fold: Fold, [value, position]: [Id; 2], inside: Id, propagate: Id) -> [Id; 2] {
        let ty = self[value].ty;
        let extreme = if fold.kind == FoldKind::Search(Extreme::Min) { Extreme::Min } else { Extreme::Max };
        let in_window = matches!(fold.over, Over::Window(_));
        let plain = |graph: &mut Self, kind| graph.plain_reduce(Fold { kind, ..fold }, value, inside, propagate);
        if self.is_for_gradient && (fold.skips || !in_window) {
            return [FoldKind::Extreme(extreme), fold.kind].map(|kind| plain(self, kind));
        }
        // Ties go to the lower unsigned order, so the identity's -1 loses them all.
        let (key, order) = (self.search_key(extreme, value, propagate), self.convert(position, Type::U32));
        let is_signed = ty == Type::F32 && in_window;
        let values = [key, if is_signed { self.signed_order(value, order) } else { order }];
        let identities = [self.constant(self[key].ty, self[key].ty.range().0), self.constant(Type::U32, -1)];

        let [a, b] = self.combiner_arguments(&values);
        let (is_greater, is_equal) = (self.binary(Binary::Lt, a[0], b[0]), self.binary(Binary::Eq, a[0], b[0]));
        let is_earlier = self.binary(Binary::Lt, b[1], a[1]);
        let wins_tie = self.binary(Binary::And, is_equal, is_earlier);
        let wins = self.binary(Binary::Or, is_greater, wins_tie);
        let combined: Vec<_> = b.iter().zip(&a).map(|(&b, &a)| self.select(wins, b, a)).collect();
        let values = self.leave_out(fold, inside, &values, &identities);
        let found = self.fold(fold, &values, &identities, &combined);

        let [best, order] = match is_signed {
            true => self.found_float(extreme, [found[0], found[1]]),
            false => [self.integer_key(extreme, found[0]), found[1]],
        };
        let best = if self.is_for_gradient { plain(self, FoldKind::Extreme(extreme)) } else { best };
        [best, self.convert(order, Type::I32)]
    }

    /// Later NaNs come first, and one at -1 last. It is its own inverse.
    fn reordered(&mut self, is_nan: Id, order: Id) -> Id {
        let last = self.constant(Type::U32, (i32::MAX - 1).into());
        let reversed = self.binary(Binary::Sub, last, order);
        self.select(is_nan, reversed, order)
    }

    /// The lowest bit is the value's sign, which the key of a zero lacks. So a total needs no word for the value.
    fn signed_order(&mut self, value: Id, order: Id) -> Id {
        let (is_nan, bits) = (self.unary(Unary::IsNan, value), self.bitcast(value, Type::U32));
        let order = self.reordered(is_nan, order);
        let (order, sign) = (self.with_constant(Binary::Shl, order, 1), self.with_constant(Binary::Shr, bits, 31));
        self.binary(Binary::Or, order, sign)
    }

    /// The value and the position that a key and a signed order stand for. The size of a NaN's key is a NaN's.
    fn found_float(&mut self, extreme: Extreme, [key, order]: [Id; 2]) -> [Id; 2] {
        let (size, sign) = (self.unary(Unary::Abs, key), self.with_constant(Binary::Shl, order, 31));
        let size = self.bitcast(size, Type::U32);
        let bits = self.binary(Binary::Or, size, sign);
        let (value, order) = (self.bitcast(bits, Type::F32), self.with_constant(Binary::Shr, order, 1));
        let is_nan = self.unary(Unary::IsNan, value);
        let order = self.reordered(is_nan, order);
        let worst = self.float(if extreme == Extreme::Max { f32::NEG_INFINITY } else { f32::INFINITY });
        let is_empty = self.with_constant(Binary::Eq, key, i32::MIN.into());
        // What is left of a position of -1.
        let (is_nowhere, nowhere) =
            (self.with_constant(Binary::Eq, order, i32::MAX.into()), self.constant(Type::U32, -1));
        [self.select(is_empty, worst, value), self.select(is_nowhere, nowhere, order)]
    }

    /// Greater for a better value. Both zeros have one key, as all NaNs have.
    fn search_key(&mut self, extreme: Extreme, value: Id, propagate: Id) -> Id {
        if self[value].ty != Type::F32 {
            return self.integer_key(extreme, value);
        }
        let upright = self.upright(extreme, value);
        let bits = self.bitcast(upright, Type::I32);
        let size = self.with_constant(Binary::And, bits, i32::MAX.into());
        let (is_negative, negated) = (self.with_constant(Binary::Lt, bits, 0), self.unary(Unary::Neg, size));
        let key = self.select(is_negative, negated, size);
        let [best, worst] = [i32::MAX, -i32::MAX].map(|key| self.constant(Type::I32, key.into()));
        let (is_nan, nan_key) = (self.unary(Unary::IsNan, value), self.select(propagate, best, worst));
        self.select(is_nan, nan_key, key)
    }

    /// Its own inverse.
    fn integer_key(&mut self, extreme: Extreme, value: Id) -> Id {
        if extreme == Extreme::Max { value } else { self.unary(Unary::Not, value) }
    }
}
