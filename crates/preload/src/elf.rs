//! The symbols and bindings of the libraries in this process, as the dynamic linker has left them in memory.

use std::{
    ffi::{CStr, c_int, c_void},
    ptr, slice,
};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};
use object::{
    NativeEndian,
    elf::{self, DynamicTag, FileHeader64},
    read::elf::{GnuHashTable, HashTable},
};

/// The tags of its start and of its size.
const JUMP_TABLE: (DynamicTag, DynamicTag) = (elf::DT_JMPREL, elf::DT_PLTRELSZ);

/// Good while the library stays loaded, which it does while a constructor runs or its code is on the stack.
pub struct Library {
    /// Empty for the program itself.
    pub path: &'static CStr,
    bias: usize,
    segments: &'static [Elf64_Phdr],
    symbols: *const Elf64_Sym,
    names: usize,
}

pub struct Symbol {
    pub name: &'static CStr,
    pub offset: usize,
    pub address: usize,
    pub is_function: bool,
    entry: *const Elf64_Sym,
}

/// Shows each library in the order of loading, until `see` gives `true`. Its tables are not looked up yet.
fn visit(mut see: &mut dyn FnMut(Library) -> bool) {
    extern "C" fn show(info: *mut dl_phdr_info, _: usize, see: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a library, and hands back our closure.
        unsafe { (*see.cast::<&mut dyn FnMut(Library) -> bool>())(Library::of(&*info)).into() }
    }
    // SAFETY: it only hands `see` to `show`.
    unsafe { libc::dl_iterate_phdr(Some(show), (&raw mut see).cast()) };
}

/// In the order of loading.
pub fn libraries() -> Vec<Library> {
    let mut all = Vec::new();
    visit(&mut |library| {
        all.extend(library.with_tables());
        false
    });
    all
}

/// The path of the library that holds this address, and how far that was moved.
pub fn library_at(address: usize) -> Option<(&'static CStr, usize)> {
    let mut found = None;
    visit(&mut |library| {
        found = library.holds(address).then_some((library.path, library.bias));
        found.is_some()
    });
    found
}

/// How many libraries were ever loaded.
pub fn loads() -> u64 {
    extern "C" fn read(info: *mut dl_phdr_info, _: usize, count: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a library, and hands back our number.
        unsafe { *count.cast() = (*info).dlpi_adds };
        1
    }
    let mut count = 0_u64;
    // SAFETY: it only hands `count` to `read`.
    unsafe { libc::dl_iterate_phdr(Some(read), (&raw mut count).cast()) };
    count
}

impl Library {
    /// # Safety
    ///
    /// `info` is the dynamic linker's.
    unsafe fn of(info: &dl_phdr_info) -> Self {
        // SAFETY: the caller answers for both.
        let (path, segments) =
            unsafe { (CStr::from_ptr(info.dlpi_name), slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into())) };
        Self { path, bias: info.dlpi_addr as usize, segments, symbols: ptr::null(), names: 0 }
    }

    fn with_tables(self) -> Option<Self> {
        Some(Self { symbols: self.table(elf::DT_SYMTAB)? as _, names: self.table(elf::DT_STRTAB)?, ..self })
    }

    pub fn file_name(&self) -> &[u8] {
        self.path.to_bytes().rsplit(|byte| *byte == b'/').next().unwrap_or_default()
    }

    fn span(&self, segment: &Elf64_Phdr) -> std::ops::Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn segment_at(&self, address: usize) -> Option<&Elf64_Phdr> {
        self.segments.iter().find(|segment| segment.p_type == libc::PT_LOAD && self.span(segment).contains(&address))
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segment_at(address).is_some()
    }

    pub fn variables(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let are_variables =
            |segment: &&Elf64_Phdr| segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0;
        self.segments.iter().filter(are_variables).map(|segment| self.span(segment))
    }

    fn dynamic(&self, wanted: DynamicTag) -> Option<usize> {
        let span = self.span(self.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?);
        // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(span.start as *const [usize; 2], span.len() / 16) };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|[tag, _]| *tag == wanted.0 as usize).map(|[_, value]| *value)
    }

    /// glibc has added the bias, unless the dynamic section is read-only.
    fn table(&self, tag: DynamicTag) -> Option<usize> {
        let value = self.dynamic(tag)?;
        [value, self.bias.wrapping_add(value)].into_iter().find(|address| self.segment_at(*address).is_some())
    }

    fn symbol_count(&self) -> Option<u32> {
        let bytes = |tag| {
            let start = self.table(tag)?;
            // SAFETY: the rest of the table's segment is mapped.
            Some(unsafe { slice::from_raw_parts(start as *const u8, self.span(self.segment_at(start)?).end - start) })
        };
        type Elf = FileHeader64<NativeEndian>;
        let endian = NativeEndian::default();
        match bytes(elf::DT_HASH) {
            Some(table) => Some(HashTable::<Elf>::parse(endian, table).ok()?.symbol_table_length()),
            None => GnuHashTable::<Elf>::parse(endian, bytes(elf::DT_GNU_HASH)?).ok()?.symbol_table_length(endian),
        }
    }

    /// `None` unless its name begins so. Most are passed over at their first letter.
    fn symbol(&self, index: usize, prefix: &str) -> Option<(&Elf64_Sym, &'static CStr)> {
        // SAFETY: the index is from the library's own tables, and no byte is read after a name's end.
        unsafe {
            let symbol = &*self.symbols.add(index);
            let name = (self.names + symbol.st_name as usize) as *const u8;
            let matches = prefix.bytes().enumerate().all(|(at, byte)| *name.add(at) == byte);
            matches.then(|| (symbol, CStr::from_ptr(name.cast())))
        }
    }

    fn symbols(&self, prefix: &str) -> impl Iterator<Item = (&Elf64_Sym, &'static CStr)> {
        (0..self.symbol_count().unwrap_or(0)).filter_map(move |index| self.symbol(index as usize, prefix))
    }

    pub fn exports(&self, prefix: &str) -> impl Iterator<Item = Symbol> {
        self.symbols(prefix).filter(|(symbol, _)| symbol.st_shndx != 0).map(|(symbol, name)| Symbol {
            name,
            offset: symbol.st_value as usize,
            address: self.bias.wrapping_add(symbol.st_value as usize),
            is_function: symbol.st_info & 0xF == elf::STT_FUNC.0,
            entry: symbol,
        })
    }

    pub fn calls_at_start(&self, function: &str) -> bool {
        self.dynamic(elf::DT_INIT).is_some() && self.symbols(function).next().is_some()
    }

    /// The names that it is bound to, each with the place that holds the address.
    pub fn bindings(&self, prefix: &str) -> impl Iterator<Item = (&'static CStr, *mut usize)> {
        self.bound_in([(elf::DT_RELA, elf::DT_RELASZ), JUMP_TABLE], prefix)
    }

    /// The places that only its calls of this function go through.
    pub fn calls(&self, function: &str) -> impl Iterator<Item = *mut usize> {
        let named = self.bound_in([JUMP_TABLE], function).filter(|(name, _)| name.count_bytes() == function.len());
        named.map(|(_, place)| place)
    }

    fn bound_in<const N: usize>(
        &self,
        tables: [(DynamicTag, DynamicTag); N],
        prefix: &str,
    ) -> impl Iterator<Item = (&'static CStr, *mut usize)> {
        let relocations = |(table, size)| {
            let (start, count) = (self.table(table)?, self.dynamic(size)? / size_of::<Elf64_Rela>());
            // Most name no symbol, and those come first.
            let nameless = self.dynamic(elf::DT_RELACOUNT).filter(|_| table == elf::DT_RELA).unwrap_or(0);
            // SAFETY: the dynamic linker has read this table.
            unsafe { slice::from_raw_parts(start as *const Elf64_Rela, count) }.get(nameless..)
        };
        tables.into_iter().filter_map(relocations).flatten().filter_map(move |relocation| {
            let (_, name) = self.symbol((relocation.r_info >> 32) as usize, prefix)?;
            Some((name, self.bias.wrapping_add(relocation.r_offset as usize) as *mut usize))
        })
    }

    /// Makes the dynamic linker give this address for one of its symbols. Gives whether it could.
    pub fn redirect(&self, symbol: &Symbol, address: usize) -> bool {
        // SAFETY: the entry is in this library's table, and nothing but the dynamic linker reads it.
        unsafe { self.overwrite((&raw const (*symbol.entry).st_value) as _, address.wrapping_sub(self.bias)) }
    }

    /// Writes a word of the library even where it is read-only. Gives whether it could.
    ///
    /// # Safety
    ///
    /// The library works with the new value.
    pub unsafe fn overwrite(&self, place: *mut usize, value: usize) -> bool {
        let Some(segment) = self.segment_at(place.addr()) else { return false };
        // SAFETY: it only reads a number.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page_of = |address: usize| address - address % page_size;
        let page = page_of(place.addr());
        let sealed = self.segments.iter().filter(|segment| segment.p_type == libc::PT_GNU_RELRO);
        let is_sealed = sealed
            .map(|segment| self.span(segment))
            .any(|span| (page_of(span.start)..page_of(span.end)).contains(&page));
        let access = match segment.p_flags {
            _ if is_sealed => libc::PROT_READ,
            flags => [(libc::PF_R, libc::PROT_READ), (libc::PF_W, libc::PROT_WRITE), (libc::PF_X, libc::PROT_EXEC)]
                .into_iter()
                .filter_map(|(flag, access)| (flags & flag != 0).then_some(access))
                .sum(),
        };
        // SAFETY: the page gains a right for a moment, and the caller answers for the value.
        unsafe {
            let length = place.addr() + size_of::<usize>() - page;
            let is_writable = libc::mprotect(page as _, length, access | libc::PROT_WRITE) == 0;
            if is_writable {
                place.write_unaligned(value);
                libc::mprotect(page as _, length, access);
            }
            is_writable
        }
    }
}
