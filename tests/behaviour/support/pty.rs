//! The real binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::time::Instant;

use crossbeam_channel::Receiver;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{Folder, PATIENCE};

pub struct Pty {
    pub child: Box<dyn Child + Send + Sync>,
    pub parser: vt100::Parser,
    /// All that it has written.
    pub bytes: Vec<u8>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
}

impl Pty {
    /// In the script, `$0` is the binary.
    pub fn start(folder: &Folder, script: &str) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(PtySize {
                rows: 24,
                cols: 80,
                ..PtySize::default()
            })
            .unwrap();
        let mut command = CommandBuilder::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_tracetail")]);
        command.cwd(folder.path(""));
        command.env("TERM", "xterm-256color");
        command.env_remove("NO_COLOR");
        folder
            .environment()
            .into_iter()
            .for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (
            pair.master.try_clone_reader().unwrap(),
            crossbeam_channel::unbounded(),
        );
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                sender.send(buffer[..length].to_vec()).ok();
            }
        });
        Self {
            child,
            parser: vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0),
            bytes: Vec::new(),
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            output,
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, is_there: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !is_there(self.parser.screen()) {
            let Ok(bytes) = self.output.recv_deadline(deadline) else {
                panic!("never saw {what}:\n{}", self.parser.screen().contents())
            };
            self.parser.process(&bytes);
            self.bytes.extend(bytes);
        }
        self
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.parser
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        self
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let script = format!("kill -{name} {}", self.child.process_id().unwrap());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
        self
    }

    #[track_caller]
    pub fn is_given_back(&mut self) -> &mut Self {
        let is_plain = |screen: &vt100::Screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        self.until("the terminal given back", is_plain)
    }

    pub fn status(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}
