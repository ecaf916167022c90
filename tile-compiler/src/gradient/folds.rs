//! Gradients through reductions and scans.

use super::adjoint::{Adjoint, Flow};
use super::formula::Formulas;
use super::windows::TapSum;
use super::{Deriver, Part};
use crate::ir::{Binary, Dims, Fold, FoldKind, Id, Op, Over, Scan, Tap, Type, Unary, Window};
use std::collections::HashMap;
use tile_abi::{Border, Memory, Scalar};

/// The scan that a combiner's gradient takes has a float for each pair of its own, and one for each.
const MAX_COMBINED_FLOATS: usize = 4;

impl Deriver<'_> {
    /// A sum, a maximum or a minimum.
    pub(super) fn through_fold(&mut self, id: Id, fold: Fold, adjoint: Adjoint) -> syn::Result<Vec<Flow>> {
        let (value, dims) = (self.graph[id].operands[0], self.graph.dims(id));
        let flow = |adjoint, along| Ok(vec![Flow { to: value, adjoint, dims: dims.with(along) }]);
        match (fold.over, fold.kind) {
            (Over::Dims(along), FoldKind::Sum) => flow(self.before_product(value, adjoint), along),
            (Over::Dims(along), _) => {
                let is_first = self.is_first_extreme(value, fold, along);
                let formulas = Formulas::new(&mut self.graph);
                let [gradient, own, best] = [adjoint.value, value, id].map(|id| formulas.of(id));
                let is_best = own.eq(best) | own.unary(Unary::IsNan);
                let is_best = is_first.map_or(is_best, |is_first| is_best | formulas.of(is_first));
                let one = is_best.select(formulas.float(1.0), formulas.float(0.0)).id;
                let sum = Op::Fold(Fold { kind: FoldKind::Sum, ..fold });
                let share = gradient / formulas.make(|graph| graph.add(sum, Type::F32, &[one]));
                flow(Adjoint { value: share.id, guards: [adjoint.guards, vec![is_best.id]].concat() }, along)
            }
            (Over::Scan(scan), _) => {
                let (term, over) = (self.settled(&adjoint), Over::Scan(reversed(scan)));
                flow(self.graph.add(Op::Fold(Fold { over, ..fold }), Type::F32, &[term]).into(), scan.along())
            }
            (Over::Window(window), FoldKind::Extreme(_)) if self.windows[window.index].transposed.is_some() => {
                self.refuse(id, "the taps of transposed windows have no order to find a first extreme by, so only their sum has a gradient")
            }
            (Over::Window(window), _) => {
                let guards = Vec::from_iter(self.is_chosen_tap(id, fold, window));
                let adjoint = Adjoint { value: self.settled(&adjoint), guards };
                self.through_taps(id, fold, value, adjoint)
            }
        }
    }

    /// Applies the guards of a contraction now. After the product, they would keep its gradients from being contractions.
    fn before_product(&mut self, term: Id, adjoint: Adjoint) -> Adjoint {
        let (Op::Binary(Binary::Mul), &[a, b]) = (self.graph[term].op, &self.graph[term].operands[..]) else {
            return adjoint;
        };
        let [a, b] = [a, b].map(|factor| self.graph.dims(factor));
        if a.includes(b) || b.includes(a) {
            return adjoint;
        }
        let is_of_batch = |&guard: &Id| [a, b].iter().all(|dims| dims.includes(self.graph.dims(guard)));
        let (guards, applied) = adjoint.guards.into_iter().partition(is_of_batch);
        Adjoint { value: self.settled(&Adjoint { value: adjoint.value, guards: applied }), guards }
    }

    /// Whether a lane is the first extreme along a dimension. Two passes may round a computed value differently, and
    /// then no lane would equal the extreme. One that is loaded needs no such test.
    fn is_first_extreme(&mut self, value: Id, fold: Fold, along: Dims) -> Option<Id> {
        let dims = Vec::from_iter(along.iter());
        let (FoldKind::Extreme(extreme), &[dim]) = (fold.kind, &dims[..]) else { return None };
        if matches!(self.graph[value].op, Op::Load(..)) {
            return None;
        }
        let (own, always) = (self.graph.add(Op::Coordinate(dim), Type::I32, &[]), self.graph.boolean(true));
        let [_, best] =
            self.graph.search(Fold { kind: FoldKind::Search(extreme), ..fold }, [value, own], always, always);
        Some(self.graph.binary(Binary::Eq, own, best))
    }

    /// Whether a tap is the first extreme of its window, if the fold looks for that. Two kernels may round a value
    /// differently, so this compares integers.
    fn is_chosen_tap(&mut self, id: Id, fold: Fold, window: Window) -> Option<Id> {
        let (FoldKind::Extreme(extreme), &[value, propagate]) = (fold.kind, &self.graph[id].operands[..]) else {
            return None;
        };
        // Under a border, several taps have one position.
        let own = match fold.skips {
            true => self.graph.add(Op::Tap(window, Tap::Position(Border::Zero)), Type::I32, &[]),
            false => self.tap_numbers(window),
        };
        let always = self.graph.boolean(true);
        let [_, best] =
            self.graph.search(Fold { kind: FoldKind::Search(extreme), ..fold }, [value, own], always, propagate);
        Some(self.graph.binary(Binary::Eq, own, best))
    }

    /// `adjoint` is that of each tap's `value`.
    fn through_taps(&mut self, id: Id, fold: Fold, value: Id, adjoint: Adjoint) -> syn::Result<Vec<Flow>> {
        let Over::Window(window) = fold.over else { unreachable!("only windows have taps") };
        let (dims, mut flows) = (self.graph.dims(id), Vec::new());
        for (to, adjoint) in self.sweep_lane(value, adjoint, Self::is_inner)? {
            self.graph.line = self.graph.line_of(id);
            let sum = TapSum { window, skips: fold.skips, dims, term: self.settled(&adjoint) };
            match self.graph[to].op {
                op @ Op::Tap(_, tap) if let Some(Memory::Param(param)) = op.memory() => {
                    self.parts.push((param, Part::Tapped(tap, sum)));
                }
                _ => flows.push(Flow { to, adjoint: self.sum_taps(sum).into(), dims }),
            }
        }
        Ok(flows)
    }

    /// A `reduce` or a `scan`, with the adjoints of some of its fields.
    pub(super) fn through_combiner(&mut self, id: Id, fields: &[(Id, Adjoint)]) -> syn::Result<Vec<Flow>> {
        let Op::Fold(fold) = self.graph[id].op else { unreachable!("only folds and loops have fields") };
        let [values, identities, combined] = self.graph.parts_of(id).map(<[Id]>::to_vec);
        let (count, dims) = (values.len(), self.graph.dims(id));
        let mut gradients = vec![None; 2 * count];
        for (field, adjoint) in fields {
            let Op::Field(index) = self.graph[*field].op else { unreachable!("only a field takes a fold apart") };
            gradients[index] = Some(self.settled(adjoint));
        }
        let floats = Vec::from_iter((0..count).filter(|&field| self.graph[values[field]].ty == Type::F32));
        let slopes = self.slopes(id, &values, &combined, &floats)?;
        if identities.iter().any(|&identity| self.is_active(identity)) {
            return self
                .refuse(id, "an identity is mixed in any number of times, so it has no gradient: use a constant");
        }
        let one = Some(self.graph.float(1.0));
        let is_unit = |matrix: &Matrix| {
            matrix
                .iter()
                .enumerate()
                .all(|(row, own)| own.iter().enumerate().all(|(column, &it)| it == one.filter(|_| row == column)))
        };
        let (is_sum, mut flows) = (slopes.iter().all(is_unit), Vec::new());
        let scan = match fold.over {
            Over::Scan(scan) => scan,
            _ if is_sum => {
                for (to, gradient) in floats.iter().filter_map(|&field| Some((values[field], gradients[field]?))) {
                    flows.extend(match fold.over {
                        Over::Dims(along) => vec![Flow { to, adjoint: gradient.into(), dims: dims.with(along) }],
                        _ => self.through_taps(id, fold, to, gradient.into())?,
                    });
                }
                return Ok(flows);
            }
            Over::Window(_) => {
                let why = "the gradient of a window's `reduce` is derived only where the combiner adds";
                return self
                    .refuse(id, &format!("{why}: use `sum`, `max` or `min`, or call `stop_gradient()` on the taps"));
            }
            // A reduction is the last element of a scan.
            Over::Dims(along) => {
                let dim = along.iter().next().expect("`reduce` goes along one dimension");
                let [index, length] =
                    [Op::Coordinate(dim), Op::Uniform(Scalar::Len(dim))].map(|op| self.graph.add(op, Type::I32, &[]));
                let next = self.graph.with_constant(Binary::Add, index, 1);
                let guards = vec![self.graph.binary(Binary::Eq, next, length)];
                for gradient in gradients.iter_mut().flatten() {
                    *gradient = self.settled(&Adjoint { value: *gradient, guards: guards.clone() });
                }
                Scan { dim, is_reversed: false }
            }
        };
        if floats.len() > MAX_COMBINED_FLOATS && !is_sum {
            let fix = "put it in a `#[tile_fn(backward = ..)]`";
            return self.refuse(
                id,
                &format!("a gradient is derived for totals of at most {MAX_COMBINED_FLOATS} floats: {fix}"),
            );
        }

        let totals = self.graph.fold(Fold { over: Over::Scan(scan), ..fold }, &values, &identities, &combined);
        let arguments = self.graph.combiner_arguments(&values).concat();
        let at_element = HashMap::from_iter(arguments.into_iter().zip(totals[count..].iter().chain(&values).copied()));
        let [by_total, by_element] = slopes.map(|mut matrix| {
            for slope in matrix.iter_mut().flatten().flatten() {
                *slope = self.graph.substitute(&[*slope], at_element.clone(), false)[0];
            }
            matrix
        });
        let [with, without] =
            [0, count].map(|first| Vec::from_iter(floats.iter().map(|field| gradients[first + field])));
        // What the total before an element gets is an affine function of what the total after it gets.
        let offsets = self.affine(&by_total, &with, &without);
        let later = self.compose((!is_sum).then_some(&by_total), &offsets, reversed(scan));
        let whole = Vec::from_iter(with.iter().zip(later).map(|(&own, later)| self.plus(own, later)));
        let shares = self.affine(&by_element, &whole, &vec![None; floats.len()]);
        let flow = |(&field, share): (&usize, Option<Id>)| {
            Some(Flow { to: values[field], adjoint: share?.into(), dims: dims.with(scan.along()) })
        };
        Ok(floats.iter().zip(shares).filter_map(flow).collect())
    }

    /// The derivatives of a combiner by its two totals. A row is for a float of that total, and a column for one of the result.
    fn slopes(&mut self, id: Id, values: &[Id], combined: &[Id], floats: &[usize]) -> syn::Result<[Matrix; 2]> {
        let (totals, one) = (self.graph.combiner_arguments(values), self.graph.float(1.0));
        let mut slopes = [0, 1].map(|_| vec![vec![None; floats.len()]; floats.len()]);
        for (column, &result) in floats.iter().enumerate() {
            let mut reached = self.sweep_lane(combined[result], one.into(), Self::is_inner)?;
            for (matrix, total) in slopes.iter_mut().zip(&totals) {
                for (row, &field) in matrix.iter_mut().zip(floats) {
                    row[column] = reached.remove(&total[field]).map(|adjoint| self.settled(&adjoint));
                }
            }
            if !reached.is_empty() {
                let fix = "`zip` it into the lanes, or call `stop_gradient()` on it";
                return self.refuse(id, &format!("a number that a combiner captures has no gradient: {fix}"));
            }
        }
        self.graph.line = self.graph.line_of(id);
        Ok(slopes)
    }

    /// At each element, what the affine functions of the elements before it make of zero, one after another.
    fn compose(&mut self, matrix: Option<&Matrix>, offsets: &[Option<Id>], scan: Scan) -> Vec<Option<Id>> {
        let (size, [zero, one]) = (offsets.len(), [0.0, 1.0].map(|value| self.graph.float(value)));
        let entries = offsets.iter().chain(matrix.into_iter().flatten().flatten());
        let values = Vec::from_iter(entries.map(|entry| entry.unwrap_or(zero)));
        let is_diagonal = |index: usize| index >= size && index / size - 1 == index % size;
        let identities = Vec::from_iter((0..values.len()).map(|index| if is_diagonal(index) { one } else { zero }));
        let [earlier, later] = self.graph.combiner_arguments(&values).map(|total| {
            let mut rows = total.chunks(size).map(|row| Vec::from_iter(row.iter().copied().map(Some)));
            (rows.next().unwrap_or_default(), Vec::from_iter(rows))
        });
        let mut combined = match matrix {
            Some(_) => self.affine(&later.1, &earlier.0, &later.0),
            None => earlier.0.iter().zip(&later.0).map(|(&a, &b)| self.plus(a, b)).collect(),
        };
        for row in &later.1 {
            for column in 0..size {
                combined.push(self.dot(row, &Vec::from_iter(earlier.1.iter().map(|row| row[column]))));
            }
        }
        let fold = Fold { over: Over::Scan(scan), skips: false, kind: FoldKind::Custom };
        let totals = self.graph.fold(fold, &values, &identities, &Vec::from_iter(combined.into_iter().flatten()));
        totals[values.len()..][..size].iter().copied().map(Some).collect()
    }

    fn affine(&mut self, matrix: &Matrix, vector: &[Option<Id>], offsets: &[Option<Id>]) -> Vec<Option<Id>> {
        let entry = |(row, &offset): (&Vec<_>, _)| {
            let product = self.dot(row, vector);
            self.plus(product, offset)
        };
        matrix.iter().zip(offsets).map(entry).collect()
    }

    fn dot(&mut self, a: &[Option<Id>], b: &[Option<Id>]) -> Option<Id> {
        let formulas = Formulas::new(&mut self.graph);
        let products = a.iter().zip(b).filter_map(|(&a, &b)| Some(formulas.of(a?) * formulas.of(b?)));
        products.reduce(|total, product| total + product).map(|total| total.id)
    }

    pub(super) fn plus(&mut self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        a.into_iter().chain(b).reduce(|a, b| self.graph.binary(Binary::Add, a, b))
    }
}

/// By rows. `None` is zero.
type Matrix = Vec<Vec<Option<Id>>>;

fn reversed(scan: Scan) -> Scan {
    Scan { is_reversed: !scan.is_reversed, ..scan }
}
