//! `tracetail.toml`, under the flags.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use etcetera::BaseStrategy;
use serde::Deserialize;

use super::args::{Common, Profile};
use crate::answer::Filter;
use crate::base::text::suggestion;
use crate::base::units::parse_duration;
use crate::conversation::Prices;
use crate::dialect::Vocabulary;
use crate::engine::Options;
use crate::rules::RuleId;

const NAME: &str = "tracetail.toml";
const KEYS: [&str; 7] = [
    "profile",
    "conversation_key",
    "ordinal_key",
    "grace",
    "ignore",
    "prices",
    "ascii",
];
/// Of a settings or price file.
const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Default, Deserialize)]
struct Stored {
    profile: Option<String>,
    #[serde(alias = "conversation-key")]
    conversation_key: Option<String>,
    #[serde(alias = "ordinal-key")]
    ordinal_key: Option<String>,
    grace: Option<toml::Value>,
    ignore: Option<Vec<String>>,
    prices: Option<PathBuf>,
    ascii: Option<bool>,
}

pub struct Settings {
    /// With no paths yet.
    pub options: Options,
    pub ignored: Vec<RuleId>,
    /// As typed, and as understood.
    pub query: String,
    pub filter: Filter,
    pub ascii: bool,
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

impl Settings {
    /// A flag wins over the project's file, and that over the user's.
    pub fn of(mut flags: Common) -> anyhow::Result<Self> {
        let folder = std::env::current_dir().unwrap_or_default();
        let project = flags.config.take().or_else(|| {
            folder
                .ancestors()
                .map(|folder| folder.join(NAME))
                .find(|path| path.is_file())
        });
        let user = etcetera::choose_base_strategy()
            .ok()
            .map(|base| base.config_dir().join("tracetail").join(NAME))
            .filter(|path| path.is_file());
        let (mut ignored, mut ascii) = (None, flags.ascii.then_some(true));
        for path in project.into_iter().chain(user) {
            fill(&mut flags, &mut ignored, &mut ascii, &path)
                .with_context(|| format!("in {}", path.display()))?;
        }
        let read_prices = |path: &PathBuf| {
            read_text(path)
                .and_then(|text| Prices::with_file(&text))
                .with_context(|| format!("in {}", path.display()))
        };
        let defaults = Options::new(Vec::<PathBuf>::new());
        let options = Options {
            events: flags.events,
            vocabulary: Vocabulary {
                strict: flags.profile == Some(Profile::Strict),
                conversation_key: flags.conversation_key,
                ordinal_key: flags.ordinal_key,
            },
            prices: flags
                .prices
                .as_ref()
                .map(read_prices)
                .transpose()?
                .unwrap_or_default(),
            grace: flags.grace.unwrap_or(defaults.grace),
            since: flags.since.unwrap_or(0),
            max_memory: flags.max_memory.map(|bytes| bytes as u64),
            ..defaults
        };
        let query = flags.filter.unwrap_or_default();
        let filter = Filter::parse(&query).map_err(|cause| anyhow!("--where: {cause}"))?;
        Ok(Self {
            options,
            ignored: ignored.unwrap_or_default(),
            query,
            filter,
            ascii: ascii.unwrap_or(false),
        })
    }
}

/// Sets what is still unset.
fn fill(
    flags: &mut Common,
    ignored: &mut Option<Vec<RuleId>>,
    ascii: &mut Option<bool>,
    path: &Path,
) -> anyhow::Result<()> {
    let text = read_text(path)?;
    if let Some(key) = toml::from_str::<toml::Table>(&text)?
        .keys()
        .find(|key| !KEYS.contains(&key.replace('-', "_").as_str()))
    {
        let advice =
            Some(suggestion(&key.to_lowercase(), KEYS)).filter(|advice| !advice.is_empty());
        bail!(
            "unknown key `{key}`{}",
            advice.unwrap_or_else(|| format!("; the keys are {}", KEYS.join(", ")))
        );
    }
    let stored: Stored = toml::from_str(&text)?;
    let profile = stored.profile.map(|name| {
        clap::ValueEnum::from_str(name.trim(), true)
            .map_err(|_| anyhow!("profile is `{name}`, not `default` or `strict`"))
    });
    let grace = stored.grace.map(|value| match value {
        toml::Value::String(text) => parse_duration(text.trim()),
        toml::Value::Integer(seconds) => parse_duration(&seconds.to_string()),
        toml::Value::Float(seconds) => parse_duration(&seconds.to_string()),
        _ => Err("it is a duration such as \"2m\"".into()),
    });
    let codes = stored
        .ignore
        .map(|codes| codes.iter().map(|code| RuleId::parse(code)).collect());
    flags.profile = flags.profile.or(profile.transpose()?);
    flags.grace = flags.grace.or(grace
        .transpose()
        .map_err(|cause| anyhow!("grace: {cause}"))?);
    flags.conversation_key = flags.conversation_key.take().or(stored.conversation_key);
    flags.ordinal_key = flags.ordinal_key.take().or(stored.ordinal_key);
    flags.prices = flags.prices.take().or(stored
        .prices
        .map(|prices| path.with_file_name("").join(prices)));
    *ignored = ignored.take().or(codes
        .transpose()
        .map_err(|cause: String| anyhow!("ignore: {cause}"))?);
    *ascii = ascii.or(stored.ascii);
    Ok(())
}
