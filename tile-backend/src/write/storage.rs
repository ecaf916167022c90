//! A buffer as vectors of words, and the elements in those.
//!
//! A word has a slot for each *unit* that fits. A number is one unit, and an array is up to four. A *move* of some
//! elements is one vector, or three for elements of three units.

use super::Writer;
use super::exact::needs_no_rounding;
use super::operations::{bitcast, loop_type};
use crate::ir::{self, Store};
use crate::launch::peel::Peeled;
use crate::launch::vectors;
use crate::layout::{self, Bound, Buffer, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use crate::numbers::Format;
use tile_abi::{Access, DType, Target, Usage};

/// A binding, with what is known of its numbers while the crate builds.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub array: Expr,
    pub start: Expr,
    pub lane: ir::Type,
    /// One of the types of unit that it serves. Only floats share a module.
    unit: DType,
    /// Of an element, and of a move.
    pub units: usize,
    pub vectors: usize,
    pub is_atomic: bool,
    pub width: Expr,
    pub pack: Expr,
    pub words: Expr,
    pub sharers: Expr,
    pub halves: Expr,
    /// `None` if no type that it serves is narrow.
    pub format: Option<Expr>,
    /// Whether what is stored is a `bf16` already, if that is the type.
    is_rounded: bool,
    pub vector: Expr,
    pub word: Expr,
}

impl Storage {
    /// How far into a vector an access starts.
    pub(super) fn lead(self, access: &Access) -> Expr {
        let is_aligned = access.usage == Usage::Store || self.width.as_integer() == Some(1);
        if is_aligned { 0.into() } else { layout::Access::lead().of(&access.name) }
    }

    /// A multiple of the width, as it is. The simplifier can then tell that it is one.
    pub(super) fn aligned(self, elements: Expr) -> Expr {
        if self.width.as_integer() == Some(1) { elements } else { elements & (Expr::from(0) - self.width) }
    }

    /// Vector `index` of a move, counted as [`locate`](Self::locate) takes it.
    pub(super) fn nth_vector(self, at: Expr, index: usize) -> Expr {
        at * Expr::count(self.vectors) + Expr::count(index)
    }

    pub(super) fn words_of_move(self) -> Expr {
        self.words * Expr::count(self.vectors)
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
        if self.halves.as_bool() == Some(false) {
            return bits;
        }
        // NVIDIA's driver 580 stores a stale register for two swapped bytes, unless it is kept from seeing them as a `u16`.
        let may_be_swapped = self.halves.and((ir::Type::of_lane(self.unit) != ir::Type::F32).into());
        let low = call("extractBits", [bits, Expr::literal("0u"), Expr::literal("16u")]);
        Type::Alias(self.word).of([select(may_be_swapped, low, bits)])
    }

    pub(super) fn as_bits(self, word: Expr) -> Expr {
        if self.halves.as_bool() == Some(false) { word } else { Type::U32.of([word]) }
    }

    pub(super) fn decode(self, bits: Expr, slot: Expr) -> Expr {
        match (self.format, ir::Type::of_lane(self.unit)) {
            (Some(format), ir::Type::F32) => call("decode_float", [format, bits, slot]),
            // NVIDIA's driver 580 goes on taking the result of a signed `extractBits` as signed once it is a `u32`.
            (Some(_), ir::Type::I32) => {
                let sign = 1 << (8 * self.unit.size() - 1);
                bitcast(ir::Type::I32, self.extract(bits, slot)).binary("^", sign) - sign
            }
            (Some(_), _) => self.extract(bits, slot),
            (None, ir::Type::U32) => bits,
            (None, lane) => bitcast(lane, bits),
        }
    }

    /// Element `e` of a move, from what [`fetch`] gives.
    pub(super) fn element(self, word: impl Fn(Expr) -> Expr, e: Expr) -> Expr {
        // Where a vector is less than a word, each has a word to itself here.
        let slots = if self.vectors == 1 { self.pack } else { self.pack / self.sharers };
        self.join(|unit| {
            let index = e * Expr::count(self.units) + unit;
            self.decode(word(index / slots), index % slots)
        })
    }

    /// The same for an `e` that need not be constant. It becomes so where the loop around is unrolled.
    pub(super) fn element_at(self, b: &mut Builder, word: impl Fn(Expr) -> Expr, e: Expr) -> Expr {
        if self.width.as_integer() == Some(1) || self.units > 1 {
            return self.element(word, 0.into());
        }
        let (e, nth) = (b.bind("e", e), |w: i32| word(Expr::from(w) % self.words));
        let bits = (1..4).fold(nth(0), |other, w| select((e / self.pack).eq(w), nth(w), other));
        let bits = b.bind("bits", bits.binary(">>", self.field(e % self.pack)[0]));
        self.decode(bits, 0.into())
    }

    pub(super) fn join(self, unit: impl FnMut(Expr) -> Expr) -> Expr {
        let units = Vec::from_iter((0..self.units).map(Expr::count).map(unit));
        if let [only] = units[..] { only } else { loop_type(self.lane).of(units) }
    }

    /// One of the units of an array of elements.
    pub(super) fn unit_of(self, elements: Expr, index: Expr) -> Expr {
        let units = Expr::count(self.units);
        if self.units == 1 { elements.at(index) } else { elements.at(index / units).at(index % units) }
    }

    /// The word whose slots hold the units `value(0)`, `value(1)` and so on.
    pub(super) fn encode(self, value: impl Fn(Expr) -> Expr) -> Expr {
        let (lane, first) = (ir::Type::of_lane(self.unit), Expr::from(0));
        let bits = |slot| if lane == ir::Type::U32 { value(slot) } else { bitcast(ir::Type::U32, value(slot)) };
        match (self.format, lane, self.unit.size()) {
            (Some(format), ir::Type::F32, _) => call(
                "encode_floats",
                [format, value(first), value(self.pack - 1), Thread::exact_pack(), self.is_rounded.into()],
            ),
            (Some(_), _, 2) => call("encode_halves", [bits(first), bits(self.pack - 1)]),
            (Some(_), ..) => {
                let bytes = (0..4).map(|slot| bits(Expr::from(slot) % self.pack));
                select(self.pack.eq(1), bits(first), call("encode_bytes", bytes))
            }
            (None, ..) => bits(first),
        }
    }
}

pub(super) fn vectors(elements: Expr, width: Expr) -> Expr {
    let is_plain = width.as_integer() == Some(1) || elements.as_integer() == Some(0);
    if is_plain { elements } else { call("vectors", [elements, width]) }
}

impl Writer<'_> {
    /// Whether a binding is only read, and by an innermost loop, which may then load vectors.
    pub(super) fn is_stepped(self, binding: usize) -> bool {
        vectors::steps(&self.resources.bindings[binding], &self.resources.scalars).next().is_some()
    }

    pub(super) fn storage(self, b: &mut Builder, binding: usize) -> Storage {
        let described = &self.resources.bindings[binding];
        let (name, dtypes) = (&*described.name, self.context.dtypes(described.dtype));
        let is_narrow = self.context.may_be_narrow(described.dtype);
        let is_atomic = self.atomics && described.written && is_narrow;
        let (vector, lane) = (Buffer::vector().of(name), ir::Type::of_lane(dtypes[0]));
        let element = if is_atomic { Type::Named("atomic<u32>") } else { Type::Alias(vector) };
        let format =
            if let [only] = dtypes[..] { Expr::literal(Format(only).name()) } else { Buffer::format().of(name) };
        let (unit, units) = dtypes[0].units();
        let may_be_half = dtypes.iter().any(|dtype| dtype.units().0.size() == 2);
        let is_single = is_atomic || (described.gathered && !self.is_stepped(binding));
        let single =
            if is_atomic && self.peeled.is_some() && units == 1 { Peeled::atomic_width().of(name) } else { 1.into() };
        let pack = if is_narrow { Buffer::pack().of(name) } else { 1.into() };
        let array = b.storage(&format!("{name}_buffer"), binding + 1, element, described.written);
        if let Some(port) = self.port(binding).filter(|_| !is_atomic) {
            b.set_port(array, port);
        }
        Storage {
            array,
            start: Bound::start().of(name),
            lane,
            unit,
            units,
            vectors: dtypes[0].vectors(),
            is_atomic,
            width: if is_single { single } else { Buffer::width().of(name) },
            pack,
            words: if is_single { Expr::count(units / dtypes[0].vectors()) } else { Buffer::words().of(name) },
            sharers: if is_single || !is_narrow { pack / single } else { Buffer::sharers().of(name) },
            halves: Expr::from(may_be_half && !is_atomic).and(Buffer::halves().of(name)),
            format: is_narrow.then_some(format),
            is_rounded: false,
            vector,
            word: Buffer::word().of(name),
        }
    }

    pub(super) fn storage_of(self, b: &mut Builder, access: &Access) -> Storage {
        let Target::Binding(binding) = access.target else { unreachable!("only tensors are loaded and stored") };
        let dtype = self.resources.bindings[binding].dtype;
        let is_rounded = |&(store, own): &(Store, usize)| {
            self.resources.accesses[own].name == access.name
                && needs_no_rounding(self.graph, self.context, store.value, dtype)
        };
        Storage { is_rounded: self.outputs.iter().chain(&self.elements).any(is_rounded), ..self.storage(b, binding) }
    }
}

/// One of a buffer's moves, to be loaded.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub at: Expr,
    pub exists: Expr,
    /// Whether it is loaded even if it does not exist.
    pub is_unguarded: bool,
    /// Whether it must then give zeros.
    pub needs_zeros: bool,
}

/// Gives the bits of each of a move's words, with its first element lowest.
/// `otherwise` may fill a move that does not exist, and is not called for one of several vectors.
pub(super) fn fetch(
    b: &mut Builder,
    storage: Storage,
    wanted: Move,
    otherwise: impl FnOnce(&mut Builder, Expr),
) -> Box<dyn Fn(Expr) -> Expr> {
    if storage.vectors == 1 {
        return fetch_vector(b, storage, wanted, otherwise);
    }
    let joined = b.var("joined", Type::U32.array(storage.words_of_move()).zero());
    for index in 0..storage.vectors {
        let word = fetch_vector(b, storage, Move { at: storage.nth_vector(wanted.at, index), ..wanted }, |_, _| {});
        b.each("w", storage.words, |b, w| b.assign(joined.at(Expr::count(index) * storage.words + w), word(w)));
    }
    Box::new(move |w| joined.at(w))
}

fn fetch_vector(
    b: &mut Builder,
    storage: Storage,
    Move { at, exists, is_unguarded, needs_zeros }: Move,
    otherwise: impl FnOnce(&mut Builder, Expr),
) -> Box<dyn Fn(Expr) -> Expr> {
    let at = select(Expr::from(is_unguarded).and(Thread::clamps_loads()), call("max", [at, 0.into()]), at);
    // Under a branch, drivers widen each half before they start the next few loads. So those are never guarded.
    let is_unguarded = Expr::from(is_unguarded).or(storage.halves);
    let is_masked = Expr::from(needs_zeros).and(is_unguarded).and(!exists);
    let (vector, slot) = (b.load(storage.array, vectors(at, storage.sharers)), storage.locate(at).1);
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
    // NVIDIA's driver 580 can get a choice between the two halves of an unpacked word wrong, unless that is constant.
    let is_alone = slot.as_integer() == Some(0);
    Box::new(move |w| if is_alone { word(w) } else { word(w).binary(">>", storage.field(slot)[0]) })
}
