use foldhash::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A map of at most `CAPACITY` entries. When half of them are new, those that have not been used
/// since the last such time are dropped.
pub(crate) struct Cache<K, V, const CAPACITY: usize>(Mutex<[HashMap<K, V>; 2]>);

impl<K, V, const CAPACITY: usize> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Cache<K, V, CAPACITY> {
    pub fn get(&self, key: &K) -> Option<V> {
        let (key, value) = {
            let [recent, old] = &mut *self.lock();
            match recent.get(key) {
                Some(value) => return Some(value.clone()),
                None => old.remove_entry(key)?,
            }
        };
        self.insert(key, value.clone());
        Some(value)
    }

    pub fn insert(&self, key: K, value: V) {
        let [recent, old] = &mut *self.lock();
        if recent.len() >= CAPACITY / 2 {
            *old = std::mem::take(recent);
        }
        recent.insert(key, value);
    }

    pub fn clear(&self) {
        self.lock().iter_mut().for_each(HashMap::clear);
    }

    fn lock(&self) -> MutexGuard<'_, [HashMap<K, V>; 2]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn stays_bounded_and_keeps_what_is_used() {
        let cache = super::Cache::<usize, usize, 8>::default();
        cache.insert(0, 7);
        for key in 1..100 {
            cache.insert(key, key);
            assert_eq!(cache.get(&0), Some(7));
            assert!(cache.lock().iter().map(|map| map.len()).sum::<usize>() <= 8);
        }
        assert_eq!(cache.get(&1), None);
    }
}
