// CHUNK taps along axis 0, in the windows of each of a thread's outputs.
struct Step {
    tap: Index,
    // Where the first window's first tap is in the input.
    position: Index,
    // False past the end of the fold.
    counts: bool,
    // False past the end of the grid too.
    live: bool,
    // Whether the position is in the input on every axis but 0.
    inside: bool,
    // The taps of a window along axis 0.
    size: i32,
}

const CLIPPED = (PADDED_AXES & 1) != 0;

// Whether this dispatch computes a level of folds from its inputs.
fn walks(level: i32) -> bool {
    return !SPLIT || PHASE == level;
}

// Every other walk goes backwards, and so starts on what the one before left in the cache.
fn first_turn(round: i32, walk: i32) -> i32 {
    return select(round, launch.rounds - 1 - round, (walk & 1) == 1) * UNROLL;
}

// The step that a lane takes after `taken` others. Neighbouring lanes take neighbouring steps.
fn step_of(place: Place, taken: i32) -> Step {
    var rest = (place.part * launch.rounds * UNROLL + taken) * LANES + place.lane;
    var counts = EVEN | below(rest, launch.steps);
    var tap = Index();
    @each(fold & !last_fold) tap[?] = digit(&rest, launch.steps?);
    @each(last_fold) tap[?] = rest;
    @each(fold & inner) tap[0] *= CHUNK;
    @each(cut) tap[?] += launch.first_tap?;
    var position = place.start;
    var inside = true;
    @each(window) position[?] += tap[?] * launch.dilation?;
    @each(adaptive) counts &= tap[?] < place.size[?];
    @each(padded & !inner) inside &= below(position[?], launch.extent?);
    return Step(tap, position, counts, place.live & counts, inside, place.size[0]);
}

// The inputs of a step, with zeros outside the tensor.
fn inputs_of(step: Step) -> Strip {
    return Strip(step.position, step.live & step.inside, TAIL || CLIPPED, launch.extent0, ZERO);
}

fn bordered_inputs_of(step: Step, border: i32) -> Strip {
    var at = step.position;
    @each(padded & !inner) at[?] = bordered(at[?], launch.extent?, border);
    return Strip(at, step.live & (launch.filled != 0), TAIL || CLIPPED, launch.extent0, border);
}

// Whether tap `c` of a step is within the window's length on axis 0.
fn is_tap(step: Step, c: i32) -> bool {
    return !RAGGED || step.tap[0] + c < step.size;
}

// The number of tap `c` of a step along an axis of the dispatch, or 0 for an axis that it lacks.
fn tap_along(step: Step, c: i32, axis: i32) -> i32 {
    var tap = along(step.tap, c);
    return select(0, tap[axis % RANK], axis < RANK);
}

// Whether input `k` of a step is in the tensor. Rounding lets a vector share one comparison.
fn is_inside(step: Step, k: i32) -> bool {
    var inside = step.inside;
    @each(inner & padded) inside &= below(step.position[0] + (k + GRAIN_LEAD) / GRAIN * GRAIN - GRAIN_LEAD, launch.extent0);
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
