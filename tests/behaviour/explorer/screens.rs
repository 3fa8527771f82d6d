//! What each pane shows, and where the keys lead.

use crossterm::event::{MouseButton, MouseEventKind};
use fastrand::Rng;
use ratatui::style::{Color, Modifier};
use tracetail::Options;
use tracetail::render::text::style::Looks;

use crate::support::explorer::Explorer;
use crate::support::spans::{chaos, lines, turn};
use crate::support::{Folder, data, demo, load, wait_for};

const SMALL: [u16; 2] = [80, 24];
const LARGE: [u16; 2] = [160, 50];

fn scenario(name: &str) -> Explorer {
    Explorer::open([120, 40], &[data(&format!("scenarios/{name}/spans.jsonl"))])
}

#[test]
fn the_status_has_the_totals_beside_the_naive_sum() {
    Explorer::open(SMALL, &[demo()]).has(&[
        "88.8k in (",
        "cached) · 1,885 out",
        "a dashboard may show 2.0× tokens",
        "7 conversations",
        "1 failed",
        "✗ 2 errors in span attributes",
        "⚠ 3 warnings on missing parents",
    ]);
}

#[test]
fn conversations_come_newest_first_with_their_mode() {
    let folder = Folder::new();
    let unnumbered = turn("newer", 2, 0, "Two?").map(|span| span.with("gen_ai.turn.index", ""));
    let explorer = Explorer::open(
        SMALL,
        &[folder.write(
            "spans.jsonl",
            lines(&[turn("older", 1, 0, "One?"), unnumbered].concat()),
        )],
    );
    assert_eq!(
        [explorer.find("›~ Two?")[1], explorer.find(" ✓ One?")[1]],
        [3, 4]
    );
    explorer.find("Two? · ~ advisory");
}

#[test]
fn parallel_calls_are_an_unnumbered_set() {
    let mut explorer = scenario("parallel-siblings");
    let rows = [
        "┌ 3 in parallel, no order",
        "├ flights",
        "├ hotels",
        "└ weather",
    ]
    .map(|text| explorer.find(text)[1]);
    assert!(rows.windows(2).all(|pair| pair[1] == pair[0] + 1));
    explorer.press("s").is_on("3 in parallel");
    scenario("ordered-siblings").has(&["in the order given", "├ 1. weather", "└ 2. flights"]);
}

#[test]
fn attempts_hang_under_their_call() {
    scenario("retry-fan-out")
        .has(&["↻3", "attempt 1 ✗", "attempt 2 ✗", "attempt 3 ✓"])
        .press("]")
        .is_on("attempt 1")
        .has(&["took 3 attempts"]);
}

#[test]
fn orphans_hang_under_a_placeholder_in_an_incomplete_turn() {
    scenario("orphan-without-ordinal").has(&[
        "⚠ incomplete",
        "◌ parent never arrived",
        "⚠ orphan",
        "on missing parents",
    ]);
}

#[test]
fn a_violation_is_explained_and_its_keys_stand_out() {
    let mut explorer = scenario("attribute-bleed");
    explorer
        .has(&["✗ 1 error in span attributes"])
        .press("]")
        .is_on("✗ cross-family")
        .has(&["carries gen_ai.request.model", "why ", "fix "]);
    let [x, y] = explorer.press("a").find("✗ gen_ai.usage.input_tokens");
    assert!(
        explorer.buffer()[(x, y)]
            .modifier
            .contains(Modifier::REVERSED)
    );
    explorer
        .press("r")
        .has(&["spans.jsonl, at byte", "\"spanId\""]);
}

#[test]
fn failures_errors_and_warnings_are_all_visited_before_any_note() {
    let tally = load(&[demo()]).tally;
    let mut explorer = Explorer::open(LARGE, &[demo()]);
    let mut visit = || explorer.press("]").cursor().0;
    let serious: Vec<_> = (0..5 + tally.failures).map(|_| visit()).collect();
    assert_eq!(
        ["orphan", "cross-family", "missing-operation"]
            .map(|code| serious.iter().filter(|row| row.contains(code)).count()),
        [3, 1, 1]
    );
    assert!(
        serious.iter().all(|row| row.contains(['✗', '⚠'])),
        "{serious:#?}"
    );
    let next = visit();
    assert!(!next.contains('⚠'));
    assert_ne!(visit(), next);
    assert_eq!(explorer.press("[").cursor().0, next);
}

#[test]
fn the_findings_pane_explains_a_rule_and_leads_to_it() {
    let mut explorer = Explorer::open(LARGE, &[demo()]);
    explorer
        .press("S-Tab j")
        .has(&["declares no operation", "Where", "trip-4790"])
        .press("Enter")
        .is_on("screen_prompt");
}

#[test]
fn plumbing_is_one_key_away() {
    Explorer::open(LARGE, &[data("corpus/strands/spans.jsonl")])
        .lacks(&["execute_event_loop_cycle"])
        .press("p")
        .has(&["execute_event_loop_cycle", "all spans"]);
}

#[test]
fn turns_fold() {
    let mut explorer = scenario("authoritative");
    explorer
        .press("Enter g Enter")
        .has(&["▸ 0", "▾ 1"])
        .lacks(&["1 search"])
        .press("l")
        .has(&["1 search"])
        .press("Z")
        .has(&["▸ 0", "▸ 1"]);
}

#[test]
fn the_runtimes_log_stands_beside_the_spans() {
    let mut explorer = Explorer::new(LARGE, Looks::default());
    let options = Options {
        events: vec![data("scenarios/events-drift/events.jsonl").into()],
        ..Options::new([data("scenarios/events-drift/spans.jsonl")])
    };
    explorer
        .show(tracetail::load(&options, |_| {}).unwrap())
        .has(&["book ⚠ not traced", "runtime-drift"])
        .press("7")
        .has(&["tool calls         1    2  ✗ drift"]);
}

#[test]
fn skipped_lines_are_counted_and_listed() {
    let folder = Folder::new();
    let path = folder.write("spans.jsonl", lines(&turn("c1", 1, 0, "Hello?")) + "oops\n");
    Explorer::open(LARGE, &[path])
        .has(&["1 skipped"])
        .press("7")
        .has(&["spans.jsonl:4"]);
}

#[test]
fn the_help_lists_the_keys_and_the_search_terms() {
    Explorer::open(SMALL, &[demo()])
        .press("?")
        .has(&["j ↓, k ↑", "down, up"])
        .press("G")
        .has(&["tokens>10k"])
        .press("Esc")
        .has(&["Conversations"]);
}

#[test]
fn the_cursor_follows_until_it_is_moved_and_then_holds_still() {
    let folder = Folder::new();
    let engine = tracetail::Engine::follow(Options::new([folder.path("spans.jsonl")]));
    let mut explorer = Explorer::new([120, 40], Looks::default());
    explorer
        .show(wait_for(&engine, "the wait", |snapshot| {
            !snapshot.input.awaited.is_empty()
        }))
        .has(&["Waiting for"]);
    let mut spans = 0;
    let mut append = |new: &[crate::support::spans::Span]| {
        folder.append("spans.jsonl", lines(new));
        spans += new.len() as u32;
        wait_for(&engine, "the new spans", |snapshot| {
            snapshot.tally.spans == spans
        })
    };
    explorer
        .show(append(&turn("c1", 1, 0, "First?")))
        .is_on("First?");
    let second = turn("c1", 2, 1, "Second?");
    explorer
        .show(append(&second[..2]))
        .is_on("● running Second?")
        .press("Enter G")
        .is_on("lookup")
        .has(&["paused"]);
    // Its agent brings the conversation id, so the turn moves, and the cursor with it.
    let place = explorer
        .show(append(&second[2..]))
        .is_on("lookup")
        .has(&["First? · ✓ authoritative", "Second?"])
        .cursor();
    explorer
        .show(append(
            &[turn("c1", 3, 2, "Third?"), turn("c2", 4, 0, "Elsewhere?")].concat(),
        ))
        .has(&["Third?"]);
    assert_eq!(explorer.cursor(), place);
    explorer.press("f").is_on("Elsewhere?");
}

#[test]
fn the_mouse_selects_and_scrolls() {
    let (mut explorer, click) = (
        Explorer::open(LARGE, &[demo()]),
        MouseEventKind::Down(MouseButton::Left),
    );
    let place = explorer.find("Can I still change");
    let row = explorer
        .mouse(click, place)
        .has(&["LW2D8R? · ✓ authoritative"])
        .find("transfer_to_billing");
    explorer
        .mouse(click, row)
        .is_on("transfer_to_billing")
        .mouse(MouseEventKind::ScrollUp, row)
        .is_on("flexible fare");
    let tab = explorer.find("6 Graph");
    explorer.mouse(click, tab).has(&["Who called whom"]);
}

#[test]
fn ascii_and_no_colour_hold_in_every_view() {
    let mut explorer = Explorer::new(
        LARGE,
        Looks {
            ascii: true,
            no_colour: true,
        },
    );
    explorer
        .show(load(&[demo()]))
        .press("/")
        .type_in("id:trip-4812")
        .press("Enter");
    for key in ["1", "]", "2", "3", "4", "5", "6", "7", "8", "v", "!", "?"] {
        let screen = explorer.press(key).screen();
        let signs: String = screen
            .chars()
            .filter(|sign| !sign.is_ascii() && !sign.is_alphanumeric() && !"€°".contains(*sign))
            .collect();
        assert_eq!(signs, "", "after {key}:\n{screen}");
        assert!(
            explorer
                .buffer()
                .content
                .iter()
                .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
        );
    }
}

#[test]
fn random_keys_at_any_size_while_data_arrives_leave_a_working_screen() {
    let keys: Vec<_> = "j j k g G h l Enter Enter Esc Esc Tab S-Tab PgDn PgUp { } J K : f ] [ s S e / n N c 1 2 3 4 5 6 7 x d + - p Z z i m a r o y ? Back ! ! E , . C 8 0 v b 5 5".split(' ').collect();
    for seed in 0..3 {
        let (mut rng, folder) = (Rng::with_seed(seed), Folder::new());
        let (mut spans, mut explorer) =
            (chaos(&mut rng, 60), Explorer::new([1, 1], Looks::default()));
        rng.shuffle(&mut spans);
        let engine = tracetail::Engine::follow(Options::new([folder.path("spans.jsonl")]));
        for _ in 0..400 {
            match rng.u8(..20) {
                0 => explorer.resize(if rng.bool() {
                    [rng.u16(1..14), rng.u16(1..8)]
                } else {
                    [rng.u16(1..200), rng.u16(1..40)]
                }),
                1 | 2 => {
                    folder.append(
                        "spans.jsonl",
                        lines(&spans.split_off(spans.len().saturating_sub(8))),
                    );
                    explorer.show(engine.snapshot())
                }
                3 => explorer.mouse(
                    *rng.choice(&[
                        MouseEventKind::Down(MouseButton::Left),
                        MouseEventKind::ScrollDown,
                    ])
                    .unwrap(),
                    [rng.u16(..100), rng.u16(..30)],
                ),
                _ => explorer.press(rng.choice(&keys).unwrap()),
            };
        }
        explorer
            .resize(SMALL)
            .press("Esc Esc Esc Esc Esc Esc")
            .has(&["conversation", "Findings", "q quit"]);
    }
}

#[test]
fn a_search_that_is_given_up_leaves_the_cursor_where_it_was() {
    let mut explorer = Explorer::open(LARGE, &[demo()]);
    let before = explorer.press("J J Enter j j").screen();
    assert_eq!(
        explorer.press("/").type_in("lisbon").press("Esc").screen(),
        before
    );
}

#[test]
fn pages_and_jumps_keep_to_the_conversations_found() {
    let mut explorer = Explorer::open(LARGE, &[demo()]);
    explorer
        .press("6 /")
        .type_in("id:support-76")
        .has(&["rebooker"])
        .press("Back")
        .type_in("7")
        .lacks(&["rebooker"]);
    explorer
        .press("Back")
        .type_in("6")
        .press("Enter e")
        .has(&["Nothing has failed in the conversations found"]);
}
