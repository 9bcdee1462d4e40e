//! Which line of a Python program this thread is at.
//!
//! Python's own functions for this need its lock, and to take that inside a call could deadlock the program. But a
//! thread's frames stand still while it is in the call, so they are read in place, as a profiler reads them.

use std::{
    ffi::{CStr, c_char, c_int},
    iter, mem, slice,
    sync::LazyLock,
};

/// Deeper frames are a test runner's, or the like.
const MOST_FRAMES: usize = 64;

/// Offsets in CPython's structs, on a 64-bit machine.
struct Layout {
    /// The steps from a thread's state to its innermost frame.
    to_frame: &'static [usize],
    previous: usize,
    code: usize,
    instruction: Instruction,
    /// In a code object. The function's name follows it.
    file_name: usize,
    /// In a string that is ASCII, and in one that is not.
    characters: [usize; 2],
}

enum Instruction {
    /// An `int` in the frame, which counts units of so many bytes.
    Index { at: usize, unit: c_int },
    /// A pointer in the frame, into the instructions that begin here in the code object.
    Pointer { at: usize, start: usize },
}

fn layout(version: &str) -> Option<Layout> {
    let index = |at, unit| Instruction::Index { at, unit };
    let pointer = |start| Instruction::Pointer { at: 56, start };
    let (to_frame, previous, code, instruction, file_name, characters): (&[usize], _, _, _, _, _) =
        match version.strip_prefix("3.")?.split('.').next()? {
            "8" | "9" => (&[24], 24, 32, index(104, 1), 104, [48, 72]),
            "10" => (&[24], 24, 32, index(96, 2), 104, [48, 72]),
            "11" => (&[56, 8], 48, 32, pointer(184), 112, [48, 72]),
            "12" => (&[56, 0], 8, 0, pointer(192), 112, [40, 56]),
            "13" => (&[72], 8, 0, pointer(200), 112, [40, 56]),
            "14" => (&[72], 8, 0, pointer(208), 112, [40, 56]),
            _ => return None,
        };
    Some(Layout { to_frame, previous, code, instruction, file_name, characters })
}

/// None of its functions needs the lock.
struct Interpreter {
    layout: Layout,
    code_type: usize,
    is_running: extern "C" fn() -> c_int,
    thread_state: extern "C" fn() -> usize,
    line_at: unsafe extern "C" fn(usize, c_int) -> c_int,
}

#[derive(Hash)]
pub struct Line {
    pub file: String,
    pub number: u32,
    pub function: String,
}

static INTERPRETER: LazyLock<Option<Interpreter>> = LazyLock::new(Interpreter::find);

pub fn is_present() -> bool {
    INTERPRETER.is_some()
}

/// The innermost that is the program's own, and not a library's.
pub fn line() -> Option<Line> {
    INTERPRETER.as_ref()?.line()
}

/// # Safety
///
/// The address holds a `T`.
unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller answers for it.
    unsafe { (address as *const T).read_unaligned() }
}

/// # Safety
///
/// It is an object of Python's.
unsafe fn type_of(object: usize) -> usize {
    // SAFETY: every object is longer than this.
    unsafe { read(object + 8) }
}

impl Interpreter {
    fn find() -> Option<Self> {
        let symbol = |name: &CStr| {
            // SAFETY: the name is a C string. A failure's message is taken, so that the program does not find it.
            unsafe {
                Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()).addr())
                    .filter(|it| *it != 0 || libc::dlerror().is_null())
            }
        };
        let code_type = symbol(c"PyCode_Type")?;
        // SAFETY: each is CPython's symbol of that name, with its declared type.
        unsafe {
            // A free-threaded or a tracing build has a longer head to each object.
            (type_of(code_type) == symbol(c"PyType_Type")?).then_some(())?;
            let version = mem::transmute::<usize, extern "C" fn() -> *const c_char>(symbol(c"Py_GetVersion")?)();
            Some(Self {
                layout: layout(CStr::from_ptr(version).to_str().ok()?)?,
                code_type,
                is_running: mem::transmute::<usize, extern "C" fn() -> c_int>(symbol(c"Py_IsInitialized")?),
                thread_state: mem::transmute::<usize, extern "C" fn() -> usize>(symbol(
                    c"PyGILState_GetThisThreadState",
                )?),
                line_at: mem::transmute::<usize, unsafe extern "C" fn(usize, c_int) -> c_int>(symbol(
                    c"PyCode_Addr2Line",
                )?),
            })
        }
    }

    fn line(&self) -> Option<Line> {
        let layout = &self.layout;
        let state = ((self.is_running)() != 0).then(|| (self.thread_state)()).filter(|state| *state != 0)?;
        // SAFETY: the layout is this version's, and the frames are this thread's own. Each keeps its code alive.
        unsafe {
            let follow = |from: usize, offset: usize| Some(read::<usize>(from + offset)).filter(|to| *to != 0);
            let innermost = layout.to_frame.iter().try_fold(state, |from, offset| follow(from, *offset));
            let frames = iter::successors(innermost, |frame| follow(*frame, layout.previous)).take(MOST_FRAMES);
            // From 3.14 the lowest bit is a tag.
            let frames = frames.filter_map(|frame| Some((frame, follow(frame, layout.code)? & !1)));
            let frames = frames.filter(|(_, code)| type_of(*code) == self.code_type);
            let mut best: Option<(Owner, String, usize, usize)> = None;
            for (frame, code) in frames {
                let file = self.text(read(code + layout.file_name)).unwrap_or_default();
                let owner = Owner::of(&file);
                if best.as_ref().is_none_or(|(earlier, ..)| owner > *earlier) {
                    best = Some((owner, file, frame, code));
                }
                if owner == Owner::Program {
                    break;
                }
            }
            let (_, file, frame, code) = best?;
            let offset = match layout.instruction {
                Instruction::Index { at, unit } => read::<c_int>(frame + at) * unit,
                Instruction::Pointer { at, start } => read::<usize>(frame + at).wrapping_sub(code + start) as c_int,
            };
            let (number, function) = ((self.line_at)(code, offset), self.text(read(code + layout.file_name + 8))?);
            Some(Line { file, number: number.try_into().ok()?, function })
        }
    }

    /// # Safety
    ///
    /// It is a `str`.
    unsafe fn text(&self, string: usize) -> Option<String> {
        const COMPACT: u8 = 1 << 5;
        const ASCII: u8 = 1 << 6;
        // SAFETY: a compact string is followed by its characters, each of the width that its state gives.
        unsafe {
            let (length, state) = (read::<usize>(string + 16), read::<u8>(string + 32));
            let (width, is_ascii) = (usize::from(state >> 2 & 7), state & ASCII != 0);
            (state & COMPACT != 0).then_some(())?;
            let start = string + self.layout.characters[usize::from(!is_ascii)];
            let bytes = slice::from_raw_parts(start as *const u8, length * width);
            if is_ascii {
                return String::from_utf8(bytes.to_vec()).ok();
            }
            let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, byte| number << 8 | u32::from(*byte));
            Some(bytes.chunks(width).map(|bytes| char::from_u32(number(bytes)).unwrap_or('?')).collect())
        }
    }
}

/// Whose a file of Python is. The later, the more its line tells the user.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Owner {
    Binding,
    Library,
    Program,
}

impl Owner {
    fn of(file: &str) -> Self {
        let has_folder = |is_it: fn(&str) -> bool| file.rsplit('/').skip(1).any(is_it);
        match file {
            "<string>" | "<stdin>" => Self::Program,
            // Generated code, such as that with which pyopencl sets a kernel's arguments.
            _ if file.starts_with('<') => Self::Binding,
            _ if !has_folder(|folder| folder.starts_with("python3") || folder.ends_with("-packages")) => Self::Program,
            _ if has_folder(|folder| ["pyopencl", "pytools"].contains(&folder)) => Self::Binding,
            _ => Self::Library,
        }
    }
}
