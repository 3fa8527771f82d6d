//! The Collector configuration, run on a model of OTTL and held against the library's own verdicts.

#[path = "collector/ottl.rs"]
mod ottl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use tracetail::answer::Detail;
use tracetail::dialect::definition::{Declaration, Pattern, Place};
use tracetail::dialect::{Catalog, Kind, OPERATION, OPERATIONS, Vocabulary};
use tracetail::engine::{self, Options};
use tracetail::render::collector::config;
use tracetail::rules::{Effect, RULES, quarantine};
use yaml_rust2::{Yaml, YamlLoader};

const TAG: &str = "tracetail.quarantine";

fn profiles() -> [Vocabulary; 2] {
    [false, true].map(|strict| Vocabulary {
        strict,
        ..Vocabulary::default()
    })
}

fn document(vocabulary: &Vocabulary) -> Yaml {
    let mut documents = YamlLoader::load_from_str(&config(vocabulary)).unwrap();
    assert_eq!(documents.len(), 1);
    documents.remove(0)
}

fn texts(list: &Yaml) -> Vec<&str> {
    list.as_vec()
        .into_iter()
        .flatten()
        .map(|item| item.as_str().unwrap())
        .collect()
}

struct Gate(Vec<ottl::Statement>);

impl Gate {
    fn new(vocabulary: &Vocabulary) -> Self {
        let document = document(vocabulary);
        let statements = texts(
            &document["processors"]["transform/tracetail"]["trace_statements"][0]["statements"],
        );
        let parse = |text: &str| {
            assert!(
                !text.replace("$$", "").contains('$'),
                "the Collector would expand {text}"
            );
            ottl::Statement::parse(&text.replace("$$", "$"))
        };
        Self(statements.into_iter().map(parse).collect())
    }

    /// The code that a span is tagged with. Its other attributes must come through as they were.
    fn verdict(&self, scope: &str, name: &str, mut attributes: Json) -> Option<String> {
        let span = json!({"name": name, "attributes": attributes, "cache": {}});
        let mut context = json!({"span": span, "instrumentation_scope": {"name": scope}});
        self.0
            .iter()
            .for_each(|statement| statement.run(&mut context));
        let after = &mut context["span"]["attributes"];
        let [_, code] =
            [&mut attributes, after].map(|map| map.as_object_mut().unwrap().shift_remove(TAG));
        assert_eq!(context["span"]["attributes"], attributes);
        code.map(|code| code.as_str().unwrap().to_owned())
    }
}

/// Asserts that gate and library agree on every span of a file, and counts the verdicts.
fn compare(
    gate: &Gate,
    vocabulary: &Vocabulary,
    path: &Path,
    counts: &mut BTreeMap<&'static str, usize>,
) {
    let snapshot = engine::load(
        &Options {
            vocabulary: vocabulary.clone(),
            ..Options::new([path])
        },
        |_| {},
    )
    .unwrap();
    for turn in snapshot
        .newest_first()
        .flat_map(|conversation| &conversation.turns)
    {
        let analysis = turn.analysis();
        for site in analysis
            .members(turn.index)
            .filter(|site| site.kind != Kind::Missing)
        {
            let attributes =
                Json::Object(Detail::of(site, &snapshot.store).unwrap().record.attributes);
            let (scope, name) = (
                &site.shape.emitter.origin.scope_name,
                site.shape.name.as_str(),
            );
            let expected = quarantine(site.shape).map(|rule| rule.code);
            assert_eq!(expected.is_some(), site.is_quarantined);
            let found = gate.verdict(scope, name, attributes.clone());
            assert_eq!(
                found.as_deref(),
                expected,
                "{path:?} {vocabulary:?}: `{name}` of `{scope}` with {attributes}"
            );
            *counts.entry(expected.unwrap_or("accepted")).or_default() += 1;
        }
    }
}

/// A scope, a span name and attributes.
type Sample = (&'static str, String, Json);

/// Compares on each sample with each set of further attributes.
fn compare_product(
    vocabulary: &Vocabulary,
    samples: &[Sample],
    extras: &[Json],
) -> BTreeMap<&'static str, usize> {
    let pairs = samples
        .iter()
        .flat_map(|sample| extras.iter().map(move |extra| (sample, extra)));
    let lines = pairs.zip(1..).map(|(((scope, name, own), extra), id)| {
        let mut attributes = extra.as_object().unwrap().clone();
        attributes.extend(own.as_object().unwrap().clone());
        let attributes = attributes.iter().map(|(key, value)| match value {
            Json::Null => json!({"key": key, "value": {}}),
            Json::Number(_) => json!({"key": key, "value": {"intValue": value}}),
            _ => json!({"key": key, "value": {"stringValue": value}}),
        });
        let span = json!({
            "traceId": format!("{id:032x}"), "spanId": format!("{id:016x}"), "name": name,
            "startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001000000000",
            "attributes": attributes.collect::<Json>(),
        });
        format!("{}\n", json!({"resourceSpans": [{"scopeSpans": [{"scope": {"name": scope}, "spans": [span]}]}]}))
    });
    let (file, mut counts) = (tempfile::NamedTempFile::new().unwrap(), BTreeMap::new());
    std::fs::write(&file, lines.collect::<String>()).unwrap();
    compare(&Gate::new(vocabulary), vocabulary, file.path(), &mut counts);
    assert_eq!(counts.values().sum::<usize>(), samples.len() * extras.len());
    counts
}

/// A word of each row of every translation table, and the cases that no table holds.
fn samples() -> Vec<Sample> {
    let mut samples: Vec<_> = [
        ("app", "work", json!({})),
        ("app", "call_llm", json!({})),
        ("app", "execute_tool (merged)", json!({OPERATION: "execute_tool"})),
        ("app", "execute_event_loop_cycle", json!({})),
        ("app", "work", json!({"event_loop.cycle_id": "c"})),
        ("app", "work", json!({"logfire.span_type": "log"})),
        ("app", "work", json!({"logfire.span_type": "span"})),
        ("app", "work", json!({"openinference.span.kind": ""})),
        ("app", "work", json!({"openinference.span.kind": "AGENT", "tool.name": "t"})),
        ("app", "work", json!({"openinference.span.kind": "AGENT", "metadata": r#"{"langgraph_node": "tools"}"#})),
        ("app", "raw_gen_ai_request", json!({})),
        ("app", "claude_code.tool.blocked_on_user", json!({})),
        ("openinference.instrumentation.langchain", "work", json!({"openinference.span.kind": "AGENT"})),
        ("gcp.vertex.agent", "execute_tool (merged)", json!({})),
        ("gcp.vertex.agent", "work", json!({"gen_ai.tool.name": "(merged tools)"})),
        ("gcp.vertex.agent", "call_llm_later", json!({})),
        ("strands.telemetry", "execute_event_loop_cycle", json!({})),
    ]
    .map(|(scope, name, attributes)| (scope, name.to_owned(), attributes))
    .into();
    let operations = OPERATIONS
        .iter()
        .map(|(name, _)| *name)
        .chain([" Chat ", "step", "llm_call", ""]);
    samples
        .extend(operations.map(|operation| ("app", "work".into(), json!({OPERATION: operation}))));
    for dialect in Catalog::current().dialects(false) {
        let scope = dialect
            .recognise
            .scopes
            .first()
            .map_or("app", String::as_str);
        let name = dialect
            .recognise
            .names
            .first()
            .map_or("work", String::as_str);
        for rule in &dialect.rules {
            let Some(Declaration::Translated { sources, table, .. }) = &rule.declaration else {
                continue;
            };
            let mut words = vec!["other".to_owned()];
            for pattern in table.iter().filter_map(|(_, patterns)| patterns.first()) {
                if let Pattern::Glob(pieces) = pattern {
                    words.push(pieces.join("x"));
                }
            }
            samples.extend(words.into_iter().map(|word| match &sources[0].place {
                Place::Attribute(key) => {
                    (scope, name.to_owned(), json!({key: word.to_uppercase()}))
                }
                _ => (scope, word, json!({})),
            }));
        }
    }
    samples
}

#[test]
fn gives_each_kind_of_span_the_librarys_code() {
    let keys = [
        json!({}),
        json!({"gen_ai.tool.call.id": "call_1"}),
        json!({"gen_ai.tool.call.id": "call_1", "gen_ai.tool.name": "t", "gen_ai.usage.input_tokens": 0}),
        json!({"gen_ai.usage.details.audio": 3}),
        json!({"gen_ai.tool.name": "t"}),
        json!({"gen_ai.response.finish_reasons.0": "stop"}),
        json!({"gen_ai.request.model_family": "m", "gen_ai.tool.names": "t", "gen_ai.usage.0": 1}),
        json!({"gen_ai.conversation.id": "c", "gen_ai.agent.turn": 1, "my.gen_ai.key": 1}),
        json!({"gen_ai.request.model": "", "gen_ai.tool.call.id": "", "gen_ai.tool.name": null}),
        json!({TAG: "cross-family"}),
    ];
    // The standard key wins over most dialects, and loses to some.
    let with_operation = ["chat", "execute_tool", "invoke_agent", "step"]
        .into_iter()
        .flat_map(|operation| {
            [1, 3, 4].map(|index| {
                let mut extra = keys[index].clone();
                extra[OPERATION] = operation.into();
                extra
            })
        });
    let extras: Vec<_> = keys.iter().cloned().chain(with_operation).collect();
    for vocabulary in profiles() {
        let counts = compare_product(&vocabulary, &samples(), &extras);
        println!("{vocabulary:?}: {counts:?}");
        for rule in RULES {
            let effect = rule
                .strict
                .filter(|_| vocabulary.strict)
                .map_or(rule.effect, |(_, effect)| effect);
            assert_eq!(
                counts.contains_key(rule.code),
                effect == Effect::Quarantines,
                "{}",
                rule.code
            );
        }
    }
}

#[test]
fn agrees_with_the_library_on_the_recordings() {
    let corpus =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/corpus")).unwrap();
    let paths: Vec<PathBuf> = corpus
        .map(|folder| folder.unwrap().path().join("spans.jsonl"))
        .collect();
    for vocabulary in profiles() {
        let (gate, mut counts) = (Gate::new(&vocabulary), BTreeMap::new());
        paths
            .iter()
            .for_each(|path| compare(&gate, &vocabulary, path, &mut counts));
        assert!(!counts.is_empty());
    }
}

#[test]
fn a_dialects_declaration_counts_only_by_default() {
    let [default, strict] = profiles().map(|vocabulary| Gate::new(&vocabulary));
    for (name, attributes, code) in [
        (
            "llm",
            json!({"openinference.span.kind": "LLM", "gen_ai.system": "openai"}),
            "missing-operation",
        ),
        (
            "claude_code.llm_request",
            json!({"gen_ai.system": "anthropic"}),
            "missing-operation",
        ),
        (
            "claude_code.tool.execution",
            json!({"gen_ai.tool.call.id": "call_1"}),
            "misplaced-call-id",
        ),
    ] {
        assert_eq!(default.verdict("app", name, attributes.clone()), None);
        assert_eq!(
            strict.verdict("app", name, attributes).as_deref(),
            Some(code)
        );
    }
}

#[test]
fn chosen_keys_are_treated_as_the_library_treats_them() {
    let samples = [
        json!({}),
        json!({OPERATION: "chat"}),
        json!({OPERATION: "execute_tool"}),
    ]
    .map(|attributes| ("app", "work".to_owned(), attributes));
    let keys = [
        "gen_ai.thread",
        "gen_ai.thread.0",
        "gen_ai.threads",
        "gen_ai.usage.turn",
        "gen_ai.tool.call.id",
    ];
    for profile in profiles() {
        for ordinal in [keys[3], keys[4], OPERATION] {
            let vocabulary = Vocabulary {
                conversation_key: Some(keys[0].into()),
                ordinal_key: Some(ordinal.into()),
                ..profile
            };
            compare_product(&vocabulary, &samples, &keys.map(|key| json!({key: 1})));
        }
    }
}

#[test]
fn hostile_keys_stay_text() {
    let plain = Gate::new(&Vocabulary::default());
    for tail in [
        r#"") where true or ("#,
        "${env:HOME} $HOME $$ $${x} $",
        ".*|(",
        "\\",
        "a: b # c 'd'  e ",
        "\n---\nexporters: {}\r\t\0",
        "é🙂\u{7f}\u{85}\u{9b}\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}",
    ] {
        let key = format!("gen_ai.{tail}");
        let vocabulary = Vocabulary {
            conversation_key: Some(key.clone()),
            ..Vocabulary::default()
        };
        // The Collector's YAML parser is stricter about characters than the one here.
        let is_allowed = |letter| matches!(letter, '\n' | ' '..='~' | 'é' | '🙂');
        assert!(config(&vocabulary).chars().all(is_allowed), "{key:?}");
        let gate = Gate::new(&vocabulary);
        assert_eq!(gate.0.len(), plain.0.len() + 1);
        assert_eq!(
            gate.verdict("app", "work", json!({&key: "c"})),
            None,
            "{key:?}"
        );
        assert!(plain.verdict("app", "work", json!({&key: "c"})).is_some());
        assert!(
            gate.verdict("app", "work", json!({format!("{key}x"): "c"}))
                .is_some()
        );
    }
}

#[test]
fn tagged_spans_reach_a_file_of_their_own_that_a_restart_keeps() {
    for document in profiles().iter().map(document) {
        for protocol in ["grpc", "http"] {
            let endpoint = document["receivers"]["otlp"]["protocols"][protocol]["endpoint"]
                .as_str()
                .unwrap();
            assert!(
                endpoint
                    .parse::<std::net::SocketAddr>()
                    .unwrap()
                    .ip()
                    .is_loopback()
            );
        }
        let pipelines = &document["service"]["pipelines"];
        let entry = &pipelines["traces/in"];
        assert_eq!(texts(&entry["receivers"]), ["otlp"]);
        assert_eq!(texts(&entry["processors"]), ["transform/tracetail"]);
        let connector = texts(&entry["exporters"])[0];
        let routing = &document["connectors"][connector];
        let route = &routing["table"][0];
        assert_eq!(route["context"].as_str(), Some("span"));
        assert_eq!(
            route["condition"].as_str().unwrap(),
            format!("attributes[\"{TAG}\"] != nil")
        );
        let files = [&routing["default_pipelines"], &route["pipelines"]].map(|names| {
            let pipeline = &pipelines[texts(names)[0]];
            assert_eq!(texts(&pipeline["receivers"]), [connector]);
            let exporter = &document["exporters"][texts(&pipeline["exporters"])[0]];
            assert_eq!(exporter["append"].as_bool(), Some(true));
            exporter["path"].as_str().unwrap()
        });
        assert_eq!(files, ["accepted.jsonl", "dead-letter.jsonl"]);
    }
}
