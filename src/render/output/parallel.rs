//! Large outputs are made on all cores, a few groups at a time.

use std::collections::VecDeque;

/// Runs of items that each weigh about as much as `limit`.
pub fn groups<T>(items: &[T], limit: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut load = 0;
    let is_last = |item: &T| {
        load += weight(item);
        let is_full = load >= limit;
        if is_full {
            load = 0;
        }
        is_full
    };
    items.split_inclusive(is_last).collect()
}

/// Works through `items` in groups on all cores, and hands over the results in order. Few are held at once.
/// It waits for the pool, and so is not for the pool's own threads.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    weight: impl Fn(&T) -> usize,
    work: impl Fn(&[T]) -> R + Sync,
    mut take: impl FnMut(R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    /// About so many spans make a group.
    const GROUP: usize = 2048;
    /// So many groups for each core are started before their turn, so that a slow one idles no core.
    const AHEAD: usize = 4;
    let groups = groups(items, GROUP, weight);
    if let [only] = groups[..] {
        return take(work(only));
    }
    let mut groups = groups.into_iter();
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let start = |group| {
            let (sender, result) = crossbeam_channel::bounded(1);
            scope.spawn_fifo(move |_| _ = sender.send(work(group)));
            result
        };
        let ahead = AHEAD * rayon::current_num_threads();
        let mut started: VecDeque<_> = groups.by_ref().take(ahead).map(start).collect();
        while let Some(result) = started.pop_front() {
            let done = result.recv()?;
            started.extend(groups.next().map(start));
            take(done)?;
        }
        Ok(())
    })
}
