//! Writes a captured launch as a case, with its source and its contents in a folder beside it.

use std::{
    fs, iter,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cl_errata_model::{Form, Passed};
use cl_errata_watch_protocol::capture::{Launch, Memory, Program};
use itertools::Itertools;
use serde_json::{Value, json};

use super::constant;
use crate::spec::ValueNames;

/// The most that a case takes from one file.
const PIECE: usize = 4 << 20;
/// Anything longer gets a file.
const LONGEST_LITERAL: usize = 256;
/// A case has a limited number of steps.
const MOST_UNWRITTEN_RANGES: usize = 16;

/// What is given to the compiler.
pub struct Source {
    pub text: String,
    pub options: String,
}

impl Source {
    /// By a text that calls these checks, and that begins by setting its line's number.
    pub fn replace(&mut self, unit: usize, checks: &str, text: &str) {
        /// The checks are numbered from here, so that none of their lines is taken for the program's.
        const OWN_LINES: usize = 1 << 23;
        // Units are linked together, and OpenCL C 1.1 has no `static`.
        self.text = format!("#line {OWN_LINES}\n{checks}{text}").replace("cl_errata_", &format!("cl_errata_{unit}_"));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// As the program had it.
    Captured,
    /// Each memory is an allocation of its own, since a checker sees no overrun of a sub-buffer. They are made first
    /// and in order. Shared memory becomes a buffer.
    Apart { leaves_unwritten: bool },
}

pub struct CaseFile<'a> {
    launch: &'a Launch,
    contents: fs::File,
    folder: PathBuf,
    stem: String,
    steps: Vec<Value>,
}

impl<'a> CaseFile<'a> {
    pub fn new(launch: &'a Launch, contents: &Path, folder: &Path, stem: &str) -> Result<Self> {
        let own = folder.join(stem);
        fs::create_dir_all(&own).with_context(|| format!("cannot make {}", own.display()))?;
        let (folder, stem) = (folder.to_owned(), stem.to_owned());
        Ok(Self { launch, contents: fs::File::open(contents)?, folder, stem, steps: Vec::new() })
    }

    pub fn step(&mut self, step: Value) {
        self.steps.push(step);
    }

    /// The expression for a new file of the case.
    pub fn file(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.folder.join(&self.stem).join(name);
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("file('{}/{name}')", self.stem))
    }

    /// The expression for a C string.
    pub fn text(&self, name: &str, text: &str) -> Result<String> {
        let is_plain =
            text.len() <= LONGEST_LITERAL && text.chars().all(|c| matches!(c, ' '..='~') && !"'\\{".contains(c));
        if is_plain { Ok(format!("'{text}'")) } else { self.file(name, text.as_bytes()) }
    }

    /// The expression for a pointer to an argument's value.
    pub fn value(&self, index: usize, bytes: &[u8]) -> Result<String> {
        Ok(match bytes.as_chunks() {
            _ if bytes.len() > LONGEST_LITERAL => self.file(&format!("argument-{index}.bin"), bytes)?,
            (words, []) => {
                format!("array(cl_uint, {})", words.iter().map(|word| u32::from_le_bytes(*word)).format(", "))
            }
            _ => format!("array(cl_uchar, {})", bytes.iter().format(", ")),
        })
    }

    /// Puts a memory's contents in host memory, and gives its name.
    pub fn contents(&mut self, index: usize) -> Result<String> {
        let (Memory { operand, start, .. }, name) = (&self.launch.memories[index], format!("contents_{index}"));
        self.step(json!({ "let": name, "value": format!("host({})", operand.bytes) }));
        for at in (0..operand.bytes).step_by(PIECE) {
            let mut piece = vec![0; PIECE.min(operand.bytes - at)];
            self.contents.read_exact_at(&mut piece, (start + at) as u64)?;
            if piece != vec![0; piece.len()] {
                let from = self.file(&format!("contents-{index}-{}.bin", at / PIECE), &piece)?;
                self.step(json!({ "write": format!("{name} + {at}"), "from": from }));
            }
        }
        Ok(name)
    }

    /// Makes `program`. With `keeps_log`, a failed build records where its log is.
    pub fn program(&mut self, sources: &[Source], keeps_log: bool) -> Result<()> {
        let is_linked = matches!(*self.launch.program, Program::Linked(_));
        if let Program::Ptx(text) = &*self.launch.program {
            let binary = self.file("program.ptx", text.as_bytes())?;
            let args = json!({
                "context": "context", "device_list": ["device"], "lengths": [text.len() + 1], "binaries": [binary],
            });
            self.step(json!({ "let": "program", "call": "clCreateProgramWithBinary", "args": args }));
            self.step(json!({ "call": "clBuildProgram", "args": { "program": "program" } }));
        }
        let names = (0..sources.len()).map(|index| if is_linked { format!("unit_{index}") } else { "program".into() });
        for (name, Source { text, options }) in iter::zip(names.clone(), sources) {
            let args = json!({ "context": "context", "strings": [self.file(&format!("{name}.cl"), text.as_bytes())?] });
            self.step(json!({ "let": name, "call": "clCreateProgramWithSource", "args": args }));
            let args = json!({ "program": name, "options": self.text(&format!("{name}-options.txt"), options)? });
            let mut build =
                json!({ "call": if is_linked { "clCompileProgram" } else { "clBuildProgram" }, "args": args });
            if keeps_log {
                build["expect"] = "any".into();
            }
            self.step(build);
            if keeps_log {
                self.record_log(&name);
            }
        }
        if is_linked {
            let args = json!({ "context": "context", "input_programs": names.collect_vec() });
            self.step(json!({ "let": "program", "call": "clLinkProgram", "args": args }));
        }
        Ok(())
    }

    fn record_log(&mut self, program: &str) {
        let query = |room: Value, answer: &str| {
            let args = json!({
                "program": program, "device": "device", "param_name": "CL_PROGRAM_BUILD_LOG",
                "param_value_size": room, "param_value": answer, "param_value_size_ret": "out(log_size)",
            });
            json!({ "call": "clGetProgramBuildInfo", "args": args })
        };
        self.step(json!({ "let": "built", "value": "code == 0" }));
        self.step(query(0.into(), "NULL"));
        self.step(json!({ "let": "log", "value": "host(log_size + 1)" }));
        self.step(query("log_size + 1".into(), "log"));
        self.step(json!({ "record": "cast(log)", "as": "log", "when": "!built" }));
        self.step(json!({ "require": "built", "because": "the build failed" }));
    }

    /// All of the launch, through OpenCL.
    pub fn launch(&mut self, sources: &[Source], layout: Layout, keeps_log: bool) -> Result<()> {
        let Launch { kernel, arguments, memories, size, group, .. } = self.launch;
        (0..memories.len()).try_for_each(|index| self.memory(index, layout))?;
        self.program(sources, keeps_log)?;
        let args = json!({ "program": "program", "kernel_name": self.text("kernel.txt", kernel)? });
        self.step(json!({ "let": "launched", "call": "clCreateKernel", "args": args }));
        arguments.iter().enumerate().try_for_each(|(index, it)| self.argument(index, &it.value, layout))?;
        let mut args = json!({ "command_queue": "queue", "kernel": "launched", "global_work_size": size.global });
        if size.offset.iter().any(|offset| *offset != 0) {
            args["global_work_offset"] = json!(size.offset);
        }
        if size.local.is_some() || layout != Layout::Captured {
            args["local_work_size"] = json!(group);
        }
        self.step(json!({ "call": "clEnqueueNDRangeKernel", "args": args }));
        self.step(json!({ "call": "clFinish", "args": { "command_queue": "queue" }, "expect": "any" }));
        Ok(())
    }

    fn memory(&mut self, index: usize, layout: Layout) -> Result<()> {
        let Memory { operand, unwritten, .. } = &self.launch.memories[index];
        let (contents, name, bytes) = (self.contents(index)?, format!("memory_{index}"), operand.bytes);
        let access = ["CL_MEM_READ_ONLY", "CL_MEM_WRITE_ONLY"].into_iter().find(|it| operand.flags & constant(it) != 0);
        let access = access.unwrap_or("CL_MEM_READ_WRITE");
        let copied = format!("{access} | CL_MEM_COPY_HOST_PTR");
        let buffer = |name: &str, flags: &str, size: usize, from: &str| {
            let args = json!({ "context": "context", "flags": flags, "size": size, "host_ptr": from });
            json!({ "let": name, "call": "clCreateBuffer", "args": args })
        };
        let write = |offset: usize, size: usize| {
            let args = json!({
                "command_queue": "queue", "buffer": name, "blocking_write": true, "offset": offset, "size": size,
                "ptr": format!("{contents} + {offset}"),
            });
            json!({ "call": "clEnqueueWriteBuffer", "args": args })
        };
        match (&operand.form, layout) {
            (Form::Image { image_type, format: [order, channel], region }, _) => {
                let (image_type, [width, second, third]) = (named("CL_MEM_OBJECT_IMAGE2D", *image_type), region);
                let fields: &[_] = match &*image_type {
                    "CL_MEM_OBJECT_IMAGE1D_ARRAY" => &["image_array_size"],
                    "CL_MEM_OBJECT_IMAGE2D" => &["image_height"],
                    "CL_MEM_OBJECT_IMAGE2D_ARRAY" => &["image_height", "image_array_size"],
                    "CL_MEM_OBJECT_IMAGE3D" => &["image_height", "image_depth"],
                    _ => &[],
                };
                let mut description = json!({ "image_type": image_type, "image_width": width });
                iter::zip(fields, [second, third]).for_each(|(field, size)| description[*field] = json!(size));
                let format = json!({
                    "image_channel_order": named("CL_RGBA", *order), "image_channel_data_type": named("CL_FLOAT", *channel),
                });
                let mut args = json!({ "context": "context", "flags": access, "image_format": format });
                if image_type == "CL_MEM_OBJECT_IMAGE1D_BUFFER" {
                    self.step(buffer("parent", &copied, bytes, &contents));
                    description["buffer"] = "parent".into();
                } else {
                    (args["flags"], args["host_ptr"]) = (copied.into(), contents.into());
                }
                args["image_desc"] = description;
                self.step(json!({ "let": name, "call": "clCreateImage", "args": args }));
            }
            (Form::SubBuffer { origin }, Layout::Captured) => {
                self.step(buffer("parent", access, origin + bytes, "NULL"));
                self.step(sub_buffer(&name, "parent", *origin, bytes));
                self.step(write(0, bytes));
            }
            (Form::Shared, Layout::Captured) => {
                self.step(allocation(&name, bytes));
                let args = json!({
                    "command_queue": "queue", "blocking_copy": true, "dst_ptr": name, "src_ptr": contents, "size": bytes,
                });
                self.step(json!({ "call": "clEnqueueSVMMemcpy", "args": args }));
            }
            (_, Layout::Apart { leaves_unwritten: true }) if (1..=MOST_UNWRITTEN_RANGES).contains(&unwritten.len()) => {
                self.step(buffer(&name, access, bytes, "NULL"));
                let edges = iter::once(0).chain(unwritten.iter().flat_map(|gap| [gap.start, gap.end])).chain([bytes]);
                let written = edges.tuples().filter(|(start, end)| start < end);
                written.for_each(|(start, end)| self.step(write(start, end - start)));
            }
            _ => self.step(buffer(&name, &copied, bytes, &contents)),
        }
        Ok(())
    }

    fn argument(&mut self, index: usize, value: &Passed, layout: Layout) -> Result<()> {
        let set = |size: Value, value: Value| {
            let args = json!({ "kernel": "launched", "arg_index": index, "arg_size": size, "arg_value": value });
            json!({ "call": "clSetKernelArg", "args": args })
        };
        let object = |name: &str| set("sizeof(cl_mem)".into(), json!([name]));
        let pointer = |address: &str| {
            let args = json!({ "kernel": "launched", "arg_index": index, "arg_value": address });
            json!({ "call": "clSetKernelArgSVMPointer", "args": args })
        };
        let steps = match value {
            Passed::Bytes(bytes) => vec![set(bytes.len().into(), self.value(index, bytes)?.into())],
            Passed::Local(bytes) => vec![set((*bytes).into(), "NULL".into())],
            Passed::Freed if layout == Layout::Captured => {
                let free = json!({ "call": "clSVMFree", "args": { "context": "context", "svm_pointer": "freed" } });
                vec![allocation("freed", PIECE), pointer("freed"), free]
            }
            Passed::Null | Passed::Freed => vec![object("NULL")],
            Passed::Memory { index, offset } => {
                let (name, operand) = (format!("memory_{index}"), &self.launch.memories[*index].operand);
                match offset {
                    _ if (&operand.form, layout) == (&Form::Shared, Layout::Captured) => {
                        vec![pointer(&format!("{name} + {offset}"))]
                    }
                    0 => vec![object(&name)],
                    // Oclgrind takes any origin, and checks an access only against the parent.
                    _ => vec![sub_buffer("inside", &name, *offset, operand.bytes - offset), object("inside")],
                }
            }
            Passed::Sampler([normalized, addressing, filter]) => {
                let args = json!({
                    "context": "context", "normalized_coords": normalized,
                    "addressing_mode": named("CL_ADDRESS_NONE", *addressing), "filter_mode": named("CL_FILTER_LINEAR", *filter),
                });
                let create = json!({ "let": "given_sampler", "call": "clCreateSampler", "args": args });
                vec![create, set("sizeof(cl_sampler)".into(), json!(["given_sampler"]))]
            }
        };
        self.steps.extend(steps);
        Ok(())
    }

    /// Gives the case's id.
    pub fn save(self, about: &str) -> Result<String> {
        let mut text = format!("format = 1\n\n[[case]]\nname = \"launch\"\nabout = {}\n", toml::Value::from(about));
        text += "tags = [\"fault\"]\nstep = [\n";
        for step in &self.steps {
            // What a step does is easier to find at its start.
            let mut entries = toml::Table::try_from(step)?.into_iter().collect_vec();
            entries.sort_by_key(|(key, _)| ["let", "call", "write"].iter().position(|first| first == key).unwrap_or(3));
            text += &format!("  {},\n", toml::Value::Table(entries.into_iter().collect()));
        }
        let path = self.folder.join(format!("{}.toml", self.stem));
        fs::write(&path, text + "]\n").with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("{}/launch", self.stem))
    }
}

fn allocation(name: &str, bytes: usize) -> Value {
    let args = json!({ "context": "context", "flags": "CL_MEM_READ_WRITE", "size": bytes });
    json!({ "let": name, "call": "clSVMAlloc", "args": args })
}

fn sub_buffer(name: &str, parent: &str, origin: usize, size: usize) -> Value {
    let args = json!({
        "buffer": parent, "buffer_create_type": "CL_BUFFER_CREATE_TYPE_REGION",
        "buffer_create_info": { "origin": origin, "size": size },
    });
    json!({ "let": name, "call": "clCreateSubBuffer", "args": args })
}

/// The constant that has this value, and the type of `like`.
fn named(like: &str, value: usize) -> String {
    ValueNames::like(like).and_then(|names| names.write(value as i128)).unwrap_or_else(|| value.to_string())
}
