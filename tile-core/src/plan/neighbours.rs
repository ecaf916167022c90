//! The schedules that are worth timing.

use super::problem::Problem;
use super::staging::reach;
use crate::schedule::Sizes;
use crate::{Lowering, Schedule};

impl Problem<'_> {
    /// `chosen`, the rule's schedule for each lowering, and the neighbours of each.
    pub(crate) fn alternatives(&self, chosen: Schedule) -> Vec<Schedule> {
        let mut all = vec![chosen];
        for start in std::iter::once(chosen).chain(self.starting_points()) {
            for schedule in std::iter::once(start).chain(self.neighbours(start)) {
                if !all.contains(&schedule) {
                    all.push(schedule);
                }
            }
        }
        all
    }

    /// The rule's schedule for each lowering that fits.
    pub(crate) fn starting_points(&self) -> impl Iterator<Item = Schedule> {
        Lowering::ALL.iter().filter_map(|&lowering| Some(self.fit(lowering.into())?.schedule))
    }

    /// The schedules that fit and are one change away.
    pub(crate) fn neighbours(&self, schedule: Schedule) -> Vec<Schedule> {
        let Some(sizes) = schedule.sizes else { return Vec::new() };
        let lowering = schedule.lowering();
        let changed = if lowering == Lowering::Staged { self.staged_changes(sizes) } else { self.walk_changes(sizes) };
        let mut found = Vec::new();
        for neighbour in
            changed.into_iter().filter(|sizes| sizes.threads >= 64).map(|sizes| Schedule::exact(lowering, sizes))
        {
            if neighbour != schedule && !found.contains(&neighbour) && self.map(neighbour).is_some() {
                found.push(neighbour);
            }
        }
        found
    }

    fn walk_changes(&self, sizes: Sizes) -> Vec<Sizes> {
        let Sizes { threads, run, chunk, lanes, parts, block, .. } = sizes;
        let scalings: [fn(usize) -> usize; 2] = [|size| size * 2, |size| size.div_ceil(2)];
        let mut changed = Vec::new();
        for (scale, inverse) in [(scalings[0], scalings[1]), (scalings[1], scalings[0])] {
            changed.extend([
                Sizes { threads: scale(threads), ..sizes },
                Sizes { run: scale(run), ..sizes },
                Sizes { lanes: scale(lanes), ..sizes },
                Sizes { parts: scale(parts), ..sizes },
                Sizes { threads: scale(threads), lanes: scale(lanes), ..sizes },
                Sizes { run: scale(run), lanes: scale(lanes), ..sizes },
                Sizes { lanes: scale(lanes), parts: inverse(parts), ..sizes },
            ]);
            if chunk != self.axes[0].taps.len() || chunk.is_power_of_two() {
                changed.push(Sizes { chunk: scale(chunk), ..sizes });
            }
            if self.is_transposed() {
                changed.push(Sizes { block: scale(block), ..sizes });
            }
        }
        changed.retain(|sizes| sizes.run <= 16 && sizes.chunk <= self.axes[0].taps.len().max(1));
        changed
    }

    fn staged_changes(&self, sizes: Sizes) -> Vec<Sizes> {
        let Sizes { threads, run, chunk, rows, width, height, depth, .. } = sizes;
        let (first, second) = (self.window(0), self.window(1));
        let row = if self.across() == Some(0) {
            reach(&first, width).min(first.extent) * height
        } else {
            width * reach(&second, height)
        };
        let cells = row * depth * self.words();
        let is_tied = self.across() == Some(1);
        let mut changed = vec![Sizes { threads: threads * 2, ..sizes }, Sizes { threads: threads / 2, ..sizes }];
        changed.extend([cells / 2, cells * 2].map(|cells| self.staged_tile(sizes, cells)));
        let runs = [run * 2, run.div_ceil(2), run + 1, (run + 2) | 1].map(|run| Sizes {
            run,
            chunk: if is_tied { run } else { chunk },
            ..sizes
        });
        let chunks = [chunk * 2, chunk.div_ceil(2)].map(|chunk| Sizes { chunk, ..sizes });
        let heights = [rows * 2, rows.div_ceil(2)].map(|rows| Sizes { rows, ..sizes });
        changed.extend(runs.into_iter().chain(chunks).chain(heights).map(|sizes| self.staged_tile(sizes, cells)));
        // The same number of column items, each taller or shorter.
        changed.push(self.staged_tile(Sizes { rows: rows * 2, ..sizes }, cells * 2));
        changed.push(self.staged_tile(Sizes { rows: rows * 2, threads: threads / 2, ..sizes }, cells));
        changed.push(self.staged_tile(Sizes { rows: rows.div_ceil(2), ..sizes }, cells / 2));
        changed.push(self.staged_tile(Sizes { threads: threads / 2, ..sizes }, cells / 2));
        changed
    }
}
