//! A map from short byte strings, for the two tables that every key of the input is looked up in.

/// Far more slots than keys, so that nearly every search ends at the first.
const SLOTS: usize = 1 << 12;

/// A key's length and both its ends. For one of up to 32 bytes that is all of it, so comparing takes no loop.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ends(usize, u128, u128);

impl Ends {
    #[inline(always)]
    fn of(key: &[u8]) -> Self {
        #[inline(always)]
        fn both<const SIZE: usize, T: Into<u128>>(
            key: &[u8],
            read: impl Fn([u8; SIZE]) -> T,
        ) -> Option<Ends> {
            Some(Ends(
                key.len(),
                read(*key.first_chunk()?).into(),
                read(*key.last_chunk()?).into(),
            ))
        }
        let short = || {
            Self(
                key.len(),
                key.iter().fold(0, |all, byte| all << 8 | u128::from(*byte)),
                0,
            )
        };
        (both(key, u128::from_le_bytes)
            .or_else(|| both(key, u64::from_le_bytes))
            .or_else(|| both(key, u32::from_le_bytes)))
        .unwrap_or_else(short)
    }

    /// The input only looks keys up, so it cannot make them collide.
    #[inline(always)]
    fn slot(self) -> usize {
        let mixed = (self.1 as u64).rotate_left(17)
            ^ self.2 as u64
            ^ ((self.2 >> 64) as u64).rotate_left(31)
            ^ self.0 as u64;
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOTS.ilog2())) as usize
    }
}

/// A general hash map spends a tenth of a load on hashing and comparing these keys.
pub struct KeyMap<T> {
    /// Positions in `entries`.
    slots: Box<[u16; SLOTS]>,
    entries: Vec<(Ends, T, Box<[u8]>)>,
}

impl<T> Default for KeyMap<T> {
    fn default() -> Self {
        Self {
            slots: Box::new([u16::MAX; SLOTS]),
            entries: Vec::new(),
        }
    }
}

impl<T> KeyMap<T> {
    /// The key's entry, or else the free slot where it would go.
    #[inline(always)]
    fn find(&self, key: &[u8]) -> Result<usize, usize> {
        let ends = Ends::of(key);
        let mut slot = ends.slot();
        loop {
            let at = usize::from(self.slots[slot]);
            match self.entries.get(at) {
                Some((known, _, whole))
                    if *known == ends && (key.len() <= 32 || **whole == *key) =>
                {
                    return Ok(at);
                }
                Some(_) => slot = (slot + 1) % SLOTS,
                None => return Err(slot),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, key: &[u8]) -> Option<&T> {
        self.find(key).ok().map(|at| &self.entries[at].1)
    }

    pub fn entry(&mut self, key: &str, make: impl FnOnce() -> T) -> &mut T {
        let at = self.find(key.as_bytes()).unwrap_or_else(|slot| {
            assert!(
                self.entries.len() < SLOTS / 2,
                "the table is for a few hundred keys"
            );
            self.slots[slot] = self.entries.len() as u16;
            self.entries
                .push((Ends::of(key.as_bytes()), make(), key.as_bytes().into()));
            self.entries.len() - 1
        });
        &mut self.entries[at].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_any_one_byte_are_different() {
        for length in 1..48 {
            let (key, mut map) = ("k".repeat(length), KeyMap::default());
            map.entry(&key, || length);
            assert_eq!(map.get(key.as_bytes()), Some(&length));
            for at in 0..length {
                let mut other = key.clone().into_bytes();
                other[at] = b'x';
                assert_eq!(map.get(&other), None);
            }
        }
    }
}
