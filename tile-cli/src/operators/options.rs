//! The options that operators take, in case files and as flags.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// This many numbers for each spatial axis.
    Sizes(usize),
    /// The shape of an input besides `x`.
    Extents,
    Axes,
    Integer,
    Count,
    Number,
    Flag,
    Text,
    Names,
}

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

macro_rules! keys {
    ($($key:ident = $name:literal, $kind:expr, $help:literal;)+) => {
        use Kind::*;
        $(pub const $key: Key = Key { name: $name, kind: $kind, help: $help };)+
    };
}

keys! {
    KERNEL = "kernel", Sizes(1), "The window's size; the number of entries picks 1d, 2d or 3d";
    STRIDE = "stride", Sizes(1), "The distance between windows [default: the kernel's size]";
    PADDING = "padding", Sizes(1), "Padding at both ends, at most half the kernel [default: 0]";
    DILATION = "dilation", Sizes(1), "The distance between a window's taps [default: 1]";
    CEIL_MODE = "ceil_mode", Flag, "Keep a last window that hangs over the end";
    COUNT_INCLUDE_PAD = "count_include_pad", Flag, "Count padding towards the divisor [default: true]";
    DIVISOR_OVERRIDE = "divisor_override", Integer, "Divide by this instead of by the count";
    INDICES = "indices", Flag, "Also give the index of each value";
    PROPAGATE_NAN = "propagate_nan", Flag, "Let a NaN win its window [default: true]";
    OUTPUT_SIZE = "output_size", Sizes(1), "The output's spatial size; the number of entries picks 1d, 2d or 3d";
    AXES = "axes", Axes, "The axes to reduce; negative ones count from the end [default: all]";
    AXIS = "axis", Integer, "The axis to search; a negative one counts from the end";
    KEEPDIMS = "keepdims", Flag, "Keep the reduced axes, with extent 1";
    EPS = "eps", Number, "Added before the square root [default: 1e-5]";
    GRADIENTS = "gradients", Flag, "Also give the gradient of each float input, from that of the result. --grad implies it";

    ALONG = "axis", Integer, "The axis to go along; a negative one counts from the end";
    BINS = "bins", Integer, "The number of values to count, from 0 up";
    INDEX_SHAPE = "index_shape", Extents, "The number of indices";

    OTHER_SHAPE = "other_shape", Extents, "The shape of the right-hand side";
    TRANSPOSED = "transposed", Names, "Which of x and other lie on the device with their last two axes swapped";
    WEIGHT_SHAPE = "weight_shape", Extents, "The weight's shape: N,K";
    BIAS = "bias", Flag, "Add a bias. --bias with a file implies it";
    ACTIVATION = "activation", Text, "relu, or gelu in its exact form [default: none]";
    FILTER_SHAPE = "weight_shape", Extents, "The weight's shape: outputs, channels of a group, and 1 to 3 sizes";
    CONV_STRIDE = "stride", Sizes(1), "The distance between windows [default: 1]";
    CONV_PADDING = "padding", Sizes(1), "Zeros at both ends [default: 0]";
    GROUPS = "groups", Count, "The number of groups of channels, which do not mix [default: 1]";
    KEY_SHAPE = "key_shape", Extents, "The shape of the keys";
    VALUE_SHAPE = "value_shape", Extents, "The shape of the values [default: that of the keys]";
    MASK_SHAPE = "mask_shape", Extents, "The shape of a mask that is added to the scores [default: no mask]";
    CAUSAL = "causal", Flag, "Let query i see only keys 0 to i";
    SCALE = "scale", Number, "What the scores are multiplied by [default: 1/√D]";

    KERNEL_SHAPE = "kernel_shape", Sizes(1), "The window's size, on 1 to 4 axes";
    STRIDES = "strides", Sizes(1), "The distance between windows [default: 1]";
    DILATIONS = "dilations", Sizes(1), "The distance between a window's taps [default: 1]";
    PADS = "pads", Sizes(2), "Padding at each axis's beginning, then at each one's end [default: 0]";
    AUTO_PAD = "auto_pad", Text, "NOTSET, SAME_UPPER, SAME_LOWER or VALID [default: NOTSET]";
    ONNX_COUNT_INCLUDE_PAD = "count_include_pad", Flag, "Count padding towards the divisor";
    STORAGE_ORDER = "storage_order", Flag, "Count indices with the first spatial axis varying fastest";
    P = "p", Count, "Which norm to take [default: 2]";
    ONNX_KEEPDIMS = "keepdims", Flag, "Keep the reduced axes, with extent 1 [default: true]";
    NOOP_WITH_EMPTY_AXES = "noop_with_empty_axes", Flag, "Take no axes to mean none, not all";
}

impl Kind {
    fn allowed(self) -> &'static str {
        match self {
            Sizes(_) | Extents => "a list of integers from 0 up",
            Axes => "a list of integers",
            Integer => "a 32-bit integer",
            Count => "a 32-bit integer from 1 up",
            Number => "a number",
            Flag => "true, false, 1 or 0",
            Text => "a string",
            Names => "a list of strings",
        }
    }
}

/// The values that were given, by name. A null counts as left out.
#[derive(Clone, Default)]
pub struct Options(pub Map<String, Value>);

impl Options {
    pub fn get<V: DeserializeOwned>(&self, key: Key) -> Result<Option<V>> {
        let Some(value) = self.0.get(key.name).filter(|value| !value.is_null()) else { return Ok(None) };
        let parsed = match (key.kind, value.as_u64()) {
            (Flag, Some(number @ 0..=1)) => V::deserialize(Value::Bool(number == 1)),
            _ => V::deserialize(value),
        };
        parsed.map(Some).map_err(|_| anyhow!("{} is {value}, but must be {}", key.name, key.kind.allowed()))
    }

    pub fn required<V: DeserializeOwned>(&self, key: Key) -> Result<V> {
        self.get(key)?.ok_or_else(|| anyhow!("{} is missing: it must be {}", key.name, key.kind.allowed()))
    }

    pub fn is_set(&self, key: Key) -> Result<bool> {
        Ok(self.get(key)?.unwrap_or(false))
    }

    /// Calls a builder's method if the option was given, so that defaults are the library's own.
    pub fn apply<B, V: DeserializeOwned>(&self, builder: B, key: Key, set: impl FnOnce(B, V) -> B) -> Result<B> {
        Ok(match self.get(key)? {
            Some(value) => set(builder, value),
            None => builder,
        })
    }

    /// [`apply`](Self::apply) for a list that has one entry for each of `D` axes.
    pub fn apply_sizes<B, const D: usize>(&self, builder: B, key: Key, set: fn(B, [usize; D]) -> B) -> Result<B> {
        let Some(sizes) = self.get::<Vec<usize>>(key)? else { return Ok(builder) };
        let wrong = |sizes| anyhow!("{} is {sizes:?}, but must be of length {D}, as the kernel is", key.name);
        Ok(set(builder, sizes.try_into().map_err(wrong)?))
    }
}
