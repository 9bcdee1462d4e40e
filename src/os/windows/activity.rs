//! Whether a worker is at work, or only waiting.

use std::{ptr, time::Duration};

use windows_sys::{
    Wdk::System::SystemInformation::{NtQuerySystemInformation, SystemProcessInformation},
    Win32::{
        Foundation::STATUS_INFO_LENGTH_MISMATCH,
        System::WindowsProgramming::{SYSTEM_PROCESS_INFORMATION, SYSTEM_THREAD_INFORMATION},
    },
};

use super::{Child, wine_version};
use crate::os::Activity;

/// The kernel's states Ready, Running, Standby, Transition and DeferredReady.
const RUNNABLE_STATES: [u32; 5] = [1, 2, 3, 6, 7];
/// Where the user and kernel times lie in `Reserved1`, each in units of 100 ns.
const TIMES_OFFSET: usize = 32;

pub fn activity(worker: &Child) -> Activity {
    let mut activity = process_list().and_then(|list| activity_in(&list, worker.id())).unwrap_or_default();
    // Wine knows no thread's state. There, any progress must do as the sign of a worker that wants more.
    let has_progressed = worker.last_processor_time.replace(activity.processor_time) < activity.processor_time;
    activity.wants_to_run |= has_progressed && wine_version().is_some();
    activity
}

/// No other call gives the state of a thread.
fn process_list() -> Option<Vec<u64>> {
    let mut list = vec![0_u64; 32 << 10];
    loop {
        let (start, size) = (list.as_mut_ptr().cast(), u32::try_from(size_of_val(&list[..])).ok()?);
        // SAFETY: the size is the list's.
        match unsafe { NtQuerySystemInformation(SystemProcessInformation, start, size, ptr::null_mut()) } {
            STATUS_INFO_LENGTH_MISMATCH => list.resize(list.len() * 4, 0),
            status => return (status >= 0).then_some(list),
        }
    }
}

fn activity_in(list: &[u64], id: u32) -> Option<Activity> {
    let mut entry = list.as_ptr().cast::<SYSTEM_PROCESS_INFORMATION>();
    // SAFETY: the system filled the list with entries, each followed by its threads, and linked by offsets. Wine does
    // not align them.
    let (process, wants_to_run) = unsafe {
        let mut process = entry.read_unaligned();
        while process.UniqueProcessId as usize != id as usize {
            entry = entry.byte_add(Some(process.NextEntryOffset as usize).filter(|offset| *offset > 0)?);
            process = entry.read_unaligned();
        }
        let threads = entry.add(1).cast::<SYSTEM_THREAD_INFORMATION>();
        let mut states =
            (0..process.NumberOfThreads as usize).map(|index| threads.add(index).read_unaligned().ThreadState);
        (process, states.any(|state| RUNNABLE_STATES.contains(&state)))
    };
    let ticks: u64 = process.Reserved1[TIMES_OFFSET..].as_chunks().0.iter().copied().map(u64::from_le_bytes).sum();
    Some(Activity { processor_time: Duration::from_nanos(ticks * 100), wants_to_run })
}
