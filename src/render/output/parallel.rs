//! Large outputs are made on all cores, a few groups at a time.

use rayon::prelude::*;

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
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    weight: impl Fn(&T) -> usize,
    work: impl Fn(&[T]) -> R + Sync,
    mut take: impl FnMut(R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    /// About so many spans make a group.
    const GROUP: usize = 2048;
    let groups = groups(items, GROUP, weight);
    if let [only] = groups[..] {
        return take(work(only));
    }
    // One round is taken while the next is worked on.
    let mut done = Vec::new();
    for round in groups.chunks(2 * rayon::current_num_threads()) {
        let mut next = Vec::new();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                round
                    .par_iter()
                    .map(|group| work(group))
                    .collect_into_vec(&mut next)
            });
            done.drain(..).try_for_each(&mut take)
        })?;
        done = next;
    }
    done.into_iter().try_for_each(take)
}
