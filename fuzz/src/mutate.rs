//! Changed bytes seldom leave JSON valid, so half of the changes swap one whole value or key for another.

use std::ops::Range;

use fastrand::Rng;
use tracetail::ingest::format::json::Cursor;

const AWKWARD: [&[u8]; 14] = [
    b"null",
    b"true",
    b"NaN",
    b"0",
    b"-1",
    b"1e300",
    b"18446744073709551615",
    b"{}",
    b"[]",
    b"[[1],null]",
    br#"{"a":"b"}"#,
    br#""""#,
    br#""\ud83d\u001b""#,
    b"\"\xff\"",
];

fn any_value(bytes: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    let from = rng.usize(..=bytes.len());
    let start = from
        + bytes[from..]
            .iter()
            .position(|byte| b":[{,".contains(byte))?
        + 1;
    let mut cursor = Cursor::at(bytes, start);
    cursor.value().ok().map(|_| start..cursor.position())
}

fn swap(bytes: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let old = any_value(bytes, rng)?;
    let new = if rng.bool() {
        rng.choice(AWKWARD)?
    } else {
        &bytes[any_value(bytes, rng)?]
    };
    Some([&bytes[..old.start], new, &bytes[old.end..]].concat())
}

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, limit: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    match rng
        .bool()
        .then(|| swap(&room[..size], &mut rng))
        .flatten()
        .filter(|swapped| swapped.len() <= limit)
    {
        Some(swapped) => {
            room[..swapped.len()].copy_from_slice(&swapped);
            swapped.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(room, size, limit),
    }
});
