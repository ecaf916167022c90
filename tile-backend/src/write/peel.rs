//! Rows whose threads start from the first element of a word or a vector. `launch/peel.rs` says when they do.

use super::address::Line;
use super::{Place, Step, Writer};
use crate::launch::peel::{Peeling, leader};
use crate::loops::{Builder, Expr};
use tile_abi::{Access, IndexedBy};

impl Writer<'_> {
    /// For a lowering whose threads each go along one row.
    pub fn peeling(mut self) -> Self {
        self.peeled = leader(&self.resources.accesses, self.atomics).filter(|_| !self.is_transposed());
        if self.peeled.is_some() {
            self.lead = (self.peel() - 1) * self.stride(0);
        }
        self
    }

    /// The same, for one whose threads have no rows to load that are long enough to peel.
    pub fn peeling_stores(self) -> Self {
        if self.atomics { self.peeling() } else { self }
    }

    pub(super) fn peel(self) -> Expr {
        if self.peeled.is_some() { Peeling::peel() } else { 1.into() }
    }

    /// How far before its row a line of outputs, or of a fold's inputs, may start.
    pub fn most_skew(self, by: IndexedBy) -> Expr {
        if self.leader(by).is_some() { self.peel() - 1 } else { 0.into() }
    }

    fn leader(&self, by: IndexedBy) -> Option<&Access> {
        self.peeled.map(|access| &self.resources.accesses[access]).filter(|access| access.by == by)
    }

    /// How far into a word or a vector a row starts.
    fn skew(self, b: &mut Builder, access: &Access, row: Line) -> Expr {
        let start = self.storage_of(b, access).start;
        let first = self.address(b, access, row, start, 1.into()).first;
        b.snapshot("skew", first.low_digit(self.peel()))
    }

    pub(super) fn peel_outputs(self, b: &mut Builder, place: Place) {
        let Some(access) = self.leader(IndexedBy::Output) else { return };
        let skew = self.skew(b, access, Line::of_outputs(place));
        b.update(place.output.at(0), "-", skew);
        if self.domain.over.is_some() {
            b.update(place.start.at(0), "-", skew * self.stride(0));
        }
    }

    pub(super) fn peel_step(self, b: &mut Builder, step: Step) {
        let Some(access) = self.leader(IndexedBy::Input) else { return };
        b.when(self.peel().gt(1), |b| {
            let skew = self.skew(
                b,
                access,
                Line { origin: step.origin, offset: None, live: true.into(), is_whole: false.into() },
            );
            b.update(step.origin.at(0), "-", skew);
        });
    }
}
