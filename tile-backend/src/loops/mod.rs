//! The loop IR: what one thread does, as statements over expressions.
//!
//! - The only loop is [`Statement::For`], whose counter cannot be assigned and whose count is a literal or arithmetic on
//!   the module's numbers, or for a checked loop a value that is cut to the limit. So every loop ends, and `cost` can
//!   say after how many turns.
//! - A barrier or a shuffle stands only under control that is the same for all threads that it joins. The [`Builder`]
//!   sees to that.
//! - A vector's component is assigned only at a constant index, by [`Builder::fill`].
//! - There is no recursion: a function is complete before it can be called.
//!
//! `print` is the only place that spells WGSL, but for the plain functions of the `library` and of `ports`.

mod builder;
mod cost;
mod expr;
mod library;
mod ports;
mod print;

pub use builder::Builder;
pub use expr::{Expr, Type, call, generic, select};
pub use library::operations_of;
pub use ports::Port;
pub use print::Printed;

enum Statement {
    Let(Expr, Expr),
    Var(Expr, Expr),
    /// A variable with no value yet.
    Declare(Expr, Type),
    /// With the operator of `+=` and its like, if any.
    Assign(Expr, &'static str, Expr),
    /// Assignments to the components of one vector.
    Fill(Vec<(Expr, Expr)>),
    Call(Expr),
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
    },
    For {
        counter: Expr,
        from: i64,
        to: Expr,
        is_unrolled: bool,
        body: Block,
    },
    Break,
    Return(Option<Expr>),
    Comment(String),
    /// Stands for this many of the author's operations, and prints as nothing.
    Work(usize),
    /// Likewise for turns, in a module that is simplified.
    Turns(Expr),
}

type Block = Vec<Statement>;

struct Function {
    name: String,
    /// With the built-in that each is, for the entry point.
    parameters: Vec<(Expr, Type, Option<&'static str>)>,
    result: Option<Type>,
    body: Block,
}

enum Global {
    Storage {
        name: String,
        binding: usize,
        element: Type,
        is_written: bool,
        port: Option<Port>,
    },
    /// `words` is the size of an element.
    Workgroup {
        name: String,
        element: Type,
        words: Expr,
        length: Expr,
    },
}
