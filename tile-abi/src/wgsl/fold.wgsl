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

fn rounds() -> i32 {
    return select(ROUNDS, launch.header.rounds, ROUNDS == 0);
}

// Whether this dispatch computes a level of folds from its inputs.
fn walks(level: i32) -> bool {
    return !SPLIT || PHASE == level;
}

fn window_size(place: Place, axis: i32) -> i32 {
    if has(ADAPTIVE_AXES, axis) {
        let end = scaled(place.out[axis] + 1, launch.axes[axis].extent, launch.axes[axis].outputs);
        return end.x + i32(end.y != 0) - place.start[axis];
    }
    return launch.axes[axis].size;
}

fn dilation_of(axis: i32) -> i32 {
    return select(1, launch.axes[axis].dilation, has(DILATED_AXES, axis));
}

fn step_along(step: ptr<function, Step>, rest: ptr<function, i32>, place: Place, axis: i32, steps: i32) {
    if axis >= RANK {
        return;
    }
    let first = select(0, launch.axes[axis].first_tap, has(CUT_AXES, axis));
    let index = digit(rest, FOLD_AXES, axis, select(steps, launch.axes[axis].steps, steps == 0));
    let tap = first + index * select(1, CHUNK, axis == 0);
    let position = place.start[axis] + tap * dilation_of(axis);
    (*step).tap[axis] = tap;
    (*step).position[axis] = position;
    if has(ADAPTIVE_AXES, axis) {
        (*step).counts &= tap < window_size(place, axis);
    }
    if axis > 0 && has(PADDED_AXES, axis) {
        (*step).inside &= below(position, launch.axes[axis].extent);
    }
}

// The step that a lane takes after `taken` others. Neighbouring lanes take neighbouring steps.
fn step_of(place: Place, taken: i32) -> Step {
    var rest = (place.part * rounds() * UNROLL + taken) * LANES + place.lane;
    var step = Step(Index(), Index(), EVEN | below(rest, launch.header.steps), true, true, window_size(place, 0));
    step_along(&step, &rest, place, 0, STEPS_0);
    step_along(&step, &rest, place, 1, STEPS_1);
    step_along(&step, &rest, place, 2, STEPS_2);
    step_along(&step, &rest, place, 3, STEPS_3);
    step_along(&step, &rest, place, 4, STEPS_4);
    step_along(&step, &rest, place, 5, STEPS_5);
    step_along(&step, &rest, place, 6, STEPS_6);
    step_along(&step, &rest, place, 7, STEPS_7);
    step.live = place.live & step.counts;
    return step;
}

fn bordered_along(step: Step, axis: i32, border: i32) -> i32 {
    if has(PADDED_AXES, axis) {
        return bordered(step.position[axis], launch.axes[axis].extent, border);
    }
    return step.position[axis];
}

// The inputs of a step.
fn inputs_of(step: Step, border: i32) -> Strip {
    let padded = has(PADDED_AXES, 0);
    let end = launch.axes[0].extent;
    if border == ZERO {
        return Strip(step.position, step.live & step.inside, TAIL || padded, end, ZERO);
    }
    let at = Index(
        step.position[0], bordered_along(step, 1, border), bordered_along(step, 2, border),
        bordered_along(step, 3, border), bordered_along(step, 4, border), bordered_along(step, 5, border),
        bordered_along(step, 6, border), bordered_along(step, 7, border),
    );
    return Strip(at, step.live & (launch.header.filled != 0), TAIL || padded, end, select(ZERO, border, padded));
}

// Whether tap `c` of a step is within the window's length on axis 0.
fn is_tap(step: Step, c: i32) -> bool {
    return !RAGGED || step.tap[0] + c < step.size;
}

// The number of tap `c` of a step along an axis of the dispatch.
fn tap_along(step: Step, c: i32, axis: i32) -> i32 {
    var tap = along(step.tap, c);
    return select(0, tap[axis % 8], axis < 8);
}

// Whether input `k` of a step is in the tensor. Rounding lets a vector share one comparison.
fn is_inside(step: Step, k: i32) -> bool {
    let first = (k + GRAIN_LEAD) / GRAIN * GRAIN - GRAIN_LEAD;
    return step.inside & (!has(PADDED_AXES, 0) | below(step.position[0] + first, launch.axes[0].extent));
}

fn count_along(place: Place, axis: i32, shift: i32, padded: bool) -> i32 {
    let clipped = has(select(PADDED_AXES, OVERHANG_AXES, padded), axis);
    if !clipped {
        return select(1, window_size(place, axis), has(WINDOW_AXES, axis));
    }
    let start = place.start[axis] + shift;
    let dilation = dilation_of(axis);
    let end = select(launch.axes[axis].extent, launch.axes[axis].padded_end, padded);
    let before = select(quotient(max(-start, 0) + dilation - 1, dilation), 0, padded);
    return max(min(window_size(place, axis), quotient(max(end - start, 0) + dilation - 1, dilation)) - before, 0);
}

// The taps of output `r` that are in the input, or in the padded input.
fn count_taps(place: Place, r: i32, padded: bool) -> i32 {
    return count_along(place, 7, 0, padded) * count_along(place, 6, 0, padded) * count_along(place, 5, 0, padded)
        * count_along(place, 4, 0, padded) * count_along(place, 3, 0, padded) * count_along(place, 2, 0, padded)
        * count_along(place, 1, 0, padded) * count_along(place, 0, r * STRIDE, padded);
}
