//! Evaluates expressions against a live device.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::{
    api::{Arena, CountingCallback, LoadedDevice, read_bytes, read_c_string, read_element, write_bytes},
    case::{Expr, MAX_HOST_BYTES, MemoryFunction, pattern_bytes},
    spec::Type,
};

pub struct Evaluator<'a> {
    pub device: &'a mut LoadedDevice,
    pub arena: &'a mut Arena,
    pub values: &'a [i128],
    pub callbacks: &'a [Option<CountingCallback>],
    /// In a condition, a refused query means that the device lacks the thing. As an argument, a made-up 0 could get the
    /// driver accused of accepting a misuse that never happened.
    pub refusal_is_zero: bool,
}

impl Evaluator<'_> {
    pub fn value(&mut self, expr: &Expr) -> Result<i128> {
        let callback = |number: &u8| self.callbacks.get(usize::from(*number)).copied().flatten();
        Ok(match expr {
            Expr::Number(_) | Expr::Named(..) | Expr::Null | Expr::Version(_) | Expr::SizeOf(_) | Expr::Float(_) => {
                expr.constant().unwrap_or_default()
            }
            Expr::Platform => self.device.platform_handle() as i128,
            Expr::Device => self.device.device_handle() as i128,
            Expr::ClaimedVersion => self.device.claims.0.into(),
            Expr::Extension(name) => self.device.revision(name).map_or(0, |revision| revision.0.into()),
            Expr::Query { of, name, number, element } => {
                let answer = self.device.query(*of, *number);
                let value = match element {
                    Some(index) => answer.and_then(|answer| element_of(answer, *index as usize)),
                    None if answer.is_none() && !self.refusal_is_zero => None,
                    None => Some(self.arena.copy(answer.unwrap_or_default())? as i128),
                };
                value
                    .or(self.refusal_is_zero.then_some(0))
                    .with_context(|| format!("the device does not answer {name}"))?
            }
            Expr::Variable(slot) => self.values[slot.0],
            Expr::Unary(op, operand) => op.apply(self.value(operand)?)?,
            Expr::Binary(op, left, right) => {
                let left = self.value(left)?;
                match op.short_circuit(left) {
                    Some(decided) => decided,
                    None => op.apply(left, self.value(right)?).with_context(|| format!("at `{}`", op.symbol()))?,
                }
            }
            Expr::Host(bytes) => {
                let bytes = self.size(bytes)?;
                self.arena.host(bytes)? as i128
            }
            Expr::Array(element, items) => self.laid_out(items.iter().map(|item| (*element, item)))?,
            Expr::Struct(layout, items) => self.laid_out(layout.fields().iter().map(|field| field.1).zip(items))?,
            Expr::Bytes(blob) => self.arena.copy(&blob.bytes)? as i128,
            Expr::At { pointer, element, index } => {
                let (address, index) = (self.address(pointer)?, self.value(index)? as usize);
                // SAFETY: this is a worker, and the address is the case's.
                unsafe { read_element(address, *element, index) }
            }
            Expr::Length(text) => self.text(text)?.len() as i128,
            Expr::Contains { text, part } => {
                let text = self.text(text)?;
                (part.bytes.is_empty() || text.windows(part.bytes.len()).any(|window| window == part.bytes)).into()
            }
            Expr::NonZero { pointer, bytes } => {
                let (address, count) = (self.address(pointer)?, self.value(bytes)? as usize);
                // SAFETY: this is a worker, and the address is the case's.
                unsafe { read_bytes(address, count) }.filter(|byte| *byte != 0).count() as i128
            }
            Expr::Holds { pointer, element, count, value } => {
                let (address, wanted) = (self.address(pointer)?, element.decode(self.word(value, *element)?));
                // SAFETY: this is a worker, and the address is the case's.
                let is_wanted = |index| unsafe { read_element(address, *element, index) } == wanted;
                (0..self.value(count)? as usize).any(is_wanted).into()
            }
            Expr::Fired(number) => callback(number).map_or(0, |callback| callback.calls().into()),
            Expr::Status(number) => callback(number).map_or(0, |callback| callback.last_status().into()),
            Expr::Passed { callback: number, position } => {
                callback(number).map_or(0, |callback| callback.last_argument((*position).into()) as i128)
            }
            Expr::CompareFloats(op, left, right) => {
                let [left, right] = [self.value(left)?, self.value(right)?].map(|bits| f32::from_bits(bits as u32));
                op.compare_floats(left, right).into()
            }
            Expr::Memory(function, arguments) => self.memory(*function, arguments)? as i128,
        })
    }

    pub fn write(&mut self, to: &Expr, from: &Expr, bytes: &Expr) -> Result<()> {
        let (to, contents) = (self.value(to)? as usize, self.contents(from, bytes)?);
        ensure!(to != 0, "the case writes through a NULL pointer");
        // SAFETY: this is a worker, and the address is the case's.
        unsafe { write_bytes(to, &contents) };
        Ok(())
    }

    fn memory(&mut self, function: MemoryFunction, arguments: &[Expr]) -> Result<usize> {
        Ok(match (function, arguments) {
            (MemoryFunction::Pattern, [bytes, seed]) => {
                let contents = pattern_bytes(self.word(seed, Type::UInt)? as u32).take(self.size(bytes)?).collect_vec();
                self.arena.host_with(&contents)?
            }
            (MemoryFunction::Differ, [a, b, bytes]) => {
                self.contents(a, bytes)?.into_iter().zip(self.contents(b, bytes)?).filter(|(a, b)| a != b).count()
            }
            (MemoryFunction::Repeat, [from, bytes, copies]) => {
                let (unit, copies) = (self.contents(from, bytes)?, self.size(copies)?);
                host_size((unit.len() * copies) as i128)?;
                self.arena.host_with(&unit.repeat(copies))?
            }
            (MemoryFunction::Guarded | MemoryFunction::ReadOnly, [bytes, from]) => {
                let contents =
                    if *from == Expr::Null { vec![0; self.size(bytes)?] } else { self.contents(from, bytes)? };
                self.arena.guarded(&contents, function == MemoryFunction::Guarded)?
            }
            (MemoryFunction::Text, pieces) => {
                let text: Vec<u8> = pieces.iter().map(|piece| self.text(piece)).flatten_ok().try_collect()?;
                host_size(text.len() as i128)?;
                self.arena.copy(&text)?
            }
            (MemoryFunction::Decimal, [number]) => {
                let digits = self.value(number)?.to_string();
                self.arena.copy(digits.as_bytes())?
            }
            _ => bail!("`{}` has the wrong number of arguments", <&str>::from(function)),
        })
    }

    fn size(&mut self, bytes: &Expr) -> Result<usize> {
        host_size(self.value(bytes)?)
    }

    pub fn contents(&mut self, pointer: &Expr, bytes: &Expr) -> Result<Vec<u8>> {
        let (address, count) = (self.address(pointer)?, self.size(bytes)?);
        // SAFETY: this is a worker, and the address is the case's.
        Ok(unsafe { read_bytes(address, count) }.collect())
    }

    /// The value as it is passed or stored. Cutting it short could turn a misuse into a valid call.
    pub fn word(&mut self, expr: &Expr, wanted: Type) -> Result<u64> {
        let value = self.value(expr)?;
        ensure!(wanted.holds(value), "overflow: the value does not fit in a {wanted}");
        Ok(wanted.decode(value as u64) as u64)
    }

    pub fn text(&mut self, pointer: &Expr) -> Result<Vec<u8>> {
        let address = self.value(pointer)? as usize;
        // SAFETY: this is a worker, and the address is the case's.
        Ok(unsafe { read_c_string(address) })
    }

    fn address(&mut self, pointer: &Expr) -> Result<usize> {
        let address = self.value(pointer)? as usize;
        ensure!(address != 0, "the case reads through a NULL pointer");
        Ok(address)
    }

    /// Copies the members to memory, each aligned to its size as in C.
    fn laid_out<'e>(&mut self, members: impl Iterator<Item = (Type, &'e Expr)>) -> Result<i128> {
        let mut bytes = Vec::new();
        for (member, expr) in members {
            bytes.resize(bytes.len().next_multiple_of(member.size()), 0);
            bytes.extend(&self.word(expr, member)?.to_le_bytes()[..member.size()]);
        }
        Ok(self.arena.copy(&bytes)? as i128)
    }
}

fn host_size(bytes: i128) -> Result<usize> {
    ensure!((0..=MAX_HOST_BYTES).contains(&bytes), "`host` gives at most {} GiB", MAX_HOST_BYTES >> 30);
    Ok(bytes as usize)
}

/// Answers are one `cl_uint`, or else 64-bit words.
fn element_of(answer: &[u8], index: usize) -> Option<i128> {
    match (answer.len(), index) {
        (4, 0) => Some(u32::from_le_bytes(*answer.first_chunk()?).into()),
        _ => Some(u64::from_le_bytes(*answer.get(index * 8..)?.first_chunk()?).into()),
    }
}
