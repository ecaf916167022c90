//! A buffer as vectors of words, and the elements in those.

use super::Writer;
use super::operations::bitcast;
use crate::ir;
use crate::layout::{self, Bound, Buffer, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use crate::numbers::Format;
use tile_abi::{Access, Target, Usage};

/// A binding, with what is known of its numbers while the crate builds.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub array: Expr,
    pub start: Expr,
    pub lane: ir::Type,
    pub is_atomic: bool,
    pub width: Expr,
    pub pack: Expr,
    pub words: Expr,
    pub sharers: Expr,
    pub halves: Expr,
    /// `None` if no type that it serves is narrow.
    pub format: Option<Expr>,
    pub vector: Expr,
    pub word: Expr,
}

impl Storage {
    /// How far into a vector an access starts.
    pub(super) fn lead(self, access: &Access) -> Expr {
        let is_aligned = access.usage == Usage::Store || self.width.as_integer() == Some(1);
        if is_aligned { 0.into() } else { layout::Access::lead().of(&access.name) }
    }

    /// The vector, and the slot of its word, at which a move starts.
    pub(super) fn locate(self, at: Expr) -> (Expr, Expr) {
        (self.array.at(vectors(at, self.sharers)), at.low_digit(self.sharers))
    }

    /// Where a slot starts in its word, and its bits.
    pub(super) fn field(self, slot: Expr) -> [Expr; 2] {
        let bits = Expr::from(32) / self.pack;
        [slot * bits, bits].map(|number| Type::U32.of([number]))
    }

    pub(super) fn extract(self, word: Expr, slot: Expr) -> Expr {
        call("extractBits", [word].into_iter().chain(self.field(slot)))
    }

    /// Room to put the bits of a vector's words together.
    pub(super) fn blank_words(self, b: &mut Builder, name: &str) -> Expr {
        b.var(name, Type::U32.array(self.words).zero())
    }

    pub(super) fn fill(self, b: &mut Builder, vector: Expr, words: Expr) {
        b.fill(vector, self.words, |w| self.as_word(words.at(w)));
    }

    fn as_word(self, bits: Expr) -> Expr {
        if self.halves.as_bool() == Some(false) { bits } else { Type::Alias(self.word).of([bits]) }
    }

    pub(super) fn as_bits(self, word: Expr) -> Expr {
        if self.halves.as_bool() == Some(false) { word } else { Type::U32.of([word]) }
    }

    pub(super) fn decode(self, bits: Expr, slot: Expr) -> Expr {
        match (self.format, self.lane) {
            (Some(format), ir::Type::F32) => call("decode_float", [format, bits, slot]),
            (Some(_), _) => self.extract(bits, slot),
            (None, ir::Type::U32) => bits,
            (None, lane) => bitcast(lane, bits),
        }
    }

    /// The word whose slots hold `value(0)`, `value(1)` and so on.
    pub(super) fn encode(self, value: impl Fn(Expr) -> Expr) -> Expr {
        let first = value(0.into());
        match (self.format, self.lane) {
            (Some(format), ir::Type::F32) => {
                call("encode_floats", [format, first, value(self.pack - 1), Thread::exact_pack()])
            }
            (Some(_), _) => {
                let bytes = (0..4).map(|slot| value(Expr::from(slot) % self.pack));
                select(self.pack.eq(1), first, call("encode_bytes", bytes))
            }
            (None, ir::Type::U32) => first,
            (None, _) => bitcast(ir::Type::U32, first),
        }
    }
}

pub(super) fn vectors(elements: Expr, width: Expr) -> Expr {
    let is_plain = width.as_integer() == Some(1) || elements.as_integer() == Some(0);
    if is_plain { elements } else { call("vectors", [elements, width]) }
}

impl Writer<'_> {
    pub(super) fn storage(self, b: &mut Builder, binding: usize) -> Storage {
        let described = &self.resources.bindings[binding];
        let (name, dtypes) = (&*described.name, self.context.dtypes(described.dtype));
        let is_narrow = self.context.may_be_narrow(described.dtype);
        let is_atomic = self.atomics && described.written && is_narrow;
        let (vector, lane) = (Buffer::vector().of(name), ir::Type::of_lane(dtypes[0]));
        let element = if is_atomic { Type::Named("atomic<u32>") } else { Type::Alias(vector) };
        let format =
            if let [only] = dtypes[..] { Expr::literal(Format(only).name()) } else { Buffer::format().of(name) };
        let is_single = is_atomic || described.gathered;
        let pack = if is_narrow { Buffer::pack().of(name) } else { 1.into() };
        Storage {
            array: b.storage(&format!("{name}_buffer"), binding + 1, element, described.written),
            start: Bound::start().of(name),
            lane,
            is_atomic,
            width: if is_single { 1.into() } else { Buffer::width().of(name) },
            pack,
            words: if is_single { 1.into() } else { Buffer::words().of(name) },
            sharers: if is_single || !is_narrow { pack } else { Buffer::sharers().of(name) },
            halves: Expr::from(is_narrow && lane == ir::Type::F32 && !is_atomic).and(Buffer::halves().of(name)),
            format: is_narrow.then_some(format),
            vector,
            word: Buffer::word().of(name),
        }
    }

    pub(super) fn storage_of(self, b: &mut Builder, access: &Access) -> Storage {
        let Target::Binding(binding) = access.target else { unreachable!("only tensors are loaded and stored") };
        self.storage(b, binding)
    }
}

/// Loads move `at` if it `exists`. Gives the bits of each of its words, and the slot of its first element.
pub(super) fn fetch<F: FnOnce(&mut Builder, Expr)>(
    b: &mut Builder,
    storage: Storage,
    (at, exists): (Expr, Expr),
    is_unguarded: bool,
    otherwise: F,
) -> (impl Fn(Expr) -> Expr + use<F>, Expr) {
    let at = select(Expr::from(is_unguarded).and(Thread::clamps_loads()), call("max", [at, 0.into()]), at);
    // Under a branch, drivers widen each half before they start the next few loads. So those are never guarded.
    let is_unguarded = Expr::from(is_unguarded).or(storage.halves);
    let is_masked = is_unguarded.and(!exists);
    let (vector, slot) = storage.locate(at);
    let words = if storage.is_atomic {
        let word = b.var("word", Expr::literal("0u"));
        b.when(exists, |b| b.assign(word, call("atomicLoad", [vector.prefixed("&")])));
        word
    } else if exists.or(is_unguarded).as_bool() == Some(true) {
        b.var("words", vector)
    } else {
        let words = b.zeroed("words", Type::Alias(storage.vector));
        b.branch(exists.or(is_unguarded), |b| b.assign(words, vector), |b| otherwise(b, words));
        words
    };
    let word = move |w| {
        if storage.is_atomic { words } else { select(is_masked, Expr::literal("0u"), storage.as_bits(words.at(w))) }
    };
    (word, slot)
}
