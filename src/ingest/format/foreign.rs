//! Files that are refused by their first bytes. Their insides may look like spans, so none of them is read.

use super::records::{RecordFault, Suspicion};

/// Each with its first bytes. A rotated trace file may be one of the first three; an archive may hold anything.
const PACKINGS: [(&str, &[u8], Suspicion); 5] = [
    ("xz", b"\xfd7zXZ\0", Suspicion::Span),
    ("bzip2", b"BZh", Suspicion::Span),
    ("lz4", b"\x04\x22\x4d\x18", Suspicion::Span),
    ("zip", b"PK\x03\x04", Suspicion::Stray),
    ("7z", b"7z\xbc\xaf\x27\x1c", Suspicion::Stray),
];

/// Why a stream that starts so is not read.
pub fn recognise(head: &[u8]) -> Option<RecordFault> {
    let packing = PACKINGS
        .iter()
        .find(|(_, magic, _)| head.starts_with(magic));
    let (suspicion, cause) = if let Some((name, _, suspicion)) = packing {
        let advice = "decompress it, or use gzip or zstd";
        (
            *suspicion,
            format!("it is compressed with {name}, which is not read: {advice}"),
        )
    } else if head.starts_with(b"PAR1") {
        (
            Suspicion::Stray,
            "a Parquet table, which is not read as spans".into(),
        )
    } else if is_exported_csv(head) {
        (
            Suspicion::Stray,
            "a table that tracetail wrote, which holds no spans".into(),
        )
    } else {
        return None;
    };
    Some(RecordFault {
        line: 1,
        suspicion,
        cause,
    })
}

/// Only the letters of its first columns count, as a spreadsheet saves it with a byte order mark, quotes or semicolons.
fn is_exported_csv(head: &[u8]) -> bool {
    let first_bytes = head.iter().take(64);
    let mut letters = first_bytes.filter(|byte| byte.is_ascii_alphabetic());
    b"conversationmodeturnordinal"
        .iter()
        .all(|letter| letters.next() == Some(letter))
}
