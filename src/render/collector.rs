//! The quarantine rules as a configuration for the OpenTelemetry Collector, in its transformation language (OTTL).

use super::split::QUARANTINE;
use crate::dialect::definition::{
    self, Condition, Declaration, Dialect, Mark, Pattern, Place, Source,
};
use crate::dialect::{CALL_ID, Catalog, Kind, OPERATIONS, Slot, Vocabulary, keys_for};
use crate::rules::{
    CORRELATION_KEYS, Effect, MODEL_ONLY_KEYS, RULES, Rule, STRICT_COMMON_KEYS, STRICT_OPERATIONS,
    TOOL_ONLY_KEYS,
};

/// The family of the declared operation; nil while there is none.
const FAMILY: &str = r#"span.cache["family"]"#;
/// Set on a model span whose tool keys are the calls that it asked for.
const ASKS_CALLS: &str = r#"span.cache["asks_calls"]"#;
/// The span's `gen_ai.*` attributes, and those of them that the current check objects to.
const KEYS: &str = r#"span.cache["keys"]"#;
const FOUND: &str = r#"span.cache["found"]"#;
const SPAN_NAME: &str = "span.name";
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
        self.statement(&format!("set({FAMILY}, {})", family(kind)), conditions);
    }

    fn find_family(&mut self) {
        self.line("# The family of the operation that the span declares.");
        self.declare(
            Kind::Structure,
            &[self.fact_matches(Slot::Operation, ANYTHING)],
        );
        for group in OPERATIONS.chunk_by(|one, other| one.1 == other.1) {
            let names = group.iter().map(|(name, _)| *name);
            self.declare(group[0].1, &[self.operation_is(names)]);
        }
        for dialect in Catalog::current().dialects(self.vocabulary.strict) {
            let mut rules = dialect
                .rules
                .iter()
                .filter(|rule| bears_on_quarantine(rule))
                .peekable();
            if rules.peek().is_some() {
                self.line(&format!("# By the dialect {}.", literal(&dialect.name)));
            }
            for rule in rules {
                if self.dialect_rule(dialect, rule).is_none() {
                    self.line("# A rule that reads events or compares two values is left out.");
                }
            }
        }
    }

    /// `None`, with nothing written, if OTTL cannot say the rule.
    fn dialect_rule(&mut self, dialect: &Dialect, rule: &definition::Rule) -> Option<()> {
        let mut conditions = Vec::new();
        if !rule.on.is_empty() {
            conditions.push(family_in(&rule.on));
        }
        conditions.push(is_recognised(dialect));
        for Condition { source, patterns } in &rule.when {
            conditions.push(self.fits(source, patterns)?);
        }
        for Condition { source, patterns } in &rule.unless {
            conditions.push(format!("not {}", self.fits(source, patterns)?));
        }
        // Each kind that the rule may declare, with what else must hold for that.
        let mut cases = Vec::new();
        match &rule.declaration {
            None => {}
            Some(Declaration::Fixed(operation)) => cases.push((operation.kind, Vec::new())),
            Some(Declaration::Translated {
                sources,
                table,
                overrules,
            }) => {
                for source in sources.iter() {
                    for (operation, patterns) in table {
                        cases.push((operation.kind, vec![self.fits(source, patterns)?]));
                    }
                    if source.place != Place::SpanName {
                        let mut is_unlisted = vec![self.fits(source, &[Pattern::Anything])?];
                        if !overrules {
                            is_unlisted.push(family_in(&[Kind::Undeclared]));
                        }
                        cases.push((Kind::Structure, is_unlisted));
                    }
                }
            }
        }
        // The first case that holds must win. With no test of the family, each statement overwrites those before it.
        if rule.on.is_empty() {
            cases.reverse();
        }
        if rule.marks.contains(&Mark::AsksCalls) {
            self.statement(&format!(r#"set({ASKS_CALLS}, "yes")"#), &conditions);
        }
        for (kind, further) in cases {
            self.declare(kind, &[conditions.clone(), further].concat());
        }
        Some(())
    }

    fn fits(&self, source: &Source, patterns: &[Pattern]) -> Option<String> {
        let pattern = match (source.members.last(), patterns) {
            (None, _) => {
                let forms: Option<Vec<_>> = patterns.iter().map(Pattern::regex).collect();
                // Some emitters write every value as JSON text.
                format!(r#"(?is)^"?({})"?\z"#, forms?.join("|"))
            }
            (Some(member), [Pattern::Anything]) => {
                format!(r#"\b{}["']? *[:=]"#, regex::escape(member))
            }
            (Some(_), _) => return None,
        };
        match &source.place {
            Place::SpanName => Some(is_match(SPAN_NAME, &pattern)),
            Place::Scope => Some(is_match(SCOPE, &pattern)),
            Place::Attribute(key) => Some(is_match(&path(key), &pattern)),
            Place::Slot(slot) => Some(self.fact_matches(*slot, &pattern)),
            Place::Subject | Place::Text(_) | Place::Event { .. } => None,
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
                    format!(
                        "not {} and {ASKS_CALLS} == nil",
                        family_in(&[Kind::Tool, Kind::Phase])
                    ),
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
                let is_model = family_in(&[Kind::Inference, Kind::Embeddings]);
                self.check(
                    code,
                    format!("{is_model} and {ASKS_CALLS} == nil"),
                    Only(&TOOL_ONLY_KEYS),
                );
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

/// The OTTL value of `FAMILY`.
fn family(kind: Kind) -> String {
    if kind == Kind::Undeclared {
        "nil".into()
    } else {
        literal(kind.name())
    }
}

fn family_in(kinds: &[Kind]) -> String {
    any(kinds
        .iter()
        .map(|kind| format!("{FAMILY} == {}", family(*kind))))
}

fn bears_on_quarantine(rule: &definition::Rule) -> bool {
    rule.declaration.is_some() || rule.marks.contains(&Mark::AsksCalls)
}

fn is_recognised(dialect: &Dialect) -> String {
    let signs = &dialect.recognise;
    let mut conditions = Vec::new();
    for (path, starts) in [(SCOPE, &signs.scopes), (SPAN_NAME, &signs.names)] {
        if !starts.is_empty() {
            let pattern = format!("^{}", one_of(starts.iter().map(String::as_str)));
            conditions.push(is_match(path, &pattern));
        }
    }
    conditions.extend(signs.keys.iter().map(|key| is_match(&path(key), ANYTHING)));
    any(conditions.into_iter())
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

fn path(key: &str) -> String {
    format!("span.attributes[{}]", literal(key))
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
