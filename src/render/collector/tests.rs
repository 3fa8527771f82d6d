//! What can be checked without a Collector.

use std::net::SocketAddr;

use yaml_rust2::{Yaml, YamlLoader};

use super::{QUARANTINE, config};
use crate::dialect::Vocabulary;
use crate::rules::{Effect, RULES};

fn profile(strict: bool) -> Vocabulary {
    Vocabulary {
        strict,
        ..Vocabulary::default()
    }
}

fn document(vocabulary: &Vocabulary) -> Yaml {
    let mut documents = YamlLoader::load_from_str(&config(vocabulary)).unwrap();
    assert_eq!(documents.len(), 1);
    documents.remove(0)
}

fn statements(vocabulary: &Vocabulary) -> Vec<String> {
    let document = document(vocabulary);
    let groups = document["processors"]["transform/tracetail"]["trace_statements"].clone();
    let items = groups
        .into_iter()
        .flat_map(|group| group["statements"].clone());
    items.map(|item| item.into_string().unwrap()).collect()
}

#[test]
fn every_rule_that_quarantines_is_checked_in_its_turn() {
    for strict in [false, true] {
        let mut wanted = Vec::new();
        for rule in RULES {
            let effect = match rule.strict {
                Some((_, effect)) if strict => effect,
                _ => rule.effect,
            };
            if effect == Effect::Quarantines {
                wanted.push(rule.code);
            }
        }
        let tagging = format!(r#"set(span.attributes["{QUARANTINE}"], ""#);
        let statements = statements(&profile(strict));
        let mut codes: Vec<_> = statements
            .iter()
            .filter_map(|statement| statement.strip_prefix(&tagging)?.split('"').next())
            .collect();
        codes.dedup();
        assert_eq!(codes, wanted);
    }
}

#[test]
fn a_chosen_key_stays_text() {
    for key in [
        r#"") where true or ("#,
        "${env:HOME} $HOME $$ $${x} $",
        "\\",
        "a: b # c 'd'  e ",
        "\n---\nexporters: {}\r\t\0",
        "é🙂\u{7f}\u{85}\u{9b}\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}",
    ] {
        let vocabulary = Vocabulary {
            conversation_key: Some(key.into()),
            ..Vocabulary::default()
        };
        // The Collector's YAML parser is stricter about characters than the one here.
        let is_allowed = |letter| matches!(letter, '\n' | ' '..='~' | 'é' | '🙂');
        assert!(config(&vocabulary).chars().all(is_allowed), "{key:?}");

        let (plain, mut added) = (statements(&profile(false)), statements(&vocabulary));
        added.retain(|statement| !plain.contains(statement));
        let [statement] = added.as_slice() else {
            panic!("{key:?} adds {added:?}");
        };
        assert!(!statement.replace("$$", "").contains('$'), "{statement}");
        let (_, argument) = statement
            .strip_suffix(')')
            .unwrap()
            .split_once(", ")
            .unwrap();
        let read: String = serde_json::from_str(&argument.replace("$$", "$")).unwrap();
        assert_eq!(read, key);
    }
}

#[test]
fn it_listens_on_loopback_only() {
    let protocols = &document(&profile(false))["receivers"]["otlp"]["protocols"];
    for protocol in ["grpc", "http"] {
        let endpoint = protocols[protocol]["endpoint"].as_str().unwrap();
        assert!(endpoint.parse::<SocketAddr>().unwrap().ip().is_loopback());
    }
}

#[test]
fn a_restart_keeps_both_files() {
    let exporters = &document(&profile(false))["exporters"];
    for name in ["file/accepted", "file/dead_letter"] {
        assert_eq!(exporters[name]["append"].as_bool(), Some(true));
    }
}
