//! The schedules that are worth timing.

use super::problem::Problem;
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

    /// The rule's schedule for each lowering that fits, and the direct one with several rows.
    pub(crate) fn starting_points(&self) -> impl Iterator<Item = Schedule> {
        let direct = self.fit(Lowering::Direct.into()).and_then(|mapping| mapping.schedule.sizes);
        let with_rows =
            direct.map(|sizes| Schedule::exact(Lowering::Direct, Sizes { rows: sizes.rows.max(4), ..sizes }));
        let schedules = Lowering::ALL.iter().map(|&lowering| lowering.into()).chain(with_rows);
        schedules.filter_map(|schedule| Some(self.fit(schedule)?.schedule))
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
        let Sizes { threads, run, chunk, lanes, parts, block, rows, .. } = sizes;
        let scalings: [fn(usize) -> usize; 2] = [|size| size * 2, |size| size.div_ceil(2)];
        let mut changed = Vec::new();
        for (scale, inverse) in [(scalings[0], scalings[1]), (scalings[1], scalings[0])] {
            changed.extend([
                Sizes { threads: scale(threads), ..sizes },
                Sizes { run: scale(run), ..sizes },
                Sizes { rows: scale(rows), ..sizes },
                Sizes { rows: scale(rows), run: inverse(run), ..sizes },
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
        let Sizes { threads, run, chunk, rows, width, .. } = sizes;
        let (items, is_tied) = (self.staged_items(sizes), self.across() == Some(1));
        let mut changed = vec![Sizes { threads: threads * 2, ..sizes }, Sizes { threads: threads / 2, ..sizes }];
        let mut retile = |sizes, items| changed.push(self.staged_tile(sizes, items));
        retile(sizes, items / 2);
        retile(sizes, items * 2);
        retile(Sizes { threads: threads / 2, ..sizes }, items / 2);
        retile(Sizes { threads: threads * 2, ..sizes }, items * 2);
        retile(Sizes { rows: rows * 2, ..sizes }, items);
        retile(Sizes { rows: rows * 2, threads: threads / 2, ..sizes }, items / 2);
        retile(Sizes { rows: rows.div_ceil(2), ..sizes }, items);
        retile(Sizes { rows: rows.div_ceil(2), threads: threads * 2, ..sizes }, items * 2);
        for chunk in [chunk * 2, chunk.div_ceil(2)] {
            retile(Sizes { chunk, run: if is_tied { chunk } else { run }, ..sizes }, items);
        }
        if is_tied {
            [width * 2, width.div_ceil(2)].into_iter().for_each(|width| retile(Sizes { width, ..sizes }, items));
        } else {
            let runs = [run * 2, run.div_ceil(2), run + 2, run.saturating_sub(2).max(1), run + 1];
            runs.into_iter().for_each(|run| retile(Sizes { run, ..sizes }, items));
        }
        changed
    }
}
