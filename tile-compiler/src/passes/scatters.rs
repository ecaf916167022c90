//! Makes passes of what is scattered to a tensor.
//!
//! Atomics take integers, and on some adapters add `f32`. All else is combined in temporaries of the tensor's shape, which
//! one pass clears and another takes into the tensor.

use super::Grouper;
use super::fixed_point::{from_fixed_point, magnitude, to_fixed_point};
use crate::front::{Kind, Signature};
use crate::ir::{Binary, Combiner, Dims, Extreme, Graph, Id, Op, Scattered, Store, Type};
use tile_abi::{Axis, DType, Memory, Role, Scalar, TypeRef};

#[derive(Clone, Copy, PartialEq)]
pub enum FloatSums {
    /// In integers, on any adapter.
    FixedPoint,
    /// By the adapter's atomics, in place for a tensor that is sure to be of `f32`.
    Atomic,
    /// The same, and in place for one that may be.
    AtomicInPlace,
}

/// What must be known of the tensors that are scattered to.
#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub signature: &'a Signature,
    pub types: &'a [Vec<DType>],
    pub sums: FloatSums,
    /// Whether the pass of a scan also makes the scatters that need its results.
    pub in_scans: bool,
}

impl Targets<'_> {
    fn dtypes(&self, param: usize) -> &[DType] {
        match &self.signature.params[param].kind {
            Kind::Tensor { dtype: TypeRef::Param(index), .. } => &self.types[*index],
            Kind::Tensor { dtype: TypeRef::Fixed(dtype), .. } => std::slice::from_ref(dtype),
            _ => &[],
        }
    }

    pub(super) fn is_in_out(&self, param: usize) -> bool {
        matches!(self.signature.params[param].kind, Kind::Tensor { role: Role::InOut, .. })
    }

    fn adds_in_place(&self, param: usize) -> bool {
        match self.sums {
            FloatSums::FixedPoint => false,
            FloatSums::Atomic => self.dtypes(param) == [DType::F32],
            FloatSums::AtomicInPlace => self.dtypes(param).contains(&DType::F32),
        }
    }

    /// The quicker ways to scatter, the better first: straight from a scan, and with an adapter's float atomics.
    pub fn shortcuts(self, graph: &Graph, stores: &[Store]) -> Vec<Self> {
        let summed = |store: &Store| match (store.memory, graph.as_scatter(store.value)?) {
            (Memory::Param(param), it) if it.combiner == Combiner::Add && graph[it.value].ty == Type::F32 => {
                Some(param)
            }
            _ => None,
        };
        let in_place =
            |targets: &mut Self| Vec::from_iter(stores.iter().filter_map(summed).map(|it| targets.adds_in_place(it)));
        let mut ways = [FloatSums::AtomicInPlace, FloatSums::Atomic].map(|sums| Self { sums, ..self }).to_vec();
        ways.dedup_by_key(in_place);
        ways.retain_mut(|way| !in_place(way).is_empty());
        let follows_scan = |store: &Store| {
            let is_its_scan = |id: Id| graph.as_scan(id).is_some() && graph.dims(id) == store.dims;
            graph.as_scatter(store.value).is_some()
                && graph.reachable(&[store.value], false).into_iter().any(is_its_scan)
        };
        if stores.iter().any(follows_scan) {
            ways.insert(0, Self { in_scans: true, ..ways.first().copied().unwrap_or(self) });
        }
        ways
    }
}

/// The stores to one tensor.
struct Target {
    param: usize,
    dims: Dims,
    stores: Vec<Store>,
}

impl Grouper<'_> {
    /// `stores` all go to one parameter, through one combiner.
    pub(super) fn add_scatters(&mut self, stores: Vec<Store>) {
        let (Memory::Param(param), Some(first)) = (stores[0].memory, self.graph.as_scatter(stores[0].value)) else {
            unreachable!("the author scatters to parameters")
        };
        let named = |axis: &Axis| if let Axis::Dim(dim) = axis { Some(*dim) } else { None };
        let target =
            Target { param, dims: self.targets.signature.axes(param).iter().filter_map(named).collect(), stores };
        self.graph.line = target.stores[0].line;
        match (self.graph[first.value].ty, first.combiner) {
            (Type::F32, Combiner::Min) => self.take_extremes(&target, Extreme::Min),
            (Type::F32, Combiner::Max) => self.take_extremes(&target, Extreme::Max),
            (Type::F32, _) if self.targets.sums == FloatSums::FixedPoint => self.add_in_fixed_point(target),
            (Type::F32, _) if !self.targets.adds_in_place(param) => {
                let [sums] = self.cleared(&target, 0);
                self.scatter(&target, sums, |_, _| {});
                self.take_in(&target, [sums], Binary::Add, |graph, [bits]| graph.bitcast(bits, Type::F32), 0);
            }
            _ => self.scatter(&target, Memory::Param(param), |_, _| {}),
        }
    }

    /// Floats are compared as integer keys.
    fn take_extremes(&mut self, target: &Target, extreme: Extreme) {
        let ([keys], propagate) = (self.cleared(target, i32::MIN.into()), self.graph.boolean(true));
        self.scatter(target, keys, |graph, it| {
            let upright = graph.upright(extreme, it.value);
            (it.combiner, it.value) = (Combiner::Max, graph.binary(Binary::KeyOf, upright, propagate));
        });
        let value = |graph: &mut Graph, [key]: [Id; 1]| {
            let key = graph.convert(key, Type::I32);
            let greatest = graph.binary(Binary::ValueOf, key, propagate);
            graph.upright(extreme, greatest)
        };
        let op = if extreme == Extreme::Max { Binary::Max } else { Binary::Min };
        self.take_in(target, [keys], op, value, i32::MIN.into());
    }

    /// One pass finds the greatest magnitude among each element's terms, and the next adds them as `i64` on that scale. A loop
    /// of compare-and-exchange has no bound on its turns, and is slowest where terms meet most.
    fn add_in_fixed_point(&mut self, mut target: Target) {
        // Each part that is settled would otherwise compute the folds under it again.
        let foreign = |store: &Store| self.foreign_values(Some(self.domain_for(store)), vec![store.value]);
        let folds = target.stores.iter().flat_map(foreign).filter(|&value| !self.nests(value));
        let folds = Vec::from_iter(folds.map(|(id, _)| id));
        self.read_from_memory(&mut target, folds);
        self.settle(&mut target, |it| [&it.place[..], &[it.value]].concat());
        self.settle(&mut target, |it| vec![it.wanted]);
        let [tops, low, high] = self.cleared(&target, 0);
        self.scatter(&target, tops, |graph, it| (it.combiner, it.value) = (Combiner::Max, magnitude(graph, it.value)));
        self.scatter(&target, low, |graph, it| {
            let top = graph.add(Op::Read(tops), Type::U32, &[it.place[0], it.wanted]);
            (it.high, it.value) = (Some(high), to_fixed_point(graph, it.value, top));
        });
        self.take_in(&target, [tops, low, high], Binary::Add, from_fixed_point, 0);
    }

    /// Saves the `parts` that two shaders might round differently, as a driver can fuse or regroup float arithmetic.
    fn settle(&mut self, target: &mut Target, parts: fn(Scattered) -> Vec<Id>) {
        let graph = &*self.graph;
        let rounds = |&&id: &&Id| {
            graph[id].ty == Type::F32 && matches!(graph[id].op, Op::Unary(_) | Op::Binary(_) | Op::Named(_))
        };
        let mut unsettled =
            Vec::from_iter(target.stores.iter().filter_map(|it| graph.as_scatter(it.value)).flat_map(parts));
        unsettled.retain(|&part| {
            let nodes = graph.reachable(&[part], false);
            let repeats = |&id: &Id| {
                matches!(graph[id].op, Op::Loop(..))
                    || (self.nesting.is_some() && matches!(graph[id].op, Op::Fold { .. }))
            };
            nodes.iter().filter(rounds).count() > 1 || nodes.iter().any(repeats)
        });
        self.read_from_memory(target, unsettled);
    }

    fn read_from_memory(&mut self, target: &mut Target, mut values: Vec<Id>) {
        values.sort_unstable();
        values.dedup();
        self.save(&values);
        // One that another folds over may have become a loop, which also has the dimensions of the loops inside it.
        values.retain(|value| self.saved.contains(value));
        target.stores = self.reading_known(std::mem::take(&mut target.stores), &values);
    }

    /// Temporaries of the target's shape that hold `bits`. Each has a buffer to itself, which must fit a binding.
    fn cleared<const N: usize>(&mut self, target: &Target, bits: i64) -> [Memory; N] {
        let (value, line) = (self.graph.constant(Type::U32, bits), target.stores[0].line);
        let stores = [(); N].map(|()| Store { memory: self.temporaries.fresh(1)[0], dims: target.dims, value, line });
        stores.iter().for_each(|&store| _ = self.temporaries.place(&[store]));
        self.add_passes(stores.to_vec());
        stores.map(|store| store.memory)
    }

    /// Scatters to `memory`, after a `change` to each call, whose place is a distance by then.
    fn scatter(&mut self, target: &Target, memory: Memory, change: impl Fn(&mut Graph, &mut Scattered)) {
        let axes = self.targets.signature.axes(target.param);
        let placed = |store: &Store| {
            let graph = &mut *self.graph;
            graph.line = store.line;
            let mut scattered = graph.as_scatter(store.value).expect("each store scatters");
            scattered.place = vec![distance(graph, memory, axes, &scattered.place)];
            change(graph, &mut scattered);
            Store { memory, value: graph.scatter(scattered), ..*store }
        };
        let stores = target.stores.iter().map(placed).collect();
        self.add_passes(stores);
    }

    /// Combines each element with the `value` of its totals, unless the first of those still has the bits `untouched`.
    fn take_in<const N: usize>(
        &mut self,
        &Target { param, dims, ref stores }: &Target,
        totals: [Memory; N],
        op: Binary,
        value: impl FnOnce(&mut Graph, [Id; N]) -> Id,
        untouched: i64,
    ) {
        let (graph, memory) = (&mut *self.graph, Memory::Param(param));
        let (old, totals) = (
            graph.add(Op::Load(memory, dims), Type::F32, &[]),
            totals.map(|it| graph.add(Op::Load(it, dims), Type::U32, &[])),
        );
        let (value, is_untouched) = (value(graph, totals), graph.with_constant(Binary::Eq, totals[0], untouched));
        let new = graph.binary(op, old, value);
        let value = graph.select(is_untouched, old, new);
        self.add_passes(vec![Store { memory, dims, value, line: stores[0].line }]);
    }
}

/// From the first element of some memory. A temporary is in row-major order, with the dimensions as they are declared.
fn distance(graph: &mut Graph, memory: Memory, axes: &[Axis], indices: &[Id]) -> Id {
    let named =
        |(position, axis): (usize, &Axis)| if let Axis::Dim(dim) = *axis { Some((dim, position)) } else { None };
    let mut named = Vec::from_iter(axes.iter().enumerate().filter_map(named));
    named.sort_unstable();
    let mut distance = graph.constant(Type::I32, 0);
    for (dim, position) in named {
        let (scaled, added, factor) = match memory {
            Memory::Param(param) => (indices[position], distance, Scalar::Stride(param, position)),
            Memory::Temporary(_) => (distance, indices[position], Scalar::Len(dim)),
        };
        let factor = graph.add(Op::Uniform(factor), Type::I32, &[]);
        let product = graph.binary(Binary::Mul, scaled, factor);
        distance = graph.binary(Binary::Add, added, product);
    }
    distance
}
