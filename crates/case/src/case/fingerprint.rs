//! A short hash of what a case does. Snapshots store it, so what is fed in here is part of their format.
//!
//! Expectations, descriptions, labels, variable names and the spelling of constants are left out: editing them keeps a
//! record valid. Format 1 also hashed expectations and labels, and that hash is kept to recognise its records.

use std::{fmt, str::FromStr};

use super::{Action, Argument, Blob, Block, BlockKind, Call, Expected, Expr, Pass, Queried, Script, Slot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(u32);

impl Fingerprint {
    pub fn of(script: &Script, new_process: Option<&Script>, is_fault: bool) -> Self {
        Hasher::new(false).case(script, new_process, is_fault)
    }

    pub fn in_format_1(script: &Script, new_process: Option<&Script>, is_fault: bool) -> Self {
        Hasher::new(true).case(script, new_process, is_fault)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for Fingerprint {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u32::from_str_radix(text, 16).map(Self)
    }
}

/// Kernel files that were edited after a release only so that more devices can build them. Each is hashed as it was, so
/// that stored records go on counting: its CRC-32 now, and its CRC-32 and length then.
const EDITED_FILES: &[(u32, u32, u64)] = &[
    (0x1124e27a, 0xfc82d1bb, 1691), // data-images.cl
    (0xfd3f4edd, 0xa6012470, 4175), // data.cl
    (0x3f01cb37, 0x9059bb11, 3279), // described.cl
    (0xe632ace5, 0xd942b3ab, 1737), // signatures.cl
];

struct Hasher {
    checksum: crc32fast::Hasher,
    is_format_1: bool,
}

impl Hasher {
    fn new(is_format_1: bool) -> Self {
        Self { checksum: crc32fast::Hasher::new(), is_format_1 }
    }

    fn case(mut self, script: &Script, new_process: Option<&Script>, is_fault: bool) -> Fingerprint {
        self.number(is_fault);
        [script].into_iter().chain(new_process).for_each(|script| self.script(script));
        Fingerprint(self.checksum.finalize())
    }

    fn label(&mut self, label: &str) -> &mut Self {
        if self.is_format_1 { self.word(label) } else { self }
    }

    fn number(&mut self, value: impl Into<i128>) -> &mut Self {
        self.checksum.update(&value.into().to_le_bytes());
        self
    }

    fn word(&mut self, word: impl AsRef<[u8]>) -> &mut Self {
        self.number(word.as_ref().len() as u64).checksum.update(word.as_ref());
        self
    }

    fn blob(&mut self, blob: &Blob) -> &mut Self {
        let own = blob.file.as_ref().map(|_| crc32fast::hash(&blob.bytes));
        let Some((_, checksum, length)) = EDITED_FILES.iter().find(|(now, ..)| Some(*now) == own) else {
            return self.word(&blob.bytes);
        };
        self.number(*length).checksum.combine(&crc32fast::Hasher::new_with_initial_len(*checksum, *length));
        self
    }

    fn slot(&mut self, slot: Option<Slot>) -> &mut Self {
        self.number(slot.map_or(-1, |slot| slot.0 as i128))
    }

    fn script(&mut self, script: &Script) {
        self.word("script");
        for requirement in &script.requires {
            self.word("requires").label(&requirement.text).expr(&requirement.condition);
        }
        for step in &script.steps {
            if let Some(pass) = step.only {
                self.word("only").number(pass == Pass::Misuse);
            }
            if let Some(condition) = &step.when {
                self.word("when").expr(condition);
            }
            match &step.action {
                Action::Call(call) => self.call(call),
                Action::Let { slot, value } => self.word("let").slot(Some(*slot)).expr(value),
                Action::Require { condition, because } => self.word("require").label(because).expr(condition),
                // Whether a condition is required or only recorded is a matter of expectation, unless it is waited for.
                Action::Check { condition, .. }
                    if !self.is_format_1 && condition.is_boolean() && !condition.reads_a_callback() =>
                {
                    self.word("record").expr(condition);
                }
                Action::Check { condition, label } => self.word("check").label(label).expr(condition),
                Action::Record { value, label } => self.word("record").label(label).expr(value),
                Action::Write { to, from, bytes } => {
                    self.word("write");
                    [to, from, bytes].into_iter().for_each(|operand| self.expr(operand));
                }
                Action::Pause { milliseconds } => _ = self.word("pause").number(*milliseconds),
                Action::Block(block) => self.block(block),
            }
        }
    }

    fn block(&mut self, block: &Block) {
        self.word("block").number(block.length as u64).slot(block.counter);
        match &block.kind {
            BlockKind::Loop(rounds) => self.word("loop").expr(rounds),
            BlockKind::Threads(threads) => _ = self.word("threads").number(*threads),
            BlockKind::InCallback(callback) => _ = self.word("in callback").number(*callback),
        }
    }

    fn call(&mut self, call: &Call) {
        self.word(call.function.name).slot(call.result).label(call.label.as_deref().unwrap_or_default());
        call.arguments.iter().for_each(|argument| self.argument(argument));
        for (position, argument) in &call.misuse {
            self.word("misuse").number(*position as u64).argument(argument);
        }
        // An observed call's answer is recorded, and the steps go on if it fails.
        if call.expect.is_some() && !self.is_format_1 {
            self.word("observed");
        }
        let is_format_1 = self.is_format_1;
        for (since, expected) in call.expect.iter().filter(|_| is_format_1).flat_map(|expect| &expect.0) {
            self.word("expect").number(since.0);
            match expected {
                Expected::Codes(codes) => codes.iter().fold(&mut *self, |hasher, code| hasher.number(code.0)),
                keyword => self.word(keyword.to_string()),
            };
        }
        if let Some(condition) = &call.until {
            self.word("until").expr(condition);
        }
    }

    fn argument(&mut self, argument: &Argument) {
        match argument {
            Argument::Value(value) => {
                self.expr(value);
                self
            }
            Argument::Out(None) => self.word("out"),
            Argument::Out(Some((slot, element))) => self.word("out").slot(Some(*slot)).word(element.name()),
            Argument::Callback(number) => self.word("callback").number(number.map_or(-1, i128::from)),
            Argument::Errcode => self.word("errcode"),
        };
    }

    fn expr(&mut self, expr: &Expr) {
        if let Some(value) = expr.constant() {
            self.word("=").number(value);
            return;
        }
        match expr {
            Expr::Number(_) | Expr::Named(..) | Expr::Null | Expr::Version(_) | Expr::SizeOf(_) | Expr::Float(_) => {
                &mut *self
            }
            Expr::Platform => self.word("platform"),
            Expr::Device => self.word("device"),
            Expr::ClaimedVersion => self.word("opencl"),
            Expr::Extension(name) => self.word("extension").word(&**name),
            Expr::Query { of, number, element, .. } => {
                self.word("query").number(*of == Queried::Device).number(*number).number(element.map_or(-1, i128::from))
            }
            Expr::Variable(slot) => self.word("variable").slot(Some(*slot)),
            Expr::Unary(op, _) => self.word("unary").word(op.to_string()),
            Expr::Binary(op, ..) => self.word(op.symbol()),
            Expr::Host(_) => self.word("host"),
            Expr::Array(element, items) => self.word("array").word(element.name()).number(items.len() as u64),
            Expr::Struct(layout, _) => self.word(layout.name()),
            Expr::Bytes(blob) => self.word("bytes").blob(blob),
            Expr::At { element, .. } => self.word("at").word(element.name()),
            Expr::Length(_) => self.word("length"),
            Expr::Contains { part, .. } => self.word("contains").word(&part.bytes),
            Expr::NonZero { .. } => self.word("nonzero"),
            Expr::Holds { element, .. } => self.word("holds").word(element.name()),
            Expr::Fired(number) => self.word("fired").number(*number),
            Expr::Status(number) => self.word("status").number(*number),
            Expr::Passed { callback, position } => self.word("argument").number(*callback).number(*position),
            Expr::CompareFloats(op, ..) => self.word("floats").word(op.symbol()),
            Expr::Memory(function, arguments) => self.word(<&str>::from(function)).number(arguments.len() as u64),
        };
        expr.operands().into_iter().for_each(|operand| self.expr(operand));
    }
}
