const VARIES = -1i;
fn known(fixed: i32, given: i32) -> i32 { return select(fixed, given, fixed == VARIES); }

fn below(index: i32, end: i32) -> bool { return u32(index) < u32(end); }

fn quotient(a: i32, b: i32) -> i32 { return i32(u32(a) / u32(b)); }

fn remainder(a: i32, b: i32) -> i32 { return i32(u32(a) % u32(b)); }

fn vectors(elements: i32, width: i32) -> i32 { return elements >> firstTrailingBit(u32(width)); }

fn lands(origin: i32, offset: i32, pad: i32, end: i32) -> bool { // Whether `origin + offset` is in `0..end`, for an origin of at least `-pad`.
    return select(below(origin + offset, end), (offset < end - origin), (offset >= pad));
}

// Takes the lowest digit off a mixed-radix number, or all of it for a radix of 0. An inverse guesses the quotient, or one more.
fn digit(rest: ptr<function, i32>, fixed: i32, radix: i32, inverse: i32, has_inverse: bool) -> i32 {
    let whole = *rest;
    let guess = bitcast<i32>(f32(whole) * bitcast<f32>(inverse) + 0x1p23f) & 0x7fffff;
    let quick = guess + ((whole - guess * radix) >> 31u);
    *rest = select(select(quotient(whole, known(fixed, radix)), quick, has_inverse && fixed == VARIES), 0, fixed == 0);
    return whole - *rest * known(fixed, radix);
}

// `digit` for a number of at most 15 bits, whose quotient is a product and a shift.
fn short_digit(rest: ptr<function, i32>, fixed: i32, radix: i32, factor: i32, shift: i32) -> i32 {
    let whole = *rest;
    let quick = i32(u32(whole * factor) >> u32(shift));
    *rest = select(select(quotient(whole, fixed), quick, fixed == VARIES), 0, fixed == 0);
    return whole - *rest * known(fixed, radix);
}

fn divided(a: u32, b: u32, more: u32, c: u32) -> vec2u { // `(a * b + more) / c` and its remainder, for `a` up to 65,536 and the others below `c`.
    let guess = u32((f32(a) * f32(b) + f32(more)) / f32(c) * 0x1.ffffp-1f);
    let left = a * b + more - guess * c;
    return select(vec2(guess, left), vec2(guess + 1u, left - c), left >= c);
}

fn scaled(a: i32, b: i32, more: i32, c: i32) -> i32 { // `(a * b + more) / c`, whose product may not fit a word.
    let high = divided(u32(a) >> 16u, u32(b) % u32(c), 0u, u32(c));
    let low = divided(u32(a) & 0xffffu, u32(b) % u32(c), u32(more), u32(c));
    return a * quotient(b, c) + i32((high.x << 16u) + low.x + divided(0x10000u, high.y, low.y, u32(c)).x);
}

fn taps_within(start: i32, size: i32, dilation: i32, end: i32) -> i32 { // How many taps of a window are in `0..end`.
    let until = select(min(size, quotient(max(end - start, 0) + dilation - 1, dilation)), min(start + size, end), dilation == 1);
    return max(until - select(quotient(max(-start, 0) + dilation - 1, dilation), max(start, 0), dilation == 1), 0);
}

fn clamped(position: i32, extent: i32) -> i32 { return max(min(position, extent - 1), 0); }

// `near` says that no position is a whole extent outside.
fn reflected(position: i32, extent: i32, near: bool) -> i32 {
    let period = select(2 * (extent - 1), 1, extent <= 1);
    let phase = remainder(abs(position), period);
    let far = select(period - phase, phase, below(phase, extent));
    return select(far, extent - 1 - abs(extent - 1 - abs(position)), near);
}

fn wrapped(position: i32, extent: i32, near: bool) -> i32 {
    let turned = remainder(select(position, -1 - position, (position < 0)), max(extent, 1));
    let far = select(turned, extent - 1 - turned, (position < 0));
    return select(far, position + select(select(0, -extent, position >= extent), extent, (position < 0)), near);
}

// One of the places of a padded input, from its start, that hold an element, or -1. The borders are none, clamp, reflect and wrap.
fn place_holding(element: i32, nth: i32, border: i32, pad: i32, excess: i32, extent: i32) -> i32 {
    let from_edge = element + pad + select(0, excess, element == extent - 1) - nth;
    let clamping = select(-1, from_edge, from_edge >= select(element + pad, 0, element == 0));
    let period = select(2 * (extent - 1), 1, extent <= 1);
    let is_mirrored = (nth & 1) == 1;
    let turned = remainder(remainder(pad, period) + select(element, period - element, is_mirrored), period);
    let reflecting = select(turned + (nth >> 1u) * period, -1, is_mirrored && (element == 0 || element == extent - 1));
    let wrapping = remainder(element + pad, extent) + nth * extent;
    let place = select(select(element + pad, clamping, border == 1), select(reflecting, wrapping, border == 3), border > 1);
    return select(-1, place, below(place, pad + extent + excess));
}

// The first of the windows that hold a place of the padded input, and how many do. Their taps there are `spacing` apart,
// and `inverse` is that of the distance between two of the windows, modulo `spacing`.
fn holders_of(place: i32, size: i32, stride: i32, dilation: i32, spacing: i32, inverse: i32, windows: i32) -> vec2i {
    let shared_factor = quotient(stride, spacing);
    let apart = quotient(dilation, shared_factor);
    let residue = remainder(quotient(place, shared_factor), spacing);
    let wide_tap = residue * inverse - scaled(residue, inverse, 0, spacing) * spacing;
    let tap = select(wide_tap, remainder(residue * inverse, spacing), spacing <= 0x10000);
    let is_held = (place >= 0) && (remainder(place, shared_factor) == 0) && (tap < size) && (tap * dilation <= place);
    let last = quotient(place - tap * dilation, stride);
    let reached = min(quotient(size - 1 - tap, spacing), quotient(last, apart));
    let missing = quotient(max(last - windows + 1, 0) + apart - 1, apart);
    return select(vec2i(), vec2i(last - reached * apart, reached + 1 - missing), is_held);
}
