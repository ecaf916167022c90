//! The values of one program, by number.
//!
//! A tile is `Copy`, so nothing says when it is last used. But a value that was made in one turn of a loop can reach the
//! next only through an assignment, and the macro reports each of those. The others are freed between turns.

use std::any::Any;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Values {
    /// In order of their numbers.
    held: Vec<(u64, Box<dyn Any>)>,
    next: u64,
    /// For each assignment in the body, the values that its variable had when it last ran.
    assigned: BTreeMap<usize, Vec<u64>>,
    /// No value with a lower number is freed.
    kept_below: u64,
}

impl Values {
    pub fn push(&mut self, value: Box<dyn Any>) -> u64 {
        self.held.push((self.next, value));
        self.next += 1;
        self.next - 1
    }

    pub fn get(&self, number: u64) -> Option<&dyn Any> {
        let index = self.held.binary_search_by_key(&number, |(number, _)| *number).ok()?;
        Some(&*self.held[index].1)
    }

    /// The number that the next value gets.
    pub fn next_number(&self) -> u64 {
        self.next
    }

    pub fn note_assignment(&mut self, assignment: usize, numbers: Vec<u64>) {
        self.assigned.insert(assignment, numbers);
    }

    pub fn keep_all(&mut self) {
        self.kept_below = self.next;
    }

    /// Frees the values from `first` on that no variable has.
    pub fn free_from(&mut self, first: u64) {
        let start = self.held.partition_point(|(number, _)| *number < first.max(self.kept_below));
        let is_assigned = |number: &u64| self.assigned.values().any(|numbers| numbers.contains(number));
        self.held.extract_if(start.., |(number, _)| !is_assigned(number)).for_each(drop);
    }
}
