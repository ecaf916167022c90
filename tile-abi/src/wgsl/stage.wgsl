// A workgroup makes a box of TILE_0..3 outputs from a box of STAGE_0..3 folded columns.
const DOWN = ACROSS + 1;
const ROWS_1 = select(1, ROWS, ACROSS == 0);
const ROWS_2 = select(ROWS, 1, ACROSS == 0);
const COLUMN_ITEMS = (STAGE_0 / SPAN) * (STAGE_1 / ROWS_1) * (STAGE_2 / ROWS_2) * STAGE_3;
const RUN_ITEMS = (TILE_0 / RUN) * TILE_1 * TILE_2 * TILE_3;
const STAGE_CELLS = STAGE_0 * STAGE_1 * STAGE_2 * STAGE_3 / CELL;
const STAGE_LENGTH = STAGE_CELLS * $WORDS;
var<workgroup> stage: array<Cell, STAGE_LENGTH>;

// One piece of a thread's work, and where it is in the workgroup's box.
struct Item {
    place: Place,
    at: vec4<i32>,
}

// The item's coordinates in a box of `extents` that is cut into pieces of `size`.
fn item_in(index: i32, extents: vec4<i32>, size: vec4<i32>) -> vec4<i32> {
    let counts = extents / size;
    var rest = index;
    let at = vec3(digit(&rest, 15, 0, counts.x), digit(&rest, 15, 1, counts.y), digit(&rest, 15, 2, counts.z));
    return select(vec4(at, rest), vec4(0), counts == vec4(1)) * size;
}

fn tile_of(invocation: Invocation) -> Place {
    let out = tile_starts(group_of(invocation), vec4(TILE_0, TILE_1, TILE_2, TILE_3));
    let live = group_of(invocation) < launch.header.tiles;
    return Place(out, window_starts(out), live, thread_of(invocation), 0, 0);
}

fn place_in(tile: Place, at: vec4<i32>, live: bool) -> Place {
    var out = tile.out;
    out[0] += at.x;
    out[1] += at.y;
    out[2] += at.z;
    out[3] += at.w;
    let inside = in_grid(0, out[0], TILE_0) & in_grid(1, out[1], TILE_1) & in_grid(2, out[2], TILE_2);
    return Place(out, window_starts(out), live & tile.live & inside & in_grid(3, out[3], TILE_3), 0, 0, 0);
}

// SPAN columns of the input, for ROWS outputs down each.
fn column_item(tile: Place, index: i32) -> Item {
    let at = item_in(index, vec4(STAGE_0, STAGE_1, STAGE_2, STAGE_3), vec4(SPAN, ROWS_1, ROWS_2, 1));
    let is_across = vec4(0, 1, 2, 3) == vec4(ACROSS);
    var place = place_in(tile, select(at, vec4(0), is_across), COLUMN_ITEMS % THREADS == 0 || index < COLUMN_ITEMS);
    place.start[0] += select(0, at.x + STAGE_PAD - STAGE_LEAD, is_across.x);
    place.start[1] += select(0, at.y, is_across.y);
    return Item(place, at);
}

fn lowered(place: Place, rows: i32) -> Place {
    var moved = place;
    moved.start[1] += select(0, rows, DOWN == 1);
    moved.start[2] += select(0, rows, DOWN == 2);
    return moved;
}

fn run_item(tile: Place, index: i32) -> Item {
    let at = item_in(index, vec4(TILE_0, TILE_1, TILE_2, TILE_3), vec4(RUN, 1, 1, 1));
    return Item(place_in(tile, at, RUN_ITEMS % THREADS == 0 || index < RUN_ITEMS), at);
}

fn first_cell(at: vec4<i32>) -> i32 {
    return ((at.w * STAGE_2 + at.z) * STAGE_1 + at.y) * (STAGE_0 / CELL);
}

fn stage_columns(item: Item, row: i32, columns: array<$Total, SPAN>) {
    var totals = columns;
    let first = first_cell(item.at + select(vec4(0, 0, row, 0), vec4(0, row, 0, 0), DOWN == 1)) + quotient(item.at.x, CELL);
    for (var i = 0; i < SPAN / CELL; i++) {
        for (var w = 0; w < $WORDS; w++) {
            var cell = Cell();
            for (var e = 0; e < CELL; e++) {
                var words = $pack(totals[i * CELL + e]);
                cell[e] = words[w];
            }
            stage[w * STAGE_CELLS + first + i] = cell;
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
    let row = first_cell(vec4(0, select(item.at.y, item.at.y * ACROSS_STRIDE + tap, ACROSS == 1), item.at.zw));
    let first = quotient(item.at.x * STRIDE, CELL) + (STAGE_LEAD - STAGE_PAD - line_lead()) / CELL;
    for (var i = 0; i < LINE / CELL; i++) {
        var cells = array<Cell, $WORDS>();
        var identity = $pack($identity());
        for (var w = 0; w < $WORDS; w++) {
            for (var e = 0; e < CELL; e++) {
                cells[w][e] = identity[w];
            }
            if STAGE_PAD == 0 || below(first + i, STAGE_0 / CELL) {
                cells[w] = stage[w * STAGE_CELLS + row + first + i];
            }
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

// One row of a column item, folded over the window's axes other than ACROSS and DOWN.
fn input_row(place: Place) -> array<$Total, SPAN> {
    var totals = $inputs(step_of(place, 0));
    for (var turn = 1; turn < UNROLL; turn++) {
        var values = $inputs(step_of(place, turn));
        for (var k = 0; k < SPAN; k++) {
            totals[k] = $combine(totals[k], values[k]);
        }
    }
    return totals;
}

fn fold_down(item: Item) {
    var columns = array<array<$Total, COLUMN>, SPAN>();
    for (var row = 0; row < COLUMN; row++) {
        var values = input_row(lowered(item.place, row));
        for (var k = 0; k < SPAN; k++) {
            columns[k][row] = values[k];
        }
    }
    var rows = array<array<$Total, SPAN>, ROWS>();
    for (var k = 0; k < SPAN; k++) {
        var totals = slide_DOWN(columns[k], 0);
        for (var row = 0; row < ROWS; row++) {
            rows[row][k] = totals[row];
        }
    }
    for (var row = 0; row < ROWS; row++) {
        stage_columns(item, row, rows[row]);
    }
}

fn fold_across(item: Item) -> array<$Total, RUN> {
    if ACROSS == 0 {
        return slide_ACROSS(staged_line(item, 0), line_lead());
    }
    var totals = $identities();
    for (var tap = 0; tap < ACROSS_SIZE; tap++) {
        var line = staged_line(item, tap);
        for (var r = 0; r < RUN; r++) {
            totals[r] = $combine(totals[r], line[r]);
        }
    }
    return totals;
}

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation) {
    let tile = tile_of(invocation);
    for (var first = 0; first < COLUMN_ITEMS; first += THREADS) {
        let item = column_item(tile, first + tile.slot);
        if item.place.live {
            fold_down(item);
        }
    }
    workgroupBarrier();
    for (var first = 0; first < RUN_ITEMS; first += THREADS) {
        let item = run_item(tile, first + tile.slot);
        if item.place.live {
            finish(item.place, fold_across(item));
        }
    }
}
