//! Reductions of transposed windows. Their taps are found by going over the forward windows.

use super::super::choice::{Choose, indices};
use super::super::kernel::{Generator, Param};
use super::super::lane::{Lane, Type};
use super::super::layout::{Axis, Geometry, Tap};
use super::super::scalar::binary_text;
use super::super::tile::{Shape, Tile, dims_of, index_of};
use super::{Argument, Window};
use std::collections::HashMap;

impl Generator {
    pub(super) fn transposed_pooling(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        let (window, forward) = self.transposed_window(shape)?;
        let from = if ty == Type::Bool || self.rng.one_in(4) { self.rng.pick(Type::NUMBERS) } else { ty };
        let mut windows = self.open(&window, from)?;
        if self.rng.one_in(3) {
            let padded = self.rng.bool();
            let counts = window.each(|_, tap| {
                let taps = forward.taps(&tap.place.map(|index| index as usize));
                Some(Lane::I32(taps.iter().filter(|tap| forward.is_inside(tap, padded)).count() as i32).cast(from))
            });
            let text =
                format!("{}.{}window_count().cast::<{from}>()", windows.text, if padded { "padded_" } else { "" });
            let text = binary_text("-", &windows.text, &text);
            windows = windows.zip(&counts, text, from, |a, b| a.binary("-", b));
        }
        for _ in 0..self.rng.pick(&[0, 1, 1, 2]) {
            windows = self.changed(&window, windows, from, depth)?;
        }
        let groups = windows.groups(&window);
        Some(match self.rng.pick(&["sum", "sum", "sum", "max", "min", "reduce"]) {
            "reduce" => self.fold_custom(ty, &groups),
            name => self.fold_built_in(name, &groups),
        })
    }

    /// With the geometry of the forward windows.
    fn transposed_window(&mut self, shape: &Shape) -> Option<(Window, Geometry)> {
        let shape: Shape = dims_of(shape).map(Some).collect();
        let gives = |param: &Param, axis| {
            param.shape.as_ref().is_some_and(|own| own.contains(axis))
                && !matches!(param.argument, Argument::OptionalInput(..))
        };
        if shape.is_empty() || !shape.iter().all(|axis| self.params.iter().any(|param| gives(param, axis))) {
            return None;
        }
        let extents = Vec::from_iter(shape.iter().map(|&axis| self.extent(axis)));
        let slides = Vec::from_iter(dims_of(&shape).map(|dim| self.dims[dim].factors.len() == 1));
        let forward = Geometry::over(&mut self.rng, &extents, &slides);
        let (border, mut holders) =
            (self.rng.pick(&["", "", "", "Clamp", "Reflect", "Wrap"]), HashMap::<_, Vec<_>>::new());
        for window in indices(&forward.each(|axis| axis.outputs)) {
            for tap in forward.taps(&window) {
                let Some(element) = forward.source(&tap, border) else { continue };
                holders.entry(element).or_default().push(Tap { place: window.map(|index| index as i64), ..tap });
            }
        }
        let points = self.points(&shape).into_iter();
        let outputs =
            points.map(|point| (point, holders.remove(&index_of(&shape, &point)).unwrap_or_default())).collect();
        let exchanged = forward.axes.iter().map(|&axis| Axis { inputs: axis.outputs, outputs: axis.inputs, ..axis });
        let geometry = Geometry { axes: exchanged.collect(), ..forward.clone() };
        let param = Some(self.add_param(format!("Window<{}>", self.show(&shape)), Argument::Geometry(forward.clone())));
        Some((Window { param, radii: None, shape, geometry, outputs, transposed: Some(border) }, forward))
    }
}
