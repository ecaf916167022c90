//! What is left to do at run time: scalars, vectors and cooperative matrices that are each given one value, under
//! structured control.

use foldhash::HashMap;
use naga::{BinaryOperator, CooperativeRole, CooperativeSize, GlobalVariable, Handle, Scalar, UnaryOperator};
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// 1 for a scalar.
    pub lanes: u8,
    /// For a square cooperative matrix.
    pub matrix: Option<(CooperativeSize, CooperativeRole)>,
}

impl Type {
    pub const BOOL: Self = Self::of(Scalar::BOOL);

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1, matrix: None }
    }

    pub fn is_word(self) -> bool {
        matches!(self.scalar, Scalar::I32 | Scalar::U32)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub operands: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a scalar.
    Literal(u32),
    ZeroMatrix,
    /// A parameter of the entry point.
    Input(usize),
    /// A word of the uniform buffer.
    Uniform(usize),
    /// Changed by [`Statement::Assign`]. Only what follows the last of those uses it as an operand.
    Variable,
    /// What a variable holds at the top of a loop.
    Snapshot,
    /// The operands are indices.
    Load(Handle<GlobalVariable>),
    AtomicLoad(Handle<GlobalVariable>),
    /// Changes memory through the function that it names, and is what was there. The operands are indices, and then a value.
    Atomic(Handle<GlobalVariable>, &'static str),
    /// Through the function that it names. The operands are indices, and then the stride.
    MatrixLoad(Handle<GlobalVariable>, &'static str),
    /// A function that a whole subgroup calls together.
    Collective(&'static str),
    Compose,
    Extract(u8),
    Unary(UnaryOperator),
    Binary(BinaryOperator),
    /// The operands are in WGSL's order.
    Select,
    Convert,
    Bitcast,
    BuiltIn(&'static str),
}

impl Op {
    /// Whether it is in scope everywhere, with no statement of its own.
    pub fn is_global(self) -> bool {
        matches!(self, Self::Literal(_) | Self::ZeroMatrix | Self::Input(_) | Self::Uniform(_))
    }

    /// Whether it can be computed anywhere that its operands can.
    pub fn is_pure(self) -> bool {
        let reads = matches!(self, Self::Load(_) | Self::AtomicLoad(_) | Self::MatrixLoad(..));
        !reads && !matches!(self, Self::Variable | Self::Snapshot | Self::Collective(_) | Self::Atomic(..))
    }
}

pub enum Statement {
    Let(Id),
    Declare { variable: Id, value: Id },
    Assign { variable: Id, value: Id },
    Store { global: Handle<GlobalVariable>, indices: Vec<Id>, value: Id, through: Through },
    Barrier(naga::Barrier),
    If { condition: Id, accept: Block, reject: Block },
    Loop(Block),
    Break,
    Return,
}

/// The function that makes a store.
#[derive(Clone, Copy)]
pub enum Through {
    Assignment,
    Atomic,
    Texture,
    Matrix { function: &'static str, stride: Id },
}

impl Statement {
    /// The values that it needs, without those of the statements inside it.
    pub fn operands(&self, program: &Program) -> Vec<Id> {
        match self {
            Self::Let(id) => program[*id].operands.clone(),
            Self::Declare { value, .. } | Self::Assign { value, .. } | Self::If { condition: value, .. } => {
                vec![*value]
            }
            Self::Store { indices, value, through: Through::Matrix { stride, .. }, .. } => {
                [&indices[..], &[*value, *stride]].concat()
            }
            Self::Store { indices, value, .. } => [&indices[..], &[*value]].concat(),
            Self::Loop(_) | Self::Barrier(_) | Self::Break | Self::Return => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If { accept, reject, .. } => vec![accept, reject],
            Self::Loop(body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If { accept, reject, .. } => vec![accept, reject],
            Self::Loop(body) => vec![body],
            _ => Vec::new(),
        }
    }
}

pub type Block = Vec<Statement>;

#[derive(Default)]
pub struct Program<'a> {
    nodes: Vec<Node>,
    /// What the source first called each node.
    pub names: Vec<Option<&'a str>>,
    in_scope: Vec<bool>,
    low_zeros: Vec<u32>,
    known: HashMap<Node, Id>,
    /// The block that is being written, and in the end the entry point's.
    pub block: Block,
    pub is_for_fxc: bool,
}

impl Index<Id> for Program<'_> {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Program<'_> {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// A node that equals no other.
    pub fn unique(&mut self, node: Node) -> Id {
        let id = Id(self.nodes.len());
        if !node.op.is_global() && node.op != Op::Variable {
            self.block.push(Statement::Let(id));
        }
        self.low_zeros.push(self.count_low_zeros(&node));
        self.nodes.push(node);
        self.names.push(None);
        self.in_scope.push(true);
        id
    }

    /// How many of an integer's lowest bits are sure to be 0.
    pub fn low_zeros(&self, id: Id) -> u32 {
        self.low_zeros[id.0]
    }

    fn count_low_zeros(&self, node: &Node) -> u32 {
        let of = |operand: usize| self.low_zeros(node.operands[operand]);
        match node.op {
            _ if !node.ty.is_word() || node.ty.lanes > 1 => 0,
            Op::Literal(bits) => bits.trailing_zeros(),
            Op::Binary(BinaryOperator::Add) => of(0).min(of(1)),
            Op::Binary(BinaryOperator::Multiply) => (of(0) + of(1)).min(u32::BITS),
            Op::Binary(BinaryOperator::And) => of(0).max(of(1)),
            _ => 0,
        }
    }

    /// An equal node that is in scope, or else a new one.
    pub fn shared(&mut self, node: Node) -> Id {
        self.known.get(&node).copied().filter(|&id| self.is_in_scope(id)).unwrap_or_else(|| {
            let id = self.unique(node.clone());
            self.known.insert(node, id);
            id
        })
    }

    pub fn declare(&mut self, value: Id) -> Id {
        let variable = self.unique(Node { op: Op::Variable, ty: self[value].ty, operands: Vec::new() });
        self.block.push(Statement::Declare { variable, value });
        variable
    }

    pub fn is_in_scope(&self, id: Id) -> bool {
        self.in_scope[id.0]
    }

    /// Ends the block that is being written, and goes on with `outer`.
    pub fn close(&mut self, outer: Block) -> Block {
        let block = std::mem::replace(&mut self.block, outer);
        self.set_scope(&block, false);
        block
    }

    /// Puts the statements of a closed block into the one that is being written.
    pub fn splice(&mut self, block: Block) {
        self.set_scope(&block, true);
        self.block.extend(block);
    }

    fn set_scope(&mut self, block: &Block, in_scope: bool) {
        for statement in block {
            if let Statement::Let(id) | Statement::Declare { variable: id, .. } = statement {
                self.in_scope[id.0] = in_scope;
            }
        }
    }
}
