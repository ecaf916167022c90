//! Loads and stores. Each access gets a function that moves some elements along axis 0, as whole vectors where the
//! tensor's layout allows.

use super::Writer;
use super::address::{Address, Line, border_of, end_of, through_border};
use super::operations::loop_type;
use super::storage::{Move, Storage, fetch, vectors};
use crate::launch::banks::{self, Table};
use crate::launch::binding_of;
use crate::layout::{self, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use tile_abi::{Access, Binding, IndexedBy, Memory};

impl Writer<'_> {
    /// The elements that an access moves at once.
    pub fn length(self, access: &Access) -> Expr {
        match access.by {
            IndexedBy::Input => Thread::span(),
            IndexedBy::Output => Thread::run(),
            IndexedBy::Tap => layout::Access::length().of(&access.name),
        }
    }

    /// The elements of a line. Those that are outside the tensor, and that no border brings in, are zero if that matters.
    pub fn load(self, b: &mut Builder, access: &Access, line: Line) -> Expr {
        let (name, storage, length) =
            (format!("load_{}", access.name), self.storage_of(b, access), self.length(access));
        let result = loop_type(storage.lane).array(length);
        b.function(&name, Some(result.clone()), |b| {
            let mut line = Line::parameters(b, self, access);
            // Nothing is made of what is loaded for an output that does not exist, unless it counts a loop's turns.
            line.live = line.is_whole.and((!self.checks_turns).into()).or(line.live);
            let (address, values) =
                (self.address(b, access, line, storage.start, storage.width), b.var("values", result.zero()));
            let (lead, width) = (storage.lead(access), storage.width);
            let may_repeat = access.by == IndexedBy::Input && !self.has_window();
            let distinct = if may_repeat { layout::Access::length().of(&access.name) } else { length };
            b.each("v", (lead + distinct).div_ceil(width), |b, v| {
                let (k, is_unguarded) = (b.bind("k", v * width - lead), self.is_unguarded(access));
                // A step past the end of the fold would fetch memory that nobody wants.
                let wanted = Expr::from(is_unguarded).or(storage.halves).implies(line.live);
                let at = self.nth_move(b, access, storage, (line, address), wanted, v);
                let offset = line.offset(0) + k;
                let offset = match access.usage.has_border() {
                    true => select(width.eq(1), through_border(border_of(access), line, 0.into(), offset), offset),
                    false => offset,
                };
                // An element that repeats stands for the whole line.
                let covered = if may_repeat { select(distinct.lt(length), length, width) } else { width };
                let exists = match is_unguarded && !self.needs_zeros() {
                    true => true.into(),
                    false => {
                        let is_free = self.needs_no_test(access, storage, k);
                        let reaches = is_free.or(self.reaches(access, line, offset, covered));
                        b.bind("exists", address.present.and(self.is_brought_in(access).or(reaches)))
                    }
                };
                let needs_zeros = match access.by {
                    IndexedBy::Input if !self.has_window() => self.needs_zeros() || self.checks_turns,
                    by => by != IndexedBy::Output || self.checks_turns,
                };
                let word = fetch(b, storage, Move { at, exists, is_unguarded, needs_zeros }, |b, words| {
                    // Under a border, larger elements are moved one at a time.
                    if access.usage.has_border() && storage.units == 1 {
                        let is_wanted = width.gt(1).and(self.is_padded(0)).and(address.present);
                        b.when(is_wanted, |b| self.fill_from_border(b, access, storage, (line, address), k, words));
                    }
                });
                b.each("e", width, |b, e| {
                    let value = storage.element(&word, e);
                    b.when((k + e).below(length), |b| b.assign(values.at(k + e), value));
                });
            });
            if may_repeat {
                b.when(distinct.lt(length), |b| b.each("k", length, |b, k| b.assign(values.at(k), values.at(0))));
            }
            b.give(values);
        });
        call(name, line.arguments(self, access))
    }

    /// Whether element `k` of a line is an input that is in its row, or harmless if not. Without a window, what lies beyond a
    /// row is no tap of any output, though another thread may be storing it.
    fn needs_no_test(self, access: &Access, storage: Storage, k: Expr) -> Expr {
        let is_written = binding_of(access).is_some_and(|binding| self.resources.bindings[binding].written);
        // A peeled line may start before its buffer, which FXC must not see. It has no halves.
        let starts_inside = self.peel().eq(1).or(storage.halves);
        match access.by {
            IndexedBy::Input if self.has_window() => self.is_surely_inside(k),
            IndexedBy::Input => Expr::from(!is_written && !self.checks_turns).and(starts_inside),
            IndexedBy::Output | IndexedBy::Tap => false.into(),
        }
    }

    /// Makes a vector that lies outside the input of the elements that the border puts there.
    fn fill_from_border(
        self,
        b: &mut Builder,
        access: &Access,
        storage: Storage,
        at: (Line, Address),
        first: Expr,
        vector: Expr,
    ) {
        let (Storage { width, pack, .. }, words) = (storage, storage.blank_words(b, "gathered"));
        b.each("e", width, |b, e| {
            let k = b.bind("beyond", first + e);
            b.when(k.below(Thread::span()).and(!self.is_surely_inside(k)), |b| {
                let element = b.bind("element", self.element(access, at.0, at.1, k));
                let word =
                    storage.as_bits(storage.array.at(element.quotient(width)).at(element.low_digit(width) / pack));
                let bits = storage.extract(word, element.low_digit(pack));
                b.update(words.at(e / pack), "|", bits << storage.field(e % pack)[0]);
            });
        });
        storage.fill(b, vector, words);
    }

    /// The element that lies `distance` from a tensor's first, or zero.
    pub fn read(self, b: &mut Builder, binding: usize, distance: Expr, wanted: Expr) -> Expr {
        let (described, storage) = (&self.resources.bindings[binding], self.storage(b, binding));
        let (name, banks) = (format!("read_{}", described.name), banks::among(&self.resources.bindings));
        b.function(&name, Some(loop_type(storage.lane)), |b| {
            let (distance, wanted) = (b.parameter("distance", Type::I32), b.parameter("wanted", Type::BOOL));
            let from_own = |b: &mut Builder| {
                let (at, width) = (b.bind("at", storage.aligned(storage.start) + distance), storage.width);
                let wanted = Move { at: vectors(at, width), exists: wanted, is_unguarded: false, needs_zeros: true };
                let word = fetch(b, storage, wanted, |_, _| {});
                storage.element_at(b, word, at.low_digit(width))
            };
            if banks.is_empty() || banks.contains(&binding) || !banks::is_table(described) {
                let element = from_own(b);
                return b.give(element);
            }
            let element = b.var("element", loop_type(storage.lane).zero());
            let from_banks = |b: &mut Builder| self.read_banked(b, binding, distance, wanted);
            let set = |b: &mut Builder, read: &dyn Fn(&mut Builder) -> Expr| {
                let value = read(b);
                b.assign(element, value);
            };
            b.branch(Table::banked().of(&described.name), |b| set(b, &from_banks), |b| set(b, &from_own));
            b.give(element);
        });
        call(name, [distance, wanted])
    }

    /// A stride of a parameter that is read at computed places, in a form that shows it to be whole moves.
    pub(super) fn in_whole_moves(self, b: &mut Builder, param: usize, stride: Expr) -> Expr {
        let is_its = |binding: &Binding| binding.memory == Memory::Param(param);
        let binding = self.resources.bindings.iter().position(is_its).filter(|&it| self.is_stepped(it));
        binding.map_or(stride, |binding| self.storage(b, binding).aligned(stride))
    }

    fn read_banked(self, b: &mut Builder, table: usize, distance: Expr, wanted: Expr) -> Expr {
        let (storage, name) = (self.storage(b, table), &self.resources.bindings[table].name);
        let [length, bits] = [Table::bank_length(), Table::unit_bits()].map(|number| number.of(name));
        let at = b.bind("at", Table::bank_lead().of(name) + distance);
        let bank = b.bind("bank", Table::first_bank().of(name) + at.quotient(length));
        let (first, pack) = (b.bind("first", at.remainder(length) * Expr::count(storage.units)), Expr::from(32) / bits);
        storage.join(|unit| {
            let index = b.bind("index", first + unit);
            let from = |(number, binding)| {
                self.read(b, binding, index.quotient(pack), wanted.and(bank.eq(Expr::count(number))))
            };
            let words = banks::among(&self.resources.bindings).enumerate().map(from);
            let word = words.reduce(|a, b| a | b).expect("the pass has banks");
            let field = [index.low_digit(pack) * bits, bits].map(|number| Type::U32.of([number]));
            storage.decode(b.bind("bits", call("extractBits", [word].into_iter().chain(field))), 0.into())
        })
    }

    /// A coordinate or a position, at element `k` of a line.
    pub fn number(self, b: &mut Builder, access: &Access, line: Line, k: Expr) -> Expr {
        let name = format!("number_{}", access.name);
        b.function(&name, Some(Type::I32), |b| {
            let (line, k) = (Line::parameters(b, self, access), b.parameter("k", Type::I32));
            let address = self.address(b, access, line, 0.into(), 1.into());
            b.give(self.element(access, line, address, k));
        });
        call(name, line.arguments(self, access).chain([k]))
    }

    pub fn store(self, b: &mut Builder, access: &Access, line: Line, values: Expr) {
        let (name, storage, length) =
            (format!("store_{}", access.name), self.storage_of(b, access), self.length(access));
        let (width, units) = (storage.width, Expr::count(storage.units));
        b.function(&name, None, |b| {
            let line = Line::parameters(b, self, access);
            let values = b.parameter("values", loop_type(storage.lane).array(length));
            let address = self.address(b, access, line, storage.start, storage.width);
            b.each("v", length / width, |b, v| {
                let at = self.nth_move(b, access, storage, (line, address), true.into(), v);
                let offset = line.offset(0) + v * width;
                let exists = b.bind("exists", line.live.and(self.reaches(access, line, offset, width)));
                for index in 0..storage.vectors {
                    let (at, before) = (storage.nth_vector(at, index), Expr::count(index) * width);
                    let first = v * width * units + before;
                    if storage.is_atomic {
                        let is_own = |e| width.gt(1).implies(self.reaches(access, line, offset + e, 1.into()));
                        let unit = |slot: Expr| storage.unit_of(values, first + slot % width);
                        b.when(exists, |b| store_shared(b, storage, at, unit, is_own));
                    } else {
                        let left = (end_of(access) - line.origin.at(0) - offset) * units - before;
                        store_vector(b, access, storage, (at, exists), (values, first), left);
                    }
                }
            });
        });
        b.call(name, line.arguments(self, access).chain([values]));
    }
}

/// Stores those elements of a move that are the row's own.
fn store_shared(
    b: &mut Builder,
    storage: Storage,
    at: Expr,
    unit: impl Fn(Expr) -> Expr,
    is_own: impl FnOnce(Expr) -> Expr,
) {
    let ((vector, slot), all) = (storage.locate(at), Expr::literal("0xffffffffu"));
    let (word, mask) = (b.bind("word", storage.encode(unit)), b.var("mask", Expr::literal("0u")));
    b.each("e", storage.width, |b, e| {
        let [offset, bits] = storage.field(slot + e);
        let ones = all.binary(">>", Expr::literal("32u") - bits);
        b.update(mask, "|", select(is_own(e), ones << offset, Expr::literal("0u")));
    });
    let is_whole = storage.width.gt(1).and(mask.eq(all));
    b.branch(
        is_whole,
        |b| b.call("atomicStore", [vector.prefixed("&"), word]),
        |b| {
            b.comment("Other threads may be writing the rest of the word.");
            b.call("atomicAnd", [vector.prefixed("&"), mask.prefixed("~")]);
            b.call("atomicOr", [vector.prefixed("&"), word & mask]);
        },
    );
}

/// Stores the units of `values` from `first` on. The row has only `left` more.
fn store_vector(
    b: &mut Builder,
    access: &Access,
    storage: Storage,
    (at, exists): (Expr, Expr),
    (values, first): (Expr, Expr),
    left: Expr,
) {
    let (pack, length) = (storage.pack, storage.width * Expr::count(storage.units / storage.vectors));
    let (vector, words) = (storage.array.at(at), storage.blank_words(b, "words"));
    let left = b.bind("left", left);
    b.each("w", storage.words, |b, w| {
        b.assign(words.at(w), storage.encode(|slot| storage.unit_of(values, first + w * pack + slot)));
        // Rows start on a move, so what follows a row's end is no other thread's to write.
        b.when(layout::Access::partial().of(&access.name).and(exists).and(left.lt(length)), |b| {
            let (new, old) = (words.at(w), storage.as_bits(vector.at(w)));
            let slots = call("max", [call("min", [left - w * pack, pack]), 0.into()]);
            // In two halves, since a shift by 32 is one by 0.
            let half = b.bind("half_kept", Expr::literal("16u") - storage.field(slots)[0] / Expr::literal("2u"));
            let mask = b.bind("mask", Expr::literal("0xffffffffu").binary(">>", half).binary(">>", half));
            b.assign(words.at(w), (old & mask.prefixed("~")) | (new & mask));
        });
    });
    let whole = b.declare("whole", Type::Alias(storage.vector));
    storage.fill(b, whole, words);
    b.when(exists, |b| b.store(storage.array, at, whole));
}
