//! `listen` and `run`.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::{Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;

use super::check::Gate;
use super::console::{Console, say};
use super::input::Paths;
use super::load::Needs;
use super::settings::Settings;
use super::{FOUND, signals};
use crate::base::text::safe_line;
use crate::base::units::plural;
use crate::receiver::child::{NOTHING_ARRIVED, run_child};
use crate::receiver::{self, Endpoint, Receiver, Status};
use crate::render::check::Check;
use crate::render::report;
use crate::tui::Source;

const REFUSAL_SHOWN: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct ListenArgs {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The address for OTLP/HTTP
    #[arg(long, default_value = "127.0.0.1:4318", value_name = "ADDR", value_parser = parse_address)]
    pub http: SocketAddr,
    /// The address for OTLP/gRPC
    #[arg(long, default_value = "127.0.0.1:4317", value_name = "ADDR", value_parser = parse_address)]
    pub grpc: SocketAddr,
    /// The bearer token that clients must send
    #[arg(long, env = "TRACETAIL_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Allow an address beyond this machine without a token
    #[arg(long)]
    pub insecure: bool,
    /// Only record
    #[arg(long)]
    pub headless: bool,
}

#[derive(Args)]
pub struct RunArgs {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Switch on the capture of messages
    #[arg(long)]
    pub content: bool,
    /// Check the file afterwards
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub gate: Gate,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// A port alone is one on this machine.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let address = text
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    let found = address
        .to_socket_addrs()
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "an address is a port, or a host and a port, such as 127.0.0.1:4318".into())
}

/// What is going wrong, if anything.
fn trouble(status: &Status) -> Option<String> {
    let rejection = || {
        status.last_rejection().map(|cause| {
            format!(
                "{} refused; the last: {cause}",
                plural(status.rejected(), "request")
            )
        })
    };
    status.write_error().or_else(rejection)
}

fn how_to_open(path: &std::path::Path) -> String {
    format!(
        "Open it with: tracetail {}",
        safe_line(&shell_words::quote(&path.to_string_lossy()))
    )
}

fn output(path: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    path.map_or_else(receiver::default_output, Ok)
}

pub fn listen(settings: &Settings, args: ListenArgs) -> anyhow::Result<()> {
    let out = output(args.out)?;
    let mut addresses = vec![Endpoint {
        address: args.http,
        flag: "--http",
    }];
    addresses.extend(
        (args.grpc != args.http || args.grpc.port() == 0).then_some(Endpoint {
            address: args.grpc,
            flag: "--grpc",
        }),
    );
    let needs_token = args.token.is_some();
    let receiver = Receiver::start(receiver::Options {
        out: out.clone(),
        addresses,
        token: args.token,
        insecure: args.insecure,
    })?;
    let (status, bound) = (receiver.status(), receiver.addresses());
    let (http, grpc) = (bound[0], bound[bound.len() - 1]);
    let explored = if args.headless || !Console::out(false).is_terminal {
        let caught = signals::catch()?;
        say(&format!(
            "Listening for OTLP/HTTP on {http} and OTLP/gRPC on {grpc}, and appending to {}",
            out.display()
        ));
        let mut told = None;
        while caught().is_none() {
            std::thread::sleep(Duration::from_millis(100));
            if told != trouble(&status) {
                told = trouble(&status);
                told.iter()
                    .for_each(|trouble| say(&format!("warning: {trouble}")));
            }
        }
        Ok(())
    } else {
        let token = if needs_token {
            "\n`export OTEL_EXPORTER_OTLP_HEADERS=\"Authorization=Bearer%20TOKEN\"`"
        } else {
            ""
        };
        let advice = format!(
            "Point your program here:\n\n`export OTEL_EXPORTER_OTLP_ENDPOINT=http://{http}`\n`export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf`{token}\n\n\
             or, for gRPC, at `http://{grpc}`.\n\nWhat arrives is appended to {}",
            out.display()
        );
        let (watched, latest) = (status.clone(), Cell::new((0, Instant::now())));
        let recent_trouble = move || {
            if latest.get().0 != watched.rejected() {
                latest.set((watched.rejected(), Instant::now()));
            }
            watched
                .write_error()
                .or_else(|| trouble(&watched).filter(|_| latest.get().1.elapsed() < REFUSAL_SHOWN))
        };
        settings.explore(
            Paths::of(vec![out.clone()]),
            Some(Source {
                title: http.to_string(),
                advice,
                trouble: Some(Box::new(recent_trouble)),
            }),
        )
    };
    receiver.shutdown();
    say(&format!(
        "{} received. {}",
        plural(status.spans(), "span"),
        how_to_open(&out)
    ));
    explored
}

/// The program keeps standard output, so all of ours goes to standard error.
pub fn run(settings: &Settings, args: RunArgs) -> anyhow::Result<u8> {
    let out = output(args.out)?;
    let addresses = vec![Endpoint {
        address: SocketAddr::from((Ipv4Addr::LOCALHOST, 0)),
        flag: "run",
    }];
    let receiver = Receiver::start(receiver::Options {
        out: out.clone(),
        addresses,
        token: None,
        insecure: false,
    })?;
    let status = receiver.status();
    let earlier = std::fs::metadata(&out)?.len();
    let ended = run_child(&args.command, receiver.addresses()[0], args.content);
    receiver.shutdown();
    let own = u8::try_from(ended?).unwrap_or(u8::MAX);
    trouble(&status)
        .into_iter()
        .for_each(|trouble| say(&format!("warning: {trouble}")));
    let console = Console::err(settings.ascii);
    let sum_up = || {
        if status.spans() == 0 {
            say(NOTHING_ARRIVED);
            return Ok(false);
        }
        let own_part = (earlier > 0)
            .then(|| copy_from(&out, earlier))
            .transpose()?;
        let snapshot = settings.load(
            Paths::of(vec![own_part.as_deref().unwrap_or(&out).into()]),
            Needs::Prices,
        )?;
        let check = Check::of(&snapshot, &settings.policy(args.gate));
        console.print(|page| {
            page.line([]);
            report::report(page, &snapshot, &[]);
            args.check.then(|| check.write(page));
        })?;
        anyhow::Ok(check.passes())
    };
    let judged = sum_up().map_or_else(
        |error| super::complain(&error),
        |passes| if args.check && !passes { FOUND } else { 0 },
    );
    if status.spans() > 0 {
        say(&how_to_open(&out));
    }
    Ok(if own == 0 { judged } else { own })
}

/// The end of a file, so that a run is not judged by the runs before it.
fn copy_from(path: &std::path::Path, offset: u64) -> std::io::Result<tempfile::TempPath> {
    let (mut file, mut copy) = (std::fs::File::open(path)?, tempfile::NamedTempFile::new()?);
    file.seek(SeekFrom::Start(offset))?;
    std::io::copy(&mut file, &mut copy).map(|_| copy.into_temp_path())
}
