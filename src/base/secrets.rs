//! Masks keys and tokens of well-known shapes in text that is to be handed to somebody.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regex::{Captures, Regex};
use serde_json::Value as Json;

const MASK: &str = "[masked]";

/// Secrets that their own form gives away.
const SHAPES: [&str; 13] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?su:.)*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    // OpenAI, Anthropic, OpenRouter, Langfuse and xAI.
    r"\b(?:sk|xai)-(?:[a-z0-9]+-){0,2}[\w-]*[A-Z0-9][\w-]{15,}",
    r"\b[sr]k_(?:live|test)_\w{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{30,}",
    r"\bya29\.[\w-]{20,}",
    r"\b(?:gh[pousr]|github_pat|hf|gsk|npm|whsec|lsv2)_\w{24,}",
    r"\b(?:glpat|pypi|tvly|pplx)-[\w-]{20,}",
    r"\bxox[abeprs]-[\w-]{10,}",
    r"\bSG\.[\w-]{16,}\.[\w-]{16,}",
    r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    r"\bABSK[A-Za-z0-9+/=]{40,}",
    r"hooks\.slack\.com/services/[\w/]{20,}",
];
/// The ends of the names under which any value is a secret.
const NAMES: &str = r"(?i:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|(?:access|auth|refresh|session|api)[_-]?token|[?&_]token)";

/// What follows this is a secret, whatever it looks like.
const HEADER: &str = r#"(?i:authorization)\\?["']? ?[=:] ?\\?["']?(?:Basic|Token) "#;

/// Each with the words that lead up to it as `lead`, which stay.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let leads = [
        r"\bBearer ".to_owned(),
        format!(r#"{NAMES}\\?["']? ?[=:] ?\\?["']?"#),
    ];
    let pattern = format!(
        r"(?-u){}|(?P<user>://[\w.%+-]*:)[!-.0-?A-~]+@|(?:(?P<header>{HEADER})|(?P<lead>{}))[\w.+/=~-]{{8,}}",
        SHAPES.join("|"),
        leads.join("|")
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether any value under this key is a secret.
pub fn is_secret_name(key: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!("(?-u)(?:{NAMES}|(?i:authorization))$");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    NAME.is_match(key)
}

/// Masks, and counts what it has masked.
#[derive(Debug, Default)]
pub struct Masker {
    is_off: bool,
    count: AtomicUsize,
}

impl Masker {
    /// One that lets everything through.
    pub fn off() -> Self {
        Self {
            is_off: true,
            ..Self::default()
        }
    }

    pub fn is_on(&self) -> bool {
        !self.is_off
    }

    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.is_off {
            return text.into();
        }
        SECRET.replace_all(text, |found: &Captures<'_>| {
            let lead = found.name("lead").map_or("", |lead| lead.as_str());
            // With no digit in it, what follows a name is code, as in `api_key = settings.key`.
            if !lead.is_empty()
                && !found[0][lead.len()..].contains(|sign: char| sign.is_ascii_digit())
            {
                return found[0].to_owned();
            }
            self.count.fetch_add(1, Relaxed);
            match (found.name("user"), found.name("header")) {
                (Some(user), _) => format!("{}{MASK}@", user.as_str()),
                (_, Some(header)) => format!("{}{MASK}", header.as_str()),
                _ => format!("{lead}{MASK}"),
            }
        })
    }

    /// Masks in each string, before escapes can hide where a secret starts.
    pub fn json(&self, value: &Json) -> Json {
        let mut masked = value.clone();
        let mut pending = vec![("", &mut masked)];
        while let Some((key, value)) = pending.pop() {
            match value {
                Json::String(text) if !self.is_off && !text.is_empty() && is_secret_name(key) => {
                    self.count.fetch_add(1, Relaxed);
                    *text = MASK.into();
                }
                Json::String(text) => *text = self.text(text).into_owned(),
                Json::Array(elements) => {
                    pending.extend(elements.iter_mut().map(|inner| (key, inner)))
                }
                Json::Object(members) => {
                    pending.extend(members.iter_mut().map(|(key, inner)| (key.as_str(), inner)))
                }
                _ => {}
            }
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn known_shapes_are_masked_and_counted() {
        let tail = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6";
        let masker = Masker::default();
        for (text, masked) in [
            (format!("key sk-ant-api03-{tail}."), "key [masked]."),
            (format!("ghp_{tail}"), "[masked]"),
            (
                format!("Authorization: Bearer {tail}"),
                "Authorization: Bearer [masked]",
            ),
            (format!("DB_PASSWORD='{tail}'"), "DB_PASSWORD='[masked]'"),
            (
                format!("https://x.test/a?token={tail}&b=1"),
                "https://x.test/a?token=[masked]&b=1",
            ),
            (
                "postgres://app:hunter2@db/x".into(),
                "postgres://app:[masked]@db/x",
            ),
            (
                r#"{"Authorization": "Basic dXNlcjpwYXNz"}"#.into(),
                r#"{"Authorization": "Basic [masked]"}"#,
            ),
        ] {
            assert_eq!(masker.text(&text), masked);
        }
        assert_eq!(masker.count(), 7);
    }

    #[test]
    fn words_and_code_stay() {
        let masker = Masker::default();
        for text in [
            "sk-learn-is-a-library-for-learning",
            "api_key = settings.openai_key",
            "max_tokens: 10000000",
        ] {
            assert_eq!(masker.text(text), text);
        }
    }

    #[test]
    fn a_member_is_masked_by_its_name() {
        let masked = Masker::default().json(&json!({"user": "ann", "login": {"password": "pw"}}));
        assert_eq!(
            masked,
            json!({"user": "ann", "login": {"password": "[masked]"}})
        );
    }
}
