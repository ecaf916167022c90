// A workgroup makes a box of TILE_0..2 outputs from a box of STAGE_0..2 folded columns.
const ROWS_1 = select(1, ROWS, ACROSS == 0);
const ROWS_2 = select(ROWS, 1, ACROSS == 0);
const COLUMN_ITEMS = (STAGE_0 / SPAN) * (STAGE_1 / ROWS_1) * (STAGE_2 / ROWS_2);
const RUN_ITEMS = (TILE_0 / RUN) * TILE_1 * TILE_2;
// STAGE_GAP identities lie before and after each row, in place of padding.
const GAP_CELLS = STAGE_GAP / CELL;
const ROW_CELLS = STAGE_0 / CELL + GAP_CELLS;
const STAGE_CELLS = STAGE_1 * STAGE_2 * ROW_CELLS + GAP_CELLS;
const STAGE_LENGTH = STAGE_CELLS * $WORDS;
var<workgroup> stage: array<Cell, STAGE_LENGTH>;

// One piece of a thread's work, and where it is in the workgroup's box.
struct Item {
    place: Place,
    at: vec3<i32>,
}

// The item's coordinates in a box of `extents` that is cut into pieces of `size`.
fn item_in(index: i32, extents: vec3<i32>, size: vec3<i32>) -> vec3<i32> {
    let counts = extents / size;
    var rest = index;
    let x = digit(&rest, counts.x);
    let y = digit(&rest, counts.y);
    // FXC makes a shift of a product of vectors, and then takes `(x << 0) / 1` for 0.
    return vec3(x * size.x, y * size.y, select(rest, 0, counts.z == 1) * size.z);
}

fn place_in(tile: Index, at: vec3<i32>, live: bool) -> Place {
    var out = tile;
    @each(wide) out[?] += at[?];
    return place_at(out, live & in_grid(out));
}

// SPAN columns of the input, for ROWS outputs down each.
fn column_item(tile: Index, index: i32) -> Item {
    let at = item_in(index, vec3(STAGE_0, STAGE_1, STAGE_2), vec3(SPAN, ROWS_1, ROWS_2));
    var within = at;
    within[ACROSS] = 0;
    var place = place_in(tile, within, COLUMN_ITEMS % THREADS == 0 || index < COLUMN_ITEMS);
    place.start[ACROSS] += at[ACROSS] + STAGE_PAD - STAGE_LEAD;
    return Item(place, at);
}

fn run_item(tile: Index, index: i32) -> Item {
    let at = item_in(index, vec3(TILE_0, TILE_1, TILE_2), vec3(RUN, 1, 1));
    return Item(place_in(tile, at, RUN_ITEMS % THREADS == 0 || index < RUN_ITEMS), at);
}

fn first_cell(y: i32, z: i32) -> i32 {
    return (z * STAGE_1 + y) * ROW_CELLS + GAP_CELLS;
}

fn fill_gaps(thread: i32) {
    var identity = $pack($identity());
    let count = (STAGE_1 * STAGE_2 + 1) * GAP_CELLS;
    for (var first = 0; first < count; first += THREADS) {
        var row = first + thread;
        let within = digit(&row, GAP_CELLS);
        for (var w = 0; w < $WORDS; w++) {
            var cell = Cell();
            for (var e = 0; e < CELL; e++) {
                cell[e] = identity[w];
            }
            if first + thread < count {
                stage[w * STAGE_CELLS + row * ROW_CELLS + within] = cell;
            }
        }
    }
}

fn stage_columns(item: Item, row: i32, columns: array<$Total, SPAN>) {
    var totals = columns;
    let first = first_cell(item.at.y, item.at.z) + quotient(item.at.x, CELL);
    let further = row * ROW_CELLS * select(STAGE_1, 1, ACROSS == 0);
    for (var i = 0; i < SPAN / CELL; i++) {
        for (var w = 0; w < $WORDS; w++) {
            var cell = Cell();
            for (var e = 0; e < CELL; e++) {
                var words = $pack(totals[i * CELL + e]);
                cell[e] = words[w];
            }
            stage[first + (w * STAGE_CELLS + further + i)] = cell;
        }
    }
}

// Where the first window of a run starts in its line.
fn line_lead() -> i32 {
    return (STAGE_LEAD - STAGE_PAD) & (CELL - 1);
}

// The staged values under a run's windows. Where ACROSS is 1, those of tap `tap` along it.
fn staged_line(item: Item, tap: i32) -> array<$Total, LINE> {
    var line = array<$Total, LINE>();
    let row = first_cell(select(item.at.y, item.at.y * ACROSS_STRIDE, ACROSS == 1), item.at.z);
    let first = row + quotient(item.at.x * STRIDE, CELL) + (STAGE_LEAD - STAGE_PAD - line_lead()) / CELL;
    for (var i = 0; i < LINE / CELL; i++) {
        var cells = array<Cell, $WORDS>();
        for (var w = 0; w < $WORDS; w++) {
            cells[w] = stage[first + (w * STAGE_CELLS + tap * ROW_CELLS + i)];
        }
        for (var e = 0; e < CELL; e++) {
            var words = array<u32, $WORDS>();
            for (var w = 0; w < $WORDS; w++) {
                words[w] = cells[w][e];
            }
            line[i * CELL + e] = $unpack(words);
        }
    }
    return line;
}

fn with_line(earlier: array<$Total, SPAN>, step: Step) -> array<$Total, SPAN> {
    var totals = earlier;
    var values = $inputs(step);
    for (var k = 0; k < SPAN; k++) {
        totals[k] = $include(totals[k], values[k], $counts(step, k));
    }
    return totals;
}

// A column item's turns are the taps along the axes other than ACROSS and DOWN.
fn take_turn(lines: ptr<function, array<array<$Total, SPAN>, COLUMN>>, top: Step) {
    @repeat(COLUMN) (*lines)[?] = with_line((*lines)[?], step_down(top, ?));
}

// The lines are written out: a driver that kept them as a loop would put them in memory.
// All are loaded before any is masked, so that their loads overlap.
fn fold_down(item: Item) {
    let top = step_of(item.place, 0, 0);
    var lines = array<array<$Total, SPAN>, COLUMN>();
    @repeat(COLUMN) lines[?] = $inputs(step_down(top, ?));
    @repeat(COLUMN) lines[?] = $counted(step_down(top, ?), lines[?]);
    @repeat(1..UNROLL) take_turn(&lines, step_of(item.place, 0, ?));
    var rows = array<array<$Total, SPAN>, ROWS>();
    for (var k = 0; k < SPAN; k++) {
        var column = array<$Total, COLUMN>();
        @repeat(COLUMN) column[?] = lines[?][k];
        var totals = slide_DOWN(column, 0);
        for (var row = 0; row < ROWS; row++) {
            rows[row][k] = totals[row];
        }
    }
    for (var row = 0; row < ROWS; row++) {
        stage_columns(item, row, rows[row]);
    }
}

fn fold_across(item: Item) -> array<$Total, RUN> {
    @if(!ACROSS) return slide_ACROSS(staged_line(item, 0), line_lead());
    @if(ACROSS) {
        var totals = $identities();
        for (var tap = 0; tap < ACROSS_SIZE; tap++) {
            var line = staged_line(item, tap);
            for (var r = 0; r < RUN; r++) {
                totals[r] = $combine(totals[r], line[r]);
            }
        }
        return totals;
    }
}

fn invoke(group: vec3<u32>, thread: i32) {
    // An early return would do, but Tint cannot tell that it is uniform.
    let live = launch.groups == 0 || below(group_of(group), launch.tiles);
    let tile = first_output(group_of(group));
    for (var first = 0; first < COLUMN_ITEMS; first += THREADS) {
        let item = column_item(tile, first + thread);
        if live & item.place.live {
            fold_down(item);
        }
    }
    @if(STAGE_GAP) fill_gaps(thread);
    workgroupBarrier();
    for (var first = 0; first < RUN_ITEMS; first += THREADS) {
        let item = run_item(tile, first + thread);
        if live & item.place.live {
            finish(item.place, fold_across(item));
        }
    }
}
