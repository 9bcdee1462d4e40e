//! Walks a thread's stack from its registers, without allocating.

use std::{char, mem, ptr};

use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, RtlLookupFunctionEntry, RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};

use super::{is_readable, library_name, memory::library_base};
use crate::os::{DeathEvent, MOST_FRAMES};

/// A longer path is cut, which loses only its file name.
const LONGEST_PATH: usize = 300;

/// The system needs more alignment than the bindings declare.
#[repr(align(16))]
pub struct Registers(pub CONTEXT);

impl Registers {
    pub fn zeroed() -> Self {
        // SAFETY: it holds only integers.
        unsafe { mem::zeroed() }
    }

    /// Tells the frames that are not this program's, innermost first.
    pub fn report_frames(&mut self, listener: fn(DeathEvent)) {
        let own_base = library_base(report_frame as fn(_, _, _) as usize);
        let mut reported = 0;
        for depth in 0..2 * MOST_FRAMES {
            let address = self.0.Rip as usize;
            let base = library_base(address);
            if base != own_base {
                report_frame(address, base, listener);
                reported += 1;
            } else if reported > 0 {
                // Above the driver's frames are the handler's, and below them the worker's.
                return;
            }
            if reported == MOST_FRAMES || !self.step_out(depth == 0) {
                return;
            }
        }
    }

    /// Makes these the caller's registers, if there is a caller to be found.
    fn step_out(&mut self, is_innermost: bool) -> bool {
        let (context, mut base) = (&mut self.0, 0);
        if !is_readable(context.Rsp as usize, size_of::<u64>()) {
            return false;
        }
        // SAFETY: the entry is the one for this address, and the stack pointer is readable. If the stack is damaged
        // further up, the second exception ends the process with the code of the first.
        unsafe {
            let function = RtlLookupFunctionEntry(context.Rip, &mut base, ptr::null_mut());
            if function.is_null() {
                // Only the innermost frame can be a leaf or a wild jump, with its return address on top of the stack.
                (context.Rip, context.Rsp) = ((context.Rsp as *const u64).read_unaligned(), context.Rsp + 8);
                return is_innermost && library_base(context.Rip as usize).is_some();
            }
            let (address, mut data) = (context.Rip, ptr::null_mut());
            RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, address, function, context, &mut data, &mut 0, ptr::null_mut());
        }
        context.Rip != 0
    }
}

fn report_frame(address: usize, base: Option<usize>, listener: fn(DeathEvent)) {
    let (mut wide, mut bytes, mut length) = ([0; LONGEST_PATH], [0; 3 * LONGEST_PATH], 0);
    let name = base.map_or(&[][..], |base| library_name(base, &mut wide));
    for letter in char::decode_utf16(name.iter().copied()).flatten() {
        length += letter.encode_utf8(&mut bytes[length..]).len();
    }
    let library = str::from_utf8(&bytes[..length]).unwrap_or_default();
    listener(DeathEvent::Frame { library, offset: base.map_or(0, |base| address - base) });
}
