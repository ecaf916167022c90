use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![bincount::kernel(), index_select::kernel(), index_add::kernel()]
}

#[tile_kernel]
pub fn bincount<N: Grid, Bins: Whole>(x: In<i32, (N,)>, counts: Scatter<i32, (Bins,)>) {
    counts.add([x.load()], 1);
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn index_select<T: Num, Outer: Grid, N: Grid, Inner: Grid>(
    x: In<T, Rank<3>>,
    index: In<i32, (N, One)>,
    out: Out<T, (Outer, N, Inner)>,
) {
    out.store(x.gather([out.coord::<Outer>(), index.load(), out.coord::<Inner>()]));
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn index_add<T: Num, Outer: Grid, N: Grid, Rows: Whole, Inner: Grid>(
    source: In<T, (Outer, N, Inner)>,
    index: In<i32, (N, One)>,
    out: Scatter<T, (Outer, Rows, Inner)>,
) {
    out.add([source.coord::<Outer>(), index.load(), source.coord::<Inner>()], source.load());
}
