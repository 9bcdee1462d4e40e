//! SVM, and Intel's USM.

use cl_errata_case::case::{Expr, Slot};
use cl_errata_model::{Rows, Storage};
use cl_errata_spec::Type;

use super::{
    builder::Builder,
    host_memory::Pointer,
    objects::{Detail, Object},
    transfers::Transfer,
};
use crate::notation::{Draft, Term, array, flags, function, plus};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Coarse,
    Fine,
    UsmDevice,
    UsmHost,
    UsmShared,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub slot: Slot,
    pub size: usize,
    pub kind: Kind,
}

impl Allocation {
    pub fn is_usm(self) -> bool {
        !matches!(self.kind, Kind::Coarse | Kind::Fine)
    }

    fn noun(self) -> &'static str {
        if self.is_usm() { "a USM allocation" } else { "an SVM allocation" }
    }

    fn named(self, svm: &'static str, usm: &'static str) -> Draft {
        Draft::of(if self.is_usm() { usm } else { svm })
    }
}

impl Builder<'_> {
    pub fn any_allocation(&mut self) -> Option<Slot> {
        self.new_allocation(1, None)
    }

    pub fn new_allocation(&mut self, least: usize, is_usm: Option<bool>) -> Option<Slot> {
        const USM: &str = "CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL";
        const KINDS: [(Kind, &str, &str, &str); 5] = [
            (Kind::Coarse, "clSVMAlloc", "CL_DEVICE_SVM_CAPABILITIES", "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER"),
            (Kind::Fine, "clSVMAlloc", "CL_DEVICE_SVM_CAPABILITIES", "CL_DEVICE_SVM_FINE_GRAIN_BUFFER"),
            (Kind::UsmDevice, "clDeviceMemAllocINTEL", "CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL", USM),
            (Kind::UsmHost, "clHostMemAllocINTEL", "CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL", USM),
            (Kind::UsmShared, "clSharedMemAllocINTEL", "CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL", USM),
        ];
        // USM belongs to one device.
        let has_usm = self.state.sub_devices.is_empty() && self.setting.device.has(function("clHostMemAllocINTEL"));
        let kinds =
            &KINDS[if is_usm == Some(true) { 2 } else { 0 }..if has_usm && is_usm != Some(false) { 5 } else { 2 }];
        let (kind, name, query, flag) = self.choose.pick("kind", Some(kinds).filter(|kinds| !kinds.is_empty())?);
        self.requires(self.setting.device.has_flag(query, flag), format!("device.{query} & {flag} != 0"))?;
        let (size, alignment) = (self.some_size(64).max(least), self.choose.pick("alignment", &[0, 0, 64, 128]));
        let mut draft =
            Draft::of(name).with("context", self.held_context()?).with("size", size).with("alignment", alignment);
        if draft.has("flags") {
            draft = draft.with(
                "flags",
                flags(&["CL_MEM_READ_WRITE", if kind == Kind::Fine { "CL_MEM_SVM_FINE_GRAIN_BUFFER" } else { "" }]),
            );
        } else if draft.has("device") {
            draft = draft.with("device", Expr::Device);
        }
        let slot = self.create("shared", draft)?;
        self.contents.add(Storage::Addresses, self.stage.get(slot), vec![None; size]);
        self.add(slot, Detail::Allocation(Allocation { slot, size, kind }));
        Some(slot)
    }

    pub fn use_allocation(&mut self) -> Option<()> {
        let own = self.some_or_new("allocation", Object::allocation, Self::any_allocation)?;
        let transfer = match self.choose.function(&[0, 1, 2, 3, 4, 5, 0, 2]) {
            0 => {
                let (offset, size) = self.some_span(0, own.size, 1)?;
                let data = self.host_block(size, 1, true);
                Transfer { reads_from: Some(data), ..copy(own, plus(own.slot, offset), data, size) }
            }
            1 => self.read_allocation(own)?,
            2 => {
                let unit = self.some_unit(own.size.min(64));
                let (offset, size) = self.some_span(0, own.size, unit)?;
                let draft = own.named("clEnqueueSVMMemFill", "clEnqueueMemFillINTEL").at(1, plus(own.slot, offset));
                self.filled(draft.with("size", size), unit, &[])
            }
            3 => {
                let suits =
                    |it: &Object| it.allocation().filter(|it| it.slot != own.slot && it.is_usm() == own.is_usm());
                let to = self.some_or_new("other allocation", suits, |it| it.new_allocation(1, Some(own.is_usm())))?;
                let (offset, size) = self.some_span(0, own.size.min(to.size), 1)?;
                let place = self.choose.amount(("offset", 1), to.size - size);
                copy(own, plus(to.slot, place), plus(own.slot, offset), size)
            }
            4 => return self.migrate_allocation(own),
            _ if own.kind == Kind::Coarse || own.kind == Kind::Fine && self.choose.flag("mapped", 3) => {
                return self.map_allocation(own);
            }
            _ => return self.touch_from_host(own),
        };
        self.transfer(transfer)
    }

    pub fn read_allocation(&mut self, own: Allocation) -> Option<Transfer> {
        let (offset, size) = self.some_span(0, own.size, 1)?;
        let seen: Pointer = self.host_block(size, 1, false);
        Some(Transfer { writes_to: Some((seen, own.noun())), ..copy(own, seen, plus(own.slot, offset), size) })
    }

    fn migrate_allocation(&mut self, own: Allocation) -> Option<()> {
        let (flags, discards) = self.migration_flags();
        let (offset, size) = if discards { (0, own.size) } else { self.some_span(0, own.size, 1)? };
        let draft = match own.is_usm() {
            // Only shared USM may move, and its extension wants a flag.
            true if own.kind != Kind::UsmShared || flags.constant() == Some(0) => return None,
            true => Draft::of("clEnqueueMigrateMemINTEL").with("ptr", plus(own.slot, offset)).with("size", size),
            false => {
                let sizes = (size < own.size).then(|| array(Type::Size, [size]));
                Draft::of("clEnqueueSVMMigrateMem")
                    .listing("svm_pointers", [plus(own.slot, offset)])
                    .with("sizes", sizes)
            }
        };
        self.enqueue(draft.with("flags", flags), &[])?;
        if discards {
            self.contents.write(Storage::Addresses, self.whole_block(own.slot).rows, &[None]);
        }
        Some(())
    }

    fn touch_from_host(&mut self, own: Allocation) -> Option<()> {
        let whole = self.whole_block(own.slot);
        self.end_mappings_in_the_way(function("clSVMFree"), std::slice::from_ref(&whole))?;
        match own.kind {
            Kind::Fine => self.await_users_of(&whole)?,
            // A device may own all USM while any command runs, and other threads' commands cannot be waited for.
            Kind::UsmHost | Kind::UsmShared if self.state.threads == 0 => self.await_all()?,
            _ => return None,
        }
        self.check_bytes(own.noun(), &[(own.slot.expr(), self.contents.read(whole.storage, whole.rows))]);
        let (offset, size) = self.some_span(0, own.size, 1)?;
        self.overwrite(plus(own.slot, offset), whole.storage, Rows::span(whole.rows.start + offset, size));
        Some(())
    }

    pub fn any_free(&mut self) -> Option<()> {
        let own = self.some("allocation", Object::allocation)?;
        self.free(own)
    }

    pub fn free(&mut self, own: Allocation) -> Option<()> {
        let (whole, context) = (self.whole_block(own.slot), self.held_context()?);
        self.end_mappings_in_the_way(function("clSVMFree"), std::slice::from_ref(&whole))?;
        self.set_awaited_user_events()?;
        self.release_recordings_given(own.slot)?;
        match (own.is_usm(), self.choose.flag("freed in turn", 2)) {
            (false, true) => {
                drop(self.enqueue(Draft::of("clEnqueueSVMFree").listing("svm_pointers", [own.slot]), &[])?)
            }
            (_, in_turn) => {
                self.await_users_of(&whole)?;
                let draft = own.named("clSVMFree", if in_turn { "clMemBlockingFreeINTEL" } else { "clMemFreeINTEL" });
                self.call(draft.at(0, context).at(1, own.slot))?;
            }
        }
        self.object_mut(own.slot).references = 0;
        Some(())
    }
}

fn copy(like: Allocation, to: impl Term, from: impl Term, size: usize) -> Transfer {
    let draft = like.named("clEnqueueSVMMemcpy", "clEnqueueMemcpyINTEL");
    Transfer::of(draft.with("dst_ptr", to).with("src_ptr", from).with("size", size), &[])
}
