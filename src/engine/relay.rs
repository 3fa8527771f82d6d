//! Lets the chunks of one feed be parsed at the same time, and yet be handed on in their order.

use std::convert::Infallible;

use crossbeam_channel::{Receiver, Sender};

#[derive(Default)]
pub struct Relay {
    /// Disconnects when the latest baton is dropped.
    latest: Option<Receiver<Infallible>>,
}

/// Dropping it lets the next one go on, even in a panic.
pub struct Baton {
    previous: Option<Receiver<Infallible>>,
    _held: Sender<Infallible>,
}

impl Relay {
    pub fn next_baton(&mut self) -> Baton {
        let (held, dropped) = crossbeam_channel::bounded(0);
        Baton {
            previous: self.latest.replace(dropped),
            _held: held,
        }
    }
}

impl Baton {
    pub fn wait_for_previous(&self) {
        if let Some(previous) = &self.previous {
            previous.recv().ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batons_are_passed_in_order_whichever_thread_starts_first() {
        let mut relay = Relay::default();
        let batons: Vec<_> = (0..8).map(|number| (number, relay.next_baton())).collect();
        let (sender, order) = crossbeam_channel::unbounded();
        for (number, baton) in batons.into_iter().rev() {
            let sender = sender.clone();
            std::thread::spawn(move || {
                baton.wait_for_previous();
                sender.send(number).unwrap();
            });
        }
        assert!(order.iter().take(8).eq(0..8));
    }
}
