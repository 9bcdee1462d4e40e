//! Every query of an object whose answer the program's calls settle, with each choice of outputs.

use cl_errata_case::case::{BinaryOp, Expr, Slot, ValueType};
use cl_errata_spec::{Function, Handle, Type};
use itertools::Itertools;

use super::{
    buffers::{Memory, READ_ONLY, READ_WRITE, WRITE_ONLY},
    builder::Builder,
    builds::Executable,
    events::Event,
    images::{Image, ImageType},
    kernels::Kernel,
    objects::{Detail, Object},
};
use crate::{
    notation::{Draft, Term, binary, constant, equal, flags, host, joined, same_bytes, text},
    program::{Part, Promise},
};

const CONTEXT: Type = Type::Handle(Handle::Context);
const MEM: Type = Type::Handle(Handle::Mem);
/// What follows `clEnqueue`, and what follows `CL_COMMAND_`.
const COMMAND_TYPES: &str = "ReadBuffer READ_BUFFER WriteBuffer WRITE_BUFFER CopyBuffer COPY_BUFFER \
    FillBuffer FILL_BUFFER ReadBufferRect READ_BUFFER_RECT WriteBufferRect WRITE_BUFFER_RECT \
    CopyBufferRect COPY_BUFFER_RECT ReadImage READ_IMAGE WriteImage WRITE_IMAGE CopyImage COPY_IMAGE \
    FillImage FILL_IMAGE CopyImageToBuffer COPY_IMAGE_TO_BUFFER CopyBufferToImage COPY_BUFFER_TO_IMAGE \
    MapBuffer MAP_BUFFER MapImage MAP_IMAGE UnmapMemObject UNMAP_MEM_OBJECT MigrateMemObjects MIGRATE_MEM_OBJECTS \
    NDRangeKernel NDRANGE_KERNEL Task TASK Marker MARKER MarkerWithWaitList MARKER BarrierWithWaitList BARRIER \
    SVMFree SVM_FREE SVMMemcpy SVM_MEMCPY SVMMemFill SVM_MEMFILL SVMMap SVM_MAP SVMUnmap SVM_UNMAP \
    MemcpyINTEL MEMCPY_INTEL MemFillINTEL MEMFILL_INTEL MigrateMemINTEL MIGRATEMEM_INTEL";

const REFERENCE_COUNTS: [&str; 7] = [
    "CL_CONTEXT_REFERENCE_COUNT",
    "CL_QUEUE_REFERENCE_COUNT",
    "CL_MEM_REFERENCE_COUNT",
    "CL_SAMPLER_REFERENCE_COUNT",
    "CL_PROGRAM_REFERENCE_COUNT",
    "CL_KERNEL_REFERENCE_COUNT",
    "CL_EVENT_REFERENCE_COUNT",
];

/// A call that lacks only its name and outputs, the name, and the answer.
type Query = (Draft, &'static str, Required);

enum Required {
    Value(Type, Expr),
    /// Only the bits of the first count.
    Bits(Expr, Expr),
    Text(String),
    /// Only its size is settled.
    Any(Type),
    AtLeast(usize),
}

fn about(function: &str, slot: Slot, answers: Vec<(&'static str, Type, Expr)>) -> Vec<Query> {
    let draft = Draft::of(function).at(0, slot);
    answers.into_iter().map(|(name, of, value)| (draft.clone(), name, Required::Value(of, value))).collect()
}

fn has_answers(object: &Object) -> bool {
    !matches!(object.detail, Detail::Allocation(_) | Detail::Other)
}

impl Builder<'_> {
    pub fn query(&mut self) -> Option<()> {
        let slot = self.some("object", |object| has_answers(object).then_some(object.slot))?;
        if let Some(Event::Command { command, function, queue }) = self.object(slot).event()
            && queue.profiles
            && self.model.has_ended(command)
            && self.choose.flag("profiling times", 2)
        {
            return self.check_times(slot, function);
        }
        let mut all = self.queries_of(slot);
        let count = REFERENCE_COUNTS.into_iter().find(|name| name.split('_').nth(1) == all[0].1.split('_').nth(1));
        all.extend(count.map(|name| (all[0].0.clone(), name, Required::Any(Type::UInt))));
        let names = all.iter().map(|(_, name, _)| *name).collect_vec();
        let (draft, name, required) = all.swap_remove(self.choose.constant("query", &names));
        self.ask(draft.with("param_name", name), name, required)
    }

    /// Of one of the objects, by its serial number: the value of each name that can be asked.
    pub fn names_to_ask(&mut self) -> Option<(usize, Vec<usize>)> {
        let askable = self.held().filter(|it| has_answers(it)).map(|it| (it.serial, it.slot)).collect_vec();
        let (serial, slot) = *self.choose.dice.as_mut()?.choice(&askable)?;
        Some((serial, self.queries_of(slot).iter().map(|(_, name, _)| constant(name)).collect()))
    }

    fn ask(&mut self, mut draft: Draft, name: &'static str, required: Required) -> Option<()> {
        let (of, size, stated) = match &required {
            Required::Value(of, value) => (*of, of.size(), self.stage.value(value).to_le_bytes()[..of.size()].to_vec()),
            Required::Bits(_, value) => (Type::ULong, 8, self.stage.value(value).to_le_bytes().to_vec()),
            Required::AtLeast(size) => (Type::Size, 8, size.to_le_bytes().to_vec()),
            Required::Any(of) => (*of, of.size(), vec![0; of.size()]),
            Required::Text(text) => (Type::Char, text.len() + 1, [text.as_bytes(), &[0]].concat()),
        };
        let (has_value, has_size) =
            self.choose.pick("outputs", &[(true, false), (true, true), (false, true), (false, false), (true, true)]);
        let (function, mut answer) = (draft.0.function, None);
        if has_value {
            draft = draft.with("param_value_size", size + self.choose.pick("spare room", &[0, 0, 8]));
            let slot = *answer.insert(match required {
                Required::Text(_) => self.bind("answer", ValueType::Pointer, host(size + 8)),
                _ => self.variable("answer", of.into()),
            });
            draft =
                if of == Type::Char { draft.with("param_value", slot) } else { draft.writing("param_value", slot, of) };
        }
        let length = has_size.then(|| self.variable("answer_size", ValueType::Integer));
        let draft =
            length.into_iter().fold(draft, |draft, length| draft.writing("param_value_size_ret", length, Type::Size));
        self.stage.answer = Some((constant(name), stated));
        let made = self.call(draft);
        self.stage.answer = None;
        made?;
        if let Some(length) = length {
            let promise =
                Promise { function, guarantee: "answer-has-its-size", fault: format!("the size of {name} is wrong") };
            self.promise(promise, format!("{name} has {size} bytes"), equal(length, size));
        }
        let condition = match required {
            Required::Value(_, value) => equal(answer?, value),
            Required::Bits(mask, value) => equal(binary(answer?, BinaryOp::BitAnd, mask), value),
            Required::AtLeast(least) => binary(answer?, BinaryOp::GreaterOrEqual, least),
            Required::Any(_) => return Some(()),
            Required::Text(own) => same_bytes(answer?.expr(), text(own), size),
        };
        let promise = Promise { function, guarantee: "describes-object", fault: format!("{name} is answered wrongly") };
        self.promise(promise, format!("{name} is right"), condition);
        Some(())
    }

    fn check_times(&mut self, event: Slot, function: Function) -> Option<()> {
        let names = [
            "CL_PROFILING_COMMAND_QUEUED",
            "CL_PROFILING_COMMAND_SUBMIT",
            "CL_PROFILING_COMMAND_START",
            "CL_PROFILING_COMMAND_END",
        ];
        let mut time = |name: &str| {
            let time = self.variable(&name.rsplit('_').next()?.to_lowercase(), ValueType::Integer);
            let draft = Draft::of("clGetEventProfilingInfo")
                .with("event", event)
                .with("param_name", name)
                .with("param_value_size", 8);
            self.playing(Part::Observes, |builder| builder.call(draft.writing("param_value", time, Type::ULong)))
                .map(|_| time)
        };
        let times: Vec<_> = names.into_iter().map(&mut time).collect::<Option<_>>()?;
        let in_order =
            joined(BinaryOp::And, times.into_iter().tuple_windows().map(|(a, b)| binary(a, BinaryOp::LessOrEqual, b)))?;
        let fault = format!("the profiling times of {function} are out of order");
        self.promise(
            Promise { function, guarantee: "event-describes-command", fault },
            "the times are in order",
            in_order,
        );
        Some(())
    }

    fn queries_of(&self, slot: Slot) -> Vec<Query> {
        use Type::{UInt, ULong};
        let context = self.context().expr();
        match self.object(slot).detail.clone() {
            Detail::Queue(queue) => about(
                "clGetCommandQueueInfo",
                slot,
                vec![
                    ("CL_QUEUE_CONTEXT", CONTEXT, context),
                    ("CL_QUEUE_DEVICE", Type::Handle(Handle::Device), self.device(queue.device)),
                    ("CL_QUEUE_PROPERTIES", ULong, queue.properties()),
                ],
            ),
            Detail::Sampler(sampler) => about(
                "clGetSamplerInfo",
                slot,
                vec![
                    ("CL_SAMPLER_CONTEXT", CONTEXT, context),
                    ("CL_SAMPLER_NORMALIZED_COORDS", UInt, sampler.is_normalised.expr()),
                    ("CL_SAMPLER_ADDRESSING_MODE", UInt, sampler.addressing.expr()),
                    ("CL_SAMPLER_FILTER_MODE", UInt, sampler.filter.expr()),
                ],
            ),
            Detail::Memory(memory) => self.queries_of_memory(memory),
            Detail::Event(event) => self.queries_of_event(slot, event),
            Detail::Program(program) => self.queries_of_program(&program),
            Detail::Kernel(kernel) => self.queries_of_kernel(&kernel),
            _ => about(
                "clGetContextInfo",
                slot,
                vec![("CL_CONTEXT_NUM_DEVICES", UInt, self.state.sub_devices.len().max(1).expr())],
            ),
        }
    }

    fn queries_of_memory(&self, memory: Memory) -> Vec<Query> {
        use Type::{Pointer, Size, UInt, ULong};
        let Memory { slot, parent, image, .. } = memory;
        let is_view = image.is_some() && parent.is_some();
        let mut answers = vec![
            ("CL_MEM_TYPE", UInt, image.map_or("CL_MEM_OBJECT_BUFFER", |image| image.kind.name()).expr()),
            ("CL_MEM_CONTEXT", CONTEXT, self.context().expr()),
            ("CL_MEM_OFFSET", Size, memory.origin.expr()),
        ];
        let device = self.setting.device;
        answers.extend(
            (!is_view || device.is_at_least(3, 0)).then(|| ("CL_MEM_ASSOCIATED_MEMOBJECT", MEM, parent.expr())),
        );
        // An image inherits CL_MEM_USE_HOST_PTR from its buffer, and the text does not say what it then answers.
        answers.extend((!is_view || memory.host.is_none()).then(|| ("CL_MEM_HOST_PTR", Pointer, memory.host.expr())));
        answers.extend(image.is_none().then(|| ("CL_MEM_SIZE", Size, memory.size().expr())));
        // A driver may name the default access, and what a part inherits is reported only in part.
        answers.extend(
            (parent.is_none() && !memory.flags.access.is_empty()).then(|| ("CL_MEM_FLAGS", ULong, memory.flags.expr())),
        );
        answers.extend(self.setting.device.is_at_least(2, 0).then(|| ("CL_MEM_USES_SVM_POINTER", UInt, false.expr())));
        let is_used = self.pending().flat_map(|it| &it.operands).any(|other| other.storage == memory.storage);
        let mapped = self
            .state
            .mappings
            .iter()
            .filter_map(|it| it.memory)
            .filter(|other| other.storage == memory.storage)
            .collect_vec();
        // The count may be stale, so an unmap need not have lowered it yet.
        let was_unmapped = self.state.closed_maps.iter().any(|(storage, _)| *storage == memory.storage);
        let is_settled = !is_used && !was_unmapped && mapped.iter().all(|other| other.slot == slot);
        answers.extend(is_settled.then(|| ("CL_MEM_MAP_COUNT", UInt, mapped.len().expr())));
        let mut all = about("clGetMemObjectInfo", slot, answers);
        if parent.is_some() && (!memory.flags.access.is_empty() || image.is_none() && memory.access != READ_WRITE) {
            let access = Required::Bits(flags(&[READ_WRITE, READ_ONLY, WRITE_ONLY]), memory.access.expr());
            all.push((all[0].0.clone(), "CL_MEM_FLAGS", access));
        }
        all.extend(image.map(|image| queries_of_image(memory, image, device.is_at_least(3, 1))).into_iter().flatten());
        all
    }

    fn queries_of_event(&self, slot: Slot, event: Event) -> Vec<Query> {
        let (queue_type, mut answers) =
            (Type::Handle(Handle::Queue), vec![("CL_EVENT_CONTEXT", CONTEXT, self.context().expr())]);
        match event {
            Event::User { is_set, .. } => answers.extend([
                ("CL_EVENT_COMMAND_TYPE", Type::UInt, "CL_COMMAND_USER".expr()),
                ("CL_EVENT_COMMAND_QUEUE", queue_type, Expr::Null),
                (
                    "CL_EVENT_COMMAND_EXECUTION_STATUS",
                    Type::Int,
                    if is_set { "CL_COMPLETE" } else { "CL_SUBMITTED" }.expr(),
                ),
            ]),
            Event::Command { function, queue, .. } => {
                let is_own = |(own, _): &(&str, &str)| function.name.strip_prefix("clEnqueue") == Some(own);
                // Before OpenCL 3.0, a task may count as a launch.
                let is_stated = |(own, _): &(&str, &str)| *own != "Task" || self.setting.device.is_at_least(3, 0);
                let named = COMMAND_TYPES.split_whitespace().tuples().find(is_own).filter(is_stated);
                answers.extend(named.map(|(_, name)| {
                    ("CL_EVENT_COMMAND_TYPE", Type::UInt, format!("CL_COMMAND_{name}").as_str().expr())
                }));
                answers
                    .extend(self.holds(queue.slot).then(|| ("CL_EVENT_COMMAND_QUEUE", queue_type, queue.slot.expr())));
            }
        }
        about("clGetEventInfo", slot, answers)
    }

    fn queries_of_program(&self, program: &Executable) -> Vec<Query> {
        let mut all = about(
            "clGetProgramInfo",
            program.slot,
            vec![
                ("CL_PROGRAM_CONTEXT", CONTEXT, self.context().expr()),
                ("CL_PROGRAM_NUM_DEVICES", Type::UInt, self.state.sub_devices.len().max(1).expr()),
            ],
        );
        let (info, build) =
            (all[0].0.clone(), Draft::of("clGetProgramBuildInfo").at(0, program.slot).with("device", self.device(0)));
        all.push((build.clone(), "CL_PROGRAM_BUILD_STATUS", Required::Value(Type::Int, "CL_BUILD_SUCCESS".expr())));
        if self.setting.device.is_at_least(1, 2) {
            all.extend([
                (info.clone(), "CL_PROGRAM_NUM_KERNELS", Required::Value(Type::Size, 1.expr())),
                (info.clone(), "CL_PROGRAM_KERNEL_NAMES", Required::Text(program.design.name.to_owned())),
                (
                    build.clone(),
                    "CL_PROGRAM_BINARY_TYPE",
                    Required::Value(Type::UInt, "CL_PROGRAM_BINARY_TYPE_EXECUTABLE".expr()),
                ),
            ]);
        }
        if let Some((source, options)) = program.source.clone() {
            all.extend([
                (info, "CL_PROGRAM_SOURCE", Required::Text(source)),
                (build, "CL_PROGRAM_BUILD_OPTIONS", Required::Text(options)),
            ]);
        }
        all
    }

    fn queries_of_kernel(&self, Kernel { slot, program, .. }: &Kernel) -> Vec<Query> {
        let parameters = &program.design.parameters;
        let mut all = about(
            "clGetKernelInfo",
            *slot,
            vec![
                ("CL_KERNEL_CONTEXT", CONTEXT, self.context().expr()),
                ("CL_KERNEL_PROGRAM", Type::Handle(Handle::Program), program.slot.expr()),
                ("CL_KERNEL_NUM_ARGS", Type::UInt, parameters.len().expr()),
            ],
        );
        all.push((all[0].0.clone(), "CL_KERNEL_FUNCTION_NAME", Required::Text(program.design.name.to_owned())));
        let group = Draft::of("clGetKernelWorkGroupInfo").at(0, *slot).with("device", self.device(0));
        all.extend([
            (group.clone(), "CL_KERNEL_WORK_GROUP_SIZE", Required::Any(Type::Size)),
            (group.clone(), "CL_KERNEL_LOCAL_MEM_SIZE", Required::Any(Type::ULong)),
            (group, "CL_KERNEL_PRIVATE_MEM_SIZE", Required::Any(Type::ULong)),
        ]);
        if program.source.as_ref().is_some_and(|(_, options)| options.contains("-cl-kernel-arg-info")) {
            let (index, last) = (parameters.len() - 1, &parameters[parameters.len() - 1]);
            let draft = Draft::of("clGetKernelArgInfo").at(0, *slot).with("arg_index", index);
            all.extend([
                (draft.clone(), "CL_KERNEL_ARG_NAME", Required::Text(last.name.clone())),
                (
                    draft.clone(),
                    "CL_KERNEL_ARG_ADDRESS_QUALIFIER",
                    Required::Value(Type::UInt, last.address_space().expr()),
                ),
                (draft, "CL_KERNEL_ARG_ACCESS_QUALIFIER", Required::Value(Type::UInt, last.access().expr())),
            ]);
        }
        all
    }
}

/// Before OpenCL 3.1, a pitch may be the driver's own.
fn queries_of_image(memory: Memory, image: Image, has_given_pitches: bool) -> Vec<Query> {
    let ([height, depth, layers], rows) =
        (image.described(), image.rows(image.size, if has_given_pitches { image.pitches } else { [0, 0] }));
    let sizes = [
        ("CL_IMAGE_ELEMENT_SIZE", image.format.pixel),
        ("CL_IMAGE_WIDTH", image.size[0]),
        ("CL_IMAGE_HEIGHT", height),
        ("CL_IMAGE_DEPTH", depth),
        ("CL_IMAGE_ARRAY_SIZE", layers),
    ];
    let [order, channel_type] = image.format.names();
    let others = [
        ("CL_IMAGE_FORMAT", Type::ULong, binary(binary(channel_type, BinaryOp::ShiftLeft, 32), BinaryOp::BitOr, order)),
        ("CL_IMAGE_NUM_MIP_LEVELS", Type::UInt, 0.expr()),
        ("CL_IMAGE_NUM_SAMPLES", Type::UInt, 0.expr()),
    ];
    let buffer = (image.kind == ImageType::LineBuffer || memory.parent.is_none())
        .then(|| ("CL_IMAGE_BUFFER", MEM, memory.parent.expr()));
    let sizes = sizes.into_iter().map(|(name, size)| (name, Type::Size, size.expr()));
    let mut all = about("clGetImageInfo", memory.slot, sizes.chain(others).chain(buffer).collect());
    let slice_pitch = if image.kind.has_slices() { rows.slice_pitch } else { 0 };
    for (name, pitch) in [("CL_IMAGE_ROW_PITCH", rows.row_pitch), ("CL_IMAGE_SLICE_PITCH", slice_pitch)] {
        let is_exact = has_given_pitches || pitch == 0;
        all.push((
            all[0].0.clone(),
            name,
            if is_exact { Required::Value(Type::Size, pitch.expr()) } else { Required::AtLeast(pitch) },
        ));
    }
    all
}
