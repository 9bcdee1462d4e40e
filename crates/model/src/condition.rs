//! A compiled condition, and the words in which it speaks of objects. docs/rules.md describes each.

use cl_errata_spec::{Code, Handle, Layout, Type, operator::BinaryOp};
use serde::{Deserialize, Serialize};
use strum::{EnumString, FromRepr, IntoDiscriminant, IntoStaticStr};

/// The `kind` of NULL, or of what is plainly no object.
pub const NO_OBJECT: usize = 0;
pub const RELEASED_OBJECT: usize = 1;
/// How deep `any` and its like may nest.
pub const MAX_LOOPS: usize = 4;

/// The `kind` of a live object. Extensions' handles share the last.
#[inline]
pub fn kind_number(kind: Handle) -> usize {
    RELEASED_OBJECT + 1 + kind.discriminant() as usize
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
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Form {
    Number,
    Handle,
    Text,
}

/// Each fact has its number of operands. Those with no form, a yes or a no above all, are told by what was asked about.
macro_rules! facts {
    ($($operands:literal, $form:expr => $($fact:ident)*;)*) => {
        /// What a condition can ask of the model.
        #[derive(Clone, Copy, Debug, PartialEq, Hash, EnumString, FromRepr, Serialize, Deserialize)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u8)]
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

#[derive(Clone, Copy, Debug, PartialEq, Hash, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Fold {
    Any,
    All,
    Sum,
    Product,
}

impl Fold {
    /// The result that one round can decide alone.
    #[inline]
    pub(crate) fn early_result(self) -> Option<i128> {
        matches!(self, Self::Any | Self::All).then_some((self == Self::Any).into())
    }
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Node {
    pub(crate) op: Op,
    pub(crate) operands: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Op {
    Number(i128),
    /// By its position. A handle counts as a pointer.
    Argument(usize, Type),
    /// The index of the loop at this depth.
    Index(usize),
    Binary(BinaryOp),
    /// The first operand if it is known, and else the second.
    OrElse,
    /// Condition, value if true, value if false.
    If,
    /// A value, and those to look for it among.
    Among,
    /// So many bytes, at an address and an offset.
    Read(usize),
    Fact(Fact),
    /// Of a device.
    HasExtension(String),
    /// Of a string, or of a program's latest options.
    HasOption(String),
    /// Of a program.
    SourceHas(String),
    /// What one of those three looks for. It has no value of its own.
    Text(String),
    /// Count, body; and the loop's depth.
    Each(Fold, usize),
    /// A value that a finding tells, and its index if it is an element. `$N` in the label stands for a loop's index.
    Shown(String, Form),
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

    /// Its position, if it is just a parameter.
    pub(crate) fn parameter(&self) -> Option<usize> {
        match self.op {
            Op::Argument(position, _) => Some(position),
            Op::Shown(..) => self.operands[0].parameter(),
            _ => None,
        }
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

impl Check {
    pub(crate) fn before_call(id: &str, when: Node) -> Self {
        Self { rule: id.to_owned(), code: None, when: Some(when), if_refused: None }
    }
}
