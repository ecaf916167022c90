//! Shows tiles and windows as nested lists, for `dbg!` inside a kernel.

use super::block::{Block, Span};
use super::buffer::Item;
use super::frame::Frame;
use super::node::Node;
use super::window::Slides;
use std::fmt::{Debug, Formatter, Result};

/// Past this many lanes, only both ends of each axis are shown.
const MOST_SHOWN: usize = 1000;
const EDGE: usize = 3;

type WriteLane<'a> = dyn Fn(&mut Formatter, &[usize]) -> Result + 'a;

/// `dims` has the dimension of each axis, or `None` for `One`.
pub(crate) fn print_tile<V: Item + Debug>(f: &mut Formatter, dims: &[Option<usize>], tile: &Node<V>) -> Result {
    let lens = heading(f, "Tile", dims)?;
    nested(f, &lens, &mut Vec::new(), &|f, index| tile.get(&lane_at(dims, index)).first().fmt(f))
}

/// Each lane is followed by the axes along which it has several taps. Skipped taps show as `_`.
pub(crate) fn print_windows<V: Item + Debug>(
    f: &mut Formatter,
    dims: &[Option<usize>],
    slides: &Slides,
    taps: &Node<V>,
    skips: bool,
) -> Result {
    let mut lens = heading(f, "Windows", dims)?;
    let sizes = || slides.0.iter().map(|slide| slide.axis.size);
    lens.extend(sizes().filter(|&size| size > 1));
    nested(f, &lens, &mut Vec::new(), &|f, index| {
        let mut shown = index[dims.len()..].iter().map(|&tap| tap as i64);
        let tap: Vec<_> = sizes().map(|size| if size > 1 { shown.next().unwrap_or(0) } else { 0 }).collect();
        match slides.at_tap(&lane_at(dims, index), &tap, skips) {
            Some(block) => taps.get(&block).first().fmt(f),
            None => f.write_str("_"),
        }
    })
}

/// Says which part of each dimension the program has, and returns their lengths.
fn heading(f: &mut Formatter, name: &str, dims: &[Option<usize>]) -> std::result::Result<Vec<usize>, std::fmt::Error> {
    let frame = Frame::current();
    let describe = |dim: &Option<usize>| match *dim {
        Some(dim) => {
            let span = frame.tile[frame.launch.slot_of[dim]];
            (format!("{} {}..{}", frame.launch.dims[dim].name, span.start(), span.start() + span.len), span.len)
        }
        None => ("One".to_owned(), 1),
    };
    let (names, lens): (Vec<_>, _) = dims.iter().map(describe).unzip();
    writeln!(f, "{name}({})", names.join(", "))?;
    Ok(lens)
}

fn lane_at(dims: &[Option<usize>], index: &[usize]) -> Block {
    let frame = Frame::current();
    let named = dims.iter().zip(index).filter_map(|(dim, index)| Some((frame.launch.slot_of[(*dim)?], index)));
    // Inside a function, a tile may have dimensions that its shape leaves out. Their first lanes are shown.
    let first = frame.launch.slot_of.iter().map(|&slot| (slot, &0));
    first
        .chain(named)
        .fold(Block::point(), |block, (slot, index)| block.with(slot, Span::new(frame.tile[slot].start() + index, 1)))
}

fn nested(f: &mut Formatter, lens: &[usize], index: &mut Vec<usize>, lane: &WriteLane) -> Result {
    let depth = index.len();
    let Some(&len) = lens.get(depth) else { return lane(f, index) };
    let is_large = lens.iter().fold(1usize, |lanes, &len| lanes.saturating_mul(len.max(1))) > MOST_SHOWN;
    let hidden = if is_large && len > 2 * EDGE { EDGE..len - EDGE } else { len..len };
    let separator = match lens.len() - depth - 1 {
        0 => ", ".to_owned(),
        inner => format!(",{}{}", "\n".repeat(inner.min(2)), " ".repeat(depth + 1)),
    };
    f.write_str("[")?;
    for position in (0..hidden.start).chain(hidden.end..len) {
        if position > 0 {
            f.write_str(&separator)?;
        }
        if position == hidden.end {
            write!(f, "...{separator}")?;
        }
        index.push(position);
        nested(f, lens, index, lane)?;
        index.pop();
    }
    f.write_str("]")
}
