//! The memory and the stack of a program do not grow with its loops, nor with the square of its tensors.

use super::*;
use crate::__private::loops::{Assigned, Turns, items};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The bytes that this thread has allocated and not freed, and the most that those have been.
    static BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(change: isize) {
    let (now, most) = BYTES.get();
    BYTES.set((now + change, most.max(now + change)));
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The most bytes that `work` holds at once, on one new thread with half the usual stack.
pub fn peak_bytes(work: impl FnOnce() + Send) -> isize {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(1 << 20).build().unwrap().install(|| {
        BYTES.set((0, 0));
        work();
        BYTES.get().1
    })
}

/// The rows and the columns are scaled in turn until each sums to 1.
#[test]
fn a_thousand_turns_with_folds_take_the_memory_of_ten() {
    type Cols = WholeDim<2>;
    let values: Vec<_> = (0..64 * 4 * 4).map(|index| (index * index % 7 + 1) as f32).collect();
    let x = tensor(&[64, 4, 4], &values);
    let sinkhorn = |count| {
        let scaled = output::<f32>("in:ars out:ars", vec![input(&x)], &[64, 4, 4], |program| {
            let mut p = program.input::<f32, (A, R, Cols)>(0).load();
            for _ in items(0..count, Turns::freeing()) {
                p = p / p.sum::<Cols>();
                p = p / p.sum::<R>();
                Assigned(&p).keep(0);
            }
            program.output::<f32, (A, R, Cols)>(1).store(p);
        });
        assert!(scaled.chunks(4).all(|row| (row.iter().sum::<f32>() - 1.0).abs() < 1e-3));
    };
    let (few, many) = (peak_bytes(|| sinkhorn(10)), peak_bytes(|| sinkhorn(1000)));
    assert!(many <= few + few / 10, "{many} bytes against {few}");
}

#[test]
fn a_carried_tile_that_is_larger_than_the_cache_takes_bounded_memory_and_stack() {
    let x = tensor(&[1, 33_000], &[0; 33_000]);
    let count_to = |count| {
        let counted = output::<i32>("in:ar out:ar", vec![input(&x)], &[1, 33_000], |program| {
            let mut tile = program.input::<i32, (A, R)>(0).load();
            for _ in items(0..count, Turns::freeing()) {
                tile += 1;
                Assigned(&tile).keep(0);
            }
            program.output::<i32, (A, R)>(1).store(tile);
        });
        assert!(counted.iter().all(|&lane| lane == count));
    };
    let (few, many) = (peak_bytes(|| count_to(150)), peak_bytes(|| count_to(600)));
    assert!(many <= few + few / 10, "{many} bytes against {few}");
}

#[tile_kernel]
fn halved<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let mut tile = x.load();
    for _ in 0..100 {
        tile = tile * 0.5 + 1.0;
    }
    out.store(tile);
}

#[test]
fn the_macro_has_a_loop_free_its_tiles() {
    let x = tensor(&[4096], &[7.0; 4096]);
    let bytes = peak_bytes(|| assert_eq!(written(&[4096], |cpu, out| halved::launch(cpu, &x, out)), [2.0; 4096]));
    assert!(bytes < 10 * 4096 * 4, "{bytes} bytes");
}

#[tile_kernel]
fn carried<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let x = x.load();
    let (mut low, mut high, mut first, mut hidden, mut count) = (x, x, x, x, 0);
    let (mut slots, mut pair) = ([x; 3], (x, 0));
    for turn in 0..3 {
        (low, high) = (high, low + high);
        slots[turn] = high * 10;
        let scaled = low * 100;
        for step in [x + 1, x + 2] {
            pair.0 += step + scaled;
        }
        if turn == 0 {
            first = scaled;
        }
        count += {
            hidden *= 2;
            1
        };
    }
    out.store(low + slots[0] + slots[1] + slots[2] + pair.0 + first + hidden + count);
}

#[test]
fn every_way_to_carry_a_tile_keeps_it() {
    let found = written(&[1], |cpu, out| carried::launch(cpu, &tensor(&[1], &[1]), out));
    assert_eq!(found, [3 + (20 + 30 + 50) + (1 + 3 * 5 + 2 * 600) + 100 + 8 + 3]);
}

#[test]
fn a_variable_of_an_unknown_type_keeps_its_tiles() {
    let found = output::<i32>("in:a out:a", vec![input(&tensor(&[1], &[1]))], &[1], |program| {
        let mut tiles = vec![program.input::<i32, (A,)>(0).load()];
        for turn in items(0..3, Turns::freeing()) {
            tiles.push(tiles[turn] * 2);
            Assigned(&tiles).keep(0);
        }
        program.output::<i32, (A,)>(1).store(tiles[1] + tiles[3]);
    });
    assert_eq!(found, [2 + 8]);
}

/// A sum over the three coordinates leaves a value for each pair of bodies in the tile.
#[test]
fn a_program_has_few_pairs_of_bodies_in_any_layout() {
    const BODIES: usize = 65_536;
    let (by_body, by_axis) = (tensor(&[BODIES, 3], &[0.0; 3 * BODIES]), tensor(&[3, BODIES], &[0.0; 3 * BODIES]));
    let layouts = [by_body.as_view(), by_axis.permute([1, 0])];
    for (here, there) in layouts.iter().flat_map(|here| layouts.iter().map(move |there| (here, there))) {
        let arguments = vec![Argument::input(here.clone()), Argument::input(there.clone())];
        output::<f32>("in:as in:rs out:as", arguments, &[BODIES, 3], |_| {
            let pairs = cpu::Frame::current().tile.lanes() / 3;
            assert!(pairs <= 1 << 20, "{pairs} pairs");
        });
    }
}
