//! The world as the model sees it while a program is made: made-up handles and addresses, and the device's answers.

use std::rc::Rc;

use cl_errata_case::case::{Argument, BinaryOp, Call, Expr, Slot};
use cl_errata_model::{Declarations, Words, World};
use cl_errata_spec::{Code, Type};

use super::design::Design;
use crate::{device::Device, notation::constant};

pub const PLATFORM: usize = 0x10;
pub const DEVICE: usize = 0x20;
/// Where lists, structs and texts lie. Handles lie below.
const LISTS: usize = 1 << 24;
/// Where data lies, which the model cannot read.
const DATA: usize = 1 << 40;
/// Between two blocks of data, and more than any holds.
const DATA_STRIDE: usize = 1 << 28;
/// Stands for any number that the driver gives. As a status it is `CL_QUEUED`, so the model takes no command for ended.
const GIVEN_NUMBER: usize = 3;

pub struct Stage<'a> {
    device: &'a Device,
    /// By slot.
    values: Vec<usize>,
    lists: Vec<u8>,
    handles: usize,
    blocks: usize,
    /// That of the kernel that is being made.
    pub design: Option<Rc<Design>>,
    /// By the program's handle.
    pub sources: Vec<(usize, String)>,
    /// The query that is being made, and its answer.
    pub answer: Option<(usize, Vec<u8>)>,
}

impl<'a> Stage<'a> {
    pub fn new(device: &'a Device) -> Self {
        let (values, lists, blocks, design, sources, answer) = Default::default();
        Self { device, values, lists, handles: DEVICE, blocks, design, sources, answer }
    }

    pub fn get(&self, slot: Slot) -> usize {
        self.values[slot.0]
    }

    pub fn set(&mut self, slot: Slot, value: usize) {
        self.values.resize(self.values.len().max(slot.0 + 1), 0);
        self.values[slot.0] = value;
    }

    pub fn new_handle(&mut self) -> usize {
        self.handles += 0x10;
        self.handles
    }

    pub fn new_address(&mut self) -> usize {
        self.blocks += 1;
        DATA + self.blocks * DATA_STRIDE
    }

    pub fn list(&mut self, bytes: &[u8]) -> usize {
        let start = self.lists.len();
        self.lists.extend(bytes);
        self.lists.resize((self.lists.len() + 32).next_multiple_of(8), 0);
        LISTS + start
    }

    pub fn words(&mut self, call: &Call) -> Words {
        let mut words = Words::default();
        for (word, argument) in words.iter_mut().zip(&call.arguments) {
            *word = match argument {
                Argument::Value(value) => self.value(value),
                Argument::Out(Some((slot, element))) => {
                    let given = if matches!(element, Type::Handle(_)) { self.new_handle() } else { GIVEN_NUMBER };
                    self.set(*slot, given);
                    self.list(&given.to_le_bytes())
                }
                Argument::Out(None) | Argument::Errcode | Argument::Callback(_) => self.list(&[]),
            };
        }
        words
    }

    pub fn value(&mut self, expr: &Expr) -> usize {
        match expr {
            Expr::Platform => PLATFORM,
            Expr::Device => DEVICE,
            Expr::Variable(slot) => self.get(*slot),
            Expr::Binary(BinaryOp::Add, left, right) => self.value(left) + self.value(right),
            Expr::Array(element, items) => self.laid_out(items.iter().map(|item| (*element, item))),
            Expr::Struct(layout, items) => self.laid_out(layout.fields().iter().map(|field| field.1).zip(items)),
            Expr::Bytes(blob) => self.list(&blob.bytes),
            Expr::Host(_) | Expr::Memory(..) => self.new_address(),
            other => other.constant().map_or(GIVEN_NUMBER, |number| number as usize),
        }
    }

    fn laid_out<'e>(&mut self, members: impl Iterator<Item = (Type, &'e Expr)>) -> usize {
        let mut bytes = Vec::new();
        for (member, expr) in members {
            bytes.resize(bytes.len().next_multiple_of(member.size()), 0);
            bytes.extend(&self.value(expr).to_le_bytes()[..member.size()]);
        }
        self.list(&bytes)
    }

    fn answer(&self, function: &str, question: &[usize]) -> Option<Vec<u8>> {
        let number = |number: usize| number.to_le_bytes().to_vec();
        let is = |name| question.last() == Some(&constant(name));
        match (function, question) {
            ("clGetDeviceInfo", [device, _]) if is("CL_DEVICE_PARENT_DEVICE") => {
                Some(number(if *device == DEVICE { 0 } else { DEVICE }))
            }
            ("clGetDeviceInfo", [_, name]) => self.device.answers.get(&(*name as u32)).cloned(),
            (_, [.., name]) if self.answer.as_ref().is_some_and(|(own, _)| own == name) => Some(self.answer.clone()?.1),
            ("clGetProgramInfo", [program, _]) if is("CL_PROGRAM_SOURCE") => {
                self.sources.iter().find(|(own, _)| own == program).map(|(_, source)| source.clone().into())
            }
            ("clGetKernelInfo", _) if is("CL_KERNEL_NUM_ARGS") => Some(number(self.design.as_ref()?.parameters.len())),
            ("clGetKernelArgInfo", [_, index, name]) => self.design.as_ref()?.parameters.get(*index)?.answer(*name),
            _ => None,
        }
    }
}

impl World for Stage<'_> {
    fn copy(&self, address: usize, to: &mut [u8]) -> bool {
        let Some(from) = address.checked_sub(LISTS).and_then(|start| self.lists.get(start..)) else { return false };
        to.iter_mut().zip(from.iter().chain(std::iter::repeat(&0))).for_each(|(to, from)| *to = *from);
        true
    }

    fn cannot_be_an_object(&self, _: usize) -> bool {
        false
    }

    fn ask(&self, function: &str, question: &[usize], room: usize, answer: &mut [u8]) -> Option<Result<usize, Code>> {
        let bytes = self.answer(function, question)?;
        answer[..room].copy_from_slice(&bytes[..room]);
        Some(Ok(bytes.len()))
    }

    fn build_privately(&self, _: usize, _: usize, _: &str, _: &str) -> Option<Declarations> {
        None
    }
}
