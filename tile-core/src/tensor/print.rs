//! Tensors as text, the way numpy prints arrays.

use super::numbers::format_all;
use super::{Tensor, View, ViewMut, with_channels};
use crate::{Layout, Result, Storable};
use std::fmt;

/// A tensor with more elements shows only its edges.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
/// A block with more elements is cut up before it is read, so that printing costs little at any size.
const MAX_READ: usize = 1 << 16;

/// The indices of an axis that are printed.
fn shown(extent: usize, summarize: bool) -> impl Iterator<Item = usize> {
    let (head, tail) = if summarize && extent > 2 * EDGE { (EDGE, extent - EDGE) } else { (extent, extent) };
    (0..head).chain(tail..extent)
}

/// Appends the printed elements of `view`, whose axes before `axis` have extent 1.
fn read_shown<T: Storable>(view: View<T>, axis: usize, summarize: bool, values: &mut Vec<T>) -> Result<()> {
    let shape = view.shape()?;
    // A grouped view cannot be sliced.
    if shape.elements() > MAX_READ && view.clone().slice(axis, ..).shape().is_ok() {
        let part = |index| read_shown(view.clone().slice(axis, index..=index), axis + 1, summarize, values);
        return shown(shape[axis], summarize).try_for_each(part);
    }
    let all = view.to_vec()?;
    let positions = shape.iter().fold(vec![0], |outer: Vec<usize>, &extent| {
        outer.iter().flat_map(|start| shown(extent, summarize).map(move |index| start * extent + index)).collect()
    });
    values.extend(positions.into_iter().map(|position| all[position]));
    Ok(())
}

struct Printer {
    text: String,
    words: std::vec::IntoIter<String>,
    summarize: bool,
    /// Between elements, before the space.
    separator: &'static str,
}

impl Printer {
    /// `indent` is the column after the opening bracket, and `width` leaves room for the closing ones.
    fn block(&mut self, shape: &[usize], indent: usize, width: usize) {
        let Some((&extent, inner)) = shape.split_first() else { return self.text.extend(self.words.next()) };
        let gap = (self.summarize && extent > 2 * EDGE).then_some(EDGE);
        self.text.push('[');
        for item in 0..gap.map_or(extent, |_| 2 * EDGE + 1) {
            let word = match gap == Some(item) {
                true => Some("...".to_owned()),
                false if inner.is_empty() => self.words.next(),
                false => None,
            };
            if item > 0 {
                self.text.push_str(self.separator);
                let column = self.text.len() - self.text.rfind('\n').map_or(0, |newline| newline + 1);
                if inner.is_empty() && column + 1 + word.as_ref().map_or(0, String::len) < width {
                    self.text.push(' ');
                } else {
                    self.text.truncate(self.text.trim_end().len());
                    self.text += &("\n".repeat(inner.len().max(1)) + &" ".repeat(indent));
                }
            }
            match word {
                Some(word) => self.text += &word,
                None => self.block(inner, indent + 1, width - 1),
            }
        }
        self.text.push(']');
    }
}

/// `prefix`, and then the elements.
fn elements<T: Storable>(view: View<T>, prefix: &str, precision: Option<usize>) -> Result<String> {
    let shape = view.shape()?;
    if shape.elements() == 0 {
        return Ok(format!("{prefix}[]"));
    }
    let (summarize, mut values) = (shape.elements() > THRESHOLD, Vec::new());
    read_shown(view, 0, summarize, &mut values)?;
    let words = format_all::<T::Number>(bytemuck::cast_slice(&values), precision).into_iter();
    let separator = if prefix.is_empty() { "" } else { "," };
    let mut printer = Printer { text: prefix.to_owned(), words, summarize, separator };
    printer.block(&with_channels::<T>(&shape), prefix.len() + 1, LINE_WIDTH - separator.len());
    Ok(printer.text)
}

fn display<T: Storable>(view: View<T>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(&elements(view, "", f.precision()).unwrap_or_else(|error| format!("<{error}>")))
}

fn debug<T: Storable>(name: &str, view: View<T>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let text = elements(view.clone(), &format!("{name}("), f.precision());
    f.write_str(&text.unwrap_or_else(|error| format!("{name}(<{error}>")))?;
    if let Ok(shape) = view.shape() {
        write!(f, ", shape={shape}")?;
    }
    if view.layout() != Layout::default() {
        write!(f, ", layout={:?}", view.layout())?;
    }
    write!(f, ", dtype={}, device={})", T::STORED, view.device())
}

macro_rules! print_as_view {
    ($($name:ident $(<$lifetime:lifetime>)?),*) => {$(
        /// Prints the elements as numpy does, waiting for queued launches. A precision, as in `{:.3}`, caps the
        /// digits after the point. An error takes the place of elements that cannot be read.
        impl<T: Storable> fmt::Display for $name<$($lifetime,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                display(self.into(), f)
            }
        }

        /// As `Display`, with commas, the shape, the element type and the device.
        impl<T: Storable> fmt::Debug for $name<$($lifetime,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                debug(stringify!($name), self.into(), f)
            }
        }
    )*};
}

print_as_view!(Tensor, View<'_>, ViewMut<'_>);
