//! A program and a driver that exist only as data.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::LazyLock,
};

use cl_errata_spec::{Code, Extension, Function, Returns, rules::Ledger};
use cl_errata_support::project::Project;

use crate::{Breach, Call, Check, Checks, Compiler, Declarations, Model, Shape, Traces, Words, World, declarations_of};

pub const PLATFORM: usize = 0x10;
pub const DEVICE: usize = 0x20;
/// Where the program's memory begins. Handles lie below.
pub const MEMORY: usize = 1 << 20;

pub static LEDGER: LazyLock<Ledger> = LazyLock::new(|| {
    // The ledger also has the rules of extensions' functions.
    let Project { cases, rules, .. } = Project::checkout().unwrap();
    let files = cases.files_ending(".toml").unwrap().into_iter().filter(|file| file.starts_with("_extensions"));
    let texts: Vec<_> = files.map(|file| cases.read_text(&file).unwrap()).collect();
    assert!(Extension::declare(&texts.iter().map(String::as_str).collect::<Vec<_>>()).is_empty());
    Ledger::load(&rules).unwrap()
});

pub fn broken_by(call: &Call) -> Vec<Breach> {
    CHECKS[&call.function].holding_in(call).into_iter().map(|check| check.describe(call).unwrap()).collect()
}

pub static CHECKS: LazyLock<HashMap<Function, Checks>> = LazyLock::new(|| {
    let core = Function::all().filter(|function| function.extension().is_none());
    core.map(|function| (function, Checks::new(Compiler::new(&LEDGER, function).checks().unwrap()))).collect()
});

/// Its one kernel is `scale(global float* data, int n)`.
#[derive(Default)]
pub struct FakeWorld {
    pub memory: RefCell<Vec<u8>>,
    /// It describes arguments only in a private build.
    pub hides_arguments: Cell<bool>,
    pub private_builds: Cell<usize>,
    pub is_silent: Cell<bool>,
}

impl FakeWorld {
    const PRIVATE_KERNEL: usize = 0x30;

    pub fn change(&self, address: usize) {
        self.memory.borrow_mut()[address - MEMORY] += 1;
    }

    pub fn unmap_from(&self, address: usize) {
        self.memory.borrow_mut().truncate(address - MEMORY);
    }

    fn answer(&self, function: &str, question: &[usize]) -> Result<Vec<u8>, Code> {
        let (number, text) = (|value: usize| value.to_le_bytes().to_vec(), |text: &str| format!("{text}\0").into());
        let [subject, .., name] = *question else { return Err(Code(-30)) };
        if function == "clGetKernelArgInfo" && self.hides_arguments.get() && subject != Self::PRIVATE_KERNEL {
            return Err(Code(-19));
        }
        let of_argument = |data: Vec<u8>, n| if question[1] == 0 { data } else { n };
        let (global, private) = (cl!(CL_KERNEL_ARG_ADDRESS_GLOBAL), cl!(CL_KERNEL_ARG_ADDRESS_PRIVATE));
        let answers = [
            (cl!(CL_DEVICE_VERSION), text("OpenCL 3.0 fake")),
            (cl!(CL_DEVICE_EXTENSIONS), text("cl_khr_fp64 cl_khr_icd")),
            (cl!(CL_DEVICE_MAX_MEM_ALLOC_SIZE), number(1 << 30)),
            (cl!(CL_DEVICE_MEM_BASE_ADDR_ALIGN), number(128)),
            (cl!(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), number(3)),
            (cl!(CL_DEVICE_ADDRESS_BITS), number(64)),
            (cl!(CL_CONTEXT_DEVICES), number(DEVICE)),
            // Three formats, since their length is a count.
            (cl!(CL_MEM_OBJECT_IMAGE2D), vec![0; 3]),
            (cl!(CL_EVENT_COMMAND_TYPE), number(cl!(CL_COMMAND_USER))),
            (cl!(CL_PROGRAM_SOURCE), text("kernel void scale(global float* data, int n) {}")),
            (cl!(CL_PROGRAM_KERNEL_NAMES), text("scale")),
            (cl!(CL_PROGRAM_BUILD_STATUS), number(0)),
            (cl!(CL_KERNEL_FUNCTION_NAME), text("scale")),
            (cl!(CL_KERNEL_NUM_ARGS), number(2)),
            (cl!(CL_KERNEL_ARG_NAME), of_argument(text("data"), text("n"))),
            (cl!(CL_KERNEL_ARG_TYPE_NAME), of_argument(text("float*"), text("int"))),
            (cl!(CL_KERNEL_ARG_ADDRESS_QUALIFIER), of_argument(number(global), number(private))),
            (cl!(CL_KERNEL_ARG_ACCESS_QUALIFIER), number(cl!(CL_KERNEL_ARG_ACCESS_NONE))),
            (cl!(CL_KERNEL_ARG_TYPE_QUALIFIER), number(0)),
        ];
        answers.into_iter().find(|(known, _)| *known == name).map(|(_, answer)| answer).ok_or(Code(-30))
    }
}

impl World for FakeWorld {
    fn copy(&self, address: usize, to: &mut [u8]) -> bool {
        let memory = self.memory.borrow();
        let from = address.checked_sub(MEMORY).and_then(|start| memory.get(start..)?.get(..to.len()));
        from.map(|from| to.copy_from_slice(from)).is_some()
    }

    fn cannot_be_an_object(&self, handle: usize) -> bool {
        handle % 2 == 1
    }

    fn ask(&self, function: &str, question: &[usize], room: usize, answer: &mut [u8]) -> Option<Result<usize, Code>> {
        assert_eq!(Function::named(function).unwrap().parameters.len(), question.len() + 3, "{function}");
        let bytes = (!self.is_silent.get()).then(|| self.answer(function, question))?;
        Some(bytes.inspect(|bytes| answer[..room].copy_from_slice(&bytes[..room])).map(|bytes| bytes.len()))
    }

    fn build_privately(&self, _: usize, _: usize, _: &str, options: &str) -> Option<Declarations> {
        assert!(options.ends_with("-cl-kernel-arg-info"));
        self.private_builds.set(self.private_builds.get() + 1);
        Some(declarations_of(self, Self::PRIVATE_KERNEL).into_iter().collect())
    }
}

/// Arguments by their parameters' names. The others are 0.
pub type Arguments<'a> = &'a [(&'a str, usize)];

pub struct Program {
    pub world: FakeWorld,
    pub model: Model<'static>,
    pub context: usize,
    pub queue: usize,
    /// Of the calls that it makes.
    pub place: Cell<usize>,
    latest_handle: Cell<usize>,
}

impl Program {
    pub fn with_no_objects() -> Self {
        let model = Model::new(Box::leak(Box::<Traces>::default()));
        Self {
            world: FakeWorld::default(),
            model,
            context: 0,
            queue: 0,
            place: Cell::new(0),
            latest_handle: Cell::new(0x100),
        }
    }

    pub fn new() -> Self {
        let mut program = Self::with_no_objects();
        let (platforms, devices) = (program.array(&[PLATFORM]), program.array(&[DEVICE]));
        program.valid("clGetPlatformIDs", &[("num_entries", 1), ("platforms", platforms)]);
        let all = ("device_type", cl!(CL_DEVICE_TYPE_ALL));
        program.valid("clGetDeviceIDs", &[("platform", PLATFORM), all, ("num_entries", 1), ("devices", devices)]);
        program.context = program.valid("clCreateContext", &[("num_devices", 1), ("devices", devices)]);
        program.queue = program.new_queue(0);
        program
    }

    /// Puts them in the program's memory, in a page of their own.
    pub fn bytes(&self, bytes: &[u8]) -> usize {
        let mut memory = self.world.memory.borrow_mut();
        let start = memory.len();
        memory.extend(bytes);
        memory.resize((start + bytes.len() + 1).next_multiple_of(256), 0);
        MEMORY + start
    }

    pub fn array(&self, words: &[usize]) -> usize {
        self.bytes(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn new_handle(&self) -> usize {
        self.latest_handle.replace(self.latest_handle.get() + 0x10)
    }

    pub fn call(&self, function: &str, arguments: Arguments) -> Call<'_> {
        let (function, mut words) = (Function::named(function).unwrap(), Words::default());
        for (name, value) in arguments {
            words[function.position(name).unwrap_or_else(|| panic!("{function} has no {name}"))] = *value;
        }
        Call::new(&self.model, &self.world, Box::leak(Shape::of(function).into()), Box::leak(words.into()))
    }

    pub fn breaches(&self, function: &str, arguments: Arguments) -> Vec<Breach> {
        let call = self.call(function, arguments);
        broken_by(&call)
    }

    /// The rules that the call would break, without their function's name.
    pub fn broken(&self, function: &str, arguments: Arguments) -> Vec<String> {
        self.breaches(function, arguments).iter().map(|breach| breach.rule[function.len() + 1..].to_owned()).collect()
    }

    /// Makes a call that breaks no rule and succeeds, and gives what it returns.
    #[track_caller]
    pub fn valid(&self, function: &str, arguments: Arguments) -> usize {
        assert_eq!(self.broken(function, arguments), [""; 0], "{function}");
        let call = self.call(function, arguments);
        let result = if call.function.returns == Returns::Status { 0 } else { self.new_handle() };
        call.end(call.begin(call.takes_place().then_some(self.place.get())), result, true);
        result
    }

    /// `None` if it is unknown.
    pub fn truth(&self, condition: &str, function: &str, arguments: Arguments) -> Option<bool> {
        let call = self.call(function, arguments);
        let holds = |text: &str| {
            let when = Compiler::new(&LEDGER, call.function).condition(text).unwrap();
            !Checks::new(vec![Check::before_call("", when)]).holding_in(&call).is_empty()
        };
        holds(condition).then_some(true).or_else(|| holds(&format!("!({condition})")).then_some(false))
    }

    pub fn new_queue(&self, properties: usize) -> usize {
        let list = self.array(&[cl!(CL_QUEUE_PROPERTIES), properties, 0]);
        let arguments = [("context", self.context), ("device", DEVICE), ("properties", list)];
        self.valid("clCreateCommandQueueWithProperties", &arguments)
    }

    pub fn buffer(&self, size: usize) -> usize {
        self.valid("clCreateBuffer", &[("context", self.context), ("size", size)])
    }

    pub fn sub_buffer(&self, parent: usize, origin: usize, size: usize) -> usize {
        let (how, region) = (cl!(CL_BUFFER_CREATE_TYPE_REGION), self.array(&[origin, size]));
        self.valid(
            "clCreateSubBuffer",
            &[("buffer", parent), ("buffer_create_type", how), ("buffer_create_info", region)],
        )
    }

    pub fn built(&self) -> usize {
        let strings = self.array(&[self.bytes(b"source")]);
        let program =
            self.valid("clCreateProgramWithSource", &[("context", self.context), ("count", 1), ("strings", strings)]);
        self.valid("clBuildProgram", &[("program", program)]);
        program
    }

    pub fn kernel(&self, program: usize) -> usize {
        self.valid("clCreateKernel", &[("program", program), ("kernel_name", self.bytes(b"scale"))])
    }

    pub fn set_arguments(&self, kernel: usize, buffer: usize, n: i32) {
        for (index, size, value) in [(0, 8, buffer), (1, 4, n as usize)] {
            let value = ("arg_value", self.array(&[value]));
            self.valid("clSetKernelArg", &[("kernel", kernel), ("arg_index", index), ("arg_size", size), value]);
        }
    }

    /// Gives its event.
    pub fn launch(&self, queue: usize, kernel: usize, items: usize) -> usize {
        let event = self.new_handle();
        let (size, out) = (("global_work_size", self.array(&[items])), ("event", self.array(&[event])));
        self.valid(
            "clEnqueueNDRangeKernel",
            &[("command_queue", queue), ("kernel", kernel), ("work_dim", 1), size, out],
        );
        event
    }

    pub fn in_flight(&self) -> Vec<String> {
        self.model.traces.launches.in_flight().map(|(description, _)| description).collect()
    }
}
