//! Where a rule finds a value.

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error;

use crate::dialect::Slot;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Source {
    pub place: Location,
    /// After a `#`: the names that lead to a member of the JSON or Python literal at that place.
    pub members: Vec<String>,
}

/// The cheapest to read come first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// `$name`
    SpanName,
    /// `$subject`: the span's name after its first word.
    Subject,
    /// `$scope`
    Scope,
    /// `$tool`, `$model` and so on: what has been read so far.
    Slot(Slot),
    /// `=text`
    Text(String),
    /// A key, or `*` and the end of one.
    Attribute(String),
    /// `@event/key`, or `@event` for its name.
    Event { name: String, key: Option<String> },
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(constant) = text.strip_prefix('=') {
            return Ok(Self {
                place: Location::Text(constant.into()),
                members: Vec::new(),
            });
        }
        let (place, members) = match text.split_once('#') {
            Some((place, path)) => (place, path.split('.').map(String::from).collect()),
            None => (text.as_str(), Vec::new()),
        };
        if place.is_empty() || members.iter().any(String::is_empty) {
            return Err(format!("the source `{text}` lacks a name"));
        }
        Ok(Self {
            place: Location::parse(place)?,
            members,
        })
    }
}

impl Location {
    /// Whether its value may declare nothing: most names do not, nor does the `span.kind` of an HTTP span.
    pub fn is_ambiguous(&self) -> bool {
        match self {
            Self::SpanName => true,
            Self::Attribute(key) => key.starts_with('*'),
            _ => false,
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if let Some(event) = text.strip_prefix('@') {
            let mut parts = event.splitn(2, '/').map(String::from);
            return Ok(Self::Event {
                name: parts.next().unwrap_or_default(),
                key: parts.next(),
            });
        }
        match text.strip_prefix('$') {
            None => Ok(Self::Attribute(text.into())),
            Some("name") => Ok(Self::SpanName),
            Some("subject") => Ok(Self::Subject),
            Some("scope") => Ok(Self::Scope),
            Some(slot) => Slot::deserialize(slot.into_deserializer())
                .map(Self::Slot)
                .map_err(|_: Error| {
                    format!(
                        "`{text}` is not `$name`, `$subject`, `$scope` or a fact such as `$model`"
                    )
                }),
        }
    }

    /// How the inspector says what declared an operation.
    pub fn label(&self) -> &str {
        match self {
            Self::SpanName | Self::Subject => "span name",
            Self::Scope => "scope",
            Self::Slot(slot) => slot.into(),
            Self::Text(text) | Self::Attribute(text) | Self::Event { name: text, .. } => text,
        }
    }
}
