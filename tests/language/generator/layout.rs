//! Where windows lie.

use super::choice::{Choose, Index, indices};
use fastrand::Rng;

#[derive(Clone, Debug)]
pub struct Geometry {
    pub axes: Vec<Axis>,
    /// If so, only `inputs` and `outputs` count.
    pub adaptive: bool,
    pub ceil_mode: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub inputs: usize,
    pub outputs: usize,
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
}

/// One tap of a window: its number along each axis, and where that is in the input.
pub struct Tap {
    pub number: Index,
    pub place: [i64; 7],
}

impl Axis {
    pub fn around(extent: usize, radius: usize) -> Self {
        let (size, before, after) = (2 * radius + 1, radius, radius);
        Self { inputs: extent, outputs: extent, size, stride: 1, dilation: 1, before, after }
    }

    fn sliding(rng: &mut Rng, outputs: usize, ceil_mode: bool) -> Self {
        let size = rng.pick(if outputs < 4 { &[2, 3, 7, 16, 33, 300][..] } else { &[1, 2, 2, 3, 3, 3, 4, 5, 7, 11] });
        let (stride, dilation) = (rng.pick(&[1, 1, 1, 2, 2, 3, size]), rng.pick(&[1, 1, 1, 1, 2, 3]));
        let span = (size - 1) * dilation + 1;
        let mut pad = || if rng.one_in(8) { rng.usize(..=span + 1) } else { rng.pick(&[0, span / 2, span / 2]) };
        let (before, after) = (pad(), pad());
        let count = |inputs: usize| {
            let room = (inputs + before + after).checked_sub(span)?;
            let count = 1 + if ceil_mode { room.div_ceil(stride) } else { room / stride };
            Some(count - usize::from(ceil_mode && (count - 1) * stride >= inputs + before))
        };
        let most = outputs * stride + span;
        match rng
            .any((most.saturating_sub(4 * (span + stride))..=most).filter(|&inputs| count(inputs) == Some(outputs)))
        {
            Some(inputs) if outputs > 0 => Self { inputs, outputs, size, stride, dilation, before, after },
            _ => Self::around(outputs, 0),
        }
    }

    /// Windows over a given input.
    fn over(rng: &mut Rng, inputs: usize, ceil_mode: bool) -> Self {
        let (size, stride, dilation) = (rng.usize(1..=5), rng.pick(&[1, 1, 2, 2, 3, 4]), rng.pick(&[1, 1, 1, 2, 3]));
        let span = (size - 1) * dilation + 1;
        let [before, after] = [(); 2].map(|()| rng.pick(&[0, span / 2, span / 2, 2]));
        let Some(room) = (inputs + before + after).checked_sub(span) else { return Self::around(inputs, 0) };
        let count = 1 + if ceil_mode { room.div_ceil(stride) } else { room / stride };
        let outputs = count - usize::from(ceil_mode && (count - 1) * stride >= inputs + before);
        Self { inputs, outputs, size, stride, dilation, before, after }
    }

    fn adaptive(rng: &mut Rng, outputs: usize) -> Self {
        let inputs = rng.usize(1..=3 * outputs + 9);
        Self { inputs, size: inputs.div_ceil(outputs.max(1)) + 1, ..Self::around(outputs, 0) }
    }
}

impl Geometry {
    /// Windows with these outputs, along some of the axes that `slides` allows.
    /// With `radii` they are those of an `around`.
    pub(crate) fn random(rng: &mut Rng, outputs: &[usize], slides: &[bool], radii: bool) -> Self {
        let (adaptive, ceil_mode) = (!radii && rng.one_in(5), !radii && rng.one_in(3));
        let plain: Vec<_> = outputs.iter().map(|&outputs| Axis::around(outputs, 0)).collect();
        let mut geometry = Self { axes: plain, adaptive, ceil_mode };
        let mut order: Vec<_> = (0..outputs.len()).collect();
        rng.shuffle(&mut order);
        order.retain(|&index| slides[index]);
        order.truncate(rng.usize(1..=outputs.len()));
        let most_taps = 60_000.max(10 * outputs.iter().product::<usize>());
        for index in order {
            let axis = match outputs[index] {
                outputs if adaptive => Axis::adaptive(rng, outputs),
                outputs if radii && outputs > 0 => Axis::around(outputs, rng.pick(&[1, 1, 1, 2, 3])),
                outputs => Axis::sliding(rng, outputs, ceil_mode),
            };
            let plain = std::mem::replace(&mut geometry.axes[index], axis);
            let work = geometry.axes.iter().map(|axis| axis.inputs.max(axis.outputs.max(1) * axis.size));
            if work.product::<usize>() > most_taps {
                geometry.axes[index] = plain;
            }
        }
        geometry
    }

    /// Windows over these inputs, along at most two of the axes that `slides` allows.
    pub(crate) fn over(rng: &mut Rng, inputs: &[usize], slides: &[bool]) -> Self {
        let (adaptive, ceil_mode) = (rng.one_in(5), rng.one_in(3));
        let mut axes = Vec::from_iter(inputs.iter().map(|&inputs| Axis::around(inputs, 0)));
        let most = if inputs.iter().product::<usize>() > 2000 { 1 } else { 2 };
        for index in rng.choose_multiple((0..inputs.len()).filter(|&index| slides[index] && inputs[index] > 0), most) {
            axes[index] = match adaptive {
                true => Axis { outputs: rng.usize(1..=inputs[index] + 3), ..axes[index] },
                false => Axis::over(rng, inputs[index], ceil_mode),
            };
        }
        Self { axes, adaptive, ceil_mode }
    }

    pub fn each(&self, field: impl Fn(&Axis) -> usize) -> Vec<usize> {
        self.axes.iter().map(field).collect()
    }

    /// The taps of one output's window, those outside the input too.
    pub(crate) fn taps(&self, output: &[usize]) -> Vec<Tap> {
        let reach = |(axis, &output): (&Axis, &usize)| {
            if !self.adaptive {
                return ((output * axis.stride) as i64 - axis.before as i64, axis.size);
            }
            let start = output * axis.inputs / axis.outputs;
            (start as i64, ((output + 1) * axis.inputs).div_ceil(axis.outputs) - start)
        };
        let (starts, sizes): (Vec<_>, Vec<_>) = self.axes.iter().zip(output).map(reach).unzip();
        let tap = |number: Index| {
            let along = |index| {
                self.axes.get(index).map_or(0, |axis: &Axis| starts[index] + (number[index] * axis.dilation) as i64)
            };
            Tap { number, place: std::array::from_fn(along) }
        };
        indices(&sizes).map(tap).collect()
    }

    pub(crate) fn is_inside(&self, tap: &Tap, padded: bool) -> bool {
        self.axes.iter().zip(tap.place).all(|(axis, place)| {
            let (before, after) = if padded { (axis.before, axis.after) } else { (0, 0) };
            (-(before as i64)..(axis.inputs + after) as i64).contains(&place)
        })
    }

    /// The element that a tap reads under a border, if any.
    pub(crate) fn source(&self, tap: &Tap, border: &str) -> Option<Index> {
        let mut index = Index::default();
        for ((index, axis), mut place) in index.iter_mut().zip(&self.axes).zip(tap.place) {
            let last = axis.inputs.checked_sub(1)? as i64;
            while !(0..=last).contains(&place) {
                place = match border {
                    "Clamp" => place.clamp(0, last),
                    "Wrap" => place.rem_euclid(last + 1),
                    "Reflect" if last == 0 => 0,
                    "Reflect" if place < 0 => -place,
                    "Reflect" => 2 * last - place,
                    _ => return None,
                };
            }
            *index = place as usize;
        }
        Some(index)
    }
}
