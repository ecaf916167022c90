// Axis 0 varies fastest in memory. Per-axis work is written out instead of looped over, so that
// the axes which a pipeline does not use fold away before the driver weighs what to unroll.
alias Index = array<i32, 8>;

const ACCESS_VECTORS = RANK / 4 + 1;

struct Launch {
    header: Header,
    @align(16) axes: array<Axis, RANK>,
    @align(16) accesses: array<vec4<i32>, (ACCESSES + 1) * ACCESS_VECTORS>,
    @align(16) scalars: Scalars,
}

// A thread's share of the work: RUN outputs from `out` along axis 0.
struct Place {
    out: Index,
    // Where the first of their windows starts in the input.
    start: Index,
    live: bool,
    // Which of the workgroup's tiles it works on, and which of that tile's threads it is.
    slot: i32,
    lane: i32,
    part: i32,
}

// Elements along axis 0, from `at`.
struct Strip {
    at: Index,
    live: bool,
    // Whether some may lie outside 0..end.
    checked: bool,
    end: i32,
    border: i32,
}

const ZERO = 0;
const CLAMP = 1;
const REFLECT = 2;
const WRAP = 3;

fn has(axes: i32, axis: i32) -> bool {
    return ((axes >> u32(axis)) & 1) != 0;
}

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

// Takes an axis's digit off a mixed-radix number. The last axis keeps the rest, with no division.
fn digit(rest: ptr<function, i32>, axes: i32, axis: i32, radix: i32) -> i32 {
    let whole = *rest;
    if !has(axes, axis) {
        return 0;
    } else if (axes >> u32(axis + 1)) == 0 {
        return whole;
    }
    *rest = quotient(whole, radix);
    return whole - *rest * radix;
}

fn coefficient(slot: i32, word: i32) -> i32 {
    return launch.accesses[slot * ACCESS_VECTORS + word / 4][word % 4];
}

fn term(slot: i32, axis: i32, index: i32) -> i32 {
    if axis >= RANK {
        return 0;
    }
    return index * coefficient(slot, axis + 1);
}

// `step` is the stride along axis 0, or -1 where the pipeline is not built for one.
fn address(slot: i32, step: i32, at: Index) -> i32 {
    return coefficient(slot, 0) + term(slot, 7, at[7]) + term(slot, 6, at[6]) + term(slot, 5, at[5])
        + term(slot, 4, at[4]) + term(slot, 3, at[3]) + term(slot, 2, at[2]) + term(slot, 1, at[1])
        + at[0] * select(step, coefficient(slot, 1), step < 0);
}

fn bordered(position: i32, extent: i32, border: i32) -> i32 {
    if border == CLAMP {
        return max(min(position, extent - 1), 0);
    } else if border == ZERO || below(position, extent) {
        return position;
    } else if border == REFLECT {
        let period = select(2 * (extent - 1), 1, extent <= 1);
        let phase = remainder(abs(position), period);
        return select(period - phase, phase, below(phase, extent));
    }
    let wrapped = remainder(select(position, -1 - position, position < 0), max(extent, 1));
    return select(wrapped, extent - 1 - wrapped, position < 0);
}

// Where element `k` of a strip is read from.
fn element_of(strip: Strip, k: i32) -> Index {
    var at = strip.at;
    at[0] = bordered(at[0] + k, strip.end, strip.border);
    return at;
}

fn reaches(strip: Strip, position: i32) -> bool {
    return strip.live & (!strip.checked | below(position, strip.end));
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
            result.y += select(0u, rest, has(a, bit));
            result += select(vec2(0u), vec2(1u, 0u - u32(c)), result.y >= u32(c));
        }
    }
    return vec2(a * quotient(b, c) + i32(result.x), i32(result.y));
}

fn window_start(axis: i32, out: i32) -> i32 {
    if has(ADAPTIVE_AXES, axis) {
        return scaled(out, launch.axes[axis].extent, launch.axes[axis].outputs).x;
    } else if has(SLIDING_AXES, axis) {
        return out * launch.axes[axis].stride - launch.axes[axis].pad;
    }
    return out;
}

fn window_starts(out: Index) -> Index {
    return Index(
        window_start(0, out[0]), window_start(1, out[1]), window_start(2, out[2]), window_start(3, out[3]),
        window_start(4, out[4]), window_start(5, out[5]), window_start(6, out[6]), window_start(7, out[7]),
    );
}

fn tile_start(rest: ptr<function, i32>, axis: i32, extent: i32) -> i32 {
    if axis >= RANK {
        return 0;
    }
    let origin = select(0, launch.axes[axis].origin, has(CUT_AXES, axis));
    return origin + digit(rest, GRID_AXES, axis, launch.axes[axis].tiles) * extent;
}

// The first output of a tile that has these extents on the first four axes.
fn tile_starts(tile: i32, extents: vec4<i32>) -> Index {
    var rest = tile;
    return Index(
        tile_start(&rest, 0, extents.x), tile_start(&rest, 1, extents.y), tile_start(&rest, 2, extents.z),
        tile_start(&rest, 3, extents.w), tile_start(&rest, 4, 1), tile_start(&rest, 5, 1),
        tile_start(&rest, 6, 1), tile_start(&rest, 7, 1),
    );
}

// Whether an output is in the grid, given that the first of its tile's `extent` is.
fn in_grid(axis: i32, out: i32, extent: i32) -> bool {
    return extent == 1 || below(out, launch.axes[axis].end);
}

fn group_of(invocation: Invocation) -> i32 {
    return i32(invocation.group.y * invocation.groups.x + invocation.group.x);
}

fn place_of(invocation: Invocation) -> Place {
    let thread = thread_of(invocation);
    let lane = remainder(quotient(thread, INNER), LANES);
    let slot = select(quotient(thread, INNER * LANES) * INNER + remainder(thread, INNER), thread, LANES == 1);
    let tile = group_of(invocation) * (THREADS / LANES) + slot;
    let block = quotient(tile, BLOCK_0 * BLOCK_1);
    var out = tile_starts(block, vec4(BLOCK_0 * RUN, BLOCK_1, 1, 1));
    out[0] += remainder(tile, BLOCK_0) * RUN;
    out[1] += remainder(quotient(tile, BLOCK_0), BLOCK_1);
    let live = below(block, launch.header.tiles) & in_grid(0, out[0], BLOCK_0) & in_grid(1, out[1], BLOCK_1);
    return Place(out, window_starts(out), live, slot, lane, select(0, i32(invocation.group.z), SPLIT));
}

// A thread's outputs, to load at.
fn outputs_of(place: Place) -> Strip {
    return Strip(place.out, place.live, TAIL && RUN > 1, launch.axes[0].end, ZERO);
}

// The same to store at: of the threads that share them, only the first does.
fn owned_outputs_of(place: Place) -> Strip {
    var strip = outputs_of(place);
    strip.live &= (place.lane == 0) & (place.part == 0) & (!SPLIT || launch.header.first_part == 0);
    return strip;
}
