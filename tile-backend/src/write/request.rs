//! Loads that are started together, some time before their values are needed.
//!
//! A driver moves a load of an input down to its first use, even into the next turn of a loop, and then waits for it
//! there. A branch that it cannot see through holds them in place.

use super::block::Workgroup;
use super::factor::Factor;
use super::patch::Corner;
use crate::launch::blocks::Length;
use crate::loops::{Builder, Expr, Type};

/// A thread's patches of one factor.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    group: Workgroup<'a>,
    factor: Factor,
    count: Expr,
    corners: Expr,
    moves: Expr,
    words: Expr,
}

impl<'a> Request<'a> {
    /// `corner` gives the position and the depth of each of `count` patches.
    pub fn new(
        b: &mut Builder,
        group: Workgroup<'a>,
        (factor, count): (Factor, Expr),
        corner: impl FnOnce(&mut Builder, Expr) -> [Expr; 2],
    ) -> Self {
        let [moves, words] = factor.load_types(b, group.w);
        let [corners, moves, words] = [("corners", Type::I32.array(2)), ("moves", moves), ("words", words)]
            .map(|(name, ty)| b.var(&format!("{}_{name}", factor.name), ty.array(count).zero()));
        let request = Self { group, factor, count, corners, moves, words };
        b.each("p", count, |b, p| {
            let corner = corner(b, p);
            b.assign(corners.at(p), Type::I32.array(2).of(corner));
            let own = factor.moves(b, group.w, request.corner(p));
            b.assign(moves.at(p), own);
        });
        request
    }

    fn corner(self, p: Expr) -> Corner {
        [self.group.batch, self.corners.at(p).at(0), self.corners.at(p).at(1)]
    }

    /// Starts the loads of some requests. With `branches`, none is made if the first, which is for a round from `depth` on,
    /// is past the end.
    pub fn start(b: &mut Builder, requests: &[Self], depth: Expr, branches: Expr) {
        b.when(branches.implies(depth.lt(Length::count().of(requests[0].factor.depth.name()))), |b| {
            for request in requests {
                b.each("p", request.count, |b, p| {
                    let words = request.factor.words(b, request.group.w, request.moves.at(p));
                    b.assign(request.words.at(p), words);
                });
            }
        });
    }

    /// Gives `take` the number of each patch, and the bits of its values.
    pub fn receive(self, b: &mut Builder, take: impl FnOnce(&mut Builder, Expr, Expr)) {
        b.each("p", self.count, |b, p| {
            let values = self.factor.values(b, self.group.w, self.corner(p), self.words.at(p), None);
            take(b, p, values);
        });
    }
}
