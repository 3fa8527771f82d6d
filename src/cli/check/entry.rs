//! An `[[expect]]` entry of `tracetail.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::answer::gate::{Allowance, Claim, Condition, Expectation};
use crate::cli::settings::Settings;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct ExpectEntry {
    name: Option<String>,
    scope: Option<Condition>,
    demand: Demand,
}

#[derive(Clone, Debug)]
enum Demand {
    Claim(Claim),
    /// The baseline is read only by a command that checks.
    Budgets(PathBuf, Vec<Allowance>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    #[serde(rename = "where")]
    scope: Option<Condition>,
    never: Option<Condition>,
    always: Option<Condition>,
    before: Option<[Condition; 2]>,
    baseline: Option<PathBuf>,
    #[serde(alias = "max-increase")]
    max_increase: Option<toml::Value>,
}

impl TryFrom<Written> for ExpectEntry {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let before = written
            .before
            .map(|[first, then]| Claim::Before { first, then });
        let claims = [
            written.never.map(Claim::Never),
            written.always.map(Claim::Always),
            before,
        ];
        let mut demands: Vec<_> = claims.into_iter().flatten().map(Demand::Claim).collect();
        match (written.baseline, written.max_increase) {
            (None, None) => {}
            (Some(_), Some(_)) if written.scope.is_some() => {
                return Err("a budget is of the whole run, and takes no `where`".into());
            }
            (Some(path), Some(value)) => demands.push(Demand::Budgets(path, allowances(value)?)),
            _ => return Err("`baseline` and `max_increase` go together".into()),
        }
        let Ok([demand]) = <[Demand; 1]>::try_from(demands) else {
            return Err(
                "an expectation has one of `never`, `always`, `before` and `baseline`".into(),
            );
        };
        Ok(Self {
            name: written.name,
            scope: written.scope,
            demand,
        })
    }
}

/// From `"cost=20%"`, a list of such, or `{ cost = "20%" }`.
fn allowances(value: toml::Value) -> Result<Vec<Allowance>, String> {
    let text_of = |value: toml::Value| match value {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        other => other.type_str().into(),
    };
    let texts: Vec<_> = match value {
        toml::Value::Array(values) => values.into_iter().map(text_of).collect(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(measure, value)| format!("{measure}={}", text_of(value)))
            .collect(),
        one => vec![text_of(one)],
    };
    texts.join(",").split(',').map(str::parse).collect()
}

impl ExpectEntry {
    /// For an entry of a settings file in this folder.
    pub fn take_paths_from(&mut self, folder: &Path) {
        if let Demand::Budgets(path, _) = &mut self.demand {
            *path = folder.join(&path);
        }
    }

    pub(super) fn expectations(&self, settings: &Settings) -> anyhow::Result<Vec<Expectation>> {
        let claims = match &self.demand {
            Demand::Claim(claim) => vec![claim.clone()],
            Demand::Budgets(path, allowances) => settings.budgets(path, allowances)?,
        };
        let is_alone = claims.len() == 1;
        let expectation = |claim: Claim| Expectation {
            name: match &self.name {
                Some(name) if !is_alone => Some(format!("{name} ({claim})")),
                name => name.clone(),
            },
            scope: self.scope.clone(),
            claim,
        };
        Ok(claims.into_iter().map(expectation).collect())
    }
}
