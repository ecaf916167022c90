//! Every number that the rule takes from sweeps on an H100 (Vulkan, driver 580), with its reason. None decides whether
//! a result is right.

// The device

pub const MULTIPROCESSORS: usize = 132;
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
/// Past this many, a run must leave this many threads, as each has more to wait for, and a column may be worth lanes.
pub const CHEAP_TAPS: usize = 8;
pub const BUSY_WITH_TAPS: usize = FILL * 3 / 4;
/// Two outputs share the cost of a thread's set-up, where they cannot share a vector. Windows of this many taps that
/// share no input are better alone, as neighbouring threads then load closer together.
pub const UNALIGNED_RUN: usize = 2;
pub const LONE_TAPS: usize = 4;
/// The few channels of a pixel go to one thread.
pub const PIXEL_CHANNELS: usize = 4;
/// The most elements that a run across pixels loads beyond its own, halved for each further axis of its window. More
/// are slow to build.
pub const CHANNELS_HALO: usize = 28;
/// From this many outputs on, narrow ones fill a word even if that leaves threads idle. Halves under a stride need not.
pub const WORD_RUN_OUTPUTS: usize = 4096;
/// A fold of more taps, along outer axes, is one whose threads should share it. Down columns, each then loads a word a step.
/// Under a window it loads this many bytes, or half as many if the inner axis is shorter than a warp, unless the tensor is
/// large and its elements narrow.
pub const LONG_FOLD: usize = 32;
pub const LONG_FOLD_BYTES: usize = 8;
/// The outputs of a thread that all fold the same inputs. A vector takes as long to load as some 16 operations do.
pub const PAIRS_RUN: usize = 4;
/// The most turns that are unrolled for such a run. Each keeps an element of the output's own in a register.
pub const PAIRS_TURNS: usize = 16;
/// What a thread must have in flight to keep memory busy. One that loads less takes up to this many runs, if that leaves
/// this many threads with at most this many taps each.
pub const BYTES_IN_FLIGHT: usize = 16;
pub const MOST_RUNS: usize = 4;
pub const DEEP_FILL: usize = 2 * FILL;
pub const DEEP_TAPS: usize = 80;
/// A window of more taps along the inner axis is walked as a row is. So is a shorter one that overlaps no other.
pub const ROW_TAPS: usize = 64;
pub const SEPARATE_ROW_TAPS: usize = 16;
/// A row of this many vectors is loaded in vectors, even if it ends inside one.
pub const ROW_VECTORS: usize = 8;
/// One that starts anywhere takes a vector more, which pays from this many on.
pub const PEELED_VECTORS: usize = 4;
/// A fold over several axes must work out where each step is. With rows this long, or large tensors, a step is two vectors.
pub const JAGGED_ROW: usize = 1024;
/// A line of this many inputs takes less to move onto the edge of its tensor than to mask.
pub const REPEATED_SPAN: usize = 2;
/// An input whose elements are further apart than this along the inner axis is read in blocks, of axes this long.
pub const TRANSPOSED_STRIDE: usize = 4;
pub const TRANSPOSED_SIDE: usize = 8;
/// The runs of a thread in such a block.
pub const TRANSPOSED_RUNS: usize = 2;
/// The runs across and down a tile that goes through workgroup memory.
pub const CROSSED_TILE: [usize; 2] = [64, 32];
/// The width of the patch that a warp covers where its loops can end early.
pub const PATCH: usize = 8;

// Lanes and parts

/// The steps of a lane: along a row of narrow elements, along one that is loaded an element at a time, down columns, and
/// through a window. Along the rows of a large tensor of words it takes half of the first.
pub const ROW_STEPS: usize = 8;
pub const NARROW_ROW_STEPS: usize = 12;
pub const COLUMN_STEPS: usize = 12;
pub const WINDOW_STEPS: usize = 128;
/// The fewest steps that are worth a lane, and worth a part.
pub const LEAST_STEPS: usize = 2;
pub const LEAST_PART_STEPS: usize = 4;
/// The elements of a lane that walks several times, so that they stay in registers. Narrow ones may be twice as many.
pub const KEPT_WORDS: usize = 16;
/// While its lanes fit a workgroup of the usual size, it has at most so many for each word that it must exchange, and so
/// many loads.
pub const KEPT_PER_WORD: usize = 8;
pub const KEPT_LOADS: usize = 8;
/// It gets fewer if that leaves it this many steps: of whole vectors, or of any size while its lanes fit a warp.
pub const KEPT_STEPS: usize = 3;
/// The bytes of such a row of words that a step of its lanes should cover: with fewer it takes up to 1.6 times as long.
/// Narrow elements are bound by arithmetic, and need only this many lanes.
pub const KEPT_STRETCH: usize = 2 * LINE_BYTES;
pub const KEPT_LANES: usize = 4;
/// A row that is within this fraction of having twice the lanes gets them.
pub const KEPT_SLACK: usize = 8;
/// A window of at most this many steps is one thread's.
pub const SMALL_WINDOW_STEPS: usize = 32;
/// The threads that read one stretch of memory together. Tensors under this size need the workgroups more, and get half.
/// Where there are workgroups enough, or parts to make them, a whole warp does.
pub const STRETCH: usize = 16;
pub const STRETCH_BYTES: u64 = 16 << 20;
/// Below this, one dispatch on part of the device beats two on all of it.
pub const SPLIT_BYTES: u64 = 3 << 20;
/// The most threads that parts make up. They come in powers of two, so that is about [`FILL`] on average.
pub const SPLIT_FILL: usize = FILL * 3 / 2;
/// The parts that a lane merges: many if there are more outputs than this, and else few, as it waits for each in turn.
pub const MANY_OUTPUTS: usize = 1 << 16;
pub const MANY_MERGES: usize = 64;
pub const FEW_MERGES: usize = 2;
/// The parts that a lane loads before it needs the first.
pub const MERGES_IN_FLIGHT: usize = 16;
/// The words that a lane takes where the last workgroup to arrive merges. Parts are traded for lanes down to the first, while
/// that leaves so many threads side by side. Past the second, another dispatch is quicker.
pub const TAKEN_WORDS: usize = 8;
pub const MOST_TAKEN_WORDS: usize = 32;
pub const TAKING_STRETCH: usize = 8;
/// The most totals that one thread collects from workgroup memory. More take two stages.
pub const COLLECTED: usize = 8;

// Rounds

/// The most inputs that a thread keeps between walks. A workgroup larger than this leaves it room for half, and has a
/// multiprocessor to itself, so that no other loads while it computes.
pub const KEPT: usize = 64;
pub const ROOMY_THREADS: usize = 512;
/// The classes of kept steps between two powers of two: in a large launch, and in a small one with long rows.
pub const FINE_CLASSES: usize = 4;
pub const COARSE_CLASSES: usize = 2;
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

// Windows out of blocks

/// The windows that must hold each input: along one axis, and along the longer of two. Those take two dispatches, which
/// pay from half the overlap if the tensors are small enough for the saved totals to stay in cache.
pub const BLOCK_OVERLAP: usize = 40;
pub const AREA_BLOCK_OVERLAP: usize = 48;
pub const CACHED_BYTES: u64 = 32 << 20;
/// The words of totals in a window's middle, past which blocks along the inner axis grow beyond a vector.
pub const MIDDLE_WORDS: usize = 256;
/// The taps of a block along any other axis. A window of more taps than the second gets twice as many.
pub const BLOCK_ROWS: (usize, usize) = (4, 64);
/// The steps towards less workgroup memory that are worth taking.
pub const BLOCK_FALLBACKS: usize = 6;
/// The items of a thread, unless totals have several words.
pub const BLOCK_DEPTH: usize = 2;
/// The bytes of totals that the tiles of a workgroup have side by side, where they slide along an outer axis.
pub const BLOCK_STRETCH: usize = 128;
/// The most totals that a middle takes from the top tier. With more, another tier costs less.
pub const TOP_TIER_READS: usize = 12;

// Several rows a thread

/// The windows that must hold each line for rows to pay. In 32-bit types, unweighted ones no taller are bound by memory.
pub const ROWS_OVERLAP: usize = 3;
/// The rows of a thread. Bytes leave less time for arithmetic, and get twice as many.
pub const ROWS: usize = 4;
/// The most lines, over all of a thread's windows. Each makes the pipeline slower to build.
pub const ROW_LINES: usize = 32;
pub const ROWS_THREADS: usize = 128;
/// With weights: the most rows, the products in a round, and the taps of a band.
pub const WEIGHTED_ROWS: usize = 16;
pub const WEIGHTED_ROUND: usize = 2048;
pub const BAND_TAPS: usize = 13;
/// Windows up to this size that overlap along two axes take a patch: the most columns of a picture's, and the most outputs
/// in a row.
pub const PATCH_WINDOW: usize = 5;
pub const PATCH_COLUMNS: usize = 4;
pub const PATCH_ROW: usize = 8;
/// Lines as short as a pixel take an odd number of rows, which keeps neighbouring threads in different banks of the
/// cache: the second if they have several bands, which are longer.
pub const SHORT_LINE_ROWS: (usize, usize) = (3, 5);
pub const SHORT_LINE_TAPS: usize = 22;
/// What neighbouring threads had best load together: a line of the cache.
pub const LINE_BYTES: usize = 128;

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
/// Narrow elements under a window no larger than these do better with rows: in aligned planes with no stride, and in large
/// tensors that have one or are stored in pixels.
pub const ROWS_WINDOW: usize = 5;
pub const SMALL_WINDOW: usize = 3;
/// The columns of an item. Under a window taller than this it has half as many, and rows in their place.
pub const ITEM_COLUMNS: usize = 4;
pub const TALL_WINDOW: usize = 7;
/// The outputs of an item with no stride. Large tensors of narrow elements get twice as many.
pub const ITEM_OUTPUTS: usize = 8;
/// The rows of an item of two columns: about the window's height up to 7, and then a third of it, between these.
pub const ITEM_ROWS: (usize, usize) = (4, 16);
/// A window no wider than this leaves workgroups of half the size enough to do.
pub const NARROW_WINDOW: usize = 15;
/// The runs over unaligned rows: for wide windows with no stride, and for those with one or over narrow elements. Odd ones
/// keep neighbours in different banks.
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

// Contractions

/// The shortest sum, and the shortest of the longer sides, that are worth a block.
pub const LEAST_DEPTH: usize = 8;
pub const LEAST_SIDE: usize = 8;
/// Fewer multiply-adds than the first are left to the other lowerings, whose pipelines are quicker to build. Fewer than
/// the second get blocks of this side, with this many lanes and lines a lane.
pub const LEAST_PRODUCTS: u64 = 1 << 18;
pub const SMALL_PRODUCTS: u64 = 1 << 21;
pub const SMALL_BLOCK: usize = 16;
pub const SMALL_UNROLL: usize = 4;
/// Outputs are stored in runs if rounding a row up to whole ones adds at most this fraction.
pub const RUN_WASTE: usize = 16;
/// The most parts that are worth weighing, and the most rounds that one takes.
pub const MOST_PARTS: usize = 128;
pub const PART_ROUNDS: usize = 1024;
/// The vectors of workgroup memory that lanes may take to add up their totals, if the panels have fewer.
pub const EXCHANGE_CELLS: usize = 576;

/// A side of at most this length is one thread's, and memory sets the pace.
pub const THIN_SIDE: usize = 8;
/// The threads that such a product needs, with lanes between these bounds. Parts make up half of any shortfall.
pub const THIN_FILL: usize = FILL / 2;
pub const THIN_LANES: (usize, usize) = (4, 64);
/// What a lane loads of a line in a round, and what a team loads across lines at least: a sector of the cache.
pub const SECTOR_BYTES: usize = 32;
/// The most products in a round of a lane that loads along its lines. It holds all of their factors at once.
pub const THIN_PRODUCTS: usize = 256;
/// The rounds over which it pays to stage such lines.
pub const STAGED_ROUNDS: usize = 4;

/// A workgroup's block, and a thread's or a subgroup's tile of it.
#[derive(Clone, Copy)]
pub struct Shape {
    pub threads: usize,
    pub block: [usize; 2],
    pub tile: [usize; 2],
    pub depth: usize,
    /// The nanoseconds that a block adds to each round of its multiprocessor, and at the start and the end.
    pub round: f64,
    pub finish: f64,
}

/// The terms of `estimate`, in nanoseconds: a least-squares fit to each shape's times over the benchmarks' products.
pub struct Costs {
    /// Of a round, and of each load in it.
    pub latency: f64,
    pub load: f64,
    /// Of a second dispatch, of each part that it merges, and of each total that a multiprocessor saves for it.
    pub merge: f64,
    pub part: f64,
    pub saved: f64,
    /// A thread's loads in a round. With more, the driver takes about a second to build a pipeline.
    pub most_loads: usize,
    pub shapes: &'static [Shape],
}

/// All but the one of 256 threads fit WebGPU's default limits.
pub const IN_REGISTERS: Costs = Costs {
    latency: 189.0,
    load: 0.036,
    merge: 2570.0,
    part: 71.0,
    saved: 0.15,
    most_loads: 48,
    shapes: &[
        Shape { threads: 128, block: [64, 128], tile: [8, 8], depth: 8, round: 351.0, finish: 1328.0 },
        Shape { threads: 128, block: [128, 64], tile: [8, 8], depth: 8, round: 361.0, finish: 1322.0 },
        Shape { threads: 128, block: [64, 64], tile: [8, 8], depth: 16, round: 374.0, finish: 968.0 },
        Shape { threads: 128, block: [64, 64], tile: [8, 4], depth: 16, round: 404.0, finish: 465.0 },
        Shape { threads: 128, block: [32, 128], tile: [8, 4], depth: 16, round: 429.0, finish: 429.0 },
        Shape { threads: 128, block: [128, 32], tile: [8, 4], depth: 16, round: 441.0, finish: 589.0 },
        Shape { threads: 128, block: [32, 64], tile: [8, 4], depth: 32, round: 484.0, finish: 532.0 },
        Shape { threads: 256, block: [32, 64], tile: [8, 4], depth: 64, round: 1034.0, finish: 1774.0 },
        Shape { threads: 128, block: [16, 32], tile: [4, 4], depth: 32, round: 147.0, finish: 245.0 },
    ],
};

/// For fragments of this side, in subgroups of a warp. Other adapters get as many of each.
pub const FRAGMENT: usize = 16;
pub const IN_FRAGMENTS: Costs = Costs {
    latency: 210.0,
    load: 0.058,
    merge: 4690.0,
    part: 42.0,
    saved: 0.094,
    most_loads: 32,
    shapes: &[
        Shape { threads: 128, block: [128, 128], tile: [64, 64], depth: 32, round: 482.0, finish: 2208.0 },
        Shape { threads: 256, block: [128, 128], tile: [32, 64], depth: 64, round: 1012.0, finish: 2439.0 },
        Shape { threads: 128, block: [128, 64], tile: [32, 64], depth: 32, round: 257.0, finish: 1313.0 },
        Shape { threads: 128, block: [64, 128], tile: [32, 64], depth: 32, round: 251.0, finish: 1265.0 },
        Shape { threads: 128, block: [64, 64], tile: [32, 32], depth: 64, round: 322.0, finish: 783.0 },
        Shape { threads: 128, block: [64, 64], tile: [32, 32], depth: 32, round: 123.0, finish: 736.0 },
        Shape { threads: 128, block: [32, 128], tile: [32, 32], depth: 32, round: 154.0, finish: 663.0 },
        Shape { threads: 128, block: [32, 32], tile: [16, 16], depth: 128, round: 290.0, finish: 538.0 },
        Shape { threads: 128, block: [32, 32], tile: [16, 16], depth: 64, round: 132.0, finish: 320.0 },
    ],
};

// Streaming

/// The features of a block: more than the most are made by other workgroups, which repeat the scores.
pub const NARROWEST_STREAM: usize = 32;
pub const WIDEST_STREAM: usize = 128;
/// Its queries, unless it has more features, the threads that share one, and the lines of a round.
pub const STREAM_ROWS: usize = 64;
pub const STREAM_ACROSS: usize = 16;
pub const STREAM_DEPTH: usize = 16;
/// With few queries: the lines of a round, and the products that a thread keeps while lanes share its keys.
/// Twice the lines are up to 13% quicker, and take over half a second to build.
pub const THIN_STREAM_DEPTH: usize = 16;
pub const THIN_STREAM_PRODUCTS: usize = 64;
/// Keys are shared out among parts until there are about this many threads.
pub const STREAM_FILL: usize = 32 << 10;
/// With matrix units, in fragments: the most queries and features of a block, and the keys of a block and of a chunk.
pub const STREAM_FRAGMENTS: usize = 8;
pub const STREAM_KEYS: [[usize; 2]; 3] = [[4, 2], [2, 2], [1, 1]];

// Scans

/// The words of totals that a lane holds in a round.
pub const SCAN_WORDS: usize = 16;
/// The totals that a lane reads in each stage of an exchange.
pub const SCAN_RADIX: usize = 4;
/// Down columns: those of a thread, and the threads that read one stretch of memory together.
pub const SCAN_RUN: usize = 4;
pub const SCAN_STRETCH: usize = 8;
/// Parts read their inputs twice, so they are for lines that leave fewer threads than this.
pub const SCAN_BUSY: usize = FILL / 2;

// Scatter

/// A thread's tiles in a round. Neighbouring threads must have neighbouring points, whose atomics then go together.
pub const SCATTER_DEPTH: usize = 4;
/// A workgroup keeps totals of its own if it can use each this often, in so many words unless they need more.
pub const BIN_USES: usize = 8;
pub const BIN_WORDS: usize = 2048;
/// The points of a thread's round then.
pub const BINNED_POINTS: usize = 16;
/// Between these sizes the device is full, yet adding each workgroup's totals to the target takes much of the time. So
/// workgroups are as large as can be.
pub const POINTS_FOR_LARGEST_GROUPS: std::ops::Range<usize> = FILL * BINNED_POINTS..16 << 20;
