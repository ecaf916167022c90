// Under a branch, drivers widen each half before they start the next few loads.
fn $get(at: i32, present: bool) -> $Value {
    return $decode(u32($[select(0, at, present)]) & select(0u, 0xffffu, present), 0);
}
