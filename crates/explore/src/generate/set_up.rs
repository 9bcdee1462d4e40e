//! What a whole program shares: its context, its threads, and whether it makes a mistake.

use cl_errata_case::case::{Expr, Slot, ValueType};
use cl_errata_model::{Call, Shape, Words};
use cl_errata_spec::{Handle, Type};

use super::{
    Feature,
    builder::Builder,
    objects::Detail,
    stage::{DEVICE, PLATFORM},
};
use crate::{
    finds::Trait,
    notation::{Draft, Term, array, constant, element, function},
};

impl Builder<'_> {
    pub fn set_up(&mut self) -> Option<()> {
        let (list, mut words) = (self.stage.list(&DEVICE.to_le_bytes()), Words::default());
        words[..4].copy_from_slice(&[PLATFORM, constant("CL_DEVICE_TYPE_ALL"), 1, list]);
        let shape = Shape::of(function("clGetDeviceIDs"));
        let listing = Call::new(&self.model, &self.stage, &shape, &words);
        listing.end(listing.begin(None), 0, true);

        if self.allows(Feature::Threads) && self.has_program_trait("threads", 40) {
            self.errata_met.extend(self.setting.known.race);
            self.state.threads = if self.setting.known.race.is_none() { 4 } else { 0 };
        }
        let is_alone = self.state.threads == 0;
        self.state.may_spoil = self.allows(Feature::Misuse) && is_alone && self.choose.flag("misuse", 5);
        let devices = match self.can_be_halved() && self.has_program_trait("sub-devices", 15) {
            true => self.halves()?,
            false => vec![Expr::Device],
        };
        let draft = Draft::of("clCreateContext").listing("devices", devices);
        // A context of its own takes a GPU as long as a hundred programs.
        let is_own = is_alone && self.has_program_trait("own context", 150);
        let key = format!("a context of {} sub-devices", self.state.sub_devices.len());
        let context = self.hoisted((!is_own).then_some(&key), |builder| builder.create("context", draft))?;
        self.add(context, Detail::Context);
        self.object_mut(context).is_fixture = !is_own;
        if self.has_usual_context() {
            self.name_fixture(context);
        }
        Some(())
    }

    fn has_program_trait(&mut self, name: &'static str, one_in: usize) -> bool {
        let wanted = Trait::of_program(name);
        let is_avoided = self.setting.avoided.iter().any(|it| it.function.is_none() && it.traits == [wanted]);
        let has_it = self.about("program", |builder| builder.choose.flag(name, one_in)) && !is_avoided;
        self.state.traits.extend(has_it.then_some(wanted));
        has_it
    }

    pub fn context(&self) -> Slot {
        self.state.objects[0].slot
    }

    /// `None` once the program has released it.
    pub fn held_context(&self) -> Option<Slot> {
        self.state.objects.first().filter(|context| context.references > 0).map(|context| context.slot)
    }

    /// It is the built-in fixture.
    pub fn has_usual_context(&self) -> bool {
        self.state.sub_devices.is_empty() && self.state.objects[0].is_fixture
    }

    /// The context's first device, or its second.
    pub fn device(&self, index: usize) -> Expr {
        self.state.sub_devices.get(index).map_or(Expr::Device, |slot| slot.expr())
    }

    fn can_be_halved(&self) -> bool {
        let (device, by_counts) = (self.setting.device, constant("CL_DEVICE_PARTITION_BY_COUNTS"));
        self.allows(Feature::SubDevices)
            && device.number("CL_DEVICE_PARTITION_MAX_SUB_DEVICES") >= 2
            && device.numbers("CL_DEVICE_PARTITION_PROPERTIES").any(|way| way == by_counts)
    }

    fn halves(&mut self) -> Option<Vec<Expr>> {
        let (of, handles) = (Type::Handle(Handle::Device), [(); 2].map(|()| self.stage.new_handle()));
        self.hoisted(Some("two sub-devices"), |builder| {
            let list = builder.bind("parts", ValueType::Pointer, array(of, [Expr::Null, Expr::Null]));
            let made_up = builder.stage.list(&handles.map(usize::to_le_bytes).concat());
            builder.stage.set(list, made_up);
            let ends = ["CL_DEVICE_PARTITION_BY_COUNTS", "CL_DEVICE_PARTITION_BY_COUNTS_LIST_END"].map(Term::expr);
            let [way, end] = ends;
            let draft = Draft::of("clCreateSubDevices").with("in_device", Expr::Device).with("num_devices", 2);
            let draft = draft.listing("properties", [way, 1.expr(), 1.expr(), end, 0.expr()]).with("out_devices", list);
            let count = builder.variable("part_count", ValueType::Integer);
            builder.call(draft.writing("num_devices_ret", count, Type::UInt))?;
            for (index, handle) in handles.into_iter().enumerate() {
                let part = builder.bind("part", of.into(), element(list, of, index));
                builder.stage.set(part, handle);
                builder.state.sub_devices.push(part);
            }
            Some(vec![builder.device(0), builder.device(1)])
        })
    }
}
