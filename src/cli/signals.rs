//! The signals that end a headless command.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::render::output::remove_unfinished;

#[cfg(unix)]
const ENDING: [i32; 4] = [
    SIGINT,
    SIGTERM,
    signal_hook::consts::SIGHUP,
    signal_hook::consts::SIGQUIT,
];
#[cfg(not(unix))]
const ENDING: [i32; 2] = [SIGINT, SIGTERM];

/// From now on, a signal only makes the returned function give its number.
pub fn catch() -> io::Result<impl Fn() -> Option<i32>> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in ENDING {
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    Ok(move || Some(caught.load(Relaxed) as i32).filter(|signal| *signal != 0))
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
