//! The dialects in use: the bundled ones, and the user's own.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{anyhow, ensure};

use super::Slot;
use super::definition::Dialect;

/// The name and text of each file in `assets/dialects`.
const BUNDLED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/dialects.rs"));
/// The conventions' own keys.
const STANDARD: &str = "standard";
/// Of all dialects together. The table of keys has a fixed size.
const KEY_LIMIT: usize = 2000;

/// Like the interned classes that point into it, the catalog is one for the process.
static CURRENT: OnceLock<Catalog> = OnceLock::new();

/// A dialect's place in the catalog, which is the order in which rules run.
pub(super) type DialectId = usize;

/// One of the user's dialects, named by the stem of its path.
pub struct DialectFile {
    pub path: PathBuf,
    pub text: String,
}

pub struct Catalog {
    /// The conventions, the bundled dialects by rank, and then the user's, whose rules can so correct the others'.
    dialects: Vec<Dialect>,
    /// Where the user's start.
    first_added: usize,
}

impl Catalog {
    pub fn current() -> &'static Self {
        CURRENT.get_or_init(Self::bundled)
    }

    /// Adds the user's dialects. One with the name of a bundled dialect takes its place.
    /// This must come before any span is read.
    pub fn install(files: &[DialectFile]) -> anyhow::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let mut catalog = Self::bundled();
        for file in files {
            catalog.add(file)?;
        }
        catalog.dialects[catalog.first_added..].sort_by_key(|dialect| dialect.rank);
        let signs = catalog
            .dialects
            .iter()
            .map(|dialect| dialect.recognise.keys.len());
        let keys = catalog.keys(false).count() + signs.sum::<usize>();
        ensure!(
            keys <= KEY_LIMIT,
            "the dialects have {keys} keys, and the limit is {KEY_LIMIT}"
        );
        ensure!(
            CURRENT.set(catalog).is_ok(),
            "dialects cannot be added once spans have been read"
        );
        Ok(())
    }

    fn bundled() -> Self {
        let mut dialects: Vec<_> = BUNDLED
            .iter()
            .map(|(name, text)| {
                parse(name, text).unwrap_or_else(|mistake| panic!("{name}.toml:{mistake}"))
            })
            .collect();
        dialects.sort_by_key(|dialect| dialect.rank);
        Self {
            first_added: dialects.len(),
            dialects,
        }
    }

    fn add(&mut self, file: &DialectFile) -> anyhow::Result<()> {
        let path = file.path.display();
        let name = file.path.file_stem().unwrap_or_default().to_string_lossy();
        ensure!(
            name != STANDARD,
            "{path}: the conventions cannot be replaced; give the file another name"
        );
        let dialect = parse(&name, &file.text).map_err(|mistake| anyhow!("{path}:{mistake}"))?;
        tracing::debug!(%path, rules = dialect.rules.len(), "read a dialect");
        match self.dialects.iter_mut().find(|known| known.name == name) {
            Some(known) => *known = dialect,
            None => self.dialects.push(dialect),
        }
        Ok(())
    }

    /// In the order in which their rules run. The strict profile has only the conventions.
    pub fn dialects(&self, is_strict: bool) -> &[Dialect] {
        if is_strict {
            &self.dialects[..1]
        } else {
            &self.dialects
        }
    }

    /// Every key with the slot that it fills, best first: the conventions', the user's, then the other dialects'.
    pub(super) fn keys(&self, is_strict: bool) -> impl Iterator<Item = (Slot, &str)> {
        let (bundled, added) = self.dialects.split_at(self.first_added);
        let (standard, bundled) = bundled.split_at(1);
        let in_order = standard.iter().chain(added).chain(bundled);
        in_order
            .take(self.dialects(is_strict).len())
            .flat_map(|dialect| &dialect.keys)
            .flat_map(|(slot, keys)| keys.iter().map(|key| (*slot, key.as_str())))
    }
}

/// A mistake is given as `LINE: cause`.
fn parse(name: &str, text: &str) -> Result<Dialect, String> {
    let line_of = |offset: usize| {
        1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
    };
    let mut dialect: Dialect = toml::from_str(text).map_err(|error| {
        let line = line_of(error.span().map_or(0, |span| span.start));
        format!("{line}: {}", error.message())
    })?;
    if !dialect.rules.is_empty() && dialect.recognise.is_empty() {
        let line = line_of(text.find("[[rule]]").unwrap_or(0));
        return Err(format!(
            "{line}: rules run only on the spans that `[recognise]` picks by `keys`, `scopes` or `names`, and it has none"
        ));
    }
    dialect.name = name.into();
    Ok(dialect)
}
