//! Expressions. They are handles into a list that lasts while one module is written, so that they can be copied and
//! combined with operators. What is known to be 0, 1, true or false leaves no trace.
//!
//! Cargo builds a macro unoptimised, so a walk borrows the list once, and allocates nothing for a node.

use crate::numbers::Class;
use std::cell::RefCell;
use std::ops;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub struct Expr(usize);

#[derive(Clone)]
pub enum Type {
    Named(&'static str),
    /// One of the module's numbers.
    Alias(Expr),
    Array(Rc<Type>, Expr),
}

impl Type {
    pub const BOOL: Self = Self::Named("bool");
    pub const I32: Self = Self::Named("i32");
    pub const U32: Self = Self::Named("u32");

    pub fn array(self, length: impl Into<Expr>) -> Self {
        Self::Array(Rc::new(self), length.into())
    }

    pub fn zero(self) -> Expr {
        Node::Construct(self, Vec::new()).into()
    }

    /// Converts one value, or puts several together.
    pub fn of(self, values: impl IntoIterator<Item = Expr>) -> Expr {
        Node::Construct(self, values.into_iter().collect()).into()
    }
}

pub(super) enum Node {
    Integer(i64),
    Bool(bool),
    /// A literal with a type, or a constant of the library.
    Literal(String),
    Name {
        name: String,
        is_uniform: bool,
    },
    Number {
        name: String,
        class: Class,
        axis: Option<Expr>,
    },
    Unary(&'static str, Expr),
    Binary(&'static str, Expr, Expr),
    Call(String, Vec<Expr>),
    /// A built-in function that is told a type.
    Generic(&'static str, Type, Vec<Expr>),
    Construct(Type, Vec<Expr>),
    Index(Expr, Expr),
    Member(Expr, &'static str),
}

thread_local! {
    static NODES: RefCell<Vec<Node>> = const { RefCell::new(Vec::new()) };
}

/// What the expressions stand for. None can be made while this is held.
#[derive(Clone, Copy)]
pub(super) struct Nodes<'a>(&'a [Node]);

pub(super) fn with_nodes<R>(read: impl FnOnce(Nodes) -> R) -> R {
    NODES.with(|nodes| read(Nodes(&nodes.borrow())))
}

impl<'a> Nodes<'a> {
    pub fn get(self, expr: Expr) -> &'a Node {
        &self.0[expr.0]
    }

    /// Visits each node of an expression, before its operands.
    pub fn walk(self, expr: Expr, visit: &mut impl FnMut(&'a Node)) {
        let node = self.get(expr);
        visit(node);
        match *node {
            Node::Integer(_) | Node::Bool(_) | Node::Literal(_) | Node::Name { .. } => {}
            Node::Number { axis: None, .. } => {}
            Node::Number { axis: Some(a), .. } | Node::Unary(_, a) | Node::Member(a, _) => self.walk(a, visit),
            Node::Binary(_, a, b) | Node::Index(a, b) => {
                self.walk(a, visit);
                self.walk(b, visit);
            }
            Node::Call(_, ref arguments) | Node::Generic(_, _, ref arguments) | Node::Construct(_, ref arguments) => {
                for &argument in arguments {
                    self.walk(argument, visit);
                }
            }
        }
    }
}

/// Ends the life of every expression.
pub(super) fn forget_all() {
    NODES.take();
}

impl From<Node> for Expr {
    fn from(node: Node) -> Self {
        NODES.with(|nodes| {
            let nodes = &mut *nodes.borrow_mut();
            nodes.push(node);
            Self(nodes.len() - 1)
        })
    }
}

impl From<i32> for Expr {
    fn from(value: i32) -> Self {
        Node::Integer(value.into()).into()
    }
}

impl From<bool> for Expr {
    fn from(value: bool) -> Self {
        Node::Bool(value).into()
    }
}

pub fn call(function: impl Into<String>, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Node::Call(function.into(), arguments.into_iter().collect()).into()
}

pub fn generic(function: &'static str, ty: Type, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Node::Generic(function, ty, arguments.into_iter().collect()).into()
}

pub fn select(condition: Expr, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
    match condition.as_bool() {
        Some(true) => then.into(),
        Some(false) => otherwise.into(),
        None => call("select", [otherwise.into(), then.into(), condition]),
    }
}

impl Expr {
    pub(super) fn read<R>(self, read: impl FnOnce(&Node) -> R) -> R {
        NODES.with(|nodes| read(&nodes.borrow().as_slice()[self.0]))
    }

    pub fn count(count: usize) -> Self {
        Node::Integer(count as i64).into()
    }

    pub fn literal(text: impl Into<String>) -> Self {
        Node::Literal(text.into()).into()
    }

    pub(crate) fn number(name: impl Into<String>, class: Class) -> Self {
        Node::Number { name: name.into(), class, axis: None }.into()
    }

    fn with_number(self, change: impl FnOnce(&mut String, &mut Class, &mut Option<Self>)) -> Self {
        let (mut name, mut class, mut axis) = self.read(|node| match node {
            Node::Number { name, class, axis } => (name.clone(), *class, *axis),
            _ => panic!("this is none of the module's numbers"),
        });
        change(&mut name, &mut class, &mut axis);
        Node::Number { name, class, axis }.into()
    }

    /// This number of one tensor or function.
    pub fn of(self, owner: &str) -> Self {
        self.with_number(|name, _, _| *name = std::mem::take(name) + "_of_" + owner)
    }

    /// This number of one axis.
    pub fn along(self, axis: impl Into<Self>) -> Self {
        let axis = axis.into();
        self.with_number(|_, _, own| *own = Some(axis))
    }

    /// The constant and the uniform of a number that has both.
    pub fn halves(self) -> [Self; 2] {
        [Class::Constant, Class::Uniform].map(|half| self.with_number(|_, class, _| *class = half))
    }

    pub fn as_bool(self) -> Option<bool> {
        self.read(|node| if let Node::Bool(value) = *node { Some(value) } else { None })
    }

    pub fn as_integer(self) -> Option<i64> {
        self.read(|node| if let Node::Integer(value) = *node { Some(value) } else { None })
    }

    /// The function that it is a call of.
    pub fn callee(self) -> Option<String> {
        self.read(|node| if let Node::Call(name, _) = node { Some(name.clone()) } else { None })
    }

    pub fn at(self, index: impl Into<Self>) -> Self {
        Node::Index(self, index.into()).into()
    }

    pub fn member(self, name: &'static str) -> Self {
        Node::Member(self, name).into()
    }

    pub fn prefixed(self, operator: &'static str) -> Self {
        Node::Unary(operator, self).into()
    }

    pub fn binary(self, operator: &'static str, other: impl Into<Self>) -> Self {
        let other = other.into();
        match (operator, self.as_integer(), other.as_integer()) {
            (_, None, None) => Node::Binary(operator, self, other).into(),
            ("+", Some(a), Some(b)) => Node::Integer(a + b).into(),
            ("-", Some(a), Some(b)) => Node::Integer(a - b).into(),
            ("*", Some(a), Some(b)) => Node::Integer(a * b).into(),
            ("/", Some(a), Some(b @ 1..)) => Node::Integer(a / b).into(),
            ("==", Some(a), Some(b)) => (a == b).into(),
            ("<", Some(a), Some(b)) => (a < b).into(),
            ("+" | "-" | "<<", _, Some(0)) | ("*" | "/", _, Some(1)) | ("*" | "/" | "%", Some(0), _) => self,
            ("+", Some(0), _) | ("*", Some(1), _) | ("*", _, Some(0)) => other,
            ("%", _, Some(1)) => 0.into(),
            _ => Node::Binary(operator, self, other).into(),
        }
    }

    pub fn eq(self, other: impl Into<Self>) -> Self {
        self.binary("==", other)
    }

    pub fn lt(self, other: impl Into<Self>) -> Self {
        self.binary("<", other)
    }

    pub fn gt(self, other: impl Into<Self>) -> Self {
        other.into().lt(self)
    }

    /// Whether it is in `0..end`.
    pub fn below(self, end: impl Into<Self>) -> Self {
        call("below", [self, end.into()])
    }

    /// These two are for what is not negative. Unsigned division is cheaper.
    pub fn quotient(self, divisor: Self) -> Self {
        if divisor.as_integer() == Some(1) { self } else { call("quotient", [self, divisor]) }
    }

    pub fn remainder(self, divisor: Self) -> Self {
        if divisor.as_integer() == Some(1) { 0.into() } else { call("remainder", [self, divisor]) }
    }

    /// The remainder by a power of two.
    pub fn low_digit(self, radix: Self) -> Self {
        if radix.as_integer() == Some(1) { 0.into() } else { self & (radix - 1) }
    }

    pub fn div_ceil(self, divisor: Self) -> Self {
        if divisor.as_integer() == Some(1) { self } else { (self + divisor - 1) / divisor }
    }

    pub fn and(self, other: Self) -> Self {
        match (self.as_bool(), other.as_bool()) {
            (Some(true), _) | (_, Some(false)) => other,
            (Some(false), _) | (_, Some(true)) => self,
            _ => self.binary("&&", other),
        }
    }

    pub fn or(self, other: Self) -> Self {
        match (self.as_bool(), other.as_bool()) {
            (Some(false), _) | (_, Some(true)) => other,
            (Some(true), _) | (_, Some(false)) => self,
            _ => self.binary("||", other),
        }
    }

    /// `other` wherever this holds.
    pub fn implies(self, other: Self) -> Self {
        (!self).or(other)
    }

    /// Whether it is sure to be the same for all threads of a workgroup.
    pub(super) fn is_uniform(self) -> bool {
        let mut varies = false;
        with_nodes(|nodes| {
            nodes.walk(self, &mut |node| varies |= matches!(node, Node::Name { is_uniform: false, .. }))
        });
        !varies
    }

    /// Whether it is as short as a name for it would be.
    pub fn is_plain(self) -> bool {
        self.read(|node| match *node {
            Node::Integer(_) | Node::Bool(_) | Node::Literal(_) | Node::Name { .. } => true,
            Node::Number { class, axis, .. } => class != Class::Either && axis.is_none(),
            _ => false,
        })
    }
}

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.as_bool().map_or_else(|| self.prefixed("!"), |value| (!value).into())
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $symbol:literal,)*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary($symbol, other)
            }
        }
    )*};
}

operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/", Rem rem "%", BitAnd bitand "&", BitOr bitor "|", Shl shl "<<",);
