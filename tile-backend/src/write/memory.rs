//! Loads and stores. Each access gets a function that moves some elements along axis 0, as whole vectors where the
//! tensor's layout allows.

use super::operations::{bitcast, loop_type};
use super::{Writer, index_type};
use crate::ir;
use crate::layout::{self, Axis, Bound, Buffer, Motion, Steps, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use crate::numbers::Format;
use tile_abi::{Access, Border, IndexedBy, Target, Usage};

/// Elements along axis 0, from `origin + offset`.
#[derive(Clone, Copy)]
pub struct Line {
    pub origin: Expr,
    /// A thread's outputs have none.
    pub offset: Option<Expr>,
    /// Nothing is moved unless this holds.
    pub live: Expr,
}

impl Line {
    fn parameters(b: &mut Builder, access: &Access) -> Self {
        let origin = b.parameter("origin", index_type());
        let offset = (access.by != IndexedBy::Output).then(|| b.parameter("offset", index_type()));
        let is_moved = !matches!(access.usage, Usage::Address(_));
        Self { origin, offset, live: if is_moved { b.parameter("live", Type::BOOL) } else { true.into() } }
    }

    fn indices(self) -> impl Iterator<Item = Expr> {
        std::iter::once(self.origin).chain(self.offset)
    }

    fn offset(self, axis: impl Into<Expr>) -> Expr {
        self.offset.map_or(0.into(), |offset| offset.at(axis))
    }
}

/// A binding, with what is known of its numbers while the crate builds.
#[derive(Clone, Copy)]
struct Storage {
    array: Expr,
    start: Expr,
    lane: ir::Type,
    is_atomic: bool,
    width: Expr,
    pack: Expr,
    words: Expr,
    sharers: Expr,
    halves: Expr,
    /// `None` if no type that it serves is narrow.
    format: Option<Expr>,
    vector: Expr,
    word: Expr,
}

impl Storage {
    /// How far into a vector an access starts.
    fn lead(self, access: &Access) -> Expr {
        let is_aligned = access.usage == Usage::Store || self.width.as_integer() == Some(1);
        if is_aligned { 0.into() } else { layout::Access::lead().of(&access.name) }
    }

    /// The vector, and the slot of its word, at which a move starts.
    fn locate(self, at: Expr) -> (Expr, Expr) {
        (self.array.at(vectors(at, self.sharers)), at.low_digit(self.sharers))
    }

    /// Where a slot starts in its word, and its bits.
    fn field(self, slot: Expr) -> [Expr; 2] {
        let bits = Expr::from(32) / self.pack;
        [slot * bits, bits].map(|number| Type::U32.of([number]))
    }

    fn extract(self, word: Expr, slot: Expr) -> Expr {
        call("extractBits", [word].into_iter().chain(self.field(slot)))
    }

    fn as_word(self, bits: Expr) -> Expr {
        if self.halves.as_bool() == Some(false) { bits } else { Type::Alias(self.word).of([bits]) }
    }

    fn as_bits(self, word: Expr) -> Expr {
        if self.halves.as_bool() == Some(false) { word } else { Type::U32.of([word]) }
    }

    fn decode(self, bits: Expr, slot: Expr) -> Expr {
        match (self.format, self.lane) {
            (Some(format), ir::Type::F32) => call("decode_float", [format, bits, slot]),
            (Some(_), _) => self.extract(bits, slot),
            (None, ir::Type::U32) => bits,
            (None, lane) => bitcast(lane, bits),
        }
    }

    /// The word whose slots hold `value(0)`, `value(1)` and so on.
    fn encode(self, value: impl Fn(Expr) -> Expr) -> Expr {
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

fn vectors(elements: Expr, width: Expr) -> Expr {
    let is_plain = width.as_integer() == Some(1) || elements.as_integer() == Some(0);
    if is_plain { elements } else { call("vectors", [elements, width]) }
}

/// The part of an address that the outer axes give, in the two parts of a [`Line`].
#[derive(Clone, Copy)]
struct Address {
    /// In elements.
    first: Expr,
    /// In moves of `width` elements.
    further: Expr,
    width: Expr,
    /// Whether the line is inside the input along those axes.
    present: Expr,
}

impl Writer<'_> {
    fn storage(self, b: &mut Builder, binding: usize) -> Storage {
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
            halves: if is_narrow && lane == ir::Type::F32 && !is_atomic {
                Buffer::halves().of(name)
            } else {
                false.into()
            },
            format: is_narrow.then_some(format),
            vector,
            word: Buffer::word().of(name),
        }
    }

    fn storage_of(self, b: &mut Builder, access: &Access) -> Storage {
        let Target::Binding(binding) = access.target else { unreachable!("only tensors are loaded and stored") };
        self.storage(b, binding)
    }

    /// The elements that an access moves at once.
    pub fn length(self, access: &Access) -> Expr {
        match access.by {
            IndexedBy::Input => Thread::span(),
            IndexedBy::Output => Thread::run(),
            IndexedBy::Tap => layout::Access::length().of(&access.name),
        }
    }

    fn bordered(self, access: &Access, position: Expr, axis: Expr) -> Option<Expr> {
        let (Usage::Load(border) | Usage::Address(border)) = access.usage else { return None };
        let extent = Axis::extent().along(axis);
        match border {
            Border::Zero => None,
            Border::Clamp => Some(call("clamped", [position, extent])),
            Border::Reflect => Some(call("reflected", [position, extent, Thread::near()])),
            Border::Wrap => Some(call("wrapped", [position, extent, Thread::near()])),
        }
    }

    /// How far from its origin along an axis a line is read, at `offset`.
    fn through_border(self, access: &Access, line: Line, axis: Expr, offset: Expr) -> Expr {
        let origin = line.origin.at(axis);
        self.bordered(access, origin + offset, axis)
            .map_or(offset, |moved| select(self.is_padded(axis), moved - origin, offset))
    }

    /// Whether a load is made even where it lies outside the tensor, which WebGPU keeps harmless. Under a window that is
    /// memory that a neighbour wants anyway, and guards would keep the loads from being in flight together.
    fn is_unguarded(self, access: &Access) -> bool {
        access.by == IndexedBy::Input && access.usage == Usage::Load(Border::Zero) && self.has_window()
    }

    /// Whether a fold counts what lies outside a tensor, as zeros. Any other leaves it out.
    fn needs_zeros(self) -> bool {
        self.levels.iter().any(|level| level.zero_is_identity)
    }

    /// `width` is that of a move.
    fn address(self, b: &mut Builder, access: &Access, line: Line, start: Expr, width: Expr) -> Address {
        let is_clipped = self.is_unguarded(access) && self.needs_zeros();
        let first = b.var("first", start + Expr::count(access.word));
        let further = if line.offset.is_some() { b.var("further", 0) } else { 0.into() };
        let present = match access.usage {
            _ if is_clipped => b.var("present", line.live),
            Usage::Load(border) if border != Border::Zero => line.live.and(Thread::filled()),
            _ => line.live,
        };
        b.each_from("axis", 1, Thread::rank(), |b, axis| {
            let stride = Motion::stride().of(&access.name).along(axis);
            b.update(first, "+", line.origin.at(axis) * stride);
            if line.offset.is_some() {
                b.update(
                    further,
                    "+",
                    self.through_border(access, line, axis, line.offset(axis)) * vectors(stride, width),
                );
            }
            if is_clipped {
                let lands = call(
                    "lands",
                    [line.origin.at(axis), line.offset(axis), self.pad(axis), Axis::extent().along(axis)],
                );
                b.assign(present, present.and(self.is_padded(axis).implies(lands)));
            }
        });
        Address { first, further, width, present }
    }

    /// The origin and the offset, along axis 0, of element `k` of a line.
    fn inner(self, access: &Access, line: Line, k: Expr) -> [Expr; 2] {
        let (origin, offset) = (line.origin.at(0), line.offset(0) + k);
        if access.by != IndexedBy::Input || access.usage == Usage::Store || self.has_window() {
            return [origin, self.through_border(access, line, 0.into(), offset)];
        }
        // Under a short fold that is run as a window, a tensor without the grid's dimension starts again at each window.
        let (repeats, size) = (Motion::by_tap().of(&access.name).along(0), Axis::size().along(0));
        let tap = (select(Steps::chunk().eq(size), 0, origin) + offset).remainder(size);
        [select(repeats, 0, origin), select(repeats, tap, offset)]
    }

    fn element(self, access: &Access, line: Line, address: Address, k: Expr) -> Expr {
        let ([origin, offset], stride) = (self.inner(access, line, k), Motion::stride().of(&access.name).along(0));
        (address.first + origin * stride) + (address.further * address.width + offset * stride)
    }

    /// Whether what lies `offset` from a line's origin along axis 0 is in the tensor.
    fn reaches(self, access: &Access, line: Line, offset: Expr) -> Expr {
        let origin = line.origin.at(0);
        match access.by {
            // The weights of a live output all exist. With no guard their loads can be merged.
            IndexedBy::Tap => true.into(),
            IndexedBy::Output => {
                Thread::tail().and(Thread::run().gt(1)).implies(offset.lt(Axis::end().along(0) - origin))
            }
            IndexedBy::Input => {
                let lands = call("lands", [origin, offset, self.pad(0) + self.lead, Axis::extent().along(0)]);
                Thread::tail().or(self.is_padded(0)).implies(lands)
            }
        }
    }

    /// Which of the buffer's moves holds element `k` of a line, where that is `v` moves from its first.
    fn nth_move(self, b: &mut Builder, access: &Access, storage: Storage, at: (Line, Address), v: Expr) -> Expr {
        let ((line, address), name) = (at, &access.name);
        let stride = b.bind("stride", Motion::stride().of(name).along(0));
        let first = vectors(address.first + line.origin.at(0) * stride - storage.lead(access), storage.width);
        let aligned = first + address.further + (vectors(line.offset(0), storage.width) + v) * stride;
        let is_linear = access.by != IndexedBy::Input
            || access.usage == Usage::Store
            || (self.has_window() && !access.usage.has_border());
        let single = || self.element(access, line, address, v);
        b.bind("at", if is_linear { aligned } else { select(storage.width.eq(1), single(), aligned) })
    }

    /// The elements of a line. Those that are outside the tensor, and that no border brings in, are zero if that matters.
    pub fn load(self, b: &mut Builder, access: &Access, line: Line) -> Expr {
        let (name, storage, length) =
            (format!("load_{}", access.name), self.storage_of(b, access), self.length(access));
        let result = loop_type(storage.lane).array(length);
        b.function(&name, Some(result.clone()), |b| {
            let line = Line::parameters(b, access);
            let (address, values) =
                (self.address(b, access, line, storage.start, storage.width), b.var("values", result.zero()));
            let (lead, width) = (storage.lead(access), storage.width);
            b.each("v", (lead + length).div_ceil(width), |b, v| {
                let (k, at) = (b.bind("k", v * width - lead), self.nth_move(b, access, storage, (line, address), v));
                let offset = line.offset(0) + k;
                let offset = match access.usage.has_border() {
                    true => select(width.eq(1), self.through_border(access, line, 0.into(), offset), offset),
                    false => offset,
                };
                let is_unguarded = self.is_unguarded(access);
                let exists = match is_unguarded && !self.needs_zeros() {
                    true => true.into(),
                    false => b.bind("exists", address.present.and(self.reaches(access, line, offset))),
                };
                // A step past the end of the fold would fetch memory that nobody wants.
                let at = select(Expr::from(is_unguarded).or(storage.halves).implies(line.live), at, 0);
                let (word, slot) = fetch(b, storage, (at, exists), is_unguarded, |b, words| {
                    if access.usage.has_border() {
                        let is_wanted = width.gt(1).and(self.is_padded(0)).and(address.present);
                        b.when(is_wanted, |b| self.fill_from_border(b, access, storage, (line, address), k, words));
                    }
                });
                b.each("e", width, |b, e| {
                    let value = storage.decode(word(e / storage.pack), e % storage.pack + slot);
                    b.when((k + e).below(length), |b| b.assign(values.at(k + e), value));
                });
            });
            b.give(values);
        });
        call(name, line.indices().chain([line.live]))
    }

    /// Makes a vector that lies outside the input of the elements that the border puts there.
    fn fill_from_border(
        self,
        b: &mut Builder,
        access: &Access,
        storage: Storage,
        at: (Line, Address),
        first: Expr,
        words: Expr,
    ) {
        let Storage { width, pack, .. } = storage;
        b.each("e", width, |b, e| {
            let k = b.bind("beyond", first + e);
            let may_be_outside = k.lt(self.pad(0) + self.lead).or(!k.lt(Thread::inside_end()));
            b.when(k.below(Thread::span()).and(may_be_outside), |b| {
                let element = b.bind("element", self.element(access, at.0, at.1, k));
                let word =
                    storage.as_bits(storage.array.at(element.quotient(width)).at(element.low_digit(width) / pack));
                let bits = storage.extract(word, element.low_digit(pack));
                b.update(words.at(e / pack), "|", storage.as_word(bits << storage.field(e % pack)[0]));
            });
        });
    }

    /// The element that lies `distance` from a tensor's first, or zero.
    pub fn read(self, b: &mut Builder, binding: usize, distance: Expr, wanted: Expr) -> Expr {
        let (name, storage) = (format!("read_{}", self.resources.bindings[binding].name), self.storage(b, binding));
        b.function(&name, Some(loop_type(storage.lane)), |b| {
            let (distance, wanted) = (b.parameter("distance", Type::I32), b.parameter("wanted", Type::BOOL));
            let at = b.bind("at", storage.start + distance);
            let (word, slot) = fetch(b, storage, (at, wanted), false, |_, _| {});
            b.give(storage.decode(word(0.into()), slot));
        });
        call(name, [distance, wanted])
    }

    /// A coordinate or a position, at element `k` of a line.
    pub fn number(self, b: &mut Builder, access: &Access, line: Line, k: Expr) -> Expr {
        let name = format!("number_{}", access.name);
        b.function(&name, Some(Type::I32), |b| {
            let (line, k) = (Line::parameters(b, access), b.parameter("k", Type::I32));
            let address = self.address(b, access, line, 0.into(), 1.into());
            b.give(self.element(access, line, address, k));
        });
        call(name, line.indices().chain([k]))
    }

    pub fn store(self, b: &mut Builder, access: &Access, line: Line, values: Expr) {
        let (name, storage, length) =
            (format!("store_{}", access.name), self.storage_of(b, access), self.length(access));
        let Storage { width, pack, .. } = storage;
        b.function(&name, None, |b| {
            let (line, values) =
                (Line::parameters(b, access), b.parameter("values", loop_type(storage.lane).array(length)));
            let address = self.address(b, access, line, storage.start, storage.width);
            b.each("v", length / width, |b, v| {
                let (at, offset) = (self.nth_move(b, access, storage, (line, address), v), line.offset(0) + v * width);
                let exists = b.bind("exists", line.live.and(self.reaches(access, line, offset)));
                if storage.is_atomic {
                    let (vector, slot) = storage.locate(at);
                    return b.when(exists, |b| {
                        b.comment("Other threads may be writing the rest of the word.");
                        let mask = b.bind(
                            "mask",
                            call(
                                "insertBits",
                                ["0u", "0xffffffffu"].map(Expr::literal).into_iter().chain(storage.field(slot)),
                            ),
                        );
                        b.call("atomicAnd", [vector.prefixed("&"), mask.prefixed("~")]);
                        b.call("atomicOr", [vector.prefixed("&"), storage.encode(|_| values.at(v)) & mask]);
                    });
                }
                let (vector, words) = (storage.array.at(at), b.unset("words", Type::Alias(storage.vector)));
                let word = |w: Expr| storage.as_word(storage.encode(|slot| values.at(v * width + w * pack + slot)));
                let end = if access.by == IndexedBy::Input { Axis::extent() } else { Axis::end() };
                let left = b.bind("left", end.along(0) - line.origin.at(0) - offset);
                b.each("w", storage.words, |b, w| {
                    b.assign(words.at(w), word(w));
                    // Rows start on a vector, so what follows a row's end is no other thread's to write.
                    b.when(layout::Access::partial().of(&access.name).and(exists).and(left.lt(width)), |b| {
                        let [new, old] = [words, vector].map(|words| storage.as_bits(words.at(w)));
                        let slots = call("max", [call("min", [left - w * pack, pack]), 0.into()]);
                        b.assign(
                            words.at(w),
                            storage
                                .as_word(call("insertBits", [old, new, Expr::literal("0u"), storage.field(slots)[0]])),
                        );
                    });
                });
                b.when(exists, |b| b.assign(vector, words));
            });
        });
        b.call(name, line.indices().chain([line.live, values]));
    }
}

/// Loads move `at` if it `exists`. Gives the bits of each of its words, and the slot of its first element.
fn fetch<F: FnOnce(&mut Builder, Expr)>(
    b: &mut Builder,
    storage: Storage,
    (at, exists): (Expr, Expr),
    is_unguarded: bool,
    otherwise: F,
) -> (impl Fn(Expr) -> Expr + use<F>, Expr) {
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
        let words = b.unset("words", Type::Alias(storage.vector));
        b.each("w", storage.words, |b, w| b.assign(words.at(w), 0));
        b.branch(exists.or(is_unguarded), |b| b.assign(words, vector), |b| otherwise(b, words));
        words
    };
    let word = move |w| {
        if storage.is_atomic { words } else { select(is_masked, Expr::literal("0u"), storage.as_bits(words.at(w))) }
    };
    (word, slot)
}
