//! Standard input and named pipes. While following, a thread makes their blocking reads behave like a file's.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use super::Waker;

const BLOCK: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 32;
/// How often a FIFO whose writer has left is asked for the next one's bytes.
const WRITER_POLL: Duration = Duration::from_millis(50);

type Block = io::Result<Vec<u8>>;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Opening a FIFO waits for its first writer.
pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path)?))
}

pub struct Pipe {
    blocks: Receiver<Block>,
    current: Cursor<Vec<u8>>,
}

impl Pipe {
    pub fn spawn(path: &Path, waker: Waker) -> Self {
        let (sender, blocks) = crossbeam_channel::bounded(BLOCKS_AHEAD);
        let path = path.to_owned();
        std::thread::spawn(move || {
            if let Err(error) = pump(&path, &sender, &waker) {
                sender.send(Err(error)).ok();
            }
            drop(sender);
            waker.wake();
        });
        Self {
            blocks,
            current: Cursor::default(),
        }
    }
}

fn pump(path: &Path, sender: &Sender<Block>, waker: &Waker) -> io::Result<()> {
    // Nobody else can open standard input, or what a shell passes as `/dev/fd/63`.
    let takes_more_writers =
        !is_stdin(path) && !path.starts_with("/dev") && !path.starts_with("/proc");
    let mut reader = open(path)?;
    let mut buffer = vec![0; BLOCK];
    loop {
        let length = match reader.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read?,
        };
        if length == 0 && !takes_more_writers {
            return Ok(());
        } else if length == 0 {
            std::thread::sleep(WRITER_POLL);
        } else if sender.send(Ok(buffer[..length].to_vec())).is_ok() {
            waker.wake();
        } else {
            // Reading has stopped, which must not stop the program that writes.
            return io::copy(&mut reader, &mut io::sink()).map(drop);
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = match self.blocks.try_recv() {
                Ok(block) => Cursor::new(block?),
                Err(TryRecvError::Empty) => return Err(ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => return Ok(0),
            };
        }
        self.current.read(buffer)
    }
}
