//! Rows whose threads start from the first element of a word. Only a module that stores atomically can peel them.

use super::address::Line;
use super::{Place, Writer};
use crate::launch::peel::{Peeling, leading_store};
use crate::loops::{Builder, Expr};
use tile_abi::IndexedBy;

impl Writer<'_> {
    /// For a lowering whose threads each go along one row.
    pub fn peeling(mut self) -> Self {
        self.peels = self.atomics && !self.is_transposed() && leading_store(&self.resources.accesses).is_some();
        if self.peels && self.elements.is_empty() {
            self.lead = (self.peel() - 1) * self.stride(0);
        }
        self
    }

    pub fn peel(self) -> Expr {
        if self.peels { Peeling::peel() } else { 1.into() }
    }

    /// Moves a thread's outputs, or the taps of its fold, back to where its row's first word starts.
    pub fn peeled(self, b: &mut Builder, mut place: Place) -> Place {
        let Some(store) = leading_store(&self.resources.accesses).filter(|_| self.peels) else { return place };
        let access = &self.resources.accesses[store];
        let (start, row) = (self.storage_of(b, access).start, Line::of_outputs(place));
        let first = self.address(b, access, row, start, 1.into()).first;
        let skew = b.snapshot("skew", first.low_digit(self.peel()));
        if access.by == IndexedBy::Input {
            place.skew = skew;
        } else {
            b.update(place.output.at(0), "-", skew);
        }
        if self.domain.over.is_some() {
            b.update(place.start.at(0), "-", if access.by == IndexedBy::Input { skew } else { skew * self.stride(0) });
        }
        place
    }
}
