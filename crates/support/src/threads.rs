//! Scoped threads.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, ScopedJoinHandle},
};

/// As much as a main thread has. The case loader's limits on nesting count on it.
const STACK_BYTES: usize = 8 << 20;

pub fn processors() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Even if a thread has panicked with it: that panic is the one to report.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The thread's result. A panic in it goes on in the caller.
pub fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Does the work for every item at once, each on a thread of its own, and gives the results in order.
pub fn side_by_side<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let spawn = |item| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || work(item));
        let threads: Vec<_> = items.into_iter().map(|item| spawn(item).expect("no thread can be started")).collect();
        threads.into_iter().map(joined).collect()
    })
}

/// Shares the items among as many threads as there are processors, and gives the results in order.
pub fn in_parallel<'i, I: Sync, T: Send>(items: &'i [I], work: impl Fn(&'i I) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let shares = side_by_side(0..processors().min(items.len()), |_| std::iter::from_fn(take).collect::<Vec<_>>());
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
