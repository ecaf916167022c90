use fastrand::Rng;

pub trait Choose {
    fn one_in(&mut self, odds: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T>;
}

impl Choose for Rng {
    fn one_in(&mut self, odds: u32) -> bool {
        self.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.choice(Vec::from_iter(items))
    }
}

/// Every index into an array of these extents, in row-major order.
pub fn indices(extents: &[usize]) -> impl Iterator<Item = Index> + use<> {
    let extents = extents.to_vec();
    (0..extents.iter().product()).map(move |mut rest: usize| {
        let mut index = Index::default();
        for (place, extent) in index.iter_mut().zip(&extents).rev() {
            (*place, rest) = (rest % extent, rest / extent);
        }
        index
    })
}

/// A number for each axis or dimension, and for an item of an array, and then zeros.
pub type Index = [usize; 7];

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
