//! The signals that end a headless command.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::render::output::remove_unfinished;

#[cfg(unix)]
fn ending() -> Vec<i32> {
    use signal_hook::consts::{SIGHUP, SIGQUIT};
    let mut signals = vec![SIGINT, SIGTERM, SIGQUIT];
    // A handler would undo `nohup`.
    if !is_ignored(SIGHUP) {
        signals.push(SIGHUP);
    }
    signals
}

#[cfg(not(unix))]
fn ending() -> Vec<i32> {
    vec![SIGINT, SIGTERM]
}

/// Only Linux tells this without `unsafe`.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}

/// From now on, a write past `ulimit -f` fails like any other, where it would have ended the process at once.
pub fn survive_a_file_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

/// From now on, a signal only makes the returned function give its number.
pub fn catch() -> io::Result<impl Fn() -> Option<i32>> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in ending() {
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    Ok(move || match caught.load(Relaxed) {
        0 => None,
        signal => Some(signal as i32),
    })
}

/// From now on, a signal ends the process and takes its temporary files with it.
pub fn clean_up_on_exit() -> io::Result<()> {
    static IS_ARMED: AtomicBool = AtomicBool::new(false);
    if IS_ARMED.swap(true, Relaxed) {
        return Ok(());
    }
    let caught = catch()?;
    std::thread::spawn(move || {
        while caught().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
        remove_unfinished();
        signal_hook::low_level::emulate_default_handler(caught().unwrap_or(SIGTERM)).ok();
    });
    Ok(())
}
