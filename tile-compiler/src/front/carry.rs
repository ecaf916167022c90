//! What a loop carries from turn to turn: the scalars of the variables that it assigns.

use super::arrays::changes_receiver;
use super::operators::assigns;
use super::shape;
use super::value::Value;
use crate::ir::Dims;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// The variables that an expression itself changes, in whole or in part.
pub fn assigned_by(expression: &Expr) -> Vec<syn::ExprPath> {
    match expression {
        Expr::Assign(assignment) => variables_of(&assignment.left),
        Expr::Binary(binary) if assigns(&binary.op) => variables_of(&binary.left),
        Expr::MethodCall(call) if changes_receiver(&call.method) => variables_of(&call.receiver),
        _ => Vec::new(),
    }
}

fn variables_of(place: &Expr) -> Vec<syn::ExprPath> {
    match place {
        Expr::Path(name) => vec![name.clone()],
        Expr::Field(syn::ExprField { base: whole, .. })
        | Expr::Index(syn::ExprIndex { expr: whole, .. })
        | Expr::Paren(syn::ExprParen { expr: whole, .. }) => variables_of(whole),
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().flat_map(variables_of).collect()
        }
        _ => Vec::new(),
    }
}

/// The names that anything in a block assigns, but for its closures, which have only their own variables to change.
pub fn assigned_in(block: &syn::Block) -> Vec<syn::Ident> {
    struct Names(Vec<syn::Ident>);

    impl VisitMut for Names {
        fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}

        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            self.0.extend(assigned_by(expression).iter().filter_map(|name| name.path.get_ident()).cloned());
            visit_mut::visit_expr_mut(self, expression);
        }
    }

    let mut names = Names(Vec::new());
    names.visit_block_mut(&mut block.clone());
    names.0
}

/// A lane or a literal, and the dimensions of the tile that it is in.
pub type Scalar<'a> = (Value<'a>, Dims);

impl<'a> Value<'a> {
    /// All that can differ between two values of its type, or else a part that is no matter of scalars.
    /// An `Option` that has only ever been `None` has no type to its content, and no scalars. Each tile has the
    /// dimensions `batch` too.
    pub fn scalars(&self, batch: Dims) -> Result<Vec<Scalar<'a>>, &Self> {
        let flag = |id| vec![(Self::Lane(id), Dims::default())];
        Ok(match self {
            Self::Lane(_) | Self::Literal(_) | Self::Narrow(..) | Self::Outside(_) | Self::Enum(_) => {
                vec![(self.clone(), Dims::default())]
            }
            Self::Tuple(items) | Self::Array(items) | Self::Struct(_, items) => {
                items.iter().map(|item| item.scalars(batch)).collect::<Result<Vec<_>, _>>()?.concat()
            }
            Self::Tile(lane, shape) => {
                lane.scalars(batch)?.into_iter().map(|(it, _)| (it, shape::dims(shape).with(batch))).collect()
            }
            Self::Nan(propagates) => flag(*propagates),
            Self::Option(_, None) => Vec::new(),
            Self::Option(set, Some(content)) => [flag(*set), content.scalars(batch)?].concat(),
            _ => return Err(self),
        })
    }

    /// The same with other scalars, in the order of [`Self::scalars`].
    pub fn with_scalars(&self, scalars: &mut dyn Iterator<Item = Self>) -> Self {
        let flag = |scalar| if let Some(Self::Lane(id)) = scalar { id } else { unreachable!("a flag is a `bool`") };
        match self {
            Self::Lane(_) | Self::Literal(_) | Self::Narrow(..) | Self::Outside(_) | Self::Enum(_) => {
                scalars.next().expect("there is one for each scalar")
            }
            Self::Tuple(items) => Self::Tuple(items.iter().map(|item| item.with_scalars(scalars)).collect()),
            Self::Array(items) => Self::Array(items.iter().map(|item| item.with_scalars(scalars)).collect()),
            Self::Struct(layout, fields) => {
                Self::Struct(layout.clone(), fields.iter().map(|field| field.with_scalars(scalars)).collect())
            }
            Self::Tile(lane, shape) => Self::Tile(Box::new(lane.with_scalars(scalars)), shape.clone()),
            Self::Nan(_) => Self::Nan(flag(scalars.next())),
            Self::Option(_, Some(content)) => {
                Self::Option(flag(scalars.next()), Some(Box::new(content.with_scalars(scalars))))
            }
            _ => self.clone(),
        }
    }
}
