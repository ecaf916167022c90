//! Expressions. They are handles into a list that lasts while one module is written, so that they can be copied and
//! combined with operators. What is known to be 0, 1, true or false leaves no trace.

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
    static NODES: RefCell<Vec<Rc<Node>>> = const { RefCell::new(Vec::new()) };
}

/// Ends the life of every expression.
pub(super) fn forget_all() {
    NODES.take();
}

impl From<Node> for Expr {
    fn from(node: Node) -> Self {
        NODES.with_borrow_mut(|nodes| {
            nodes.push(Rc::new(node));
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
    pub(super) fn node(self) -> Rc<Node> {
        NODES.with_borrow(|nodes| nodes[self.0].clone())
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
        let Node::Number { name, class, axis } = &*self.node() else { panic!("this is none of the module's numbers") };
        let (mut name, mut class, mut axis) = (name.clone(), *class, *axis);
        change(&mut name, &mut class, &mut axis);
        Node::Number { name, class, axis }.into()
    }

    /// This number of one tensor or function.
    pub fn of(self, owner: &str) -> Self {
        self.with_number(|name, _, _| *name = format!("{name}_of_{owner}"))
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
        if let Node::Bool(value) = *self.node() { Some(value) } else { None }
    }

    pub fn as_integer(self) -> Option<i64> {
        if let Node::Integer(value) = *self.node() { Some(value) } else { None }
    }

    /// The function that it is a call of.
    pub fn callee(self) -> Option<String> {
        if let Node::Call(name, _) = &*self.node() { Some(name.clone()) } else { None }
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

    pub(super) fn operands(self) -> Vec<Self> {
        match &*self.node() {
            Node::Integer(_) | Node::Bool(_) | Node::Literal(_) | Node::Name { .. } => Vec::new(),
            Node::Number { axis, .. } => Vec::from_iter(*axis),
            Node::Unary(_, a) | Node::Member(a, _) => vec![*a],
            Node::Binary(_, a, b) | Node::Index(a, b) => vec![*a, *b],
            Node::Call(_, arguments) | Node::Generic(_, _, arguments) | Node::Construct(_, arguments) => {
                arguments.clone()
            }
        }
    }

    /// Whether it is sure to be the same for all threads of a workgroup.
    pub(super) fn is_uniform(self) -> bool {
        match *self.node() {
            Node::Name { is_uniform, .. } => is_uniform,
            _ => self.operands().into_iter().all(Self::is_uniform),
        }
    }

    /// Whether it is as short as a name for it would be.
    pub fn is_plain(self) -> bool {
        match *self.node() {
            Node::Integer(_) | Node::Bool(_) | Node::Literal(_) | Node::Name { .. } => true,
            Node::Number { class, axis, .. } => class != Class::Either && axis.is_none(),
            _ => false,
        }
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
