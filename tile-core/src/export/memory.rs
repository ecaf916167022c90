//! Which buffer holds each tensor of a program. Temporaries whose lives do not overlap share one.

use super::files::Files;
use super::recorder::Named;
use crate::gpu::{Remembered, Use};
use crate::launch::Launch;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap, HashSet};

pub(super) struct Memory<'a> {
    pub files: &'a mut Files,
    /// The program's own, as the manifest lists them.
    pub buffers: Vec<Value>,
    /// What the manifest calls the buffer of each tensor that has its starting value.
    homes: HashMap<u64, Value>,
    outputs: HashMap<u64, &'a str>,
    written: HashSet<u64>,
    last_launches: HashMap<u64, usize>,
    /// The size and the index of each temporary's buffer that is in use, and of those that are not.
    busy: HashMap<u64, (u64, usize)>,
    idle: BTreeSet<(u64, usize)>,
}

/// The ids of the buffers that some launches write.
pub(super) fn written(launches: &[Launch]) -> impl Iterator<Item = u64> {
    let uses = launches.iter().flat_map(|launch| &launch.work.buffers);
    uses.filter(|(_, usage)| *usage != Use::Read).map(|(buffer, _)| buffer.id)
}

impl<'a> Memory<'a> {
    pub fn new(tensors: &'a [Named], launches: &[Launch], files: &'a mut Files) -> Self {
        let named = |is_input| tensors.iter().filter(move |it| it.is_input == is_input);
        let uses = |(index, launch): (usize, &Launch)| {
            Vec::from_iter(launch.work.buffers.iter().map(|(buffer, _)| (buffer.id, index)))
        };
        Self {
            files,
            buffers: Vec::new(),
            homes: named(true).map(|it| (it.buffer.id, it.name.as_str().into())).collect(),
            outputs: named(false).map(|it| (it.buffer.id, it.name.as_str())).collect(),
            written: written(launches).collect(),
            last_launches: launches.iter().enumerate().flat_map(uses).collect(),
            busy: HashMap::new(),
            idle: BTreeSet::new(),
        }
    }

    pub fn is_written(&self, buffer: &Remembered) -> bool {
        self.written.contains(&buffer.id)
    }

    /// The buffer of a tensor. At its first use, this adds the step that gives it its starting value, if one is needed.
    pub fn home(&mut self, buffer: &Remembered, usage: Use, steps: &mut Vec<Value>) -> Value {
        if let Some(home) = self.homes.get(&buffer.id) {
            return home.clone();
        }
        let (output, bytes) = (self.outputs.get(&buffer.id).copied(), buffer.size);
        let home: Value = if output.is_none() && !self.is_written(buffer) {
            self.add(bytes, buffer.uploaded()).into()
        } else {
            let home = output.map_or_else(|| self.temporary(buffer).into(), Value::from);
            if usage != Use::Overwrite {
                steps.push(match buffer.uploaded() {
                    None => json!({ "clear": { "buffer": home, "bytes": bytes } }),
                    data => json!({ "copy": { "from": self.add(bytes, data), "to": home, "bytes": bytes } }),
                });
            }
            home
        };
        self.homes.insert(buffer.id, home.clone());
        home
    }

    /// Lets later launches have the temporaries that this one was the last to use.
    pub fn finish_launch(&mut self, index: usize, launch: &Launch) {
        let ended = launch.work.buffers.iter().filter(|(buffer, _)| self.last_launches[&buffer.id] == index);
        self.idle.extend(ended.filter_map(|(buffer, _)| self.busy.remove(&buffer.id)));
    }

    /// The smallest idle buffer that is large enough, or else the largest, which grows.
    fn temporary(&mut self, buffer: &Remembered) -> usize {
        let found = self.idle.range((buffer.size, 0)..).next().or(self.idle.last()).copied();
        let (size, index) = found.unwrap_or_else(|| (0, self.add(0, None)));
        self.idle.remove(&(size, index));
        self.buffers[index]["bytes"] = size.max(buffer.size).into();
        self.busy.insert(buffer.id, (size.max(buffer.size), index));
        index
    }

    pub fn add(&mut self, bytes: u64, data: Option<Vec<u8>>) -> usize {
        self.buffers.push(match data {
            Some(data) => json!({ "bytes": bytes, "file": self.files.add("data", "bin", data) }),
            None => json!({ "bytes": bytes }),
        });
        self.buffers.len() - 1
    }
}
