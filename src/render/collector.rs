//! The quarantine rules as a configuration for the OpenTelemetry Collector, in its transformation language (OTTL).

use super::split::QUARANTINE;
use crate::dialect::{
    CALL_ID, DIALECTS, Declaration, Dialect, Kind, OPERATIONS, Part, SPAN_NAME, Sign, Slot,
    Translations, Vocabulary, keys_for,
};
use crate::rules::{
    CORRELATION_KEYS, Effect, MODEL_ONLY_KEYS, RULES, Rule, STRICT_COMMON_KEYS, STRICT_OPERATIONS,
    TOOL_ONLY_KEYS,
};

/// The family of the declared operation; nil while there is none.
const FAMILY: &str = r#"span.cache["family"]"#;
/// The span's `gen_ai.*` attributes, and those of them that the current check objects to.
const KEYS: &str = r#"span.cache["keys"]"#;
const FOUND: &str = r#"span.cache["found"]"#;
/// Older releases do not take `scope` in a span's context.
const SCOPE: &str = "instrumentation_scope.name";
/// A map, as the JSON that `IsMatch` makes of it, whose values are all empty and so count as absent.
const BLANK_MAP: &str = r#"^\{("(\\.|[^"\\])*":(""|null),?)*\}\z"#;

/// A complete configuration that sends each quarantined span, with its code, to a dead-letter file.
pub fn config(vocabulary: &Vocabulary) -> String {
    let mut script = Script {
        vocabulary,
        yaml: String::new(),
    };
    script.find_family();
    script.find_keys();
    RULES.iter().for_each(|rule| script.apply(rule));
    let (statements, profile) = (
        script.yaml,
        if vocabulary.strict {
            "strict"
        } else {
            "default"
        },
    );
    format!(
        r#"# Made by `tracetail collector-config` for the {profile} profile. Needs otelcol-contrib 0.120 or later.
# Check it before use: otelcol-contrib validate --config FILE
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http:
        endpoint: 127.0.0.1:4318

processors:
  transform/tracetail:
    # A statement that fails is logged and skipped; `propagate` would drop the whole batch.
    error_mode: ignore
    trace_statements:
      - context: span
        statements:
{statements}
connectors:
  routing/tracetail:
    error_mode: ignore
    default_pipelines: [traces/accepted]
    table:
      - context: span
        condition: attributes["{QUARANTINE}"] != nil
        pipelines: [traces/dead_letter]

exporters:
  # Without `append`, a restart empties the file.
  file/accepted:
    path: accepted.jsonl
    append: true
  file/dead_letter:
    path: dead-letter.jsonl
    append: true

service:
  pipelines:
    traces/in:
      receivers: [otlp]
      processors: [transform/tracetail]
      exporters: [routing/tracetail]
    traces/accepted:
      receivers: [routing/tracetail]
      exporters: [file/accepted]
    traces/dead_letter:
      receivers: [routing/tracetail]
      exporters: [file/dead_letter]
    # Some emitters put a span's messages and token details in log records.
    logs:
      receivers: [otlp]
      exporters: [file/accepted]
"#
    )
}

/// Which of a span's `gen_ai.*` keys break a rule.
enum Offending<'k> {
    Only(&'k [&'k str]),
    AllBut(&'k [&'k str]),
}

/// The transform processor's statements, as the items of a YAML list.
struct Script<'v> {
    vocabulary: &'v Vocabulary,
    yaml: String,
}

impl Script<'_> {
    fn line(&mut self, text: &str) {
        self.yaml.extend(["          ", text, "\n"]);
    }

    /// A block scalar has no escapes of its own, so the statement reads as OTTL. The Collector expands `$` in it.
    fn statement(&mut self, editor: &str, conditions: &[String]) {
        self.line("- >-");
        self.line(&format!("  {editor}").replace('$', "$$"));
        for (index, condition) in conditions.iter().enumerate() {
            self.line(
                &format!("  {} {condition}", if index == 0 { "where" } else { "and" })
                    .replace('$', "$$"),
            );
        }
    }

    fn chosen_keys(&self) -> impl Iterator<Item = &str> {
        [
            &self.vocabulary.conversation_key,
            &self.vocabulary.ordinal_key,
        ]
        .into_iter()
        .filter_map(Option::as_deref)
    }

    /// Whether any key that gives this fact matches. A key that the user chose no longer gives it.
    fn fact_matches(&self, slot: Slot, pattern: &str) -> String {
        let keys = keys_for(slot).filter(|key| self.chosen_keys().all(|chosen| chosen != *key));
        any(keys.map(|key| is_match(&path(key), pattern)))
    }

    /// The standard key is read without regard to case and to spaces around it.
    fn operation_is<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> String {
        self.fact_matches(Slot::Operation, &format!(r"(?i)^ *{} *\z", one_of(names)))
    }

    fn declare(&mut self, kind: Kind, conditions: &[String]) {
        match kind {
            Kind::Undeclared => self.statement(r#"delete_key(span.cache, "family")"#, conditions),
            _ => self.statement(&format!("set({FAMILY}, {})", family(kind)), conditions),
        }
    }

    fn find_family(&mut self) {
        self.line("# The family of the operation that the span declares.");
        self.declare(
            Kind::Structure,
            &[self.fact_matches(Slot::Operation, ANYTHING)],
        );
        for (kind, names) in by_family(OPERATIONS) {
            self.declare(kind, &[self.operation_is(names)]);
        }
        if !self.vocabulary.strict {
            self.line(
                "# The same from the dialects' own keys and span names, in order of precedence.",
            );
            for dialect in DIALECTS {
                dialect
                    .declarations
                    .iter()
                    .for_each(|declaration| self.translate(dialect, declaration));
            }
        }
    }

    fn translate(&mut self, dialect: &Dialect, declaration: &Declaration) {
        let is_spoken = is_spoken(dialect);
        match *declaration {
            Declaration::Translated(source, part, table) => {
                let (before, after) = match part {
                    Part::Whole => ("^".into(), ""),
                    Part::After(prefix) => (format!("^{}", regex::escape(prefix)), ""),
                    Part::AfterLastDot => (r"(^|\.)".into(), ""),
                    Part::Unquoted => (r#"^"?"#.into(), r#""?"#),
                };
                let is_spoken = (!dialect.marker_keys.contains(&source)).then_some(is_spoken);
                let conditions = |over, pattern: &str| -> Vec<_> {
                    [family_in(over), is_match(&path(source), pattern)]
                        .into_iter()
                        .chain(is_spoken.clone())
                        .collect()
                };
                for (kind, words) in translated(table)
                    .into_iter()
                    .filter(|(kind, _)| *kind != Kind::Structure)
                {
                    let pattern = format!(r"(?i){before}{}{after}\z", one_of(words));
                    self.declare(kind, &conditions(Declaration::OPEN, &pattern));
                }
                self.declare(Kind::Structure, &conditions(&[Kind::Undeclared], ANYTHING));
            }
            Declaration::FirstWord(table) => {
                for (kind, words) in translated(table) {
                    let is_named =
                        is_match(&path(SPAN_NAME), &format!(r"^{}( |\z)", one_of(words)));
                    self.declare(
                        kind,
                        &[family_in(&[Kind::Undeclared]), is_named, is_spoken.clone()],
                    );
                }
            }
            Declaration::Fixed { over, signs, kind } => {
                let is_over = (!over.is_empty()).then(|| family_in(over));
                let groups = signs
                    .iter()
                    .map(|group| any(group.iter().map(|sign| self.shows(*sign))));
                let conditions: Vec<_> = is_over
                    .into_iter()
                    .chain(groups)
                    .chain([is_spoken])
                    .collect();
                self.declare(kind, &conditions);
            }
        }
    }

    fn shows(&self, sign: Sign) -> String {
        let exactly = |text| format!(r"(?i)^{}\z", regex::escape(text));
        match sign {
            Sign::Has(key) => is_match(&path(key), ANYTHING),
            Sign::Is(source, text) => is_match(&path(source), &exactly(text)),
            Sign::StartsWith(source, text) => {
                is_match(&path(source), &format!("^{}", regex::escape(text)))
            }
            Sign::HasMember(key, name) => {
                is_match(&path(key), &format!(r#""{}" *:"#, regex::escape(name)))
            }
            Sign::HasFact(slot) => self.fact_matches(slot, ANYTHING),
            Sign::FactIs(slot, text) => self.fact_matches(slot, &exactly(text)),
            Sign::ScopeHas(text) => is_match(SCOPE, &regex::escape(text)),
        }
    }

    fn find_keys(&mut self) {
        self.line("# A code from an earlier gate is no verdict of this one.");
        self.statement(
            &format!("delete_key(span.attributes, {})", literal(QUARANTINE)),
            &[],
        );
        self.line(
            "# The checks work on a copy of the keys. The first that finds one names the cause.",
        );
        self.statement(&format!("set({KEYS}, span.attributes)"), &[]);
        self.statement(
            &format!("keep_matching_keys({KEYS}, {})", literal(r"^gen_ai\.")),
            &[],
        );
        // The strict profile exempts no key.
        let exempt: Vec<_> = self
            .chosen_keys()
            .filter(|_| !self.vocabulary.strict)
            .map(literal)
            .collect();
        exempt
            .iter()
            .for_each(|key| self.statement(&format!("delete_key({KEYS}, {key})"), &[]));
    }

    fn apply(&mut self, rule: &Rule) {
        use Offending::{AllBut, Only};
        let (code, strict) = (rule.code, self.vocabulary.strict);
        if rule
            .strict
            .filter(|_| strict)
            .map_or(rule.effect, |(_, effect)| effect)
            != Effect::Quarantines
        {
            return;
        }
        self.line(&format!("# {code}"));
        match code {
            "misplaced-call-id" => {
                self.check(
                    code,
                    format!("not {}", family_in(&[Kind::Tool, Kind::Phase])),
                    Only(&[CALL_ID]),
                );
            }
            "cross-family" if strict => {
                for group in STRICT_OPERATIONS.chunk_by(|one, other| one.1 == other.1) {
                    let allowed = [&STRICT_COMMON_KEYS, group[0].1].concat();
                    self.check(
                        code,
                        self.operation_is(group.iter().map(|(name, _)| *name)),
                        AllBut(&allowed),
                    );
                }
            }
            "cross-family" => {
                self.check(code, family_in(&[Kind::Tool]), Only(&MODEL_ONLY_KEYS));
                self.check(code, family_in(&[Kind::Inference]), Only(&TOOL_ONLY_KEYS));
            }
            "missing-operation" => {
                self.check(
                    code,
                    family_in(&[Kind::Undeclared]),
                    AllBut(if strict { &[] } else { &CORRELATION_KEYS }),
                );
            }
            "unknown-operation" => {
                let is_known = self.operation_is(STRICT_OPERATIONS.map(|(name, _)| name));
                self.quarantine(
                    code,
                    [format!("{FAMILY} != nil"), format!("not {is_known}")],
                );
            }
            _ => self.line("# This rule has no form that the Collector can run."),
        }
    }

    fn check(&mut self, code: &str, applies: String, offending: Offending<'_>) {
        let (editor, keys) = match offending {
            Offending::Only(keys) => ("keep_matching_keys", keys),
            Offending::AllBut(keys) => ("delete_matching_keys", keys),
        };
        let only_then = std::slice::from_ref(&applies);
        self.statement(&format!("set({FOUND}, {KEYS})"), only_then);
        if !keys.is_empty() {
            self.statement(
                &format!("{editor}({FOUND}, {})", literal(&key_pattern(keys))),
                only_then,
            );
        }
        self.quarantine(
            code,
            [
                applies,
                format!("Len({FOUND}) > 0"),
                format!("not {}", is_match(FOUND, BLANK_MAP)),
            ],
        );
    }

    fn quarantine(&mut self, code: &str, conditions: impl IntoIterator<Item = String>) {
        let target = path(QUARANTINE);
        let conditions: Vec<_> = [format!("{target} == nil")]
            .into_iter()
            .chain(conditions)
            .collect();
        self.statement(&format!("set({target}, {})", literal(code)), &conditions);
    }
}

/// Matches any value that is neither nil nor empty.
const ANYTHING: &str = "(?s).";

/// The OTTL value of `FAMILY`. Kinds that no rule tells apart share one.
fn family(kind: Kind) -> &'static str {
    match kind {
        Kind::Inference | Kind::Embeddings => r#""model""#,
        Kind::Tool => r#""tool""#,
        Kind::Phase => r#""phase""#,
        Kind::Structure => r#""structure""#,
        Kind::Agent | Kind::Workflow | Kind::Auxiliary => r#""other""#,
        Kind::Undeclared | Kind::Missing => "nil",
    }
}

fn family_in(kinds: &[Kind]) -> String {
    any(kinds
        .iter()
        .map(|kind| format!("{FAMILY} == {}", family(*kind))))
}

fn by_family(
    words: impl IntoIterator<Item = (&'static str, Kind)>,
) -> Vec<(Kind, Vec<&'static str>)> {
    let mut groups: Vec<(Kind, Vec<_>)> = Vec::new();
    for (word, kind) in words {
        match groups
            .iter_mut()
            .find(|(known, _)| family(*known) == family(kind))
        {
            Some((_, words)) => words.push(word),
            None => groups.push((kind, vec![word])),
        }
    }
    groups
}

fn translated(table: Translations) -> Vec<(Kind, Vec<&'static str>)> {
    let kind_of = |operation| {
        OPERATIONS
            .iter()
            .find(|(name, _)| *name == operation)
            .map(|(_, kind)| *kind)
    };
    by_family(
        table
            .iter()
            .map(|(word, operation)| (*word, kind_of(*operation).unwrap_or(Kind::Structure))),
    )
}

fn is_spoken(dialect: &Dialect) -> String {
    let starts = [
        (SCOPE.to_owned(), dialect.marker_scopes),
        (path(SPAN_NAME), dialect.marker_names),
    ];
    let by_start = starts
        .into_iter()
        .filter(|(_, starts)| !starts.is_empty())
        .map(|(path, starts)| is_match(&path, &format!("^{}", one_of(starts.iter().copied()))));
    any(by_start.chain(
        dialect
            .marker_keys
            .iter()
            .map(|key| is_match(&path(key), ANYTHING)),
    ))
}

/// The rules see a key only up to its first index, and one that ends in a dot stands for all that start with it.
fn key_pattern(keys: &[&str]) -> String {
    let (starts, whole): (Vec<&str>, _) = keys.iter().partition(|key| key.ends_with('.'));
    let forms = [(whole, r"(\.[0-9]|\z)"), (starts, r"([^0-9]|\z)")]
        .into_iter()
        .filter(|(keys, _)| !keys.is_empty());
    forms
        .map(|(keys, end)| format!("^{}{end}", one_of(keys)))
        .collect::<Vec<_>>()
        .join("|")
}

fn one_of<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    format!(
        "({})",
        words
            .into_iter()
            .map(regex::escape)
            .collect::<Vec<_>>()
            .join("|")
    )
}

fn any(conditions: impl Iterator<Item = String>) -> String {
    match conditions.collect::<Vec<_>>().as_slice() {
        [] => "false".into(),
        [only] => only.clone(),
        several => format!("({})", several.join(" or ")),
    }
}

fn is_match(path: &str, pattern: &str) -> String {
    format!("IsMatch({path}, {})", literal(pattern))
}

fn path(source: &str) -> String {
    if source == SPAN_NAME {
        "span.name".into()
    } else {
        format!("span.attributes[{}]", literal(source))
    }
}

/// OTTL reads strings as Go does, which knows every escape that serde_json writes. JSON leaves a few characters bare
/// that YAML rejects or takes for a line break.
fn literal(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!(r"\u{:04x}", u32::from(letter))
        }
        _ => letter.into(),
    };
    serde_json::Value::from(text)
        .to_string()
        .chars()
        .map(escape)
        .collect()
}
