//! The names that rotation gives to backups.

use std::path::{Path, PathBuf};

/// The digits of a date and a time.
const TIMESTAMP_DIGITS: usize = 14;
const PACKED: [&str; 5] = [".gz", ".zst", ".xz", ".bz2", ".lz4"];

/// The paths that this may be a backup of: by logrotate's `traces.jsonl.1` or `traces.jsonl-20260102`, or the
/// Collector's `traces-2026-01-02T15-04-05.000-size.jsonl`, each with or without a suffix for compression.
pub fn originals(backup: &Path) -> Vec<PathBuf> {
    let name = backup.file_name().unwrap_or_default().to_string_lossy();
    let mut originals = Vec::new();
    for (at, _) in name.match_indices(['.', '-', '_']) {
        let (stem, rest) = (&name[..at], &name[at + 1..]);
        let suffix = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-_T".contains(c));
        let stamp = &rest[..rest.len() - suffix.len()];
        let digits = stamp.chars().filter(char::is_ascii_digit).count();
        if digits > 0 && (suffix.is_empty() || PACKED.contains(&suffix)) {
            originals.push(backup.with_file_name(stem));
        }
        if digits >= TIMESTAMP_DIGITS {
            originals.push(backup.with_file_name(stem));
            for extension in rest.split('.').skip(1) {
                originals.push(backup.with_file_name(format!("{stem}.{extension}")));
            }
        }
    }
    originals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_backup(name: &str) -> bool {
        originals(&Path::new("out").join(name)).contains(&"out/traces.jsonl".into())
    }

    #[test]
    fn the_names_of_logrotate_and_the_collector_are_known() {
        assert!(is_backup("traces.jsonl.1"));
        assert!(is_backup("traces.jsonl-20260102.gz"));
        assert!(is_backup("traces-2026-01-02T15-04-05.000-size.jsonl"));
        assert!(is_backup("traces-2026-01-02T15-04-05.000.jsonl.gz"));
    }

    #[test]
    fn a_neighbour_is_no_backup() {
        assert!(!is_backup("traces-2.jsonl"));
        assert!(!is_backup("traces-staging.jsonl"));
        assert!(!is_backup("traces.jsonl"));
        assert!(originals(Path::new("run_2.jsonl")).is_empty());
    }
}
