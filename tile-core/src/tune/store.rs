//! The tuning cache: a text file with one winner a line, `VERSION KEY SCHEDULE CHECKSUM`.
//!
//! Lines are only appended, each in one write, so processes need no lock. The last line for a key
//! wins, and a line that is damaged or of another version is passed over and left as it is.

use crate::{Error, Result, Schedule};
use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tile_abi::fingerprint;

const VERSION: &str = "tile-tuning-1";
/// About 500,000 winners.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub(super) struct Store {
    path: PathBuf,
    known: Mutex<Known>,
}

#[derive(Debug, Default)]
struct Known {
    winners: HashMap<u64, Schedule>,
    /// The length of the file when it was last read.
    length: u64,
}

impl Store {
    pub fn new(path: PathBuf) -> Self {
        Self { path, known: Mutex::default() }
    }

    pub fn get(&self, key: u64) -> Option<Schedule> {
        let mut known = self.lock();
        // Another process may have added it.
        if !known.winners.contains_key(&key)
            && let Ok(metadata) = std::fs::metadata(&self.path)
            && std::mem::replace(&mut known.length, metadata.len()) != metadata.len()
        {
            let mut bytes = Vec::new();
            if let Err(error) =
                std::fs::File::open(&self.path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
            {
                log::warn!("cannot read {}: {error}", self.path.display());
            }
            known.winners.extend(String::from_utf8_lossy(&bytes).lines().filter_map(parse));
        }
        known.winners.get(&key).copied()
    }

    /// The winner is remembered even if it cannot be saved.
    pub fn insert(&self, key: u64, schedule: Schedule) -> Result<()> {
        self.lock().winners.insert(key, schedule);
        let entry = format!("{VERSION} {key:016x} {schedule}");
        // The line break comes first, to end whatever a crash left half written.
        let saved = self.append(&format!("\n{entry} {:016x}", fingerprint(&entry)));
        saved.map_err(|error| Error::NotSaved { path: self.path.clone(), reason: error.to_string() })
    }

    /// Succeeds only where `get` will find the line again.
    fn append(&self, line: &str) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut file = std::fs::File::options().create(true).read(true).append(true).open(&self.path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        } else if metadata.len() + line.len() as u64 > MAX_BYTES {
            return Err(io::Error::other(format!("it is full, at {} MiB", MAX_BYTES >> 20)));
        }
        file.write_all(line.as_bytes())?;
        // A network drive may report a failure only now.
        file.sync_data()
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn parse(line: &str) -> Option<(u64, Schedule)> {
    let (entry, checksum) = line.rsplit_once(' ')?;
    let [VERSION, key, schedule] = entry.split(' ').collect::<Vec<_>>()[..] else { return None };
    let is_intact = u64::from_str_radix(checksum, 16) == Ok(fingerprint(entry));
    is_intact.then_some((u64::from_str_radix(key, 16).ok()?, schedule.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::Store;
    use crate::{Error, Schedule};

    fn schedule(threads: u64) -> Schedule {
        format!("direct:threads={threads}").parse().unwrap()
    }

    /// Users have files with such lines, so this text must never change.
    #[test]
    fn reads_version_1() {
        let line = "tile-tuning-1 00000000000000ff cooperative:threads=256,chunk=4,lanes=64 3a48ec8b4088909f";
        assert_eq!(super::parse(line), Some((255, "cooperative:threads=256,chunk=4,lanes=64".parse().unwrap())));
    }

    #[test]
    fn every_winner_of_the_first_release_is_found() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/tuning");
        let (store, text) = (Store::new(path.into()), std::fs::read_to_string(path).unwrap());
        let lines: Vec<Vec<_>> = text.lines().skip(1).map(|line| line.split(' ').collect()).collect();
        assert_eq!(lines.len(), 26);
        for words in lines {
            let found = store.get(u64::from_str_radix(words[1], 16).unwrap());
            assert_eq!(found.map(|schedule| schedule.to_string()).as_deref(), Some(words[2]));
        }
    }

    #[test]
    fn a_winner_that_would_not_be_read_again_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let full = folder.path().join("full");
        std::fs::File::create(&full).unwrap().set_len(super::MAX_BYTES).unwrap();
        let device = cfg!(unix).then(|| "/dev/null".into());
        for path in [folder.path().to_owned(), full.join("under a file"), full.clone()].into_iter().chain(device) {
            let store = Store::new(path.clone());
            let error = store.insert(1, schedule(1)).unwrap_err();
            assert!(matches!(&error, Error::NotSaved { path: named, .. } if *named == path), "{error}");
            assert_eq!(store.get(1), Some(schedule(1)));
        }
        assert_eq!(full.metadata().unwrap().len(), super::MAX_BYTES);
    }

    #[test]
    fn damage_costs_only_the_lines_that_it_touches() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tuning");
        let store = Store::new(path.clone());
        (1..=8).for_each(|key| store.insert(key, schedule(key)).unwrap());
        let whole = std::fs::read_to_string(&path).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let start = rng.usize(..whole.len());
            let end = whole.len().min(start + rng.usize(..80));
            let noise: Vec<u8> = (0..rng.u8(..4)).map(|_| rng.u8(..)).collect();
            std::fs::write(&path, [&whole.as_bytes()[..start], &noise, &whole.as_bytes()[end..]].concat()).unwrap();
            let store = Store::new(path.clone());
            for (key, line) in (1..).zip(whole.lines().skip(1)) {
                let first = whole.find(line).unwrap();
                let is_spared = end < first || first + line.len() < start;
                let found = store.get(key);
                assert!(found == Some(schedule(key)) || (found.is_none() && !is_spared), "{key}: {start}..{end}");
            }
        }
    }

    #[test]
    fn writers_that_share_a_file_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let stores = [(); 4].map(|()| Store::new(folder.path().join("tuning")));
        std::thread::scope(|scope| {
            for (first, store) in (1..).zip(&stores) {
                scope.spawn(move || (first..=400).step_by(4).for_each(|key| store.insert(key, schedule(key)).unwrap()));
            }
        });
        assert!(stores.iter().all(|store| (1..=400).all(|key| store.get(key) == Some(schedule(key)))));
    }
}
