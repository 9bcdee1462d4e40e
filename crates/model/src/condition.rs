//! A compiled condition, and the words in which it speaks of objects. docs/rules.md describes each.

use cl_errata_spec::{Code, Handle, Layout, Type, operator::BinaryOp};
use serde::{Deserialize, Serialize};
use strum::{EnumString, FromRepr, IntoEnumIterator, IntoStaticStr};

/// The `kind` of NULL, or of what is plainly no object.
pub const NO_OBJECT: usize = 0;
pub const RELEASED_OBJECT: usize = 1;
pub const KINDS: usize = 12;
/// How deep `any` and its like may nest.
pub const MAX_LOOPS: usize = 4;

/// The `kind` of a live object. Extensions' handles share the last.
pub fn kind_number(kind: Handle) -> usize {
    Handle::iter().position(|core| core == kind).map_or(KINDS - 1, |position| RELEASED_OBJECT + 1 + position)
}

/// The offset and the type of a struct's field.
pub fn field(layout: Layout, name: &str) -> Option<(usize, Type)> {
    let fields = &layout.fields()[..=layout.field_index(name)?];
    let end = fields.iter().fold(0_usize, |end, (_, field)| end.next_multiple_of(field.size()) + field.size());
    fields.last().map(|(_, field)| (end - field.size(), *field))
}

/// How a kernel declares an argument. Conditions add `_arg` to the name, and count on the order.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, FromRepr, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Declared {
    Value,
    Local,
    Buffer,
    Image,
    Pipe,
    Sampler,
    Queue,
}

/// What a program was made from. Conditions put `from_` before the name.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MadeFrom {
    Source,
    Il,
    Binary,
    BuiltIn,
    Link,
}

/// How a finding tells a value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Number,
    Handle,
    Text,
}

/// Each fact has its number of operands. Those with no form, a yes or a no above all, are told by what was asked about.
macro_rules! facts {
    ($($operands:literal, $form:expr => $($fact:ident)*;)*) => {
        /// What a condition can ask of the model.
        #[derive(Clone, Copy, Debug, PartialEq, EnumString, Serialize, Deserialize)]
        #[strum(serialize_all = "snake_case")]
        pub enum Fact { $($($fact,)*)* }

        impl Fact {
            pub fn operands_and_form(self) -> (usize, Option<Form>) {
                match self { $($(Self::$fact)|* => ($operands, $form),)* }
            }
        }
    };
}

facts! {
    0, None => AnswersName HasFailedUserEvent HasOpenUserEvent;
    1, None => Kind Opencl IsCompiledForUniformGroups IsClone IsUserEvent StatusIsSet HasBarrier IsFinished HasEventCallback
        HasPending HasPendingLaunch HasPendingCommand HasHadSubBuffer HasLostSubBuffer HasEnded MayBeFlushed
        HasHadImage;
    2, None => HasDevice IsMappedAt IsBuilt HasKernel ArgIsSet ArgIsCloned IsSameText MapIsPending
        ElementSize;
    4, None => RepeatsMapping;
    5, None => OffersFormat;
    7, None => IsMappedForWriting;
    9, None => RectanglesOverlap;
    1, Some(Form::Handle) => Context Queue Parent Program;
    2, Some(Form::Handle) => Device ArgObject MappedOn;
    0, Some(Form::Number) => AnswerSize;
    1, Some(Form::Number) => DeviceCount Properties Type Flags Size Origin HostPtr Width Height Depth ArraySize
        ChannelOrder ChannelType SvmBytesFrom MadeFrom KernelCount LiveKernels ArgCount Status References LiveQueues
        CommandType LocalBytes RowPitch SlicePitch UnfinishedMappings HeldSubBuffers BuildCount;
    2, Some(Form::Number) => ListLength ArgKind DeclaredSize ArgAccess ArgImageType ArgPointer MappingsAt
        UnfinishedMappingsAt;
    3, Some(Form::Number) => DeviceInfo BuildInfo FormatCount;
    4, Some(Form::Number) => GroupInfo;
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Fold {
    Any,
    All,
    Sum,
    Product,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub(crate) op: Op,
    pub(crate) operands: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op<Value = i128, Small = usize, Text = String> {
    Number(Value),
    Argument(Small),
    /// The index of the loop at this depth.
    Index(Small),
    Binary(BinaryOp),
    /// The first operand if it is known, and else the second.
    OrElse,
    /// Condition, value if true, value if false.
    If,
    /// A value, and those to look for it among.
    Among,
    /// So many bytes, at an address and an offset.
    Read(Small),
    Fact(Fact),
    /// Of a device.
    HasExtension(Text),
    /// Of a string, or of a program's latest options.
    HasOption(Text),
    /// Of a program.
    SourceHas(Text),
    /// What one of those three looks for. It has no value of its own.
    Text(Text),
    /// Count, body; and the loop's depth.
    Each(Fold, Small),
    /// A value that is computed once in a call, and its place among those.
    Kept(Small),
    /// Another device's answer to this query; and this device's own, which counts if the program has asked for it.
    Recorded(Small),
    /// A value that a finding tells, and its index if it is an element. `$N` in the label stands for a loop's index.
    Shown(Text, Form),
}

impl Op {
    /// For a number that fits 32 bits.
    pub(crate) fn narrowed(&self, mut place_of: impl FnMut(&String) -> u16) -> Op<i32, u16, u16> {
        match self {
            Self::Number(value) => Op::Number(*value as i32),
            Self::Argument(position) => Op::Argument(*position as u16),
            Self::Index(depth) => Op::Index(*depth as u16),
            Self::Binary(operator) => Op::Binary(*operator),
            Self::OrElse => Op::OrElse,
            Self::If => Op::If,
            Self::Among => Op::Among,
            Self::Read(bytes) => Op::Read(*bytes as u16),
            Self::Fact(fact) => Op::Fact(*fact),
            Self::HasExtension(name) => Op::HasExtension(place_of(name)),
            Self::HasOption(pattern) => Op::HasOption(place_of(pattern)),
            Self::SourceHas(pattern) => Op::SourceHas(place_of(pattern)),
            Self::Text(text) => Op::Text(place_of(text)),
            Self::Each(fold, depth) => Op::Each(*fold, *depth as u16),
            Self::Kept(slot) => Op::Kept(*slot as u16),
            Self::Recorded(query) => Op::Recorded(*query as u16),
            Self::Shown(label, form) => Op::Shown(place_of(label), *form),
        }
    }
}

impl Node {
    pub(crate) fn new(op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self { op, operands: operands.into() }
    }

    pub(crate) fn number(value: impl Into<i128>) -> Self {
        Self::new(Op::Number(value.into()), [])
    }

    pub(crate) fn unknown() -> Self {
        Self::binary(BinaryOp::Divide, Self::number(0), Self::number(0))
    }

    pub(crate) fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        Self::new(Op::Binary(op), [left, right])
    }
}

/// A rule's conditions or an erratum's trigger, for one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// Its id, or the erratum's.
    pub rule: String,
    /// `None` where the function fails by returning NULL.
    pub code: Option<Code>,
    /// Evaluated before the call.
    pub when: Option<Node>,
    /// Evaluated after the call, if the driver answered with `code`.
    pub if_refused: Option<Node>,
}
