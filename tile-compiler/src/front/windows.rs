//! Windows and their methods.

use super::calls::Method;
use super::literal::Literal;
use super::operators::Operand;
use super::outside::Integer;
use super::shape::{self, Shape};
use super::tiles::fold_kind;
use super::value::Value;
use super::{Evaluator, Flow, Kind, refuse};
use crate::ir::{Binary, Fold, FoldKind, Id, Op, Over, Tap, Type, Window};
use quote::ToTokens;
use tile_abi::{Axis, Border, Count, Radius, Scalar, WindowSource};

const MAX_RADIUS: i128 = Radius::MAX as i128;
const METHODS: &str = "sum max min reduce dot max_with min_with argmax argmin count padded_count window_count padded_window_count at border cast map zip";

#[derive(Clone)]
pub struct Windows<'a> {
    /// The value of each tap.
    pub taps: Value<'a>,
    window: Window,
    /// The names that weights have brought, and then the window's.
    pub shape: Shape,
    /// Whether a tap counts.
    counts: Id,
    position: Id,
    /// The tensor, until anything is done to the taps.
    untouched: Option<usize>,
    /// Whether they are transposed, and the author has given them a constant border.
    may_weigh_zeros: bool,
}

impl<'a> Windows<'a> {
    /// How many entries of the shape come before the window's own.
    fn brought(&self) -> usize {
        self.shape.len() - self.window.dims.iter().count()
    }

    fn with_taps(&self, taps: Value<'a>) -> Value<'a> {
        Value::Windows(Box::new(Self { taps, untouched: None, ..self.clone() }))
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn windows(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let [(window, tokens)] = method.arguments("window")?;
        let &Value::Window(window) = window else {
            return refuse(tokens, "expected a `Window` parameter; for a radius use `around([r, ..])`");
        };
        let (axes, rank) = (self.signature.axes(window), self.signature.axes(param).len());
        if axes.len() != rank {
            let name = &self.signature.params[param].name;
            let fix = "a window names every axis, and has size 1 where nothing is pooled";
            return refuse(tokens, format_args!("this window has {} axes, but `{name}` has {rank}: {fix}", axes.len()));
        }
        if method.name == "windows" {
            return Ok(self.open_windows(param, WindowSource::Param(window), axes));
        }
        let has = |kind: &Kind, dim| matches!(kind, Kind::Tensor { axes, .. } if axes.contains(&Axis::Dim(dim)));
        let is_unknown = |&dim: &usize| !self.signature.params.iter().any(|param| has(&param.kind, dim));
        if let Some(dim) = shape::names(axes).find(is_unknown) {
            let (name, why) = (&self.signature.dims[dim].name, "inputs of several lengths have the same windows");
            return refuse(
                tokens,
                format_args!("{why}, so the length of `{name}` must come from a tensor: give one that name"),
            );
        }
        Ok(self.open(param, (WindowSource::Param(window), Some(Border::Zero)), axes))
    }

    pub(super) fn around(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let [radii] = method.arguments("[r, ..]")?;
        let axes = self.signature.axes(param);
        if axes.is_empty() || shape::names(axes).count() != axes.len() {
            return refuse(method.ident, "`around` needs a name for every axis of its input; use a `Window` otherwise");
        }
        let items = self.for_each_axis(radii, axes.len())?;
        radii.0.literals().into_iter().for_each(Literal::use_as_usize);
        let radii = items.iter().map(|item| self.radius(item, radii.1)).collect::<syn::Result<_>>()?;
        Ok(self.open_windows(param, WindowSource::Around(radii), axes))
    }

    fn radius(&mut self, value: &Value<'a>, tokens: &dyn ToTokens) -> syn::Result<Radius> {
        let mut node = if let Value::Literal(literal) = value { literal.varying() } else { value.nodes().pop() };
        while let Some(id) = node.filter(|&id| matches!(self.graph[id].ty, Type::I32 | Type::U32)) {
            match self.graph[id].op {
                Op::Uniform(Scalar::Param(param)) => return Ok(Radius::Param(param, self.graph[id].ty == Type::I32)),
                op => node = (op == Op::Convert).then(|| self.graph[id].operands[0]),
            }
        }
        Ok(Radius::Fixed(match self.integer(value) {
            Some(Integer::Known(radius @ 0..=MAX_RADIUS)) => Count::Known(radius as usize),
            Some(Integer::Known(_)) => return refuse(tokens, format_args!("a radius is from 0 to {MAX_RADIUS}")),
            Some(radius) => Count::Constant(self.rule("radius", &[&radius], tokens)?),
            None => {
                let fix = "compute it before the launch, and pass it as a `u32`";
                return refuse(tokens, format_args!("a radius is a constant or an integer parameter: {fix}"));
            }
        }))
    }

    fn for_each_axis(&self, (array, tokens): Operand<'_, 'a>, count: usize) -> syn::Result<Vec<Value<'a>>> {
        match array {
            Value::Array(items) if items.len() == count => Ok(items.clone()),
            Value::Outside(array) => Ok(array.items(count)),
            _ => refuse(tokens, format_args!("expected an array of {count} integers, one for each axis")),
        }
    }

    fn constants(&mut self, (array, tokens): Operand<'_, 'a>, count: usize) -> Flow<Vec<Integer>> {
        let items = self.for_each_axis((array, tokens), count)?;
        let known = items.iter().map(|item| self.integer(item)).collect::<Option<_>>();
        known.map_or_else(
            || refuse(tokens, "these must be constant integers; `gather` takes its indices at run time"),
            Ok,
        )
    }

    pub(super) fn open_windows(&mut self, param: usize, source: WindowSource, axes: &[Axis]) -> Value<'a> {
        self.open(param, (source, None), axes)
    }

    fn open(&mut self, param: usize, (source, transposed): (WindowSource, Option<Border>), axes: &[Axis]) -> Value<'a> {
        let (dims, windows) = (shape::names(axes).collect(), &mut self.interface.windows);
        let is_same = |it: &tile_abi::Window| it.source == source && it.dims == dims && it.transposed == transposed;
        let index = windows.iter().position(is_same).unwrap_or_else(|| {
            let (inputs, weights) = Default::default();
            windows.push(tile_abi::Window { source, dims, inputs, weights, sliding_only: false, transposed });
            windows.len() - 1
        });
        if !windows[index].inputs.contains(&param) {
            windows[index].inputs.to_mut().push(param);
        }
        let window = Window { index, dims: shape::dims(axes), folded: Default::default() };
        let (counts, position) = (self.tap(window, Tap::IsInside), self.tap(window, Tap::Position(Border::Zero)));
        let loaded = self.tap(window, Tap::Input { param, border: Border::Zero });
        let taps = self.element(param, loaded);
        Value::Windows(Box::new(Windows {
            taps,
            window,
            shape: axes.to_vec(),
            counts,
            position,
            untouched: Some(param),
            may_weigh_zeros: false,
        }))
    }

    fn tap(&mut self, window: Window, tap: Tap) -> Id {
        let ty = match tap {
            Tap::Input { param, .. } | Tap::Weight(param, _) => self.lane_of(self.tensor(param).1),
            Tap::IsInside => Type::Bool,
            Tap::Position(_) | Tap::Count { .. } => Type::I32,
            Tap::Number(_) => {
                self.interface.windows[window.index].sliding_only = true;
                Type::I32
            }
        };
        self.graph.add(Op::Tap(window, tap), ty, &[])
    }

    pub(super) fn windows_method(&mut self, windows: &Windows<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let (name, window) = (method.name.as_str(), windows.window);
        let tile = |lane| Value::Tile(Box::new(lane), windows.shape.clone());
        let sum = self.sum_over(windows);
        let fold = |kind| Fold { kind, ..sum };
        let is_transposed = self.interface.windows[window.index].transposed.is_some();
        let propagate = match (name, fold_kind(name)) {
            ("at" | "argmax" | "argmin" | "count" | "padded_count", _) if is_transposed => {
                let fix = match name.ends_with("count") {
                    true => {
                        "`window_count()` gives the count of each tap's window, and `map(|_| 1).sum()` counts the taps"
                    }
                    false => "their taps have no order or position, so `zip` in what tells them apart, and `reduce`",
                };
                return refuse(method.ident, format_args!("transposed windows have no `{name}`: {fix}"));
            }
            ("window_count" | "padded_window_count", _) if !is_transposed => {
                let own = name.replace("window_", "");
                return refuse(method.ident, format_args!("`{name}` is for transposed windows: these have `{own}()`"));
            }
            ("window_count" | "padded_window_count", _) => {
                let [] = method.arguments("")?;
                let count = self.tap(window, Tap::Count { padded: name != "window_count" });
                return Ok(windows.with_taps(Value::Lane(count)));
            }
            ("map", _) => {
                // A loop in the closure takes no turns for a tap that is skipped.
                self.conditions.push(windows.counts);
                let taps = self.map_lane(&windows.taps, method);
                self.conditions.pop();
                return Ok(windows.with_taps(taps?));
            }
            ("cast", _) => return Ok(windows.with_taps(self.cast_lane(&windows.taps, method)?)),
            ("border", _) => return self.border(windows, method),
            ("dot", _) => return self.dot_windows(windows, method),
            ("at", _) => return self.pick_tap(fold(FoldKind::At), windows, method).map(tile),
            ("reduce", _) => {
                return self.reduce_with(fold(FoldKind::Custom), &windows.taps, windows.counts, method).map(tile);
            }
            ("zip", _) => {
                let [other] = method.arguments("other")?;
                return self.combine_taps(windows, other, |_, a, b| Ok(Value::Tuple(vec![a.clone(), b.clone()])));
            }
            ("count" | "padded_count", _) => {
                let [] = method.arguments("")?;
                return Ok(tile(Value::Lane(self.graph.add(
                    Op::Count { window, padded: name != "count" },
                    Type::I32,
                    &[],
                ))));
            }
            ("sum" | "max" | "min", _) if let Some(ty) = method.type_argument() => {
                return refuse(ty, format_args!("windows reduce over their taps, not a dimension: write `{name}()`"));
            }
            ("sum" | "max" | "min", _) => method.arguments("").map(|[]| self.graph.boolean(true))?,
            (_, Some(_)) => match method.arguments("Nan::Propagate")? {
                [(Value::Nan(propagate), _)] => *propagate,
                [(_, tokens)] => {
                    return refuse(tokens, "expected `Nan::Propagate`, `Nan::Ignore` or a `Nan` parameter");
                }
            },
            ("mean", _) => return method.unknown("windows", "write `w.sum() / w.count().cast::<f32>()`"),
            _ => {
                return method.misspelt(
                    "windows",
                    METHODS.split(' '),
                    "change their taps with `map`, or reduce them with `sum`, `max`, `min` or `reduce`",
                );
            }
        };
        let (value, fold) = (self.number(&windows.taps, method)?, fold(fold_kind(name).unwrap_or(FoldKind::Sum)));
        Ok(if let FoldKind::Search(_) = fold.kind {
            let found = self.graph.search(fold, [value, windows.position], windows.counts, propagate);
            Value::Tuple(found.map(Value::Lane).map(tile).into())
        } else if fold.kind == FoldKind::Sum {
            tile(Value::Lane(self.sum_taps(windows, value)))
        } else {
            tile(Value::Lane(self.graph.reduce(fold, value, windows.counts, propagate)))
        })
    }

    fn sum_over(&mut self, windows: &Windows<'a>) -> Fold {
        let skips = windows.counts == self.tap(windows.window, Tap::IsInside);
        Fold { over: Over::Window(windows.window), skips, kind: FoldKind::Sum }
    }

    /// A contraction is faster if it need not skip, so an input that meets a weight reads as zero where that is allowed.
    fn sum_taps(&mut self, windows: &Windows<'a>, value: Id) -> Id {
        let (fold, always) = (self.sum_over(windows), self.graph.boolean(true));
        let tap = |id: Id| if let Op::Tap(_, tap) = self.graph[id].op { Some(tap) } else { None };
        if let (Op::Binary(Binary::Mul), &[input, weight]) = (self.graph[value].op, &self.graph[value].operands[..])
            && let (Some(Tap::Input { .. }), Some(Tap::Weight(..))) = (tap(input), tap(weight))
            && windows.may_weigh_zeros
        {
            let zero = self.graph.constant(self.graph[input].ty, 0);
            let input = self.graph.select(windows.counts, input, zero);
            let product = self.graph.binary(Binary::Mul, input, weight);
            return self.graph.reduce(Fold { skips: false, ..fold }, product, always, always);
        }
        self.graph.reduce(fold, value, windows.counts, always)
    }

    fn dot_windows(&mut self, windows: &Windows<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [other] = method.arguments("weights.taps()")?;
        let (windows, operand) = self.align_taps(windows, other)?;
        let product = self.product(method, (&windows.taps, method.ident), (&operand, other.1))?;
        let sums = self.sum_taps(&windows, product);
        self.contract(sums, &[&windows.shape], method)
    }

    fn border(&mut self, windows: &Windows<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [(Value::Border(border, constant), tokens)] = method.arguments("Border::Clamp")? else {
            return refuse(
                method.ident,
                "`border` takes `Border::Constant(value)`, `Border::Clamp`, `Border::Reflect` or `Border::Wrap`",
            );
        };
        let Some(param) = windows.untouched else {
            return refuse(
                method.ident,
                "`border` says how the input is read: call it directly after `windows` or `around`",
            );
        };
        let (window, border) = (windows.window, *border);
        if let tile_abi::Window { source, transposed: Some(_), .. } = &self.interface.windows[window.index] {
            let Value::Windows(bordered) = self.open(param, (source.clone(), Some(border)), &windows.shape) else {
                unreachable!("windows were opened")
            };
            if let Some(constant) = constant {
                let loaded = self.tap(window, Tap::Input { param, border });
                self.element_or(param, loaded, windows.counts, (constant, tokens))?;
            }
            return Ok(Windows { may_weigh_zeros: constant.is_some(), ..*bordered.clone() }.with_taps(bordered.taps));
        }
        let (loaded, mut reads_input) = (self.tap(window, Tap::Input { param, border }), self.has_elements(param));
        let taps = if let Some(constant) = constant {
            reads_input = self.tap(window, Tap::IsInside);
            self.element_or(param, loaded, reads_input, (constant, tokens))?
        } else {
            self.element(param, loaded)
        };
        let (position, nowhere) = (self.tap(window, Tap::Position(border)), self.graph.constant(Type::I32, -1));
        let position = self.graph.select(reads_input, position, nowhere);
        Ok(Windows { counts: self.graph.boolean(true), position, ..windows.clone() }.with_taps(taps))
    }

    /// A tap is a fold that keeps one value. Once the window is unrolled nothing else is left of it.
    fn pick_tap(&mut self, fold: Fold, windows: &Windows<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [offsets] = method.arguments("[i, ..]")?;
        let mut conditions = vec![if fold.skips { self.graph.boolean(true) } else { windows.counts }];
        for (entry, offset) in self.constants(offsets, windows.shape.len())?.into_iter().enumerate() {
            let axis = entry.checked_sub(windows.brought());
            let last = match (axis, &self.interface.windows[windows.window.index].source) {
                (None, _) => Integer::Known(0),
                (Some(axis), WindowSource::Around(radii)) => match radii[axis] {
                    Radius::Fixed(radius) => self.integer_of(radius),
                    Radius::Param(..) => {
                        let fix = "take the tap from windows of their own, as in `x.around([1]).at([-1])`";
                        return refuse(method.ident, format_args!("`at` needs a constant radius: {fix}"));
                    }
                },
                (Some(_), WindowSource::Param(_)) => Integer::Known(i32::MAX.into()),
            };
            let is_centred = matches!(self.interface.windows[windows.window.index].source, WindowSource::Around(_));
            let first = if is_centred { Integer::Known(-1).times(&last) } else { Integer::Known(0) };
            let wanted = match [&offset, &first, &last].map(Integer::known) {
                [Some(offset), Some(first), Some(last)] if !(first..=last).contains(&offset) => {
                    let reach = format!("which reaches from {first} to {last} on that axis");
                    return refuse(offsets.1, format_args!("offset {offset} is outside the window, {reach}"));
                }
                [Some(offset), Some(first), Some(_)] => self.graph.constant(Type::I32, (offset - first) as i64),
                _ => {
                    let word = self.rule("tap", &[&offset, &first, &last], offsets.1)?;
                    self.read_words(&[word], Type::I32)
                }
            };
            let Some(axis) = axis else { continue };
            let number = self.tap(windows.window, Tap::Number(axis));
            conditions.push(self.graph.binary(Binary::Eq, number, wanted));
        }
        let ty = self.expect_lane(&windows.taps, method.ident)?;
        let (values, chosen) = (self.scalars_of_type(&windows.taps, &ty, method.ident)?, self.graph.all(conditions));
        Ok(ty.assemble(&self.graph.pick(fold, &values, chosen)))
    }

    /// Applies `operation` to each tap and what `other` has for it.
    pub(super) fn combine_taps(
        &mut self,
        windows: &Windows<'a>,
        other: Operand<'_, 'a>,
        operation: impl FnOnce(&mut Self, &Value<'a>, &Value<'a>) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (windows, operand) = self.align_taps(windows, other)?;
        Ok(windows.with_taps(operation(self, &windows.taps, &operand)?))
    }

    /// The windows with the shape and the skipped taps that they have beside `other`, and what that has for each tap.
    fn align_taps(
        &mut self,
        windows: &Windows<'a>,
        (other, tokens): Operand<'_, 'a>,
    ) -> Flow<(Windows<'a>, Value<'a>)> {
        let mut windows = windows.clone();
        let operand = match other {
            Value::Tile(lane, shape) if shape::broadcast(&windows.shape, shape).as_ref() == Some(&windows.shape) => {
                (**lane).clone()
            }
            Value::Tile(_, shape) => {
                let (own, other) = (self.signature.show(&windows.shape), self.signature.show(shape));
                return refuse(
                    tokens,
                    format_args!("shape `{other}` does not broadcast to the windows' `{own}`: use `.to::<{own}>()`"),
                );
            }
            Value::Windows(other) => {
                self.check_same_window(&windows, other, tokens)?;
                let Some(shape) = shape::broadcast(&windows.shape, &other.shape) else {
                    let (own, other) = (self.signature.show(&windows.shape), self.signature.show(&other.shape));
                    return refuse(
                        tokens,
                        format_args!("windows of shapes `{own}` and `{other}` do not broadcast: reduce each first"),
                    );
                };
                windows.shape = shape;
                if windows.counts != other.counts {
                    windows.counts = self.graph.binary(Binary::And, windows.counts, other.counts);
                }
                other.taps.clone()
            }
            Value::Weights(param) => {
                let loaded = self.weight(*param, &mut windows, tokens)?;
                self.element(*param, loaded)
            }
            Value::Tensor(_) => {
                return refuse(
                    tokens,
                    "a tensor is combined with windows through `.taps()`, `.load()` or its own windows",
                );
            }
            _ => self.expect_lane(other, tokens).map(|_| other.clone())?,
        };
        Ok((windows, operand))
    }

    /// The shapes are matched from their ends, and the windows gain the names that the weights have before theirs.
    fn weight(&mut self, param: usize, windows: &mut Windows<'a>, tokens: &dyn ToTokens) -> Flow<Id> {
        let (axes, rank) = (self.signature.axes(param), windows.shape.len() - windows.brought());
        let (new, matched) = axes.split_at(axes.len().saturating_sub(windows.shape.len()));
        let fits = |(from_end, (axis, own)): (usize, (&Axis, &Axis))| {
            axis == own || *axis == Axis::One || (*axis == Axis::Tap && from_end < rank)
        };
        let is_new = |axis: &Axis| matches!(axis, Axis::Dim(_)) && !windows.shape.contains(axis);
        let fault = if axes.len() < rank || !matched.iter().rev().zip(windows.shape.iter().rev()).enumerate().all(fits)
        {
            Some("each axis is `Tap`, `One` or the window's name for it")
        } else {
            (!new.iter().all(is_new)).then_some("each axis before the window's own is a name that the windows lack")
        };
        if let Some(fix) = fault {
            let (own, other) = (self.signature.show(&windows.shape), self.signature.show(axes));
            return refuse(
                tokens,
                format_args!("weights of shape `{other}` do not fit windows of shape `{own}`: {fix}"),
            );
        }
        windows.shape = [new, &windows.shape].concat();
        let window = &mut self.interface.windows[windows.window.index];
        window.sliding_only |= axes.contains(&Axis::Tap);
        if !window.weights.contains(&param) {
            window.weights.to_mut().push(param);
        }
        Ok(self.tap(windows.window, Tap::Weight(param, shape::dims(axes))))
    }

    fn check_same_window(&self, a: &Windows, b: &Windows, tokens: &dyn ToTokens) -> syn::Result<()> {
        if a.window == b.window {
            return Ok(());
        }
        if self.interface.windows[a.window.index].transposed != self.interface.windows[b.window.index].transposed {
            return refuse(tokens, "transposed windows go only with others of the same border: reduce each first");
        }
        refuse(tokens, "these windows lie differently: use one `Window` or one radius for both, or reduce each first")
    }

    pub(super) fn choose_windows(
        &mut self,
        condition: Id,
        a: &Windows<'a>,
        b: &Windows<'a>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Windows<'a>> {
        self.check_same_window(a, b, tokens)?;
        if a.shape != b.shape {
            let (a, b) = (self.signature.show(&a.shape), self.signature.show(&b.shape));
            return refuse(
                tokens,
                format_args!("one branch gives windows of shape `{a}` and another of `{b}`: they must agree"),
            );
        }
        Ok(Windows {
            taps: self.choose(condition, &a.taps, &b.taps, tokens)?,
            counts: self.graph.select(condition, a.counts, b.counts),
            position: self.graph.select(condition, a.position, b.position),
            untouched: a.untouched.filter(|_| a.untouched == b.untouched),
            may_weigh_zeros: a.may_weigh_zeros && b.may_weigh_zeros,
            ..a.clone()
        })
    }
}
