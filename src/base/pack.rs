//! Values as few bytes, for what is kept of every span and turn.

use std::convert::Infallible;

use postcard::de_flavors::Slice;
use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

/// Takes one byte at a time. postcard's own sinks call `memcpy` for each number, which is slower for so few bytes.
struct Sink<'a>(&'a mut Vec<u8>);

impl Flavor for Sink<'_> {
    type Output = ();
    type PushError = Infallible;
    type FinalizeError = Infallible;

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> Result<(), Infallible> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> Result<(), Infallible> {
        Ok(())
    }
}

#[inline(always)]
pub fn pack(value: &impl Serialize, into: &mut Vec<u8>) {
    let packed = postcard::serialize_with_flavor(value, Sink(into));
    debug_assert!(packed.is_ok(), "the sink takes any number of bytes");
}

/// Values that were packed one after another.
#[inline(always)]
pub fn unpack_each<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> impl Iterator<Item = T> {
    let mut rest = postcard::Deserializer::from_bytes(bytes);
    std::iter::from_fn(move || T::deserialize(&mut rest).ok())
}

/// The default, if there are no bytes.
#[inline(always)]
pub fn unpack<'a, T: Deserialize<'a> + Default>(bytes: &'a [u8]) -> T {
    Unpacker::new(bytes).take()
}

/// For values of different types that were packed one after another.
pub struct Unpacker<'a>(postcard::Deserializer<'a, Slice<'a>>);

impl<'a> Unpacker<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(postcard::Deserializer::from_bytes(bytes))
    }

    /// The default, if there are no more bytes.
    #[inline(always)]
    pub fn take<T: Deserialize<'a> + Default>(&mut self) -> T {
        T::deserialize(&mut self.0).unwrap_or_default()
    }
}
