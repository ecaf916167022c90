//! Finds the name that a misspelt one was meant to be.

/// The known name that is nearest, if at most a third of `name` must change.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let scored = known.into_iter().map(|other| (distance(name.as_bytes(), other.as_ref().as_bytes()), other));
    let near = scored.filter(|(distance, _)| (1..=name.len() / 3).contains(distance));
    near.min_by_key(|(distance, _)| *distance).map(|(_, other)| other)
}

/// The fewest letters to add, remove, replace or swap with a neighbour.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let mut table: Vec<Vec<_>> = (0..=a.len()).map(|i| (i..=i + b.len()).collect()).collect();
    for (i, j) in (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j))) {
        let mut fewest = (table[i][j] + usize::from(a[i] != b[j])).min(table[i][j + 1].min(table[i + 1][j]) + 1);
        if i > 0 && j > 0 && (a[i], a[i - 1]) == (b[j - 1], b[j]) {
            fewest = fewest.min(table[i - 1][j - 1] + 1);
        }
        table[i + 1][j + 1] = fewest;
    }
    table[a.len()][b.len()]
}
