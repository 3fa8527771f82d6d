//! Makes a pipe, whose reads block, behave like a followed file.

use std::io::{self, Cursor, Read};

use crossbeam_channel::{Receiver, TryRecvError};

use super::Waker;

pub struct Pipe {
    blocks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Pipe {
    /// `open` runs on the pipe's own thread, because opening a named pipe blocks too.
    pub fn spawn(
        open: impl FnOnce() -> io::Result<Box<dyn Read + Send>> + Send + 'static,
        waker: Waker,
    ) -> Self {
        let (sender, blocks) = crossbeam_channel::bounded(32);
        std::thread::spawn(move || {
            let copied = open().and_then(|mut reader| {
                let mut buffer = vec![0; 1 << 16];
                loop {
                    match reader.read(&mut buffer) {
                        Ok(length)
                            if length > 0 && sender.send(Ok(buffer[..length].to_vec())).is_ok() =>
                        {
                            waker.wake()
                        }
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        end => return end,
                    }
                }
            });
            if let Err(error) = copied {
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

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = match self.blocks.try_recv() {
                Ok(block) => Cursor::new(block?),
                Err(TryRecvError::Empty) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => return Ok(0),
            };
        }
        self.current.read(buffer)
    }
}
