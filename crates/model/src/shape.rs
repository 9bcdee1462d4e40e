//! Where a function has the parameters that the model looks for. It is worked out once, and not in each call.

use std::{array, iter};

use cl_errata_spec::{Function, Handle, Kind, MAX_PARAMETERS, Parameter, Role, Type};
use strum::{EnumCount, IntoStaticStr, VariantArray};

/// The parameters that are known by their names.
#[derive(Clone, Copy, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Name {
    ArgIndex,
    ArgSize,
    ArgValue,
    Binaries,
    Buffer,
    BufferCreateInfo,
    CommandBuffer,
    CommandQueue,
    Device,
    DeviceList,
    Devices,
    EventWaitList,
    Flags,
    FuncName,
    GlobalWorkOffset,
    GlobalWorkSize,
    HeaderIncludeNames,
    HostPtr,
    ImageDepth,
    ImageDesc,
    ImageFormat,
    ImageHeight,
    ImageRowPitch,
    ImageSlicePitch,
    ImageWidth,
    InDevice,
    InputHeaders,
    InputPrograms,
    Kernel,
    Lengths,
    LocalWorkSize,
    MapFlags,
    MappedPtr,
    MutableHandle,
    NumEventsInWaitList,
    Options,
    ParamName,
    ParamValue,
    ParamValueSize,
    PfnFreeFunc,
    PfnNotify,
    PipePacketSize,
    Platform,
    Program,
    Properties,
    Queues,
    Region,
    Size,
    SourceKernel,
    SvmPointers,
    SvmPtr,
    WorkDim,
}

/// Some of a function's parameters, as a bit for each. It gives their positions in order.
#[derive(Clone, Copy)]
pub struct Positions(u16);

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let first = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % MAX_PARAMETERS);
        self.0 &= self.0.wrapping_sub(1);
        first
    }
}

impl Positions {
    #[inline]
    pub(crate) fn has(self, position: usize) -> bool {
        self.0 >> position & 1 != 0
    }

    #[inline]
    pub fn first(mut self) -> Option<usize> {
        self.next()
    }
}

/// The parameters that say which bytes of one operand are meant.
#[derive(Clone, Copy)]
pub struct Extents {
    pub offset: Positions,
    pub origin: Positions,
    pub pitches: [Positions; 2],
}

#[repr(C)]
pub struct Shape {
    pub function: Function,
    pub errcode: Positions,
    pub(crate) handles: Positions,
    pub(crate) handle_lists: Positions,
    pub(crate) awaited_events: Positions,
    pub(crate) semaphores: Positions,
    pub(crate) event_output: Positions,
    pub(crate) blocking: Positions,
    pub(crate) callbacks: Positions,
    pub(crate) memory_objects: Positions,
    pub(crate) written_objects: Positions,
    /// Those that may name memory, or commands that use it.
    pub(crate) operands: Positions,
    /// Of each parameter's word.
    pub(crate) unused_bits: [u8; MAX_PARAMETERS],
    named: [Positions; Name::COUNT],
    /// By the position of the list.
    pub(crate) counts: [Positions; MAX_PARAMETERS],
    /// By the position of the operand.
    pub(crate) extents: [Extents; MAX_PARAMETERS],
}

impl Shape {
    pub fn of(function: Function) -> Self {
        let parameters = function.parameters;
        let those = |is_one: &dyn Fn(&Parameter) -> bool| {
            Positions(iter::zip(0.., parameters).map(|(at, parameter)| u16::from(is_one(parameter)) << at).sum())
        };
        let of_kind = |kind| those(&|it| it.kind == kind);
        let memory_object = Kind::Value(Type::Handle(Handle::Mem));
        // An extent belongs to the operand whose prefix it has.
        let extents = |operand: Option<&Parameter>| {
            let prefixes: &[&str] = match operand.map(|it| (it.name.get(..4), it.kind)) {
                None => &[],
                Some((Some("src_"), _)) => &["src_"],
                Some((Some("dst_"), _)) => &["dst_"],
                Some((_, Kind::Memory)) => &["", "host_", "input_"],
                Some(_) => &["", "buffer_"],
            };
            let own = |end: &str| those(&|it| it.name.strip_suffix(end).is_some_and(|start| prefixes.contains(&start)));
            Extents { offset: own("offset"), origin: own("origin"), pitches: ["row_pitch", "slice_pitch"].map(own) }
        };
        Self {
            function,
            errcode: of_kind(Kind::Errcode),
            handles: those(&|it| matches!(it.kind, Kind::Value(Type::Handle(_)))),
            handle_lists: those(&|it| matches!(it.kind, Kind::List(Type::Handle(_)))),
            awaited_events: of_kind(Kind::List(Type::Handle(Handle::Event))),
            semaphores: those(&|it| matches!(it.kind, Kind::List(Type::Handle(Handle::Declared(_))))),
            event_output: of_kind(Kind::Out(Type::Handle(Handle::Event))),
            blocking: those(&|it| it.role == Some(Role::Blocking)),
            callbacks: of_kind(Kind::Callback),
            memory_objects: of_kind(memory_object),
            written_objects: those(&|it| it.kind == memory_object && it.role == Some(Role::Written)),
            operands: those(&|it| match it.kind {
                Kind::Value(Type::Handle(Handle::Mem | Handle::Declared(_))) | Kind::Memory => true,
                Kind::List(Type::Handle(Handle::Mem) | Type::Pointer) => true,
                _ => matches!(it.role, Some(Role::Read | Role::Written)),
            }),
            unused_bits: array::from_fn(|at| {
                parameters.get(at).map_or(0, |it| 64 - 8 * it.kind.passed_as().size() as u8)
            }),
            named: array::from_fn(|at| those(&|it| it.name == <&str>::from(Name::VARIANTS[at]))),
            counts: array::from_fn(|at| {
                parameters.get(at).map_or(Positions(0), |list| of_kind(Kind::Count(list.name)))
            }),
            extents: array::from_fn(|at| extents(parameters.get(at))),
        }
    }

    #[inline]
    pub fn position(&self, name: Name) -> Option<usize> {
        self.named[name as usize].first()
    }
}
