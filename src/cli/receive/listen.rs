//! `listen`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::recording::Recording;
use super::{received, recent_trouble, trouble, warn};
use crate::cli::console::{Console, say};
use crate::cli::input::Paths;
use crate::cli::settings::Settings;
use crate::cli::signals;
use crate::receiver::{self, Endpoint, Receiver};
use crate::tui::InputSource;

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

/// A port alone is one on this machine.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let address = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => text.into(),
    };
    let found = address
        .to_socket_addrs()
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "an address is a port, or a host and a port, such as 127.0.0.1:4318".into())
}

pub fn listen(settings: &Settings, args: ListenArgs) -> anyhow::Result<()> {
    let recording = Recording::new(args.out)?;
    let out = &recording.path;
    let mut addresses = vec![Endpoint {
        address: args.http,
        flag: "--http",
    }];
    if args.grpc != args.http || args.grpc.port() == 0 {
        addresses.push(Endpoint {
            address: args.grpc,
            flag: "--grpc",
        });
    }
    let needs_token = args.token.is_some();
    let receiver = Receiver::start(receiver::ReceiverOptions {
        out: out.clone(),
        addresses,
        token: args.token,
        insecure: args.insecure,
    })?;
    recording.remember();
    let served = if args.headless || !Console::out(false).is_terminal {
        record(&receiver, out)
    } else {
        let source = source(&receiver, out, needs_token);
        settings.explore(Paths::of(vec![out.clone()]), Some(source))
    };
    let status = receiver.status();
    receiver.shutdown();
    if !recording.is_named && recording.remove_if_unused() {
        say("Nothing was received.");
    } else {
        say(&format!(
            "{} received. {}",
            received(&status),
            recording.how_to_open()
        ));
    }
    served
}

/// The addresses for HTTP and for gRPC.
fn addresses(receiver: &Receiver) -> (SocketAddr, SocketAddr) {
    let bound = receiver.addresses();
    (bound[0], bound[bound.len() - 1])
}

/// Until a signal comes.
fn record(receiver: &Receiver, out: &Path) -> anyhow::Result<()> {
    let caught = signals::catch()?;
    let (http, grpc) = addresses(receiver);
    say(&format!(
        "Listening for OTLP/HTTP on {http} and OTLP/gRPC on {grpc}, and appending to {}",
        out.display()
    ));
    let mut told = None;
    while caught().is_none() {
        std::thread::sleep(Duration::from_millis(100));
        let current = trouble(&receiver.status());
        if current != told {
            warn(current.as_deref());
            told = current;
        }
    }
    Ok(())
}

fn source(receiver: &Receiver, out: &Path, needs_token: bool) -> InputSource {
    let (http, grpc) = addresses(receiver);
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
    InputSource {
        title: http.to_string(),
        advice,
        trouble: Some(recent_trouble(receiver.status())),
    }
}
