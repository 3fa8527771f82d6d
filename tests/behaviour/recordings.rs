//! What holds for every recording of a real framework.

use crate::support::data;

#[test]
fn no_healthy_recording_has_an_error_or_an_orphan() {
    for folder in std::fs::read_dir(data("corpus"))
        .unwrap()
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().contains("preempted"))
    {
        let tally = crate::support::load(&[folder.path().join("spans.jsonl")]).tally;
        assert_eq!(
            (tally.of_severity(tracetail::Severity::Error), tally.orphans),
            (0, 0),
            "{folder:?}"
        );
    }
}
