//! Finds the stretches of time in which failures crowd.

use crate::base::Nanos;
use crate::base::units::{count, duration, local_time, plural};

/// A burst is over once the successes since its peak outweigh so many failures.
const CALM: f64 = 6.0;
/// The greatest chance that failures at random would crowd as much.
const CHANCE: f64 = 0.005;
/// So many bursts are named.
pub const NAMED: usize = 3;

#[derive(Clone, Copy)]
pub struct Burst {
    /// The times of its first and last failure.
    pub first: Nanos,
    pub last: Nanos,
    pub failures: usize,
    pub is_beyond_chance: bool,
}

impl Burst {
    pub fn holds(&self, time: Nanos) -> bool {
        (self.first..=self.last).contains(&time)
    }
}

/// Those of `least` failures or more, the largest first. `tries` may have the failures' times too.
pub fn find(
    mut failures: Vec<Nanos>,
    tries: impl Iterator<Item = Nanos>,
    least: usize,
) -> Vec<Burst> {
    failures.retain(|time| *time > 0);
    if failures.len() < least.max(2) {
        return Vec::new();
    }
    failures.sort_unstable();
    let mut successes_before = vec![0; failures.len() + 1];
    for next in tries.filter_map(|time| failures.binary_search(&time).err()) {
        successes_before[next] += 1;
    }
    let all = [failures.len(), successes_before.iter().sum()];
    // A stretch gains while it fails at more than this rate, which lies between the usual one and 1.
    let rate = (all[0] as f64 / (all[0] + all[1]) as f64).sqrt();
    let weight_of_success = rate / (1.0 - rate).max(f64::EPSILON);
    let (mut bursts, mut start) = (Vec::new(), 0);
    while start < failures.len() {
        let length = length_of_burst(
            &successes_before[start + 1..failures.len()],
            weight_of_success,
        );
        let end = start + length;
        if length >= least {
            let within = [length, successes_before[start + 1..end].iter().sum()];
            bursts.push(Burst {
                first: failures[start],
                last: failures[end - 1],
                failures: length,
                is_beyond_chance: is_beyond_chance(within, all),
            });
        }
        start = end;
    }
    bursts.sort_by_key(|burst| std::cmp::Reverse(burst.failures));
    bursts
}

/// In failures. `gaps` has the successes between each failure and the next.
fn length_of_burst(gaps: &[usize], weight_of_success: f64) -> usize {
    /// Looking further past the peak could take quadratic time.
    const REACH: usize = 64;
    let (mut score, mut peak, mut length) = (1.0, 1.0, 1);
    for (failures, gap) in (2..).zip(gaps) {
        score -= weight_of_success * *gap as f64;
        if score <= 0.0 || score <= peak - CALM || failures > length + REACH {
            break;
        }
        score += 1.0;
        if score > peak {
            (peak, length) = (score, failures);
        }
    }
    length
}

/// Whether a rate of its own explains a stretch far better than one rate for all. Both are counts of
/// failures and successes.
fn is_beyond_chance(within: [usize; 2], all: [usize; 2]) -> bool {
    let log_likelihood = |counts: [usize; 2]| -> f64 {
        let total = (counts[0] + counts[1]) as f64;
        let seen = counts.into_iter().filter(|count| *count > 0);
        seen.map(|count| count as f64 * (count as f64 / total).ln())
            .sum()
    };
    let outside = [all[0] - within[0], all[1] - within[1]];
    let gain = log_likelihood(within) + log_likelihood(outside) - log_likelihood(all);
    // It could have begun at any of the tries.
    gain >= ((all[0] + all[1]) as f64 / CHANCE).ln()
}

/// `between Jan 4 08:04:00 and Jan 4 08:07:00 (3m00s), when 4 of 7 requests failed`.
pub fn sentence([first, last]: [Nanos; 2], failures: usize, tries: usize, noun: &str) -> String {
    let time = |time| local_time(time, "%b %-d %T");
    if first == last {
        return format!("at {}", time(first));
    }
    format!(
        "between {} and {} ({}), when {} of {} failed",
        time(first),
        time(last),
        duration(last - first),
        count(failures as u64),
        plural(tries, noun)
    )
}

/// A sentence for each of the largest, in the order of time, and one for the failures outside them.
pub fn sentences<Times: Iterator<Item = Nanos>>(
    bursts: &[Burst],
    failures: &[Nanos],
    tries: impl Fn() -> Times,
    noun: &str,
) -> Vec<String> {
    let mut named: Vec<_> = bursts.iter().take(NAMED).collect();
    named.sort_by_key(|burst| burst.first);
    let (mut sentences, mut others) = (Vec::new(), failures.len());
    for burst in named {
        let failed = failures.iter().filter(|time| burst.holds(**time)).count();
        let tried = tries().filter(|time| burst.holds(*time)).count();
        sentences.push(sentence([burst.first, burst.last], failed, tried, noun));
        others = others.saturating_sub(failed);
    }
    if others > 0 {
        sentences.push(format!("and {} at other times", count(others as u64)));
    }
    sentences
}
