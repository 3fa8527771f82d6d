#[derive(Default)]
pub struct Source {
    pub title: String,
    pub advice: String,
    pub trouble: Option<Box<dyn Fn() -> Option<String>>>,
}
impl Source {
    pub fn of(_: &[std::path::PathBuf]) -> Self {
        Self::default()
    }
}
pub fn run(_: crate::engine::Options, _: Source, _: crate::view::style::Looks, _: &str) -> anyhow::Result<()> {
    Ok(())
}
