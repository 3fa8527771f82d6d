//! The statements for the rules that quarantine, in the order of [`RULES`](crate::rules::RULES).

use super::chosen_keys;
use super::family::{ASKS_CALLS, family_in, operation_is};
use super::ottl::{Statements, attribute, is_match, literal, one_of};
use crate::dialect::{CALL_ID, Kind, Vocabulary};
use crate::render::split::QUARANTINE;
use crate::rules::{
    FAMILY_KEYS, MODEL_ONLY_KEYS, STRICT_COMMON_KEYS, STRICT_OPERATIONS, TOOL_ONLY_KEYS,
};

/// The span's `gen_ai.*` attributes, and those of them that the current check objects to.
const KEYS: &str = r#"span.cache["keys"]"#;
const FOUND: &str = r#"span.cache["found"]"#;
/// A map, as the JSON that `IsMatch` makes of it, whose values are all empty and so count as absent.
const BLANK_MAP: &str = r#"^\{("(\\.|[^"\\])*":(""|null),?)*\}\z"#;

/// Which of a span's `gen_ai.*` keys break a rule.
enum Offending<'k> {
    All,
    Only(&'k [&'k str]),
    AllBut(&'k [&'k str]),
}

pub fn write(vocabulary: &Vocabulary, out: &mut Statements) {
    out.comment("A code from an earlier gate is no verdict of this one.");
    let tag = literal(QUARANTINE);
    out.add(&format!("delete_key(span.attributes, {tag})"), &[]);
    out.comment("The checks work on a copy of the keys. The first that finds one names the cause.");
    out.add(&format!("set({KEYS}, span.attributes)"), &[]);
    let namespace = literal(r"^gen_ai\.");
    out.add(&format!("keep_matching_keys({KEYS}, {namespace})"), &[]);
    if vocabulary.strict {
        strict_checks(vocabulary, out);
    } else {
        default_checks(vocabulary, out);
    }
}

fn default_checks(vocabulary: &Vocabulary, out: &mut Statements) {
    for exempt in chosen_keys(vocabulary) {
        out.add(&format!("delete_key({KEYS}, {})", literal(exempt)), &[]);
    }
    misplaced_call_id(out);
    let is_tool = family_in(&[Kind::Tool]);
    let offending = Offending::Only(&MODEL_ONLY_KEYS);
    check(out, "cross-family", is_tool, offending);

    let is_model = family_in(&[Kind::Inference, Kind::Embeddings]);
    let asks_no_calls = format!("{is_model} and {ASKS_CALLS} == nil");
    let offending = Offending::Only(&TOOL_ONLY_KEYS);
    check(out, "cross-family", asks_no_calls, offending);

    let is_undeclared = family_in(&[Kind::Undeclared]);
    let offending = Offending::Only(&FAMILY_KEYS);
    check(out, "missing-operation", is_undeclared, offending);
}

fn strict_checks(vocabulary: &Vocabulary, out: &mut Statements) {
    misplaced_call_id(out);
    for group in STRICT_OPERATIONS.chunk_by(|one, other| one.1 == other.1) {
        let is_listed = operation_is(vocabulary, group.iter().map(|(name, _)| *name));
        let allowed = [&STRICT_COMMON_KEYS, group[0].1].concat();
        check(out, "cross-family", is_listed, Offending::AllBut(&allowed));
    }
    let is_undeclared = family_in(&[Kind::Undeclared]);
    let is_declared = format!("not ({is_undeclared})");
    check(out, "missing-operation", is_undeclared, Offending::All);

    let is_listed = operation_is(vocabulary, STRICT_OPERATIONS.map(|(name, _)| name));
    let is_unknown = vec![is_declared, format!("not {is_listed}")];
    quarantine(out, "unknown-operation", is_unknown);
}

fn misplaced_call_id(out: &mut Statements) {
    let is_call = family_in(&[Kind::Tool, Kind::Phase]);
    let applies = format!("not {is_call} and {ASKS_CALLS} == nil");
    check(
        out,
        "misplaced-call-id",
        applies,
        Offending::Only(&[CALL_ID]),
    );
}

fn check(out: &mut Statements, code: &str, applies: String, offending: Offending<'_>) {
    let mut conditions = vec![applies];
    out.add(&format!("set({FOUND}, {KEYS})"), &conditions);
    let narrowing = match offending {
        Offending::All => None,
        Offending::Only(keys) => Some(("keep_matching_keys", keys)),
        Offending::AllBut(keys) => Some(("delete_matching_keys", keys)),
    };
    if let Some((editor, keys)) = narrowing {
        let pattern = literal(&key_pattern(keys));
        out.add(&format!("{editor}({FOUND}, {pattern})"), &conditions);
    }
    conditions.push(format!("Len({FOUND}) > 0"));
    conditions.push(format!("not {}", is_match(FOUND, BLANK_MAP)));
    quarantine(out, code, conditions);
}

fn quarantine(out: &mut Statements, code: &str, mut conditions: Vec<String>) {
    let tag = attribute(QUARANTINE);
    conditions.insert(0, format!("{tag} == nil"));
    out.add(&format!("set({tag}, {})", literal(code)), &conditions);
}

/// The rules see a key only up to its first index, and one that ends in a dot stands for all that start with it.
fn key_pattern(keys: &[&str]) -> String {
    const INDEX_OR_END: &str = r"(\.[0-9]+(\.|\z)|\z)";
    const NO_INDEX: &str = r"([0-9]*[^0-9.]|\.|\z)";
    let (starts, whole): (Vec<&str>, _) = keys.iter().partition(|key| key.ends_with('.'));
    let mut forms = Vec::new();
    for (keys, then) in [(whole, INDEX_OR_END), (starts, NO_INDEX)] {
        if !keys.is_empty() {
            forms.push(format!("^{}{then}", one_of(keys)));
        }
    }
    forms.join("|")
}
