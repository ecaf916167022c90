//! Every number that the rule takes from sweeps on an H100 (Vulkan, driver 580), with its reason. None decides whether
//! a result is right.

// The device

/// The threads that keep its memory busy.
pub const FILL: usize = 128 << 10;
/// With fewer threads than this it pays to give each less to do.
pub const BUSY: usize = FILL * 3 / 8;
/// The size of a workgroup, unless there is a reason for another.
pub const THREADS: usize = 256;
/// The smallest workgroup that is worth timing, and the largest.
pub const MIN_THREADS: usize = 64;
pub const MAX_THREADS: usize = 1024;
/// What the workgroups on one multiprocessor share. So small tiles keep more threads busy.
pub const MULTIPROCESSOR_BYTES: usize = 48 << 10;
pub const MULTIPROCESSOR_THREADS: usize = 2048;
/// The unit in which a workgroup is given that memory.
pub const MEMORY_PAGE: usize = 512;
/// The threads that load together.
pub const WARP: usize = 32;
/// From here on a launch's time is that of its memory, and no longer that of a dispatch.
pub const LARGE_BYTES: u64 = 8 << 20;

// Runs and chunks

/// The most elements that a thread moves at once. More only take registers.
pub const WIDEST_MOVE: usize = 8;
/// The longest run under a window, and the longest that the tuner tries.
pub const WINDOW_RUN: usize = 4;
pub const LONGEST_RUN: usize = 16;
/// Past this many taps, a window's run is half as long: its inputs take the registers.
pub const FEW_TAPS: usize = 27;
/// Past this many, a run must leave this many threads, as each has more to wait for.
pub const CHEAP_TAPS: usize = 8;
pub const BUSY_WITH_TAPS: usize = FILL * 3 / 4;
/// Two outputs share the cost of a thread's set-up, where they cannot share a vector.
pub const UNALIGNED_RUN: usize = 2;
/// The few channels of a pixel go to one thread.
pub const PIXEL_CHANNELS: usize = 4;
/// From this many outputs on, narrow ones fill a word even if that leaves threads idle.
pub const WORD_RUN_OUTPUTS: usize = 4096;
/// A fold of more taps, along outer axes, is one whose threads should share it. Each then loads this many bytes a step,
/// or half as many if the inner axis is shorter than a warp.
pub const LONG_FOLD: usize = 32;
pub const LONG_FOLD_BYTES: usize = 8;
/// A window of more taps along the inner axis is walked as a row is. So is a shorter one that overlaps no other.
pub const ROW_TAPS: usize = 64;
pub const SEPARATE_ROW_TAPS: usize = 16;
/// A row of this many vectors is loaded in vectors, even if it ends inside one.
pub const ROW_VECTORS: usize = 8;
/// A fold over several axes must work out where each step is. With rows this long it takes steps of two vectors.
pub const JAGGED_ROW: usize = 1024;
/// An input whose elements are further apart than this along the inner axis is read in blocks, of axes this long.
pub const TRANSPOSED_STRIDE: usize = 4;
pub const TRANSPOSED_SIDE: usize = 8;
/// The width of the patch that a warp covers where its loops can end early.
pub const PATCH: usize = 8;

// Lanes and parts

/// The steps of a lane: along a row, along a row of narrow elements that are loaded one at a time, and down columns.
pub const ROW_STEPS: usize = 8;
pub const NARROW_ROW_STEPS: usize = 12;
pub const COLUMN_STEPS: usize = 128;
/// The fewest steps that are worth a lane, and worth a part or a lane that walks several times.
pub const LEAST_STEPS: usize = 2;
pub const LEAST_PART_STEPS: usize = 4;
/// The elements of a lane that walks several times, so that they stay in registers.
pub const KEPT_ELEMENTS: usize = 16;
/// The lanes that it takes for a row's loads to fill a sector of the cache.
pub const SECTOR_LANES: usize = 4;
/// A window of at most this many steps is one thread's.
pub const SMALL_WINDOW_STEPS: usize = 32;
/// The threads that read one stretch of memory together. Tensors under this size need the workgroups more, and get half.
pub const STRETCH: usize = 16;
pub const STRETCH_BYTES: u64 = 16 << 20;
/// Below this, one dispatch on part of the device beats two on all of it.
pub const SPLIT_BYTES: u64 = 3 << 20;
/// The parts that a lane merges: many if there are more outputs than this, and else few, as it waits for each in turn.
pub const MANY_OUTPUTS: usize = 1 << 16;
pub const MANY_MERGES: usize = 64;
pub const FEW_MERGES: usize = 2;
/// The parts that a lane loads before it needs the first.
pub const MERGES_IN_FLIGHT: usize = 16;
/// The most totals that one thread collects from workgroup memory. More take two stages.
pub const COLLECTED: usize = 8;

// Rounds

/// The most inputs that a thread keeps between walks. A workgroup larger than this leaves it room for half.
pub const KEPT: usize = 64;
pub const ROOMY_THREADS: usize = 512;
/// The most inputs that a thread loads ahead of a round. A driver that is left to order them keeps too few in flight.
pub const AHEAD: usize = 32;
/// The most steps of a round: for a fold of fixed size, for a short one, and for any other.
pub const FIXED_UNROLL: usize = 32;
pub const SHORT_UNROLL: usize = 16;
pub const UNROLL: usize = 8;

// Long windows along one axis

/// The windows that must hold each input for a run to pay, with vector loads and without.
pub const ALIGNED_OVERLAP: usize = 24;
pub const UNALIGNED_OVERLAP: usize = 12;
/// The run and the chunk of such a window. Weights take registers too, and halve both.
pub const SLIDING_RUN: usize = 8;
pub const SLIDING_CHUNK: usize = 64;
/// Long threads need fewer of their kind, but a row must have this many runs.
pub const SLIDING_FILL: usize = FILL / 8;
pub const SLIDING_RUNS: usize = 4;

// Several rows a thread

/// The windows that must hold each line for rows to pay. In 32-bit types, unweighted ones no taller are bound by memory.
pub const ROWS_OVERLAP: usize = 3;
/// The rows of a thread. Bytes leave less time for arithmetic, and get twice as many.
pub const ROWS: usize = 4;
/// The most lines, over all of a thread's windows. Each makes the pipeline slower to build.
pub const ROW_LINES: usize = 32;
pub const ROWS_THREADS: usize = 128;

// Staging

/// The most words that a workgroup stages.
pub const STAGED_WORDS: usize = MULTIPROCESSOR_BYTES / 2 / 4;
/// The windows that must hold each line: for aligned rows, for rows that are loaded an element at a time, which makes
/// every tap dear, and for such rows of narrow elements.
pub const STAGED_OVERLAP: f32 = 2.5;
pub const ODD_OVERLAP: f32 = 2.0;
pub const NARROW_ODD_OVERLAP: f32 = 1.5;
/// The windows that must hold each pixel, where channels are the inner axis.
pub const PIXEL_OVERLAP: f32 = 6.0;
/// Narrow elements under a window no larger than this do better with rows.
pub const ROWS_WINDOW: usize = 5;
/// The columns of an item. Under a window taller than this it has half as many, and rows in their place.
pub const ITEM_COLUMNS: usize = 4;
pub const TALL_WINDOW: usize = 7;
/// The outputs of an item. Large tensors of narrow elements get twice as many.
pub const ITEM_OUTPUTS: usize = 8;
/// The rows of an item of two columns: about the window's height up to 7, and then a third of it, between these.
pub const ITEM_ROWS: (usize, usize) = (4, 16);
/// A window no wider than this leaves workgroups of half the size enough to do.
pub const NARROW_WINDOW: usize = 15;
/// The runs over unaligned rows, for wide windows and for narrow elements. Odd ones keep neighbours in different banks.
pub const ODD_RUN: usize = 5;
pub const NARROW_ODD_RUN: usize = 3;
/// The longest row that a tile spans, and the longest piece of a longer one.
pub const WHOLE_ROW: usize = 1024;
pub const ROW_PIECE: usize = 512;
/// A piece is at least this many windows wide, so that its halo stays a small part of it.
pub const PIECE_WINDOWS: usize = 4;
/// An item may have this fraction more rows, if that saves a band of items.
pub const ROWS_SLACK: usize = 8;
/// The most lines or totals under an item's windows that are unrolled. The driver takes about a millisecond over each.
pub const UNROLLED_TAPS: usize = 48;
/// The lines or cells of a longer window's middle that one round loads, or half as many for totals of several words.
pub const MIDDLE_BATCH: usize = 4;

// Contractions. These and the next come from sweeps of hand-written shaders and from estimates. The tuner often beats them.

/// The sides of the largest block, which fits WebGPU's default limits, and its threads. Blocks that leave room on the
/// device get twice as many.
pub const BLOCK: [usize; 2] = [128, 64];
pub const BLOCK_THREADS: usize = 128;
/// Blocks shrink, down to this side, until there are this many: about one for each multiprocessor.
pub const SMALLEST_BLOCK: usize = 16;
pub const FILLING_BLOCKS: usize = 96;
/// From this many on, several blocks share a multiprocessor.
pub const CROWDING_BLOCKS: usize = 256;
/// Blocks of a few rows wait for memory. It takes this many, with their parts, to keep enough loads in flight.
pub const THIN_BLOCKS: usize = 512;
/// The most lines of a round that one thread multiplies, and the most memory for a round.
pub const LANE_LINES: usize = 16;
pub const PANEL_BYTES: usize = MULTIPROCESSOR_BYTES / 2;
/// The fewest rounds that are worth a part, and the most that one takes.
pub const LEAST_PART_ROUNDS: usize = 4;
pub const PART_ROUNDS: usize = 1024;
/// The shortest sum, and the shortest of the longer sides, that are worth a block.
pub const LEAST_DEPTH: usize = 8;
pub const LEAST_SIDE: usize = 8;
/// Fewer multiply-adds than the first are left to the other lowerings, whose pipelines are quicker to build. Fewer than
/// the second get the smallest blocks, with this many lanes and lines a lane.
pub const LEAST_PRODUCTS: u64 = 1 << 18;
pub const SMALL_PRODUCTS: u64 = 1 << 21;
pub const SMALL_UNROLL: usize = 4;
/// Outputs are stored in runs if rounding a row up to whole ones adds at most this fraction.
pub const RUN_WASTE: usize = 16;

/// The vectors of workgroup memory that lanes may take to add up their totals, if the panels have fewer.
pub const EXCHANGE_CELLS: usize = 576;
/// Up to this many parts are merged in one round of as many loads.
pub const FEW_PARTS: usize = 4;

// Streaming

/// The features of a block: more than the most are made by other workgroups, which repeat the scores.
pub const NARROWEST_STREAM: usize = 32;
pub const WIDEST_STREAM: usize = 128;
/// Its queries, unless it has more features, and the threads that share one.
pub const STREAM_ROWS: usize = 64;
pub const STREAM_ACROSS: usize = 16;
/// Keys are shared out among parts until there are about this many threads.
pub const STREAM_FILL: usize = 32 << 10;
