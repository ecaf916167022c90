//! Sizes as a schedule spells them. Schedules are stored, so a name here stays, and a new one goes last.

macro_rules! names {
    ($($name:ident),*) => {
        /// Those that a lowering does not have are 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct Sizes { $(pub $name: usize,)* }

        impl Sizes {
            pub const ONES: Self = Self { $($name: 1,)* };

            pub fn named(&mut self) -> impl Iterator<Item = (&'static str, &mut usize)> {
                [$((stringify!($name), &mut self.$name)),*].into_iter()
            }
        }
    };
}

names!(threads, run, chunk, lanes, parts, block, rows, width, height, depth, fragment, channels);

impl Sizes {
    /// Doubling and halving.
    pub(crate) const SCALINGS: [fn(usize) -> usize; 2] = [|size| size * 2, |size| size.div_ceil(2)];
}

/// Declares the sizes of a lowering.
macro_rules! sizes {
    ($visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        #[derive(Clone, Copy)]
        $visibility struct $name { $($(#[$doc])* $visibility $field: usize,)* }

        impl From<$name> for Sizes {
            fn from($name { $($field),* }: $name) -> Self {
                Self { $($field,)* ..Self::ONES }
            }
        }

        impl TryFrom<Sizes> for $name {
            type Error = ();

            fn try_from(sizes: Sizes) -> Result<Self, ()> {
                let own = Self { $($field: sizes.$field),* };
                if Sizes::from(own) == sizes { Ok(own) } else { Err(()) }
            }
        }
    };
}
