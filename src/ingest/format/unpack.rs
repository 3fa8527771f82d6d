//! Peels compression, binary framing and UTF-16 off a stream, by its first bytes, until JSON text is left.

use std::io::{self, Cursor, Read};

use crossbeam_channel::{Receiver, Sender};

use super::protobuf::{Framing, Messages};

type Boxed = Box<dyn Read + Send>;

/// Enough to tell a bare protobuf message from text that starts with an empty line.
const SNIFF: usize = 16;
const LAYER_LIMIT: usize = 4;

pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub struct Unpacker {
    reader: Boxed,
    /// The first bytes of `reader`, until it is known to be text.
    head: Option<Vec<u8>>,
    layers: usize,
    /// For the layers to say why they passed a message over.
    reporter: Sender<String>,
    problems: Receiver<String>,
}

impl Unpacker {
    pub fn new(reader: Boxed) -> Self {
        let (reporter, problems) = crossbeam_channel::unbounded();
        Self {
            reader,
            head: Some(Vec::new()),
            layers: 0,
            reporter,
            problems,
        }
    }

    /// For the middle of a stream that is known to be plain text.
    pub fn of_text(reader: Boxed) -> Self {
        Self {
            head: None,
            ..Self::new(reader)
        }
    }

    /// Passes the stream through one more layer, from `read`, which was taken off it, on.
    pub fn add_layer(&mut self, read: Vec<u8>, layer: impl FnOnce(Boxed) -> Boxed) {
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = layer(Box::new(Cursor::new(read).chain(rest)));
        self.layers += 1;
    }

    pub fn is_sniffing(&self) -> bool {
        self.head.is_some()
    }

    pub fn is_verbatim(&self) -> bool {
        self.layers == 0
    }

    /// Why a binary message was passed over.
    pub fn take_problem(&self) -> Option<String> {
        self.problems.try_recv().ok()
    }

    fn peel(&mut self, head: Vec<u8>) -> io::Result<()> {
        let inner = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let whole = Cursor::new(head.clone()).chain(inner);
        let messages =
            |whole: Boxed, framing| Box::new(Messages::new(whole, framing, self.reporter.clone()));
        self.reader = match head[..] {
            _ if self.layers == LAYER_LIMIT => {
                return Err(io::Error::other("it is packed too many times over"));
            }
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            // `pzstd` begins with a frame that is to be skipped.
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Box::new(zstd::Decoder::new(whole)?),
            _ if head.starts_with(&ZSTD_MAGIC) => Box::new(zstd::Decoder::new(whole)?),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                Box::new(encoding_rs_io::DecodeReaderBytes::new(whole))
            }
            _ if has_length_prefix(&head) => messages(Box::new(whole), Framing::LengthPrefix),
            _ if is_bare_request(&head) => messages(Box::new(whole), Framing::Bare),
            _ => {
                self.reader = Box::new(whole);
                return Ok(());
            }
        };
        self.layers += 1;
        self.head = Some(Vec::new());
        Ok(())
    }
}

/// No layer starts so, so there is no need to wait for more.
fn is_plain(head: &[u8]) -> bool {
    match head {
        [0x28 | 0x50..=0x5f] | [0x28, 0xb5, ..] | [0x50..=0x5f, 0x2a, ..] => false,
        [first, ..] => first.is_ascii_graphic(),
        [] => false,
    }
}

/// Four bytes of a plausible length, and then protobuf, zstd or JSON.
fn has_length_prefix(head: &[u8]) -> bool {
    matches!(head, [0..=8, _, _, _, 0x0a | 0x28 | b'{', ..]) && head[..4] != [0; 4]
}

/// Field 1, its length, and then a resource or a scope. The tag of that field is also a line break.
fn is_bare_request(head: &[u8]) -> bool {
    let Some(mut rest) = head.strip_prefix(&[0x0a]) else {
        return false;
    };
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    !head.iter().all(is_text)
        && prost::decode_length_delimiter(&mut rest).is_ok()
        && matches!(rest, [0x0a | 0x12, ..])
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(head) = &mut self.head {
            let missing = if is_plain(head) {
                0
            } else {
                SNIFF - head.len()
            };
            // On an error, `WouldBlock` included, what was read stays in `head`.
            match self.reader.by_ref().take(missing as u64).read_to_end(head) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && is_plain(head) => {}
                read => drop(read?),
            }
            let head = self.head.take().unwrap_or_default();
            self.peel(head)?;
        }
        self.reader.read(buffer)
    }
}
