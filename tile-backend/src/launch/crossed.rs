//! The numbers of a tile that is computed down its columns and stored along its rows.

numbers! {
    pub struct Crossing {
        runs_across: usize,
        runs_down: usize,
    }
}
