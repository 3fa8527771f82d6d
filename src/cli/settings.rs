//! `tracetail.toml`, under the flags.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use etcetera::BaseStrategy;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::args::{Common, Profile};
use super::check::ExpectEntry;
use crate::answer::thresholds::Thresholds;
use crate::answer::{Filter, Moment};
use crate::base::Nanos;
use crate::base::text::closest;
use crate::base::units::parse_duration;
use crate::conversation::Prices;
use crate::dialect::{Catalog, DialectFile, Vocabulary};
use crate::engine::Options;
use crate::rules::RuleId;

const NAME: &str = "tracetail.toml";
/// Of a settings or price file.
const SIZE_LIMIT: u64 = 64 << 20;

/// One settings file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    #[serde(deserialize_with = "profile")]
    profile: Option<Profile>,
    #[serde(alias = "conversation-key")]
    conversation_key: Option<String>,
    #[serde(alias = "ordinal-key")]
    ordinal_key: Option<String>,
    #[serde(deserialize_with = "duration")]
    grace: Option<Nanos>,
    #[serde(deserialize_with = "codes")]
    ignore: Option<Vec<RuleId>>,
    prices: Option<PathBuf>,
    dialects: Vec<PathBuf>,
    ascii: Option<bool>,
    triage: Option<Thresholds>,
    expect: Vec<ExpectEntry>,
}

pub struct Settings {
    /// With no paths yet.
    pub options: Options,
    pub ignored: Vec<RuleId>,
    /// As typed, and as understood.
    pub query: String,
    pub filter: Filter,
    pub thresholds: Thresholds,
    pub expectations: Vec<ExpectEntry>,
    pub ascii: bool,
}

impl Settings {
    /// A flag wins over the project's file, and that over the user's.
    pub fn of(flags: Common) -> anyhow::Result<Self> {
        let mut stored = Stored::default();
        for path in flags
            .config
            .or_else(project_file)
            .into_iter()
            .chain(user_file())
        {
            stored =
                stored.over(Stored::read(&path).with_context(|| format!("in {}", path.display()))?);
        }
        install_dialects(stored.dialects)?;
        let prices = match flags.prices.or(stored.prices) {
            Some(path) => read_text(&path)
                .and_then(|text| Prices::with_file(&text))
                .with_context(|| format!("in {}", path.display()))?,
            None => Prices::default(),
        };
        let since = flags.since.map_or(0, Moment::time);
        let window = match flags.since {
            Some(Moment::Ago(age)) => Some(age),
            _ => None,
        };
        let defaults = Options::new(Vec::<PathBuf>::new());
        let options = Options {
            events: flags.events,
            vocabulary: Vocabulary {
                strict: flags.profile.or(stored.profile) == Some(Profile::Strict),
                conversation_key: flags.conversation_key.or(stored.conversation_key),
                ordinal_key: flags.ordinal_key.or(stored.ordinal_key),
            },
            prices,
            grace: flags.grace.or(stored.grace).unwrap_or(defaults.grace),
            since,
            window,
            max_memory: flags.max_memory.map(|bytes| bytes as u64),
            ..defaults
        };
        let thresholds = stored.triage.unwrap_or_default();
        let query = flags.filter.unwrap_or_default();
        let filter = Filter::parse(&query).map_err(|cause| anyhow!("--where: {cause}"))?;
        Ok(Self {
            options,
            ignored: stored.ignore.unwrap_or_default(),
            query,
            filter: filter.with_thresholds(thresholds),
            thresholds,
            expectations: stored.expect,
            ascii: flags.ascii || stored.ascii == Some(true),
        })
    }
}

fn install_dialects(paths: Vec<PathBuf>) -> anyhow::Result<()> {
    let mut files = Vec::new();
    for path in paths {
        let text = read_text(&path).with_context(|| format!("in {}", path.display()))?;
        files.push(DialectFile { path, text });
    }
    Catalog::install(&files)
}

fn project_file() -> Option<PathBuf> {
    let folder = std::env::current_dir().ok()?;
    let mut candidates = folder.ancestors().map(|folder| folder.join(NAME));
    candidates.find(|path| path.is_file())
}

fn user_file() -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy().ok()?.config_dir();
    Some(folder.join("tracetail").join(NAME)).filter(|path| path.is_file())
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let file = File::open(path)?.take(SIZE_LIMIT);
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(file)
        .read_to_string(&mut text)?;
    Ok(text)
}

impl Stored {
    /// The paths in it are taken from its own folder.
    fn read(path: &Path) -> anyhow::Result<Self> {
        let mut stored: Self = toml::from_str(&read_text(path)?).map_err(with_suggestion)?;
        for named in stored.prices.iter_mut().chain(&mut stored.dialects) {
            *named = path.with_file_name("").join(&named);
        }
        for entry in &mut stored.expect {
            entry.take_paths_from(&path.with_file_name(""));
        }
        Ok(stored)
    }

    /// Takes from `other` what it does not set itself.
    fn over(self, other: Self) -> Self {
        Self {
            profile: self.profile.or(other.profile),
            conversation_key: self.conversation_key.or(other.conversation_key),
            ordinal_key: self.ordinal_key.or(other.ordinal_key),
            grace: self.grace.or(other.grace),
            ignore: self.ignore.or(other.ignore),
            prices: self.prices.or(other.prices),
            // Of two with one name, the later wins.
            dialects: [other.dialects, self.dialects].concat(),
            ascii: self.ascii.or(other.ascii),
            triage: self.triage.or(other.triage),
            expect: [self.expect, other.expect].concat(),
        }
    }
}

/// For an unknown key, serde quotes it and then all the known ones.
fn with_suggestion(error: toml::de::Error) -> anyhow::Error {
    let (message, whole) = (error.message(), error.to_string());
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
        && let Some(known) = closest(&key.to_lowercase(), quoted)
    {
        let advice = format!("unknown key `{key}`; did you mean `{known}`?");
        return anyhow!("{}", whole.replace(message, &advice).trim_end());
    }
    anyhow!("{}", whole.trim_end())
}

fn profile<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Profile>, D::Error> {
    let name = String::deserialize(from)?;
    match clap::ValueEnum::from_str(name.trim(), true) {
        Ok(profile) => Ok(Some(profile)),
        Err(_) => Err(Error::custom(format!(
            "profile is `{name}`, not `default` or `strict`"
        ))),
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Nanos>, D::Error> {
    let parsed = match toml::Value::deserialize(from)? {
        toml::Value::String(text) => parse_duration(text.trim()),
        toml::Value::Integer(seconds) => parse_duration(&seconds.to_string()),
        toml::Value::Float(seconds) => parse_duration(&seconds.to_string()),
        _ => Err("it is a duration such as \"2m\"".into()),
    };
    parsed.map(Some).map_err(Error::custom)
}

fn codes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<RuleId>>, D::Error> {
    let codes = Vec::<String>::deserialize(from)?;
    let rules: Result<_, _> = codes.iter().map(|code| RuleId::parse(code)).collect();
    rules.map(Some).map_err(Error::custom)
}
