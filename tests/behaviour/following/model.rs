//! The follower against a model: whatever writers and rotations do, every span is counted once and can be read.

use std::fs;
use std::net::SocketAddr;

use fastrand::Rng;
use tracetail::Engine;
use tracetail::receiver::{self, Endpoint, Receiver};

use super::client::{export, post};
use super::{follow, gzip, readable};
use crate::support::spans::{lines, turn};
use crate::support::{Folder, wait_for};

const STEPS: u64 = 40;

struct Model {
    seed: u64,
    rng: Rng,
    folder: Folder,
    engine: Engine,
    /// If present, it does the writing.
    receiver: Option<Receiver>,
    spans: u32,
    torn: u64,
}

impl Model {
    fn following(path: &str, seed: u64) -> Self {
        let folder = Folder::new();
        fs::create_dir_all(folder.path("traces/deeper")).unwrap();
        Self {
            seed,
            rng: Rng::with_seed(seed),
            engine: follow(folder.path(path)),
            folder,
            receiver: None,
            spans: 0,
            torn: 0,
        }
    }

    fn with_receiver(mut self, name: &str) -> Self {
        let options = receiver::ReceiverOptions {
            out: self.folder.path(name),
            addresses: vec![Endpoint {
                address: SocketAddr::from(([127, 0, 0, 1], 0)),
                flag: "--http",
            }],
            token: None,
            insecure: false,
        };
        self.receiver = Some(Receiver::start(options).unwrap());
        self
    }

    fn play(mut self, names: &[&str]) {
        for step in 1..=STEPS {
            let name = *self.rng.choice(names).unwrap();
            match &self.receiver {
                Some(receiver) => {
                    assert_eq!(post(receiver.addresses()[0], &export(step)), 200);
                    self.spans += 1;
                }
                None => self.write_turn(name, step),
            }
            self.rotate(name, step);
        }
        self.catch_up();
        let all = vec![true; self.spans as usize];
        let snapshot = wait_for(
            &self.engine,
            &format!("the records of seed {}", self.seed),
            |snapshot| readable(snapshot) == all,
        );
        let tally = &snapshot.tally;
        assert_eq!(
            (u64::from(tally.turns), tally.input_tokens),
            (STEPS, 100 * STEPS)
        );
    }

    fn write_turn(&mut self, name: &str, step: u64) {
        let text = lines(&turn("c1", step, step, "Next?"));
        if self.rng.u8(..8) == 0 {
            // A writer died in the middle of a line.
            let stump = &text[..self.rng.usize(60..120)];
            self.folder.append(name, format!("{stump}\n"));
            self.torn += 1;
        }
        let (first, second) = text.as_bytes().split_at(self.rng.usize(..text.len()));
        self.folder.append(name, first);
        self.folder.append(name, second);
        self.spans += 3;
    }

    fn rotate(&mut self, name: &str, step: u64) {
        let path = self.folder.path(name);
        let backup = format!("{name}.{step}");
        match self.rng.u8(..16) {
            0 => fs::rename(path, self.folder.path(&backup)).unwrap(),
            1 => {
                fs::rename(path, self.folder.path(&backup)).unwrap();
                self.folder.write(name, "");
            }
            2 => {
                fs::copy(path, self.folder.path(&backup)).unwrap();
                self.folder.write(name, "");
            }
            3 => {
                self.folder
                    .write(&format!("{backup}.gz"), gzip(self.folder.read(name)));
                fs::remove_file(path).unwrap();
            }
            4 => fs::rename(self.folder.write(".copy", self.folder.read(name)), path).unwrap(),
            // What is destroyed before it is read cannot be had, so these wait.
            5 => {
                self.catch_up();
                fs::remove_file(path).unwrap();
            }
            6 => {
                self.catch_up();
                self.folder.write(name, "");
            }
            _ => {}
        }
    }

    /// A torn line is reported once for each copy that was read.
    fn catch_up(&self) {
        let what = format!("span {} of seed {}", self.spans, self.seed);
        wait_for(&self.engine, &what, |snapshot| {
            snapshot.tally.spans == self.spans && snapshot.input.skipped >= self.torn
        });
    }
}

const FILE: &str = "traces/spans.jsonl";

#[test]
fn nothing_is_lost_or_counted_twice_in_a_named_file() {
    for seed in 0..8 {
        Model::following(FILE, seed).play(&[FILE]);
    }
}

#[test]
fn nothing_is_lost_or_counted_twice_in_a_folder() {
    for seed in 8..16 {
        Model::following("traces", seed).play(&[FILE, "traces/b.jsonl", "traces/deeper/c.jsonl"]);
    }
}

#[test]
fn nothing_that_the_receiver_has_acknowledged_is_lost() {
    for seed in 16..20 {
        Model::following(FILE, seed)
            .with_receiver(FILE)
            .play(&[FILE]);
    }
}
