//! Lists the files of `assets/dialects`, so that a new dialect is one new file.

use std::{fs, io};

/// A Rust expression with the name and the text of each.
pub fn list() -> io::Result<String> {
    let mut entries = Vec::new();
    for entry in fs::read_dir("assets/dialects")? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(name) = file.strip_suffix(".toml") {
            entries.push(format!(
                r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/dialects/{file}"))),"#
            ));
        }
    }
    entries.sort();
    Ok(format!("&[{}]", entries.join("\n")))
}
