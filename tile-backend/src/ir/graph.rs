use super::{Binary, Dims, Id, Node, Op, Over, Region, Tap, Type, Unary, constant};
use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

#[derive(Default)]
pub struct Graph {
    nodes: Vec<(Node, Facts)>,
    known: HashMap<Node, Id>,
    /// The results of built-in folds over dimensions, each with what was folded.
    pub(super) reductions: HashMap<Id, (super::Fold, Id)>,
    /// Whether it is to be differentiated, and so keeps reductions and gathers as the author wrote them.
    pub is_for_gradient: bool,
    /// The author's line that new nodes come from.
    pub line: usize,
    /// How many of the nodes are folds.
    pub folds: usize,
    pub(super) regions: usize,
    pub(super) loops_with_folds: BTreeSet<Id>,
}

#[derive(Clone, Default)]
struct Facts {
    dims: Dims,
    /// The loops whose turn it depends on.
    regions: Vec<Region>,
    line: usize,
    name: Option<String>,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0].0
    }
}

impl Graph {
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Id]) -> Id {
        let node = Node { op, ty, operands: operands.to_vec() };
        if let Some(id) = self.known.get(&node).copied().or_else(|| constant::simplify(self, &node)) {
            return id;
        }
        let inherited = operands.iter().fold(Dims::default(), |dims, &operand| dims.with(self.dims(operand)));
        let dims = match op {
            Op::Load(_, dims) => dims,
            Op::Coordinate(dim) => Dims::from_iter([dim]),
            Op::Tap(window, Tap::Weight(_, dims)) => window.dims.with(dims),
            Op::Tap(window, _) | Op::Count { window, .. } => window.dims,
            Op::Fold(fold) => match fold.over {
                Over::Dims(dims) => inherited.without(dims),
                Over::Window(window) => inherited.with(window.dims).without(window.folded),
                Over::Scan(scan) => inherited.with(scan.along()),
            },
            Op::Carried(_, _, dims) => dims,
            Op::Loop(_, dims) => inherited.with(dims),
            Op::Field(field) if self.holds_folds(operands[0]) => self.dims(self.loop_parts(operands[0]).carried[field]),
            _ => inherited,
        };
        let mut regions: Vec<_> = operands.iter().flat_map(|&operand| self.regions(operand)).copied().collect();
        regions.sort_unstable();
        regions.dedup();
        match op {
            Op::Carried(region, ..) => regions.push(region),
            Op::Loop(region, _) => regions.retain(|&other| other != region),
            _ => {}
        }
        self.folds += usize::from(matches!(op, Op::Fold(_)));
        let id = Id(self.nodes.len());
        if matches!(op, Op::Loop(region, _) if self.would_hold_folds(region, operands)) {
            self.loops_with_folds.insert(id);
        }
        self.known.insert(node.clone(), id);
        self.nodes.push((node, Facts { dims, regions, line: self.line, name: None }));
        id
    }

    /// The dimensions that a value may vary along.
    pub fn dims(&self, id: Id) -> Dims {
        self.nodes[id.0].1.dims
    }

    /// The loops whose turn a value depends on.
    pub fn regions(&self, id: Id) -> &[Region] {
        &self.nodes[id.0].1.regions
    }

    pub fn line_of(&self, id: Id) -> usize {
        self.nodes[id.0].1.line
    }

    /// What the author first called a value.
    pub fn name(&self, id: Id) -> Option<&str> {
        self.nodes[id.0].1.name.as_deref()
    }

    pub fn set_name(&mut self, id: Id, name: &str) {
        self.nodes[id.0].1.name.get_or_insert_with(|| name.to_owned());
    }

    pub fn as_constant(&self, id: Id) -> Option<i64> {
        match self[id].op {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// An integer, wrapped into `ty`, or the bits of a float.
    pub fn constant(&mut self, ty: Type, value: i64) -> Id {
        self.add(Op::Constant(constant::wrapped(value, ty)), ty, &[])
    }

    /// What an operation makes of constants, the first of which is a `from`, if that can be known.
    pub fn evaluate(op: Op, from: Type, to: Type, operands: &[i64]) -> Option<i64> {
        constant::evaluate(op, from, to, operands)
    }

    pub fn float(&mut self, value: f32) -> Id {
        self.constant(Type::F32, value.to_bits().into())
    }

    pub fn boolean(&mut self, value: bool) -> Id {
        self.constant(Type::Bool, value.into())
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        let ty = if matches!(op, Unary::IsNan | Unary::IsFinite) { Type::Bool } else { self[a].ty };
        self.add(Op::Unary(op), ty, &[a])
    }

    pub fn binary(&mut self, op: Binary, a: Id, mut b: Id) -> Id {
        let ty = match op {
            Binary::Eq | Binary::Lt | Binary::Le => Type::Bool,
            Binary::KeyOf => Type::I32,
            Binary::ValueOf => Type::F32,
            _ => self[a].ty,
        };
        if matches!(op, Binary::Shl | Binary::Shr) {
            let amount = self.convert(b, Type::U32);
            b = self.with_constant(Binary::And, amount, if ty == Type::I64 { 63 } else { 31 });
        }
        self.add(Op::Binary(op), ty, &[a, b])
    }

    /// A function whose result has the type of its first operand.
    pub fn named(&mut self, function: &'static str, operands: &[Id]) -> Id {
        self.add(Op::Named(function), self[operands[0]].ty, operands)
    }

    /// `a op b`, for a `b` of `a`'s type.
    pub fn with_constant(&mut self, op: Binary, a: Id, b: i64) -> Id {
        let b = self.constant(self[a].ty, b);
        self.binary(op, a, b)
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.add(Op::Select, self[then].ty, &[condition, then, otherwise])
    }

    pub fn convert(&mut self, a: Id, ty: Type) -> Id {
        self.add(Op::Convert, ty, &[a])
    }

    pub fn bitcast(&mut self, a: Id, ty: Type) -> Id {
        self.add(Op::Bitcast, ty, &[a])
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Id>) -> Id {
        let always = self.boolean(true);
        conditions.into_iter().fold(always, |all, condition| self.binary(Binary::And, all, condition))
    }

    /// What `roots` need, in an order of evaluation. It does not look into folds unless told to.
    pub fn reachable(&self, roots: &[Id], enter_folds: bool) -> Vec<Id> {
        self.reachable_through(roots, |id| enter_folds || !matches!(self[id].op, Op::Fold(_)))
    }

    /// The same, looking only into the nodes that are open.
    pub fn reachable_through(&self, roots: &[Id], is_open: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut found, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if found.insert(id) && is_open(id) {
                pending.extend(&self[id].operands);
            }
        }
        found.into_iter().collect()
    }

    /// `roots` as they are with some nodes replaced, inside folds too if told to.
    pub fn substitute(&mut self, roots: &[Id], mut replacements: HashMap<Id, Id>, enter_folds: bool) -> Vec<Id> {
        for id in self.reachable(roots, enter_folds) {
            let (Node { op, ty, operands }, facts) = self.nodes[id.0].clone();
            let is_open = enter_folds || !matches!(op, Op::Fold(_));
            if is_open && !replacements.contains_key(&id) && operands.iter().any(|id| replacements.contains_key(id)) {
                let operands: Vec<_> = operands.iter().map(|id| *replacements.get(id).unwrap_or(id)).collect();
                self.line = facts.line;
                let new = self.add(op, ty, &operands);
                if let Some(name) = &facts.name {
                    self.set_name(new, name);
                }
                replacements.insert(id, new);
            }
        }
        roots.iter().map(|id| *replacements.get(id).unwrap_or(id)).collect()
    }

    /// What `roots` compute, in words that depend on neither names, lines nor the order of the author's statements.
    pub fn describe(&self, roots: &[Id]) -> Vec<u64> {
        let mut hashes = HashMap::new();
        for id in self.reachable(roots, true) {
            let Node { op, ty, operands } = &self[id];
            let operands: Vec<u64> = operands.iter().map(|operand| hashes[operand]).collect();
            hashes.insert(id, tile_abi::fingerprint(&format!("{op:?} {ty} {operands:?}")));
        }
        roots.iter().map(|root| hashes[root]).collect()
    }

    /// The values, identities and combined totals of a fold.
    pub fn parts_of(&self, fold: Id) -> [&[Id]; 3] {
        let operands = &self[fold].operands;
        let (values, rest) = operands.split_at(operands.len() / 3);
        let (identities, combined) = rest.split_at(values.len());
        [values, identities, combined]
    }
}
