//! Products that wait to be used, so that the sums of one can be taken all at once and as a matrix product.

use super::lane::{Lane, Number};
use crate::cpu::{Factors, Handle, Node, Slides};
use std::cell::OnceCell;
use std::rc::Rc;

/// What a tile or a set of windows holds in place of a node, if it is a product or a sum of products.
struct Products<V: Lane> {
    factors: Factors<V>,
    /// Known where the lanes are known to be numbers.
    compute: fn(&Factors<V>) -> Node<V>,
    value: OnceCell<Node<V>>,
}

/// The lanes of a tile, or the taps of windows.
pub(super) fn node_of<V: Lane>(handle: Handle) -> Node<V> {
    match handle.get_if::<Rc<Products<V>>>() {
        Some(products) => products.value.get_or_init(|| (products.compute)(&products.factors)).clone(),
        None => handle.get(),
    }
}

pub(super) fn multiply<V: Number>(a: Handle, b: Handle) -> Handle {
    wait::<V>(Factors { nodes: [a, b].map(node_of), window: None, summed: Vec::new() })
}

/// The sum of each window, if its taps are products.
pub(super) fn sum_taps<V: Number>(taps: Handle, slides: Slides, skips: bool) -> Option<Handle> {
    let products = taps.get_if::<Rc<Products<V>>>()?;
    Some(wait(Factors { window: Some((slides, skips)), ..products.factors.clone() }))
}

/// The sum of a tile along a slot, if that is best taken from its factors.
pub(super) fn sum_along<V: Number>(tile: Handle, slot: usize) -> Option<Handle> {
    let products = tile.get_if::<Rc<Products<V>>>()?;
    let mut factors = products.factors.clone();
    // The sum of a matrix product along its rows or columns is cheaper from the product.
    let is_finished = factors.summed.iter().any(|&summed| factors.share(summed))
        && (!factors.share(slot) || products.value.get().is_some());
    // A tile can be repeated along a dimension that it was summed along.
    if is_finished || factors.summed.contains(&slot) {
        return None;
    }
    factors.summed.push(slot);
    Some(wait(factors))
}

fn wait<V: Number>(factors: Factors<V>) -> Handle {
    Handle::new(Rc::new(Products { factors, compute, value: OnceCell::new() }))
}

fn compute<V: Number>(factors: &Factors<V>) -> Node<V> {
    factors.as_matrix_product().unwrap_or_else(|| factors.lane_by_lane(V::times, V::plus))
}
