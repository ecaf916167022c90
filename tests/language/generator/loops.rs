//! Loops that carry tiles. Each step of a body is a function, which gives its text once and its lanes at each turn.

use super::choice::Choose;
use super::kernel::Generator;
use super::lane::{Lane, Type};
use super::scalar::Code;
use super::statement::LONG_LOOP;
use super::tile::{Shape, Tile, dims_of, is_within};

/// The scalars that a body sees: one that is carried, and the counter of each loop.
const SCALARS: [(&str, Type); 3] = [("n", Type::I32), ("i", Type::I32), ("j", Type::I32)];
/// The lanes of a tile that leave time for a loop, and for a loop inside that.
const MOST_LANES: [usize; 2] = [4000, 600];

/// The tiles that a loop carries, and the values of [`SCALARS`].
struct State {
    tiles: Vec<Tile>,
    scalars: [Lane; 3],
}

type Operand = Box<dyn Fn(&Generator, &State) -> Tile>;

enum Step {
    /// The tile, by number, and its new value.
    Tile(usize, Operand),
    Scalar(Code),
    Exit {
        condition: Code,
        breaks: bool,
    },
    Loop {
        counter: usize,
        /// Its text, and its value.
        turns: (String, i32),
        is_while: bool,
        body: Vec<Step>,
    },
}

impl Generator {
    pub fn tile_loop(&mut self, ty: Type, shape: &Shape, depth: usize) -> Option<Tile> {
        // Few floats stay exact for many turns.
        let ty =
            if ty == Type::Bool || self.rng.bool() { self.rng.pick(&[Type::I32, Type::U32, Type::I64]) } else { ty };
        let mut shapes = vec![shape.clone()];
        for _ in 0..self.rng.pick(&[0, 1, 1, 2]) {
            let is_kept = |&dim: &usize| (shape.contains(&Some(dim)) || self.dims[dim].whole) && !self.rng.one_in(3);
            shapes.push((0..self.dims.len()).filter(is_kept).map(Some).collect());
        }
        let lanes = shapes.iter().map(|shape| self.lanes(shape)).max()?;
        let levels = MOST_LANES.iter().filter(|&&most| most >= lanes).count().checked_sub(1)?;
        let mut state = State { tiles: Vec::new(), scalars: [Lane::I32(0); 3] };
        for (index, shape) in shapes.iter().enumerate() {
            let (tile, name) = (self.tile(ty, shape, if index == 0 { depth } else { 0 }), self.fresh_name());
            self.statements.push(format!("let mut {name} = {};", tile.text));
            state.tiles.push(tile.with_text(name));
        }
        let whole = self.loop_step(&state.tiles, 1, levels);
        self.statements.push(format!("let mut n = 0_i32;\n    {}", self.text_of(&whole, &state)));
        self.run(&[whole], &mut state, 0)?;
        let is_exact = |tile: &&Tile| tile.is_nearly_exact();
        self.tiles.extend(state.tiles.iter().filter(is_exact).cloned());
        let total = self.term(&state.tiles, 0)(self, &state);
        Some(self.binary("+", &state.tiles[0], &total, ty, shape))
    }

    /// `levels` is how many more loops may be inside it.
    fn loop_step(&mut self, tiles: &[Tile], counter: usize, levels: usize) -> Step {
        let turns = if self.rng.one_in(5) { self.rng.i32(0..4) } else { self.rng.i32(LONG_LOOP) };
        let turns = match self.rng.one_in(3).then(|| self.scalar(Type::I32)) {
            Some((text, Lane::I32(value))) => (format!("({text} % 4 + 2)"), value % 4 + 2),
            _ => (format!("{turns}_i32"), turns),
        };
        let mut body = vec![self.tile_step(tiles, 0, counter)];
        for _ in 0..self.rng.usize(1..=4) {
            let code = |this: &mut Self, ty| this.scalar_code(&SCALARS[..=counter], |writer| writer.expression(ty, 1));
            body.push(match (self.rng.u8(..8), self.rng.usize(..tiles.len())) {
                (0 | 1, _) => Step::Exit { condition: code(self, Type::Bool), breaks: self.rng.bool() },
                (2, _) => Step::Scalar(code(self, Type::I32)),
                (3 | 4, _) if levels > 0 => self.loop_step(tiles, counter + 1, levels - 1),
                (_, target) => self.tile_step(tiles, target, counter),
            });
        }
        self.rng.shuffle(&mut body);
        Step::Loop { counter, turns, is_while: self.rng.one_in(4), body }
    }

    fn tile_step(&mut self, tiles: &[Tile], target: usize, counter: usize) -> Step {
        let Tile { ty, shape, .. } = tiles[target].clone();
        let operand: Operand = match self.rng.u8(..8) {
            0 => {
                let may_loop = counter == 1 && self.lanes(&shape) <= MOST_LANES[1];
                let body = self.scalar_code(&[&SCALARS[..=counter], &[("v", ty)]].concat(), |writer| match may_loop {
                    true => writer.function_body(ty, 0),
                    false => writer.expression(ty, 1),
                });
                Box::new(move |this, State { tiles, scalars }| {
                    let (tile, values) = (&tiles[target], [&this.values, &scalars[..=counter]].concat());
                    tile.map(format!("{}.map(|v| {})", tile.text, body.text), ty, |lane| {
                        body.evaluate(&values, &[lane])
                    })
                })
            }
            1 => {
                let index = self.rng.usize(..=counter);
                let text = format!("({} as {ty})", SCALARS[index].0);
                Box::new(move |this, state| this.tabulate(text.clone(), ty, &vec![], |_| state.scalars[index].cast(ty)))
            }
            2 if let Some(pooled) = self.pooling_with(ty, &shape) => {
                Box::new(move |this, state| pooled(this, &state.tiles[target]))
            }
            _ => self.term(tiles, target),
        };
        let op =
            self.rng.pick(if ty == Type::F32 { &["+", "-", "maximum"][..] } else { &["+", "+", "-", "^", "minimum"] });
        Step::Tile(
            target,
            Box::new(move |this, state| this.binary(op, &state.tiles[target], &operand(this, state), ty, &shape)),
        )
    }

    /// One of the tiles in the shape of another, reduced along the dimensions that that lacks, and perhaps one more.
    fn term(&mut self, tiles: &[Tile], target: usize) -> Operand {
        let shape = tiles[target].shape.clone();
        let fits =
            |tile: &Tile| dims_of(&tile.shape).all(|dim| self.dims[dim].whole || is_within(&[Some(dim)], &shape));
        let source = self.rng.any((0..tiles.len()).filter(|&index| fits(&tiles[index]))).unwrap_or(target);
        let mut folds = Vec::new();
        for dim in dims_of(&tiles[source].shape).filter(|&dim| self.dims[dim].whole) {
            if !shape.contains(&Some(dim)) || !self.rng.one_in(3) {
                folds.push((dim, self.rng.pick(&["sum", "sum", "max", "min"])));
            }
        }
        Box::new(move |this, state| {
            let fold = |tile, &(dim, name): &(usize, &str)| this.fold_built_in(name, &this.along(&tile, dim));
            this.reshaped(folds.iter().fold(state.tiles[source].clone(), fold), &shape)
        })
    }

    fn text_of(&self, step: &Step, state: &State) -> String {
        match step {
            Step::Tile(target, value) => format!("{} = {};", state.tiles[*target].text, value(self, state).text),
            Step::Scalar(term) => format!("n += {};", term.text),
            Step::Exit { condition, breaks } => {
                format!("if {} {{ {}; }}", condition.text, if *breaks { "break" } else { "continue" })
            }
            Step::Loop { counter, turns: (turns, _), is_while, body } => {
                let name = SCALARS[*counter].0;
                let body = Vec::from_iter(body.iter().map(|step| self.text_of(step, state))).join(" ");
                match is_while {
                    true => format!("let mut {name} = -1_i32; while {name} + 1 < {turns} {{ {name} += 1; {body} }}"),
                    false => format!("for {name} in 0..{turns} {{ {body} }}"),
                }
            }
        }
    }

    /// Whether the steps end with a `break`, unless they branch on what is not known. They are in `seen` loops.
    fn run(&self, steps: &[Step], state: &mut State, seen: usize) -> Option<bool> {
        for step in steps {
            let scalar = |code: &Code, state: &State| code.evaluate(&self.values, &state.scalars[..=seen]);
            match step {
                Step::Tile(target, value) => {
                    state.tiles[*target] = value(self, state).with_text(state.tiles[*target].text.clone());
                }
                Step::Scalar(term) => state.scalars[0] = state.scalars[0].binary("+", scalar(term, state)),
                Step::Exit { condition, breaks } if scalar(condition, state).truth()? => return Some(*breaks),
                Step::Exit { .. } => {}
                Step::Loop { counter, turns: (_, turns), body, .. } => {
                    for turn in 0..*turns {
                        state.scalars[*counter] = Lane::I32(turn);
                        if self.run(body, state, *counter)? {
                            break;
                        }
                    }
                }
            }
        }
        Some(false)
    }
}
