use std::fmt;

/// Each number, and the arrays of two, three and four of it.
macro_rules! dtypes {
    ($(
        #[$doc:meta]
        $number:ident $name:literal, $size:literal bytes, [$($array:ident $array_name:literal),*];
    )*) => {
        /// How a tensor's elements are stored. An array such as `[u8; 4]` has a value of its own, named `"u8x4"`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DType {
            $(#[$doc] $number,)*
            $($(#[doc(hidden)] $array,)*)*
        }

        impl DType {
            /// Every element type that is one number.
            pub const ALL: &[Self] = &[$(Self::$number),*];

            /// For each of [`ALL`](Self::ALL).
            const SIZES: &[usize] = &[$($size),*];
            const ARRAYS: &[[Self; LENGTHS]] = &[$([$(Self::$array),*]),*];

            /// The name of the Rust type, such as `"bf16"`.
            pub const fn name(self) -> &'static str {
                match self {$(
                    Self::$number => $name,
                    $(Self::$array => $array_name,)*
                )*}
            }
        }
    };
}

const SHORTEST: usize = 2;
const LENGTHS: usize = 3;

dtypes! {
    /// IEEE single precision.
    F32 "f32", 4 bytes, [F32X2 "f32x2", F32X3 "f32x3", F32X4 "f32x4"];
    /// IEEE half precision, computed as `f32`.
    F16 "f16", 2 bytes, [F16X2 "f16x2", F16X3 "f16x3", F16X4 "f16x4"];
    /// The upper half of an `f32`, computed as `f32`.
    BF16 "bf16", 2 bytes, [BF16X2 "bf16x2", BF16X3 "bf16x3", BF16X4 "bf16x4"];
    /// A signed 32-bit integer.
    I32 "i32", 4 bytes, [I32X2 "i32x2", I32X3 "i32x3", I32X4 "i32x4"];
    /// An unsigned 32-bit integer.
    U32 "u32", 4 bytes, [U32X2 "u32x2", U32X3 "u32x3", U32X4 "u32x4"];
    /// A byte, computed as `u32`.
    U8 "u8", 1 bytes, [U8X2 "u8x2", U8X3 "u8x3", U8X4 "u8x4"];
    /// An unsigned 16-bit integer, computed as `u32`.
    U16 "u16", 2 bytes, [U16X2 "u16x2", U16X3 "u16x3", U16X4 "u16x4"];
    /// A signed 16-bit integer, computed as `i32`.
    I16 "i16", 2 bytes, [I16X2 "i16x2", I16X3 "i16x3", I16X4 "i16x4"];
    /// A signed byte, computed as `i32`.
    I8 "i8", 1 bytes, [I8X2 "i8x2", I8X3 "i8x3", I8X4 "i8x4"];
}

impl DType {
    /// The type with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().chain(Self::ARRAYS.as_flattened()).copied().find(|dtype| dtype.name() == name)
    }

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        let (number, count) = self.channels();
        Self::SIZES[number as usize] * count
    }

    /// The type of `[self; length]`, if tensors can store that.
    #[doc(hidden)]
    pub const fn array(self, length: usize) -> Option<Self> {
        match length.checked_sub(SHORTEST) {
            Some(index @ ..LENGTHS) if self.channels().1 == 1 => Some(Self::ARRAYS[self as usize][index]),
            _ => None,
        }
    }

    /// The numbers that an element is made of, and how many.
    #[doc(hidden)]
    pub const fn channels(self) -> (Self, usize) {
        match (self as usize).checked_sub(Self::ALL.len()) {
            Some(index) => (Self::ALL[index / LENGTHS], SHORTEST + index % LENGTHS),
            None => (self, 1),
        }
    }

    /// What a shader moves an element as, and how many of those. For an array they are the widest that tile it.
    #[doc(hidden)]
    pub const fn units(self) -> (Self, usize) {
        match self.size() {
            _ if self.channels().1 == 1 => (self, 1),
            size if size.is_multiple_of(4) => (Self::U32, size / 4),
            size if size.is_multiple_of(2) => (Self::U16, size / 2),
            size => (Self::U8, size),
        }
    }

    /// The vectors that one move of some elements takes: three where their size is no power of two.
    #[doc(hidden)]
    pub const fn vectors(self) -> usize {
        self.size() >> self.size().trailing_zeros()
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_knows_its_number_and_its_length() {
        for (&number, length) in DType::ALL.iter().flat_map(|number| (2..=4).map(move |length| (number, length))) {
            let array = number.array(length).unwrap();
            assert_eq!((array.channels(), array.size()), ((number, length), number.size() * length));
            assert_eq!(DType::from_name(&format!("{number}x{length}")), Some(array));
            assert_eq!([number.array(1), number.array(5), array.array(2)], [None; 3]);
        }
    }
}
