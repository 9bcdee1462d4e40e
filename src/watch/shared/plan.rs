//! The signatures and compiled conditions that the command hands to the library: a line of options, and one for each
//! function.

use super::{Fields, join};

/// An enum whose variants have names in the plan.
macro_rules! named {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|one| one.name() == name)
            }
        }
    };
}

named! {
    /// What a handle stands for. Conditions use the names as numbers.
    Kind {
        /// NULL, or plainly no object.
        Invalid = "no_object", Released = "released_object",
        Platform = "cl_platform_id", Device = "cl_device_id", Context = "cl_context", Queue = "cl_command_queue",
        Memory = "cl_mem", Sampler = "cl_sampler", Program = "cl_program", Kernel = "cl_kernel", Event = "cl_event",
    }
}

named! {
    /// How a kernel declares an argument.
    Declared {
        Value = "value_arg", Local = "local_arg", Buffer = "buffer_arg", Image = "image_arg", Pipe = "pipe_arg",
        Sampler = "sampler_arg", Queue = "queue_arg",
    }
}

named! {
    /// What a program was made from.
    MadeFrom { Source = "from_source", Il = "from_il", Binary = "from_binary", BuiltIn = "from_built_in", Link = "from_link", }
}

named! {
    /// What a condition can ask of the model. docs/rules.md describes each.
    Fact {
        Kind = "kind", Context = "context", Version = "opencl", DeviceCount = "device_count", Device = "device",
        HasDevice = "has_device", DeviceInfo = "device_info", Properties = "properties", Queue = "queue",
        Type = "type", Flags = "flags", Size = "size", Origin = "origin", Parent = "parent", HostPointer = "host_ptr",
        Width = "width", Height = "height", Depth = "depth", ArraySize = "array_size", Order = "channel_order",
        ChannelType = "channel_type", IsMappedAt = "is_mapped_at", IsMappedForWriting = "is_mapped_for_writing",
        OffersFormat = "offers_format", SvmBytes = "svm_bytes_from",
        MadeFrom = "made_from", IsBuilt = "is_built", BuildInfo = "build_info", KernelCount = "kernel_count",
        HasKernel = "has_kernel", LiveKernels = "live_kernels", Program = "program",
        IsUniform = "is_compiled_for_uniform_groups", GroupInfo = "group_info",
        ArgCount = "arg_count", ArgKind = "arg_kind", ArgSize = "declared_size", ArgAccess = "arg_access",
        ArgImageType = "arg_image_type", ArgIsSet = "arg_is_set", ArgObject = "arg_object", ArgPointer = "arg_pointer",
        IsUserEvent = "is_user_event", StatusIsSet = "status_is_set", Status = "status",
        HasFailedUserEvent = "has_failed_user_event",
        AnswerSize = "answer_size", AnswersName = "answers_name", RectanglesOverlap = "rectangles_overlap",
        ListLength = "list_length",
    }
}

named! {
    Operator {
        Or = "||", And = "&&", Equal = "==", NotEqual = "!=", Less = "<", LessOrEqual = "<=", Greater = ">",
        GreaterOrEqual = ">=", BitOr = "|", BitXor = "^", BitAnd = "&", ShiftLeft = "<<", ShiftRight = ">>",
        Add = "+", Subtract = "-", Multiply = "*", Divide = "/", Remainder = "%", Min = "min", Max = "max",
        /// The left operand if it is known, and else the right.
        OrElse = "or_else",
    }
}

named! {
    Fold { Any = "any", All = "all", Sum = "sum", Product = "product", }
}

named! {
    /// How a parameter is passed, as far as the library cares.
    Passed { Word = "word", UInt = "uint", Int = "int", Handle = "handle", EventOut = "event", Errcode = "errcode", }
}

/// How deep `any` and its like may nest.
pub const MAX_LOOPS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub operands: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Number(i128),
    Argument(usize),
    /// The index of the loop at this depth.
    Index(usize),
    Binary(Operator),
    /// Condition, value if true, value if false.
    If,
    /// A value, and those to look for it among.
    Among,
    /// So many bytes at an address.
    Read(usize),
    Fact(Fact),
    /// Of a device.
    HasExtension(String),
    /// Count, body; and the loop's depth.
    Each(Fold, usize),
    /// A value that is computed once in a call, and its place among those. Only the library makes these.
    Kept(usize),
    /// A value that a finding tells. `$N` in the label stands for a loop's index.
    Shown {
        label: String,
        is_handle: bool,
    },
}

#[derive(Debug, PartialEq)]
pub struct Check {
    pub rule: String,
    /// `None` where the function fails by returning NULL.
    pub code: Option<i32>,
    /// Evaluated before the call.
    pub when: Node,
    /// Evaluated after the call, if the driver answered with `code` and no other rule was broken.
    pub if_refused: Node,
}

#[derive(Debug, PartialEq)]
pub struct FunctionPlan {
    pub name: String,
    pub returns_status: bool,
    pub creates: Option<Kind>,
    pub parameters: Vec<(String, Passed)>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub waits_after_launch: bool,
    /// Whether a private copy of a program may be built, to learn how its kernels declare their arguments.
    pub may_rebuild: bool,
    /// For the cross-check: tell repeats too, and let the listener refuse the call in the driver's place.
    pub tells_every_call: bool,
}

impl Options {
    pub fn line(self) -> String {
        join([self.waits_after_launch, self.may_rebuild, self.tells_every_call].map(|option| option.to_string()))
    }

    pub fn read(line: &str) -> Option<Self> {
        let mut fields = Fields::of(line);
        let mut next = || fields.parsed();
        Some(Self { waits_after_launch: next()?, may_rebuild: next()?, tells_every_call: next()? })
    }
}

impl FunctionPlan {
    pub fn line(&self) -> String {
        let creates = self.creates.map_or("", Kind::name).to_owned();
        let mut out = vec![self.name.clone(), self.returns_status.to_string(), creates];
        out.push(self.parameters.len().to_string());
        out.extend(self.parameters.iter().flat_map(|(name, passed)| [name.clone(), passed.name().to_owned()]));
        out.push(self.checks.len().to_string());
        for check in &self.checks {
            out.extend([check.rule.clone(), check.code.map(|code| code.to_string()).unwrap_or_default()]);
            check.when.write(&mut out);
            check.if_refused.write(&mut out);
        }
        join(out)
    }

    pub fn read(line: &str) -> Option<Self> {
        let fields = &mut Fields::of(line);
        Some(Self {
            name: fields.parsed()?,
            returns_status: fields.parsed()?,
            creates: Kind::named(fields.word()?),
            parameters: fields.list(|fields| Some((fields.parsed()?, Passed::named(fields.word()?)?)))?,
            checks: fields.list(|fields| {
                let (rule, code) = (fields.parsed()?, fields.parsed());
                Some(Check { rule, code, when: Node::read(fields)?, if_refused: Node::read(fields)? })
            })?,
        })
    }
}

impl Node {
    pub fn new(op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self { op, operands: operands.into() }
    }

    pub fn number(value: impl Into<i128>) -> Self {
        Self::new(Op::Number(value.into()), [])
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::new(Op::Binary(operator), [left, right])
    }

    fn write(&self, out: &mut Vec<String>) {
        out.push(match &self.op {
            Op::Number(value) => format!("number {value}"),
            Op::Argument(position) => format!("argument {position}"),
            Op::Index(depth) => format!("index {depth}"),
            Op::Binary(operator) => format!("binary {}", operator.name()),
            Op::Kept(_) => return self.operands[0].write(out),
            Op::If => "if ".to_owned(),
            Op::Among => "among ".to_owned(),
            Op::Read(bytes) => format!("read {bytes}"),
            Op::Fact(fact) => format!("fact {}", fact.name()),
            Op::HasExtension(name) => format!("extension {name}"),
            Op::Each(fold, depth) => format!("{} {depth}", fold.name()),
            Op::Shown { label, is_handle } => format!("{} {label}", if *is_handle { "handle" } else { "value" }),
        });
        out.push(self.operands.len().to_string());
        self.operands.iter().for_each(|operand| operand.write(out));
    }

    fn read(fields: &mut Fields) -> Option<Self> {
        let (word, rest) = fields.word()?.split_once(' ')?;
        let op = match word {
            "number" => Op::Number(rest.parse().ok()?),
            "argument" => Op::Argument(rest.parse().ok()?),
            "index" => Op::Index(rest.parse().ok()?),
            "binary" => Op::Binary(Operator::named(rest)?),
            "if" => Op::If,
            "among" => Op::Among,
            "read" => Op::Read(rest.parse().ok()?),
            "fact" => Op::Fact(Fact::named(rest)?),
            "extension" => Op::HasExtension(rest.to_owned()),
            "handle" | "value" => Op::Shown { label: rest.to_owned(), is_handle: word == "handle" },
            fold => Op::Each(Fold::named(fold)?, rest.parse().ok()?),
        };
        Some(Self { op, operands: fields.list(Self::read)? })
    }
}
