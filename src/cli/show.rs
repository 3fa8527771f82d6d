//! `show`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::console::{self, Console, say};
use super::input::Paths;
use super::load::{Needs, create};
use super::report::one_of;
use super::settings::Settings;
use crate::answer::Disclosure;
use crate::answer::prompt::Changes;
use crate::answer::request_body::{Api, RequestBody};
use crate::answer::transcript::Subject;
use crate::base::secrets::Masker;
use crate::base::text::inert_json;
use crate::base::units::{bytes, parse_amount, plural};
use crate::engine::Snapshot;
use crate::render::show::{ByteWindow, Document, Form, write_text};
use crate::render::text::style::Looks;
use crate::render::text::{content, prompt};

/// No smaller page holds a turn's title and a step.
const SMALLEST_PAGE: f64 = 2000.0;

#[derive(Args)]
pub struct ShowArgs {
    /// The id of a conversation, a trace or a span, or the start of one, or `latest`
    pub id: String,
    #[command(flatten)]
    pub input: Paths,
    /// Only the turn with this number
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// One line for each step, with its span id
    #[arg(long, group = "form")]
    pub outline: bool,
    /// As JSON
    #[arg(long, group = "form")]
    pub json: bool,
    /// A model request as its provider's JSON body: --request=openai or --request=anthropic chooses
    #[arg(long, group = "form", value_name = "API", require_equals = true, value_parser = one_of::<Api>())]
    #[arg(conflicts_with_all = ["no_content", "max_size", "offset"])]
    pub request: Option<Option<Api>>,
    /// The form to save or print, whatever the file is called
    #[arg(long, group = "form", ignore_case = true, value_parser = one_of::<Form>())]
    pub format: Option<Form>,
    /// Save to this file: Markdown if it ends in .md, a page if in .html, else OTLP
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Print at most so many bytes, such as 20k, and say how to get the rest
    #[arg(long, value_name = "SIZE", value_parser = parse_amount, conflicts_with = "out")]
    pub max_size: Option<f64>,
    /// Go on where --max-size stopped
    #[arg(long, value_name = "N", conflicts_with = "out")]
    pub offset: Option<usize>,
    /// Leave out messages, arguments, results and error messages
    #[arg(long)]
    pub no_content: bool,
    /// Leave keys and tokens as they are in Markdown and HTML
    #[arg(long)]
    pub no_mask: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

impl ShowArgs {
    /// `None` is text for a terminal.
    fn form(&self) -> Option<Form> {
        match &self.out {
            _ if self.json => Some(Form::Json),
            _ if self.outline => Some(Form::Outline),
            _ if self.format.is_some() => self.format,
            Some(path) => Some(Form::of(path)),
            None => self.no_content.then_some(Form::Markdown),
        }
    }

    fn window(&self) -> ByteWindow {
        ByteWindow {
            offset: self.offset.unwrap_or(0),
            size: self.max_size.map_or(usize::MAX, |size| size as usize),
        }
    }

    fn path(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| "-".into())
    }
}

impl Settings {
    pub fn show(&self, mut args: ShowArgs) -> anyhow::Result<()> {
        ensure!(
            args.max_size.is_none_or(|size| size >= SMALLEST_PAGE),
            "--max-size is at least 2k"
        );
        let is_whole_file = matches!(args.form(), Some(Form::Html | Form::Otlp));
        ensure!(
            !is_whole_file || args.window() == ByteWindow::ALL,
            "a part of an HTML or OTLP file is of no use"
        );
        let snapshot = self.load(
            std::mem::take(&mut args.input).or_latest_recording()?,
            Needs::Both,
        )?;
        let mut subject = Subject::find(&snapshot, &args.id)?;
        if let Some(number) = args.turn {
            subject = subject.only_turn(number)?;
        }
        match (args.request, args.form()) {
            (Some(api), _) => print_request(&args, &snapshot, &subject, api),
            (None, Some(form)) => self.write_document(&args, &snapshot, &subject, form),
            (None, None) => self.print_text(&args, &snapshot, &subject),
        }
    }

    fn write_document(
        &self,
        args: &ShowArgs,
        snapshot: &Snapshot,
        subject: &Subject,
        form: Form,
    ) -> anyhow::Result<()> {
        let mut out = create(&args.path(), args.force, snapshot)?;
        let masker = if args.no_mask {
            Masker::off()
        } else {
            Masker::default()
        };
        let problems = match form {
            Form::Html => self.problems(snapshot, args.no_content),
            _ => Vec::new(),
        };
        let document = Document {
            subject,
            store: &snapshot.store,
            disclosure: Disclosure::with_content_if(!args.no_content),
            problems: &problems,
            masker: &masker,
        };
        match form {
            Form::Json => document.write_json(&mut out, args.window())?,
            _ => write_window(&mut out, args.window(), |mut out| {
                document.write(&mut out, form)
            })?,
        }
        out.finish()?;
        if masker.count() > 0 {
            say(&format!(
                "{} masked; --no-mask keeps them",
                plural(masker.count(), "secret")
            ));
        }
        Ok(())
    }

    fn print_text(
        &self,
        args: &ShowArgs,
        snapshot: &Snapshot,
        subject: &Subject,
    ) -> anyhow::Result<()> {
        let (console, store) = (Console::out(self.ascii), &snapshot.store);
        // A page must not end inside a colour code.
        let looks = Looks {
            no_colour: console.looks.no_colour || args.window() != ByteWindow::ALL,
            ..console.looks
        };
        let (mut out, mut has_content) = (console::stdout(), false);
        write_window(&mut out, args.window(), |mut out| {
            has_content = write_text(&mut out, subject, store, &console.page(), looks)?;
            if let Some(place) = &subject.span
                && let Some(changes) =
                    Changes::of(&subject.conversation, place, store, &self.thresholds)?
            {
                let mut page = console.page();
                page.line([]);
                let brief = Changes {
                    added: Vec::new(),
                    ..changes
                };
                place.look(|request| prompt::changes(&mut page, request, Some(&brief)));
                crate::render::output::write_page(&mut out, &page, looks)?;
            }
            Ok(())
        })?;
        out.flush()?;
        if !has_content {
            Console::err(self.ascii).print(|page| page.paragraph(content::NO_CONTENT))?;
        }
        Ok(())
    }
}

fn write_window(
    out: &mut impl Write,
    window: ByteWindow,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    /// For the line that says how to go on.
    const LAST_LINE: usize = 120;
    if window == ByteWindow::ALL {
        return write(out);
    }
    let (text, rest) = ByteWindow {
        size: window.size - LAST_LINE,
        ..window
    }
    .cut(write)?;
    out.write_all(text.as_bytes())?;
    if let Some(rest) = rest {
        let (more, offset) = (bytes(rest.bytes as u64), rest.offset);
        writeln!(
            out,
            "\n[{more} more: add --offset {offset} to go on, or --outline for a line a step]"
        )?;
    }
    Ok(())
}

fn print_request(
    args: &ShowArgs,
    snapshot: &Snapshot,
    subject: &Subject,
    api: Option<Api>,
) -> anyhow::Result<()> {
    let place = subject
        .span
        .as_ref()
        .context("--request takes the span id of a request; --outline lists them")?;
    let request = RequestBody::of(&subject.conversation, place, api, &snapshot.store)?;
    let mut out = create(&args.path(), args.force, snapshot)?;
    out.write_all(&inert_json(format!("{:#}\n", request.body).into_bytes()))?;
    out.finish()?;
    for gap in request.gaps {
        say(&format!("note: {gap}"));
    }
    Ok(())
}
