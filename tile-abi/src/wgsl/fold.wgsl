// CHUNK taps along axis 0, in the windows of each of a thread's outputs.
struct Step {
    tap: Index,
    // Where the first window's first tap is in the input, in the two parts of a strip.
    origin: Index,
    offset: Index,
    // False past the end of the fold.
    counts: bool,
    // False past the end of the grid too.
    live: bool,
    // The taps of a window along axis 0.
    size: i32,
}

const CLIPPED = (PADDED_AXES & 1) != 0;

// A test at every tap would make the loops over a chunk too large for a driver to unroll.
const MASKS_FIRST = CHUNK > 1;

// Whether this dispatch computes a level of folds from its inputs.
fn walks(level: i32) -> bool {
    return !SPLIT || PHASE == level;
}

// Every other walk goes backwards, and so starts on what the one before left in the cache.
fn first_turn(round: i32, walk: i32) -> i32 {
    return select(round, launch.rounds - 1 - round, (walk & 1) == 1) * UNROLL;
}

fn first_tap_of(step: i32) -> Index {
    var rest = step;
    var tap = Index();
    @each(fold & !last_fold) tap[?] = quick_digit(&rest, launch.steps?, launch.steps_inverse?, launch.steps_inverted? != 0);
    @each(last_fold) tap[?] = rest;
    @each(fold & inner) tap[0] *= CHUNK;
    return tap;
}

// The step that a lane takes `turn` after its step `first`. Neighbouring lanes take neighbouring steps.
fn step_of(place: Place, first: i32, turn: i32) -> Step {
    let number = (place.part * launch.rounds * UNROLL + first) * LANES + place.lane;
    var counts = EVEN | (turn * LANES < launch.steps - number);
    var tap = first_tap_of(select(number + turn * LANES, number, SEPARABLE));
    @if(SEPARABLE) let further = first_tap_of(turn * LANES);
    @if(!SEPARABLE) let further = Index();
    @each(cut) tap[?] += launch.first_tap?;
    var origin = place.start;
    var offset = Index();
    @each(window) origin[?] += tap[?] * launch.dilation?;
    @each(window) offset[?] = further[?] * launch.dilation?;
    @each(fold) tap[?] += further[?];
    @each(adaptive) counts &= tap[?] < place.size[?];
    let live = place.live & counts;
    return Step(tap, origin, offset, counts, live, place.size[0]);
}

fn step_down(top: Step, line: i32) -> Step {
    var step = top;
    step.offset[DOWN] += line;
    return step;
}

// The inputs of a step, with zeros outside the tensor.
fn inputs_of(step: Step) -> Strip {
    var live = step.live;
    @each(padded & !inner) live &= lands(step.origin[?], step.offset[?], launch.pad?, launch.extent?);
    return Strip(step.origin, step.offset, live, TAIL || CLIPPED, launch.extent0, launch.pad0 + STAGE_LEAD, ZERO);
}

fn bordered_inputs_of(step: Step, border: i32) -> Strip {
    var offset = step.offset;
    @each(padded & !inner) offset[?] = bordered(step.origin[?] + offset[?], launch.extent?, border) - step.origin[?];
    let live = step.live & (launch.filled != 0);
    return Strip(step.origin, offset, live, TAIL || CLIPPED, launch.extent0, launch.pad0 + STAGE_LEAD, border);
}

// Whether tap `c` of a step is within the window's length on axis 0.
fn is_tap(step: Step, c: i32) -> bool {
    return !RAGGED || c < step.size - step.tap[0];
}

// The number of tap `c` of a step along an axis of the dispatch, or 0 for an axis that it lacks.
fn tap_along(step: Step, c: i32, axis: i32) -> i32 {
    var tap = along(step.tap, c);
    return select(0, tap[axis % RANK], axis < RANK);
}

// As `lands`, in other terms for a staged column. With so many rows a driver that kept each load's
// guard for its mask would run out of flags, and wait for some loads before it started the rest.
fn has_landed(origin: i32, offset: i32, pad: i32, end: i32) -> bool {
    let again = select((offset >= -origin) & (offset < end - origin), below(origin + offset, end), (offset >= pad));
    return select(lands(origin, offset, pad, end), again, COLUMN > 1);
}

// Whether input `k` of a step is in the tensor. Rounding lets a vector share one comparison.
fn is_inside(step: Step, k: i32) -> bool {
    var inside = true;
    let rounded = (k + GRAIN_LEAD) / GRAIN * GRAIN - GRAIN_LEAD;
    @each(padded & !inner) inside &= has_landed(step.origin[?], step.offset[?], launch.pad?, launch.extent?);
    @each(padded & inner) inside &= lands(step.origin[0], step.offset[0] + rounded, launch.pad0 + STAGE_LEAD, launch.extent0);
    return inside;
}

fn taps_within(start: i32, size: i32, dilation: i32, end: i32) -> i32 {
    let before = quotient(max(-start, 0) + dilation - 1, dilation);
    return max(min(size, quotient(max(end - start, 0) + dilation - 1, dilation)) - before, 0);
}

// The taps of output `r` that are in the input.
fn count_of(place: Place, r: i32) -> i32 {
    let start = along(place.start, r * STRIDE);
    var count = 1;
    @each(window & !padded) count *= place.size[?];
    @each(padded & !inner) count *= taps_within(start[?], launch.size?, launch.dilation?, launch.extent?);
    @each(padded & inner) count *= taps_within(start[0], launch.size0, launch.dilation0, launch.extent0);
    return count;
}

// Those that are in the input or its padding.
fn padded_count_of(place: Place, r: i32) -> i32 {
    let start = along(place.start, r * STRIDE);
    var count = 1;
    @each(window & !overhang) count *= place.size[?];
    @each(overhang) count *= taps_within(start[?] + launch.pad?, launch.size?, launch.dilation?, launch.extent? + launch.padding?);
    return count;
}
