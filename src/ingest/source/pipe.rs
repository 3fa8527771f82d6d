//! Standard input and named pipes. While following, a thread makes their blocking reads behave like a file's.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use super::InputWaker;
#[cfg(unix)]
use super::fifo::Fifo;

const BLOCK: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 32;

type PipeRead = io::Result<Vec<u8>>;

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
    blocks: Receiver<PipeRead>,
    current: Cursor<Vec<u8>>,
}

impl Pipe {
    pub fn spawn(path: &Path, waker: InputWaker) -> io::Result<Self> {
        let reader = open_to_follow(path)?;
        let (sender, blocks) = crossbeam_channel::bounded(BLOCKS_AHEAD);
        std::thread::spawn(move || {
            if let Err(error) = pump(reader, &sender, &waker) {
                sender.send(Err(error)).ok();
            }
            drop(sender);
            waker.wake();
        });
        Ok(Self {
            blocks,
            current: Cursor::default(),
        })
    }
}

fn open_to_follow(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    #[cfg(unix)]
    if !is_stdin(path) && Fifo::is_at(path) {
        return Ok(Box::new(Fifo::open(path)?));
    }
    open(path)
}

fn pump(mut reader: impl Read, sender: &Sender<PipeRead>, waker: &InputWaker) -> io::Result<()> {
    let mut buffer = vec![0; BLOCK];
    loop {
        let block = match reader.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => buffer[..length].to_vec(),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        if sender.send(Ok(block)).is_err() {
            // Reading has stopped, which must not stop the program that writes.
            return io::copy(&mut reader, &mut io::sink()).map(drop);
        }
        waker.wake();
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
