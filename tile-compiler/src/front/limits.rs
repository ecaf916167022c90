//! Bounds on the compiler's time and stack, and on the size of a shader. docs/limits.md states them.

use super::value::Value;
use super::{Evaluator, Variable, refuse};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

/// Of an unrolled loop or an array.
pub const MAX_LENGTH: usize = 1024;
/// Of a nest of loops whose counts are constant. lavapipe stops a thread after 65,535 turns, and a schedule needs some of those.
const MAX_TURNS: i128 = tile_abi::MAX_TURNS as i128;
/// These two, and `MAX_COPIED`, are for a kernel's own body, and anew for each call of a function.
const MAX_STEPS: usize = 50_000;
const MAX_DEPTH: usize = 256;
/// With those of all calls, whose number may double with each level of functions.
const MAX_STEPS_IN_ALL: usize = 20_000_000;
/// A call that is deeper in its stack gets a new one.
const DEPTH_OF_CALLS: usize = 32;
const MAX_FOLDS: usize = 256;
/// In scalars, which evaluation copies.
const MAX_COPIED: usize = 4_000_000;
/// In tokens. A pair of brackets takes the stack of several.
const MAX_HEIGHT: usize = 640;
const BRACKET_HEIGHT: usize = 4;
/// Each is one level of macro expansion, of which rustc allows 128.
const MAX_CONDITIONS: usize = 64;
/// In words. Each is a constant of a module's header.
const MAX_CONSTANTS: usize = 1024;

const TOO_DEEP: &str = "this is nested too deeply: name some parts with `let`";

/// What evaluation has used up.
#[derive(Default)]
pub struct Spent {
    steps: usize,
    depth: usize,
    pub copied: usize,
    steps_in_all: usize,
    /// The depth of the callers that are on this stack.
    below: usize,
}

impl Spent {
    /// A number that no other call gives.
    pub fn unique(&mut self) -> usize {
        self.steps_in_all += 1;
        self.steps_in_all
    }
}

impl<'a> Evaluator<'a, '_> {
    /// Takes one step, one level deeper.
    pub(super) fn nested(
        &mut self,
        tokens: &dyn ToTokens,
        run: impl FnOnce(&mut Self) -> super::Flow<Value<'a>>,
    ) -> super::Flow<Value<'a>> {
        self.spent.steps += 1;
        self.spent.steps_in_all += 1;
        if self.spent.steps_in_all > MAX_STEPS_IN_ALL {
            return refuse(tokens, "this is too long with each function in place of its calls: make them in a loop");
        } else if self.spent.steps > MAX_STEPS || self.spent.copied > MAX_COPIED {
            return refuse(tokens, "this kernel is too long with its loops unrolled: use windows or a reduction");
        } else if self.spent.depth >= MAX_DEPTH {
            return refuse(tokens, TOO_DEEP);
        }
        self.spent.depth += 1;
        let value = run(self);
        self.spent.depth -= 1;
        let (size, value) = value.map(|value| (value.size(), value))?;
        self.spent.copied += size;
        if size > 4 * MAX_LENGTH {
            return refuse(tokens, "this value has too many parts to keep in registers: pass it as a tensor");
        } else if self.graph.folds > MAX_FOLDS {
            let fix = "split it, or use `taps()` in place of many `at`";
            return refuse(tokens, format_args!("a kernel has at most {MAX_FOLDS} reductions and single taps: {fix}"));
        }
        Ok(value)
    }

    /// Runs the body of a function, which has the limits to itself.
    pub(super) fn with_own_limits(
        &mut self,
        run: impl FnOnce(&mut Self) -> super::Flow<Value<'a>>,
    ) -> super::Flow<Value<'a>> {
        let own = Spent { steps_in_all: self.spent.steps_in_all, ..Spent::default() };
        let caller = std::mem::replace(&mut self.spent, own);
        let value = match caller.below + caller.depth {
            below @ 0..=DEPTH_OF_CALLS => {
                self.spent.below = below;
                run(self)
            }
            below => self.on_new_stack(below, run),
        };
        // After an error, `is_exhausted` asks what the function spent.
        self.spent = match value {
            Ok(_) => Spent { steps_in_all: self.spent.steps_in_all, ..caller },
            Err(_) => Spent { depth: caller.depth, ..self.spent },
        };
        value
    }

    /// Where there is none to be had, the `depth` of this one counts toward the limit.
    fn on_new_stack<T>(&mut self, depth: usize, run: impl FnOnce(&mut Self) -> T) -> T {
        #[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", unix)))]
        if let Ok(stack) = corosensei::stack::DefaultStack::new(8 << 20) {
            return corosensei::on_stack(stack, || run(self));
        }
        self.spent.depth = depth;
        run(self)
    }

    /// Whether the body is too long, with the loops that were unrolled.
    pub(super) fn is_exhausted(&self) -> bool {
        let Spent { steps, copied, steps_in_all, .. } = self.spent;
        steps > MAX_STEPS || copied > MAX_COPIED || steps_in_all > MAX_STEPS_IN_ALL || self.graph.folds > MAX_FOLDS
    }

    pub(super) fn count_copy_of_variables(&mut self) {
        let size = |variable: &Variable| variable.value.as_ref().map_or(1, Value::size);
        self.spent.copied += self.state.variables.iter().map(size).sum::<usize>();
    }
}

pub fn check_length(length: i128, tokens: &dyn ToTokens) -> syn::Result<usize> {
    let fix = "pass a tensor, or write the range in the `for` itself";
    match usize::try_from(length.max(0)) {
        Ok(length @ 0..=MAX_LENGTH) => Ok(length),
        _ => refuse(tokens, format_args!("arrays, and ranges used as arrays, hold at most {MAX_LENGTH} items: {fix}")),
    }
}

pub fn check_turns(turns: i128, tokens: &dyn ToTokens) -> syn::Result<()> {
    if turns <= MAX_TURNS {
        return Ok(());
    }
    let (limit, fix) = ("a loop and the loops around it take at most", "use a reduction, or launch more than once");
    refuse(tokens, format_args!("{limit} {MAX_TURNS} turns together, and this makes {turns}: {fix}"))
}

pub fn check_constants(count: usize, tokens: &dyn ToTokens) -> syn::Result<()> {
    if count <= MAX_CONSTANTS {
        return Ok(());
    }
    refuse(tokens, format_args!("a function reads at most {MAX_CONSTANTS} constants from outside: pass a tensor"))
}

pub fn check_conditions(count: usize, last: &TokenStream) -> syn::Result<()> {
    if count <= MAX_CONDITIONS {
        return Ok(());
    }
    let fix = "move some into a `#[tile_fn]`";
    refuse(last, format_args!("a function has at most {MAX_CONDITIONS} different `cfg` conditions: {fix}"))
}

/// Refuses tokens whose syntax tree would be too tall to parse, walk or drop by recursion.
pub fn check_height(tokens: &TokenStream) -> syn::Result<()> {
    height(tokens.clone(), 0).map(drop)
}

/// An upper bound: each token of an expression may be a level above all that the expression holds.
fn height(tokens: TokenStream, above: usize) -> syn::Result<usize> {
    // `open` counts the `|` and `<` so far, within which a comma need not end an expression.
    let (mut tallest, mut length, mut inner, mut open, mut may_end) = (0, 0, 0, 0, false);
    for token in tokens {
        let punct = if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' };
        let starts_anew = match &token {
            TokenTree::Ident(word) => word != "else" && word != "as",
            TokenTree::Literal(_) => true,
            _ => punct == '#',
        };
        open = if punct == ';' { 0 } else { open + usize::from(matches!(punct, '|' | '<')) };
        if matches!(punct, ';' | ',') || (may_end && starts_anew) {
            (length, inner) = (2 * open, 0);
        }
        length += 1;
        if above + length + inner > MAX_HEIGHT {
            return Err(syn::Error::new(token.span(), TOO_DEEP));
        }
        may_end = false;
        if let TokenTree::Group(group) = &token {
            inner = inner.max(BRACKET_HEIGHT + height(group.stream(), above + length + BRACKET_HEIGHT)?);
            may_end = matches!(group.delimiter(), Delimiter::Brace | Delimiter::Bracket);
        }
        tallest = tallest.max(length + inner);
    }
    Ok(tallest)
}
