//! A pull parser over `jiter` whose results borrow from the input, so that large strings are only skipped.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use serde::de::IgnoredAny;

use super::{Value, string_end};

/// Why some bytes are not JSON.
#[derive(Debug)]
pub struct Fault {
    pub at: usize,
    /// The bytes ran out, so more of them may mend it.
    pub is_cut_short: bool,
    pub cause: String,
}

impl Fault {
    /// `place` is where it lies, such as `column 7`.
    pub fn describe(&self, place: &str) -> String {
        if self.is_cut_short {
            CUT_SHORT.into()
        } else {
            format!("not valid JSON: {} at {place}", self.cause)
        }
    }
}

pub const CUT_SHORT: &str = "the record is cut short";

const QUOTES: usize = 2;

pub type Parsed<T> = Result<T, Box<Fault>>;

pub struct Cursor<'a> {
    bytes: &'a [u8],
    /// Where in `bytes` the parser was started.
    base: usize,
    parser: Jiter<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::at(bytes, 0)
    }

    #[inline(always)]
    pub fn at(bytes: &'a [u8], base: usize) -> Self {
        // Python's `json` writes NaN and Infinity.
        Self {
            bytes,
            base,
            parser: Jiter::new(&bytes[base..]).with_allow_inf_nan(),
        }
    }

    /// Another cursor at the same place, for looking ahead.
    pub fn fork(&self) -> Self {
        Self::at(self.bytes, self.position())
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.base + self.parser.current_index()
    }

    /// All from here on.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position()..]
    }

    /// Moves on by so many bytes, which were read in another way.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        *self = Self::at(self.bytes, self.position() + length);
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.bytes[start..self.position()]
    }

    /// The kind of the next value. Afterwards the position is that value's first byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Parsed<Peek> {
        self.parser.peek().map_err(|error| self.fault(error))
    }

    /// Enters an object. Keys are returned with their escapes.
    #[inline(always)]
    pub fn first_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        let before = self.position();
        match self.parser.next_object_bytes() {
            Ok(key) => Ok(key.map(|key| within(self.bytes, key))),
            Err(error) => self.recover_key(before, error),
        }
    }

    #[inline(always)]
    pub fn next_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        let before = self.position();
        match self.parser.next_key_bytes() {
            Ok(key) => Ok(key.map(|key| within(self.bytes, key))),
            Err(error) => self.recover_key(before, error),
        }
    }

    /// Enters the array that was just peeked at.
    #[inline(always)]
    pub fn first_element(&mut self) -> Parsed<Option<Peek>> {
        self.parser.known_array().map_err(|error| self.fault(error))
    }

    #[inline(always)]
    pub fn next_element(&mut self) -> Parsed<Option<Peek>> {
        self.parser.array_step().map_err(|error| self.fault(error))
    }

    /// Calls `member` for each key of the object here; it must consume the value.
    #[inline(always)]
    pub fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Parsed<()>,
    ) -> Parsed<()> {
        let mut next = self.first_key()?;
        while let Some(key) = next {
            member(self, key)?;
            next = self.next_key()?;
        }
        Ok(())
    }

    /// Calls `element` for each element of the array just peeked at; it must consume the value.
    #[inline(always)]
    pub fn elements(
        &mut self,
        mut element: impl FnMut(&mut Self, Peek) -> Parsed<()>,
    ) -> Parsed<()> {
        let mut next = self.first_element()?;
        while let Some(peek) = next {
            element(self, peek)?;
            next = self.next_element()?;
        }
        Ok(())
    }

    /// Consumes any value without decoding it.
    #[inline(always)]
    pub fn value(&mut self) -> Parsed<Value<'a>> {
        let peek = self.peek()?;
        if let Some(text) = valid_string(self.rest()) {
            self.advance(text.len() + QUOTES);
            return Ok(Value::String(text));
        }
        let start = self.position();
        if let Err(error) = self.parser.known_skip(peek) {
            self.recover(start, error)?;
        }
        let bytes = self.since(start);
        Ok(match peek {
            Peek::String => Value::String(&bytes[1..bytes.len() - 1]),
            Peek::Null => Value::Null,
            Peek::True | Peek::False => Value::Bool(bytes),
            Peek::Array | Peek::Object => Value::Json(bytes),
            _ if bytes.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-')) => Value::Int(bytes),
            _ => Value::Double(bytes),
        })
    }

    /// JSON allows lone surrogates, which length limits leave behind, and any depth. `jiter` allows neither,
    /// but `serde_json` skips both, without recursion.
    #[cold]
    fn recover(&mut self, start: usize, error: JiterError) -> Parsed<()> {
        use JsonErrorType::{
            LoneLeadingSurrogateInHexEscape, RecursionLimitExceeded, UnexpectedEndOfHexEscape,
        };
        let JiterErrorType::JsonError(
            LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape | RecursionLimitExceeded,
        ) = error.error_type
        else {
            return Err(self.fault(error));
        };
        let mut values =
            serde_json::Deserializer::from_slice(&self.bytes[start..]).into_iter::<IgnoredAny>();
        if let Some(Err(cause)) = values.next() {
            let lines = self.bytes[start..]
                .split_inclusive(|byte| *byte == b'\n')
                .take(cause.line().saturating_sub(1));
            let at =
                start + lines.map(<[u8]>::len).sum::<usize>() + cause.column().saturating_sub(1);
            let text = cause.to_string();
            let words = text.split(" at line ").next().unwrap_or_default();
            return Err(Box::new(Fault {
                at,
                is_cut_short: cause.is_eof(),
                cause: words.into(),
            }));
        }
        *self = Self::at(self.bytes, start + values.byte_offset());
        Ok(())
    }

    /// As `recover`, for the key that follows `before`.
    #[cold]
    fn recover_key(&mut self, before: usize, error: JiterError) -> Parsed<Option<&'a [u8]>> {
        let seen = &self.bytes[before..(self.base + error.index).clamp(before, self.bytes.len())];
        let Some(start) = memchr::memchr(b'"', seen).map(|at| before + at) else {
            return Err(self.fault(error));
        };
        self.recover(start, error)?;
        let key = &self.bytes[start + 1..self.position() - 1];
        let rest = self.bytes[self.position()..].trim_ascii_start();
        let at = self.bytes.len() - rest.len();
        if !rest.starts_with(b":") {
            return Err(Box::new(Fault {
                at,
                is_cut_short: rest.is_empty(),
                cause: "expected `:`".into(),
            }));
        }
        *self = Self::at(self.bytes, at + 1);
        Ok(Some(key))
    }

    #[cold]
    fn fault(&self, error: JiterError) -> Box<Fault> {
        use JsonErrorType::{
            EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue,
        };
        let is_cut_short = matches!(
            error.error_type,
            JiterErrorType::JsonError(
                EofWhileParsingList
                    | EofWhileParsingObject
                    | EofWhileParsingString
                    | EofWhileParsingValue
            )
        );
        Box::new(Fault {
            at: (self.base + error.index).min(self.bytes.len()),
            is_cut_short,
            cause: error.error_type.to_string(),
        })
    }
}

/// Takes the value that `bytes` start with off their front. The usual ones need no parser: a string, a span's kind and
/// its empty status.
#[inline(always)]
pub fn take_value<'a>(bytes: &mut &'a [u8]) -> Option<Value<'a>> {
    let (value, length) = match *bytes {
        _ if let Some(text) = valid_string(bytes) => (Value::String(text), text.len() + QUOTES),
        [b'0'..=b'9', b',' | b'}', ..] => (Value::Int(&bytes[..1]), 1),
        [b'{', b'}', ..] => (Value::Json(&bytes[..2]), 2),
        _ => {
            let mut cursor = Cursor::new(bytes);
            (cursor.value().ok()?, cursor.position())
        }
    };
    *bytes = &bytes[length..];
    Some(value)
}

/// The text, with its escapes, of the string that `bytes` start with. What is wrong with one is for the parser to say.
#[inline(always)]
fn valid_string(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.strip_prefix(b"\"")?;
    Some(&text[..string_end::valid_length(text)?])
}

/// Where `part`, a slice of `whole`, starts in it.
#[inline(always)]
pub fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// `jiter` ties its slices to the parser; this gives them the lifetime of the input that they point into.
#[inline(always)]
fn within<'a>(whole: &'a [u8], part: &[u8]) -> &'a [u8] {
    &whole[offset_in(whole, part)..][..part.len()]
}
