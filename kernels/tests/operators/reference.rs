//! What the operators mean, as loops that share no code with them.

/// Values in row-major order.
#[derive(Clone, Debug)]
pub struct Data {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

/// One element of a result, and the error that f32 arithmetic may make in it.
#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub value: f64,
    pub slack: f64,
    pub index: Option<i64>,
}

pub struct Expected {
    pub shape: Vec<usize>,
    pub answers: Vec<Answer>,
}

impl Answer {
    pub fn exact(value: f64) -> Self {
        Self { value, slack: 0.0, index: None }
    }

    pub fn within(value: f64, slack: f64) -> Self {
        Self { value, slack: slack.max(f64::MIN_POSITIVE), index: None }
    }

    /// The sum of `terms` over `divisor`.
    pub fn quotient(terms: &[f64], divisor: f64) -> Self {
        let magnitude: f64 = terms.iter().map(|term| term.abs()).sum();
        Self::within(terms.iter().sum::<f64>() / divisor, noise(terms.len()) * magnitude / divisor.abs())
    }
}

/// The relative error of an f32 sum of this many terms in any order, and of a few more operations.
pub fn noise(terms: usize) -> f64 {
    (32.0 + 4.0 * (terms as f64).sqrt()) * 2f64.powi(-24)
}

/// Every index of a shape, in row-major order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    product(&shape.iter().map(|&extent| (0..extent).collect()).collect::<Vec<_>>())
}

fn product(choices: &[Vec<usize>]) -> Vec<Vec<usize>> {
    choices.iter().fold(vec![vec![]], |prefixes, axis| {
        prefixes.iter().flat_map(|prefix| axis.iter().map(move |&index| [prefix, &[index][..]].concat())).collect()
    })
}

pub fn flatten<'a>(index: impl IntoIterator<Item = (&'a usize, &'a usize)>) -> usize {
    index.into_iter().fold(0, |flat, (index, extent)| flat * extent + index)
}

/// One window along one axis.
#[derive(Clone, Debug)]
pub struct Span {
    pub inside: Vec<usize>,
    /// The number of taps in the input or its explicit padding.
    pub padded: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Slide {
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pads: [usize; 2],
}

impl Slide {
    /// Walks the axis one window at a time. None means that the window does not fit.
    pub fn spans(&self, extent: usize, ceil_mode: bool) -> Vec<Span> {
        let [kernel, stride, dilation, extent] = [self.kernel, self.stride, self.dilation, extent].map(|n| n as i64);
        let (first, end) = (-(self.pads[0] as i64), extent + self.pads[1] as i64);
        let overhang = |start: i64| start + (kernel - 1) * dilation + 1 - end;
        let allowed_overhang = if ceil_mode { stride - 1 } else { 0 };
        let starts = (first..).step_by(self.stride).take_while(|&start| overhang(start) <= allowed_overhang);
        let mut starts: Vec<_> = starts.collect();
        starts.pop_if(|&mut start| ceil_mode && start >= extent);
        let span = |start: i64| {
            let taps = (0..kernel).map(|tap| start + tap * dilation);
            let inside = taps.clone().filter(|tap| (0..extent).contains(tap)).map(|tap| tap as usize).collect();
            Span { inside, padded: taps.filter(|&tap| tap < end).count() }
        };
        starts.into_iter().map(span).collect()
    }
}

pub fn adaptive_spans(extent: usize, outputs: usize) -> Vec<Span> {
    let span = |output: usize| {
        let inside: Vec<_> = (output * extent / outputs..((output + 1) * extent).div_ceil(outputs)).collect();
        Span { padded: inside.len(), inside }
    };
    (0..outputs).map(span).collect()
}

/// The taps of one window that lie in the input, in row-major order.
pub struct Window {
    pub values: Vec<f64>,
    pub places: Vec<Vec<usize>>,
    pub padded: usize,
}

/// `spans` has the windows of each of the last axes.
pub fn pool(x: &Data, spans: &[Vec<Span>], answer: impl Fn(Window) -> Answer) -> Expected {
    let leading = x.shape.len() - spans.len();
    let shape: Vec<_> = x.shape[..leading].iter().copied().chain(spans.iter().map(Vec::len)).collect();
    let window = |output: Vec<usize>| {
        let spans = || output[leading..].iter().zip(spans).map(|(&index, spans)| &spans[index]);
        let choices = output[..leading].iter().map(|&index| vec![index]).chain(spans().map(|span| span.inside.clone()));
        let places = product(&choices.collect::<Vec<_>>());
        let values = places.iter().map(|place| x.values[flatten(place.iter().zip(&x.shape))]).collect();
        Window { values, places, padded: spans().map(|span| span.padded).product() }
    };
    Expected { answers: indices(&shape).into_iter().map(window).map(answer).collect(), shape }
}

/// The position of the first of the largest values, after multiplying by `sign`, that is not NaN.
pub fn first_extreme(values: &[f64], sign: f64) -> Option<usize> {
    let numbers = (0..values.len()).filter(|&index| !values[index].is_nan());
    numbers.reduce(|best, index| if sign * values[index] > sign * values[best] { index } else { best })
}

/// The values that each output of a reduction over `axes` takes, in row-major order.
pub fn reduce(x: &Data, axes: &[usize], keepdims: bool, answer: impl Fn(&[f64]) -> Answer) -> Expected {
    let all = 0..x.shape.len();
    let kept: Vec<_> = all.clone().map(|axis| if axes.contains(&axis) { 1 } else { x.shape[axis] }).collect();
    let mut groups = vec![Vec::new(); kept.iter().product()];
    for (index, &value) in indices(&x.shape).iter().zip(&x.values) {
        let output: Vec<_> = index.iter().zip(&kept).map(|(index, extent)| index % extent).collect();
        groups[flatten(output.iter().zip(&kept))].push(value);
    }
    let shape = all.filter(|axis| keepdims || !axes.contains(axis)).map(|axis| kept[axis]).collect();
    Expected { shape, answers: groups.iter().map(|group| answer(group)).collect() }
}

/// Replaces each row along `axis`.
pub fn rows(x: &Data, axis: usize, answer: impl Fn(&[f64]) -> Vec<Answer>) -> Expected {
    let (length, step) = (x.shape[axis], x.shape[axis + 1..].iter().product::<usize>());
    let mut answers = vec![Answer::exact(0.0); x.values.len()];
    for start in (0..x.values.len()).filter(|start| start / step % length == 0) {
        let row: Vec<_> = (0..length).map(|column| x.values[start + column * step]).collect();
        for (column, answer) in answer(&row).into_iter().enumerate() {
            answers[start + column * step] = answer;
        }
    }
    Expected { shape: x.shape.clone(), answers }
}
