//! A part of a long text, and where the rest begins.

use std::io::{self, Write};

/// So many bytes from an offset on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteWindow {
    pub offset: usize,
    pub size: usize,
}

/// What a window left out at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rest {
    pub offset: usize,
    pub bytes: usize,
}

/// Keeps what falls in the window, and counts the rest.
struct Sieve {
    window: ByteWindow,
    seen: usize,
    kept: Vec<u8>,
}

impl Write for Sieve {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self
            .window
            .offset
            .saturating_sub(self.seen)
            .min(bytes.len());
        let room = self.window.size - self.kept.len();
        self.kept.extend(bytes[skipped..].iter().take(room));
        self.seen += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ByteWindow {
    pub const ALL: Self = Self {
        offset: 0,
        size: usize::MAX,
    };

    /// The window's part of all that `write` writes. It ends with a line where one ends near enough.
    pub fn cut(
        self,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<(String, Option<Rest>)> {
        let mut sieve = Sieve {
            window: self,
            seen: 0,
            kept: Vec::new(),
        };
        write(&mut sieve)?;
        let Sieve { seen, mut kept, .. } = sieve;
        if self.offset.saturating_add(kept.len()) >= seen {
            return Ok((String::from_utf8_lossy(&kept).into(), None));
        }
        let line_end = memchr::memrchr(b'\n', &kept).map(|at| at + 1);
        let broken = kept
            .utf8_chunks()
            .last()
            .map_or(0, |chunk| chunk.invalid().len());
        kept.truncate(
            line_end
                .filter(|end| 2 * end > self.size)
                .unwrap_or(kept.len() - broken),
        );
        let offset = self.offset + kept.len();
        Ok((
            String::from_utf8_lossy(&kept).into(),
            Some(Rest {
                offset,
                bytes: seen - offset,
            }),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_make_up_the_whole() {
        let whole = format!("one\ntwo\n{}\nend\n", "東京".repeat(20));
        for size in 4..40 {
            let (mut offset, mut joined) = (Some(0), String::new());
            while let Some(from) = offset {
                let window = ByteWindow { offset: from, size };
                let (text, rest) = window
                    .cut(|out| Ok(out.write_all(whole.as_bytes())?))
                    .unwrap();
                assert!(text.len() <= size);
                joined += &text;
                offset = rest.map(|rest| rest.offset);
            }
            assert_eq!(joined, whole);
        }
    }
}
