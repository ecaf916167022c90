alias Index = array<i32, RANK>;

// A thread's share of the work: RUN outputs from `out` along axis 0, which varies fastest in memory.
struct Place {
    out: Index,
    // Where the first of their windows starts in the input, and its taps.
    start: Index,
    size: Index,
    live: bool,
    // Which of the workgroup's tiles it works on, and which of that tile's threads it is.
    slot: i32,
    lane: i32,
    part: i32,
}

// Elements along axis 0, from `origin + offset`. Drivers do not regroup integer sums, so what
// a thread's loads have in common is kept apart from what tells them apart, which is often constant.
struct Strip {
    origin: Index,
    offset: Index,
    live: bool,
    // Whether some may lie outside 0..end.
    checked: bool,
    end: i32,
    // How far before 0 the origin can be.
    pad: i32,
    border: i32,
}

const ZERO = 0;
const CLAMP = 1;
const REFLECT = 2;
const WRAP = 3;

// Unsigned division is cheaper.
fn quotient(a: i32, b: i32) -> i32 {
    return i32(u32(a) / u32(b));
}

fn remainder(a: i32, b: i32) -> i32 {
    return i32(u32(a) % u32(b));
}

fn below(a: i32, b: i32) -> bool {
    return u32(a) < u32(b);
}

fn mask_of(count: i32) -> u32 {
    return select((1u << u32(max(count, 0))) - 1u, 0xffffffffu, count >= 32);
}

fn along(at: Index, k: i32) -> Index {
    var moved = at;
    moved[0] += k;
    return moved;
}

// Takes the lowest digit off a mixed-radix number.
fn digit(rest: ptr<function, i32>, radix: i32) -> i32 {
    let whole = *rest;
    *rest = quotient(whole, radix);
    return whole - *rest * radix;
}

// The same, given the bits of 1 / radix. That spares a GPU a long division.
fn quick_digit(rest: ptr<function, i32>, radix: i32, inverse: i32, has_inverse: bool) -> i32 {
    if !has_inverse {
        return digit(rest, radix);
    }
    let whole = *rest;
    *rest = i32((f32(whole) + 0.5) * bitcast<f32>(inverse));
    return whole - *rest * radix;
}

fn bordered(position: i32, extent: i32, border: i32) -> i32 {
    @if(NEAR) {
        let reflected = extent - 1 - abs(extent - 1 - abs(position));
        let wrapped = position + select(select(0, -extent, position >= extent), extent, position < 0);
    }
    @if(!NEAR) {
        let period = select(2 * (extent - 1), 1, extent <= 1);
        let phase = remainder(abs(position), period);
        let reflected = select(period - phase, phase, below(phase, extent));
        let turned = remainder(select(position, -1 - position, position < 0), max(extent, 1));
        let wrapped = select(turned, extent - 1 - turned, position < 0);
    }
    let clamped = max(min(position, extent - 1), 0);
    return select(select(wrapped, reflected, border == REFLECT), clamped, border == CLAMP);
}

// How far from a strip's origin its element `k` is read.
fn offset_of(strip: Strip, k: i32) -> Index {
    var offset = strip.offset;
    offset[0] += k;
    @if(HAS_BORDER) @each(inner & padded) if strip.border != ZERO { offset[0] = bordered(strip.origin[0] + offset[0], strip.end, strip.border) - strip.origin[0]; }
    return offset;
}

// Whether `origin + offset` is in 0..end, for an origin of at least `-pad`.
fn lands(origin: i32, offset: i32, pad: i32, end: i32) -> bool {
    return select(below(origin + offset, end), (offset < end - origin), (offset >= pad));
}

fn reaches(strip: Strip, k: i32) -> bool {
    return strip.live & (!strip.checked | lands(strip.origin[0], strip.offset[0] + k, strip.pad, strip.end));
}

// The quotient and remainder of a * b / c for a <= c, whose product may not fit a word.
fn scaled(a: i32, b: i32, c: i32) -> vec2<i32> {
    let rest = u32(remainder(b, c));
    var result = vec2(u32(a) * rest / u32(c), u32(a) * rest % u32(c));
    if c > 0xffff {
        result = vec2(0u);
        for (var bit = 30; bit >= 0; bit--) {
            result *= 2u;
            result += select(vec2(0u), vec2(1u, 0u - u32(c)), result.y >= u32(c));
            result.y += select(0u, rest, ((a >> u32(bit)) & 1) != 0);
            result += select(vec2(0u), vec2(1u, 0u - u32(c)), result.y >= u32(c));
        }
    }
    return vec2(a * quotient(b, c) + i32(result.x), i32(result.y));
}

fn rounded_up(division: vec2<i32>) -> i32 {
    return division.x + i32(division.y != 0);
}

fn place_at(out: Index, live: bool) -> Place {
    var start = out;
    var size = Index();
    @each(sliding) start[?] = out[?] * launch.stride? - launch.pad?;
    @each(window & !adaptive) size[?] = launch.size?;
    @each(adaptive) start[?] = scaled(out[?], launch.extent?, launch.outputs?).x;
    @each(adaptive) size[?] = rounded_up(scaled(out[?] + 1, launch.extent?, launch.outputs?)) - start[?];
    return Place(out, start, size, live, 0, 0, 0);
}

fn first_output(tile: i32) -> Index {
    var rest = tile;
    var out = Index();
    @each(grid & !last_grid) out[?] = quick_digit(&rest, launch.tiles?, launch.tiles_inverse?, launch.tiles_inverted? != 0) * TILE_?;
    @each(last_grid) out[?] = rest * TILE_?;
    @each(cut) out[?] += launch.origin?;
    return out;
}

// Whether an output of a tile that is in the grid is in it too.
fn in_grid(out: Index) -> bool {
    var inside = true;
    @each(wide) inside &= below(out[?], launch.end?);
    return inside;
}

fn group_of(group: vec3<u32>) -> i32 {
    return i32(group.y) * launch.groups + i32(group.x);
}

fn place_of(group: vec3<u32>, thread: i32) -> Place {
    let slot = select(quotient(thread, INNER * LANES) * INNER + remainder(thread, INNER), thread, LANES == 1);
    let tile = select(group_of(group) * (THREADS / LANES) + slot, group_of(group), BLOCK > 1);
    var out = first_output(tile);
    out[0] += remainder(slot, BLOCK) * RUN;
    @each(wide & !inner) out[?] += select(0, quotient(slot, BLOCK), BLOCK > 1);
    var place = place_at(out, below(tile, launch.tiles) & (BLOCK == 1 || in_grid(out)));
    place.slot = slot;
    place.lane = remainder(quotient(thread, INNER), LANES);
    place.part = select(0, i32(group.z), SPLIT);
    return place;
}

// A thread's outputs, to load at.
fn outputs_of(place: Place) -> Strip {
    return Strip(place.out, Index(), place.live, TAIL && RUN > 1, launch.end0, 0, ZERO);
}

// The same to store at: of the threads that share them, only the first does.
fn owned_outputs_of(place: Place) -> Strip {
    var strip = outputs_of(place);
    strip.live &= (place.lane == 0) & (place.part == 0) & (launch.first_part == 0);
    return strip;
}
