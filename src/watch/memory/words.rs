//! A mistake of order or memory, in words.

use cl_errata_model::{Manner, Mistake, Party, Problem, Sort};

use crate::{support::text::counted, watch::place::Place};

pub struct Words {
    pub says: String,
    /// The earlier call, with what to call it.
    pub earlier: Option<(&'static str, String)>,
    pub memory: String,
    /// What would make a warning harmless.
    pub doubt: Option<&'static str>,
    pub cure: String,
}

impl Words {
    pub fn of(mistake: &Mistake, mut place_of: impl FnMut(usize) -> Place) -> Self {
        let (party, other) = (&mistake.party, mistake.other.as_ref());
        let (who, does, what) = (who(party), does(party), what(party));
        let (other_who, other_does) = other.map(|other| (self::who(other), self::does(other))).unwrap_or_default();
        let says = match mistake.problem {
            Problem::Unordered { .. } => {
                format!("{who} {does} {what} that {other_who} {other_does}, and nothing orders the two")
            }
            Problem::HostChanged => format!("Host memory is changed or freed while {who} may still have to read it"),
            Problem::HostFreed if party.is_of_object() => {
                format!("The CL_MEM_USE_HOST_PTR memory of {what} is freed while {who} may still be using it")
            }
            Problem::HostFreed => format!("Host memory is freed while {who} may still be using it"),
            Problem::NeverAwaited => format!("The program never waits for a non-blocking {who} to fill host memory"),
            Problem::FreedInUse => format!("{who} frees {what} that {other_who} may still be using"),
            Problem::Mapped { overlaps } => {
                let purpose = if other.is_some_and(|map| map.writes) { "writing" } else { "reading" };
                let part = if overlaps { "it" } else { "another part of it" };
                format!("{who} {does} {what} while {part} is mapped for {purpose}")
            }
            Problem::Unwritten { .. } if is_read_only_by_flag(party) => {
                format!("{who} is given {what} that is CL_MEM_READ_ONLY, and that nothing has written")
            }
            Problem::Unwritten { .. } if party.argument.is_some() => {
                format!("{who} is given {what} to read that nothing has written")
            }
            Problem::Unwritten { is_partial: false } => {
                format!("{who} {does} bytes of {what} that nothing has written")
            }
            Problem::Unwritten { is_partial: true } => {
                format!("{who} {does} {what} that has been written only in part")
            }
        };
        let earlier = other.map(|other| {
            let (name, queue) = match mistake.problem {
                Problem::Mapped { .. } => ("mapped by", ""),
                Problem::Unordered { shares_queue: true } => ("races with", ", in the same out-of-order queue"),
                Problem::Unordered { shares_queue: false } => ("races with", ", in another queue"),
                _ => ("used by", ""),
            };
            let argument = other.argument.as_ref().map(|(_, name)| format!(", by its argument {name},"));
            let bytes =
                (other.memory.is_some() && other.bytes != party.bytes).then(|| format!(", on {}", bytes(other)));
            let (argument, bytes) = (argument.unwrap_or_default(), bytes.unwrap_or_default());
            (name, format!("{other_who}{argument} at {}{queue}{bytes}", place_of(other.place)))
        });
        let doubt = (!mistake.is_certain).then(|| doubt(mistake));
        Self { says: capitalised(says), earlier, memory: memory(mistake, place_of), doubt, cure: cure(mistake) }
    }
}

/// A function's name keeps its small letter.
fn capitalised(sentence: String) -> String {
    sentence.strip_prefix("the ").map(|rest| format!("The {rest}")).unwrap_or(sentence)
}

fn who(party: &Party) -> String {
    party.argument.as_ref().map_or_else(|| party.function.name.to_owned(), |(kernel, _)| format!("the kernel {kernel}"))
}

fn does(party: &Party) -> &'static str {
    match party.manner {
        Manner::Argument { is_write_only: false, .. } if party.writes => "may write",
        Manner::Transfer | Manner::Argument { .. } if party.writes => "writes",
        Manner::Transfer | Manner::Argument { .. } => "reads",
        Manner::Map => "maps",
        Manner::Unmap => "unmaps",
        Manner::Migration => "migrates",
        Manner::Free => "frees",
        Manner::Indirect | Manner::Other => "uses",
    }
}

fn is_read_only_by_flag(party: &Party) -> bool {
    !party.writes && matches!(party.manner, Manner::Argument { is_declared_read_only: None | Some(false), .. })
}

fn what(party: &Party) -> &'static str {
    match party.memory.map(|memory| memory.sort) {
        None => "host memory",
        Some(Sort::Buffer) => "a buffer",
        Some(Sort::Image) => "an image",
        Some(Sort::CoarseSvm | Sort::FineSvm | Sort::AtomicSvm) => "an SVM allocation",
        Some(Sort::HostUsm | Sort::OtherUsm) => "a USM allocation",
    }
}

fn bytes(party: &Party) -> String {
    match party.memory {
        Some(memory) if party.bytes == (0..memory.size) => "all of it".to_owned(),
        _ => format!("bytes {} to {}", party.bytes.start, party.bytes.end - 1),
    }
}

fn memory(mistake: &Mistake, place_of: impl FnOnce(usize) -> Place) -> String {
    let party = &mistake.party;
    let Some(memory) = party.memory else { return format!("{} on the host", counted(party.bytes.len(), "byte")) };
    let argument = party.argument.as_ref().map(|(_, name)| format!("the argument {name}, ")).unwrap_or_default();
    let part = match mistake.problem {
        Problem::Unwritten { is_partial: true } => format!("nothing has written {} of ", bytes(party)),
        _ if party.bytes.len() == memory.size => String::new(),
        _ => format!("{} of ", bytes(party)),
    };
    let made = memory.place.map(|place| format!(", made at {}", place_of(place))).unwrap_or_default();
    format!("{argument}{part}{} of {}{made}", what(party), counted(memory.size, "byte"))
}

/// The first argument that counts as written only since nothing says otherwise.
fn unqualified(mistake: &Mistake) -> Option<&Party> {
    let is_unqualified = |it: &&Party| it.writes && matches!(it.manner, Manner::Argument { is_write_only: false, .. });
    let parties = || [&mistake.party].into_iter().chain(&mistake.other);
    parties().all(|party| !party.writes || is_unqualified(&party)).then_some(())?;
    parties().find(is_unqualified)
}

fn doubt(mistake: &Mistake) -> &'static str {
    let migrates = [&mistake.party].into_iter().chain(&mistake.other).any(|party| party.manner == Manner::Migration);
    match mistake.problem {
        Problem::HostFreed => "the driver had read it by then; the program never waits for the command",
        Problem::NeverAwaited => "the program never looks at that memory",
        Problem::Unwritten { .. } if mistake.party.argument.is_some() => "the kernel does not use that argument",
        Problem::Unwritten { .. } => "nothing depends on those bytes",
        Problem::FreedInUse => "the kernel, which clSetKernelExecInfo told of it, does not use it",
        Problem::Mapped { overlaps: false } => "the driver allows it; the specification does not",
        Problem::Mapped { .. } if mistake.other.as_ref().is_some_and(|map| map.writes) => {
            "the kernel does not use that argument"
        }
        Problem::Mapped { overlaps: true } => "the kernel writes nothing there",
        _ if migrates => "the driver orders them; the specification leaves that to the program",
        _ if unqualified(mistake).is_some() => "the two only read there, or keep to different bytes",
        _ => "the two keep to different bytes",
    }
}

fn cure(mistake: &Mistake) -> String {
    let cure = match mistake.problem {
        Problem::Unordered { shares_queue: true } => {
            "Put the earlier command's event in this one's wait list, or a barrier between them"
        }
        Problem::Unordered { shares_queue: false } => {
            "Put the earlier command's event in this one's wait list and flush its queue, or finish that queue first"
        }
        Problem::HostFreed if mistake.party.is_of_object() => {
            "Wait for the command first, or free the memory in a callback of clSetMemObjectDestructorCallback"
        }
        Problem::HostChanged | Problem::HostFreed => {
            "Make the call blocking, or leave the memory alone until you have waited for the command"
        }
        Problem::NeverAwaited => "Make the call blocking, or wait for the command before you use the memory",
        Problem::FreedInUse => "Wait for that command first, or order an enqueued free after it",
        Problem::Mapped { .. } => "Unmap it before this command, and map it again after",
        Problem::Unwritten { .. } if is_read_only_by_flag(&mistake.party) => {
            "Write or fill it first; or, if the kernel is to write it, make it CL_MEM_READ_WRITE"
        }
        Problem::Unwritten { .. } => "Write or fill it first: a new memory object does not start as zeros",
    };
    let hint = |party: &Party| {
        let (kernel, name) = party.argument.as_ref()?;
        Some(match party.manner {
            Manner::Argument { is_declared_read_only: None, .. } => {
                format!(
                    "If {kernel} only reads its argument {name}, make that CL_MEM_READ_ONLY, as its qualifiers are not known"
                )
            }
            _ => format!("If {kernel} only reads its argument {name}, declare that const"),
        })
    };
    let hint = unqualified(mistake).filter(|_| !mistake.is_certain).and_then(hint);
    hint.map_or(cure.to_owned(), |hint| format!("{cure}. {hint}"))
}
