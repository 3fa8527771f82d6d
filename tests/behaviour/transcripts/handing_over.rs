//! The page and the Markdown that go to a colleague.

use serde_json::json;

use super::{recorded, show, two_turns};
use crate::support::{assert_has, assert_lacks};

#[test]
fn the_page_has_the_system_prompt_the_problems_and_the_scores() {
    let folder = recorded(two_turns);
    show(&folder, "c1", &["--out", "run.html"]);
    let parts = [
        "<!doctype html>",
        "You are Ada.",
        "bash fails in 1 of 1 call",
        "helpful 0.25",
        "<details>",
    ];
    assert_has(&folder.read("run.html"), &parts);
}

#[test]
fn markdown_has_the_system_prompt_once_and_the_scores() {
    let text = show(&recorded(two_turns), "c1", &["--format", "markdown"]);
    assert_eq!(text.matches("You are Ada.").count(), 1);
    assert_has(&text, &["Score `helpful 0.25`", "`bash ✗ exit 1`"]);
}

#[test]
fn what_a_trace_says_is_never_markup() {
    let attack =
        r#""><script>x</script><img src=//evil.test><a href='//evil.test'>![](//evil.test)"#;
    let folder = recorded(|agent| {
        agent.system = attack.into();
        agent
            .history
            .push(json!({"role": attack, "parts": [{"type": "text", "content": attack}]}));
        agent
            .hear(attack)
            .call(attack, json!({attack: attack}), attack)
            .with("error.type", attack);
        agent
            .say(attack)
            .end_turn()
            .with("gen_ai.conversation.id", attack);
        agent
            .with("gen_ai.evaluation.name", attack)
            .with("gen_ai.evaluation.score.label", attack);
    });
    let page = show(&folder, "latest", &["--format", "html"]);
    assert_has(&page, &["&lt;script&gt;", "default-src 'none'"]);
    assert_lacks(&page, &["<script", "<img", "href='", "href=\"/"]);
}

#[test]
fn keys_are_masked_and_counted_unless_that_is_switched_off() {
    let key = "sk-proj-A1b2C3d4E5f6G7h8I9j0K1l2";
    let folder = recorded(|agent| {
        agent.hear(&format!("Use {key}")).call(
            "env",
            json!({}),
            json!({"stdout": format!("KEY:\n{key}")}),
        );
        agent.say("Done.").end_turn();
    });
    for form in ["html", "markdown"] {
        let text = show(&folder, "c1", &["--format", form]);
        assert_lacks(&text, &["A1b2C3"]);
        assert_has(&text, &["Use [masked]", "2 keys or tokens are masked"]);
        assert_has(
            &show(&folder, "c1", &["--format", form, "--no-mask"]),
            &[key],
        );
    }
}
