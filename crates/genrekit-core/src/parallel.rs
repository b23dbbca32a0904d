//! Runs independent work on all cores, with results in input order.
//!
//! Work that starts more parallel work runs it on its own thread, so the cores are never
//! oversubscribed, and the time that one item takes is its own.

use std::cell::Cell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

thread_local! {
    static JOBS: Cell<Option<NonZeroUsize>> = const { Cell::new(None) };
}

/// Runs `work`, during which genrekit calls from this thread use at most `jobs` threads.
pub fn with_jobs<T>(jobs: NonZeroUsize, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonZeroUsize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            JOBS.set(self.0);
        }
    }
    let _restore = Restore(JOBS.replace(Some(jobs)));
    work()
}

/// The threads that parallel work may use: all cores, unless [`with_jobs`] says otherwise.
pub fn jobs() -> usize {
    JOBS.get().or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// Applies `work` to each item in parallel, and hands the results to `emit` in order, on this
/// thread, as they become ready. An error from `emit` stops the work.
pub fn for_each<'a, I: Sync, T: Send, E>(
    items: &'a [I],
    work: impl Fn(&'a I) -> T + Sync,
    mut emit: impl FnMut(&'a I, T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = if items.len() > 1 { jobs().min(items.len()) } else { 1 };
    if threads == 1 {
        return items.iter().try_for_each(|item| emit(item, work(item)));
    }
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(64 * threads);
        for _ in 0..threads {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                JOBS.set(Some(NonZeroUsize::MIN));
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    if sender.send((index, work(item))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        let (mut early, mut due) = (HashMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                emit(&items[due], result)?;
                due += 1;
            }
        }
        Ok(())
    })
}

/// Applies `work` to each item in parallel, and returns the results in order.
pub fn map<'a, I: Sync, T: Send>(items: &'a [I], work: impl Fn(&'a I) -> T + Sync) -> Vec<T> {
    let mut results = Vec::with_capacity(items.len());
    let Ok(()) = for_each(items, work, |_, result| {
        results.push(result);
        Ok::<(), Infallible>(())
    });
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOUR: NonZeroUsize = NonZeroUsize::new(4).unwrap();

    #[test]
    fn results_keep_their_order_and_nested_work_is_serial() {
        let items: Vec<u64> = (0..50).collect();
        let work = |&item: &u64| {
            thread::sleep(std::time::Duration::from_micros(item % 7 * 200));
            (item, jobs())
        };
        let results = with_jobs(FOUR, || map(&items, work));
        assert_eq!(results, Vec::from_iter(items.iter().map(|&item| (item, 1))));
    }

    #[test]
    fn an_error_stops_the_work() {
        let (items, done) = (vec![(); 1_000_000], AtomicUsize::new(0));
        let work = |_: &()| {
            thread::sleep(std::time::Duration::from_micros(50));
            done.fetch_add(1, Ordering::Relaxed)
        };
        assert_eq!(with_jobs(FOUR, || for_each(&items, work, |_, _| Err("stop"))), Err("stop"));
        assert!(done.into_inner() < items.len());
    }
}
