use crate::*;

#[tile_kernel]
fn tissue<N: Grid>(hounsfield: In<i32, (N,)>, out: Out<u32, (N,)>) {
    out.store(hounsfield.load().map(|density| match density {
        i32::MIN..=-500 => 0,
        -499..=-1 => 1,
        soft if soft < 300 => 2,
        _ => 3,
    }));
}

#[test]
fn agrees() {
    whole(&[-1000, -500, -499, 0, 299, 300], |d, x, y| tissue::launch(d, x, y), &[0, 0, 1, 2, 2, 3]);
}
