//! Runs independent work on all cores, with results in input order.
//!
//! Work that starts more parallel work runs it on its own thread, so the cores are never
//! oversubscribed, and the time measured for one item includes no other item's work.

use std::cell::Cell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use rayon_core::ThreadPoolBuilder;

/// The number of items, per thread, that may be started ahead of the next result to emit. This
/// bounds the memory for results that wait behind one slow item.
const ITEMS_AHEAD: usize = 64;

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

/// The number of threads that parallel work may use: all cores, unless [`with_jobs`] says
/// otherwise.
pub fn jobs() -> usize {
    JOBS.get().or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// Applies `work` to each item in parallel, and hands the results to `emit` in order, on this
/// thread, as they become ready. An error from `emit` stops the work, and is returned.
pub fn for_each<'a, I: Sync, T: Send, E>(
    items: &'a [I],
    work: impl Fn(&'a I) -> T + Sync,
    mut emit: impl FnMut(&'a I, T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = if items.len() > 1 { jobs().min(items.len()) } else { 1 };
    if threads == 1 {
        return items.iter().try_for_each(|item| emit(item, work(item)));
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(|_| JOBS.set(Some(NonZeroUsize::MIN)));
    let (Ok(pool), is_stopped) = (pool.build(), AtomicBool::new(false)) else {
        return items.iter().try_for_each(|item| emit(item, work(item)));
    };
    pool.in_place_scope_fifo(|scope| {
        let (work, is_stopped) = (&work, &is_stopped);
        let mut started = items.iter().map(|item| {
            let (sender, result) = mpsc::sync_channel(1);
            scope.spawn_fifo(move |_| {
                if !is_stopped.load(Ordering::Relaxed) {
                    let _ = sender.send(work(item));
                }
            });
            (item, result)
        });
        let mut waiting = VecDeque::from_iter(started.by_ref().take(ITEMS_AHEAD * threads));
        // Only work that has panicked gives no result, and the scope passes that panic on.
        while let Some((item, result)) = waiting.pop_front()
            && let Ok(result) = result.recv()
        {
            waiting.extend(started.next());
            emit(item, result).inspect_err(|_| is_stopped.store(true, Ordering::Relaxed))?;
        }
        is_stopped.store(true, Ordering::Relaxed);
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
    use std::sync::atomic::AtomicUsize;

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
    fn few_results_wait_behind_a_slow_item() {
        let (items, done) = (Vec::from_iter(0..5000), AtomicUsize::new(0));
        let work = |&item: &usize| {
            thread::sleep(std::time::Duration::from_millis(if item == 0 { 100 } else { 0 }));
            done.fetch_add(1, Ordering::Relaxed)
        };
        assert!(with_jobs(FOUR, || map(&items, work))[0] < 4 * ITEMS_AHEAD);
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
