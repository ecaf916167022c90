use foldhash::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A map whose entries hold at most `BYTES` in all. Each time that a quarter of that has been added, it *sweeps*: it
/// drops the least recently used until there is room for another quarter.
pub(crate) struct Cache<K, V, const BYTES: usize>(Mutex<State<K, V>>);

struct State<K, V> {
    entries: HashMap<K, Entry<V>>,
    /// The bytes that can be added before the next sweep.
    room: usize,
    sweeps: u64,
    uses: u64,
}

struct Entry<V> {
    value: V,
    bytes: usize,
    last_use: u64,
}

impl<K, V, const BYTES: usize> Default for Cache<K, V, BYTES> {
    fn default() -> Self {
        Self(Mutex::new(State { entries: HashMap::default(), room: BYTES / 4, sweeps: 0, uses: 0 }))
    }
}

impl<K: Hash + Eq, V: Clone, const BYTES: usize> Cache<K, V, BYTES> {
    pub fn get(&self, key: &K) -> Option<V> {
        let State { entries, uses, .. } = &mut *self.lock();
        let entry = entries.get_mut(key)?;
        *uses += 1;
        entry.last_use = *uses;
        Some(entry.value.clone())
    }

    /// `bytes` is what the key and the value own. An entry that is larger than the whole cache is not kept.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        // A hash table can be half empty.
        let bytes = bytes + 2 * size_of::<(K, Entry<V>)>();
        if bytes > BYTES {
            return;
        }
        let state = &mut *self.lock();
        if bytes > state.room {
            state.room = bytes.max(BYTES / 4);
            state.sweep(BYTES - state.room);
        }
        state.room -= bytes;
        state.uses += 1;
        state.entries.insert(key, Entry { value, bytes, last_use: state.uses });
    }

    /// How many there have been.
    pub fn sweeps(&self) -> u64 {
        self.lock().sweeps
    }

    pub fn clear(&self) {
        self.lock().entries = HashMap::default();
    }

    fn lock(&self) -> MutexGuard<'_, State<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K, V> State<K, V> {
    fn sweep(&mut self, most_bytes: usize) {
        let mut uses: Vec<_> = self.entries.values().map(|entry| (entry.last_use, entry.bytes)).collect();
        uses.sort_unstable();
        let mut kept = 0;
        let newest_dropped = uses.into_iter().rfind(|(_, bytes)| {
            kept += bytes;
            kept > most_bytes
        });
        if let Some((last_use, _)) = newest_dropped {
            self.entries.retain(|_, entry| entry.last_use > last_use);
        }
        self.sweeps += 1;
    }
}

#[cfg(test)]
mod tests {
    type Cache = super::Cache<usize, usize, 100_000>;

    #[test]
    fn stays_within_its_bytes_and_keeps_what_is_used() {
        let cache = Cache::default();
        cache.insert(0, 1000, 1000);
        for key in 1..1000 {
            let bytes = if key % 100 == 0 { 90 * key } else { key * key % 9000 };
            cache.insert(key, bytes, bytes);
            assert_eq!((cache.get(&key), cache.get(&0)), (Some(bytes), Some(1000)));
            assert!(cache.lock().entries.values().map(|entry| entry.value).sum::<usize>() <= 100_000);
        }
        assert_eq!(cache.get(&1), None);
    }

    #[test]
    fn an_entry_that_is_too_large_displaces_nothing() {
        let cache = Cache::default();
        cache.insert(0, 7, 1);
        cache.insert(1, 8, 100_001);
        assert_eq!((cache.get(&0), cache.get(&1)), (Some(7), None));
    }
}
