//! Prints each conversation's true token count and its errors: `cargo run --example totals -- assets/demo.jsonl`.

use tracetail::{Options, Severity, safe_line};

fn main() -> anyhow::Result<()> {
    let snapshot = tracetail::load(&Options::new(std::env::args_os().skip(1)), |_| {})?;
    for conversation in snapshot.oldest_first() {
        // Ids and messages quote the spans, which may hold escape sequences.
        let (id, tally) = (conversation.key.to_string(), &conversation.tally);
        println!(
            "{}: {}, {} tokens",
            safe_line(&id),
            conversation.mode().name(),
            tally.tokens()
        );
        for finding in conversation.findings(|mark| mark.severity == Severity::Error) {
            println!(
                "  {}: {}",
                finding.mark.rule.code,
                safe_line(&finding.message())
            );
        }
    }
    Ok(())
}
