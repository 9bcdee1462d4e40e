//! Recording transfers and launches in a command buffer, and replaying them.

use cl_errata_case::case::{Slot, ValueType};
use cl_errata_model::Touch;
use cl_errata_spec::Type;
use itertools::Itertools;

use super::{
    Feature,
    builder::Builder,
    commands::Queue,
    kernels::Kernel,
    objects::Detail,
    transfers::{OF_BUFFERS, OF_IMAGES, Transfer},
};
use crate::notation::{Draft, function};

#[derive(Clone)]
pub struct Recording {
    slot: Slot,
    queue: Queue,
    /// Each waits for the one before, whose sync point is kept.
    commands: Vec<(Command, Vec<Touch>)>,
    latest: Option<Slot>,
    is_final: bool,
}

#[derive(Clone)]
enum Command {
    Transfer(Box<Transfer>),
    /// With the arguments that it had then.
    Launch(Kernel),
}

impl Builder<'_> {
    /// A recorded launch does not keep its arguments alive, and they must outlive its command buffer.
    pub fn release_recordings_given(&mut self, slot: Slot) -> Option<()> {
        let is_given =
            |(command, _): &(Command, _)| matches!(command, Command::Launch(kernel) if kernel.is_given(slot));
        let given =
            self.state.recordings.iter().filter(|it| it.commands.iter().any(is_given)).map(|it| it.slot).collect_vec();
        self.release_all(|object| given.contains(&object.slot))
    }

    fn new_recording(&mut self) -> Option<usize> {
        let (device, queue) = (self.setting.device, self.some_queue()?);
        let is_supported = !queue.is_out_of_order && !queue.profiles;
        (is_supported && device.number("CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR") == 0).then_some(())?;
        let slot = self.create("commands", Draft::of("clCreateCommandBufferKHR").listing("queues", [queue.slot]))?;
        self.add(slot, Detail::Other);
        self.state.recordings.push(Recording { slot, queue, commands: Vec::new(), latest: None, is_final: false });
        Some(self.state.recordings.len() - 1)
    }

    pub fn record(&mut self) -> Option<()> {
        self.setting.device.has(function("clCommandCopyBufferKHR")).then_some(())?;
        let open = self.state.recordings.iter().rposition(|it| !it.is_final && self.holds(it.slot));
        let at = open.or_else(|| self.about("command buffer", Self::new_recording))?;
        let (draft, command) = match self.choose.function(&[0, 1, 2, 3, 4, 5, 6, 7, 7]) {
            7 => self
                .allows(Feature::Kernels)
                .then(|| self.ready_kernel())?
                .map(|(kernel, draft)| (draft, Command::Launch(kernel)))?,
            3.. if !self.allows(Feature::Images) => return None,
            way => OF_BUFFERS.iter().chain(&OF_IMAGES).nth(way)?(self)
                .map(|it| (it.draft.clone(), Command::Transfer(it.into())))?,
        };
        let Recording { slot, queue, latest, .. } = self.state.recordings[at];
        // It must be valid, and clear of known defects, as a command of the queue.
        let enqueued = draft.with("command_queue", queue.slot);
        self.admit(&enqueued)?;
        let (touches, alike) = (self.probe(&enqueued, |call| call.touches()), enqueued.0.function);
        let mut draft = Draft::of(&format!("{}KHR", alike.name.replace("clEnqueue", "clCommand")));
        for (parameter, argument) in alike.parameters.iter().zip(enqueued.0.arguments).skip(1) {
            if draft.has(parameter.name) {
                draft = draft.given(parameter.name, argument);
            }
        }
        let point = self.variable("point", ValueType::Integer);
        let draft = draft.with("command_buffer", slot).listing("sync_point_wait_list", latest);
        self.call(draft.writing("sync_point", point, Type::UInt))?;
        if let Command::Transfer(transfer) = &command {
            self.take_back_host_memory(transfer);
        }
        self.state.recordings[at].commands.push((command, touches));
        self.state.recordings[at].latest = Some(point);
        Some(())
    }

    /// The model does not know what a replay touches, so nothing else is pending meanwhile.
    pub fn replay(&mut self) -> Option<()> {
        let is_ready = |it: &Recording| self.holds(it.slot) && self.holds(it.queue.slot) && it.latest.is_some();
        let at = self.state.recordings.iter().rposition(is_ready)?;
        let Recording { slot, queue, commands, is_final, .. } = self.state.recordings[at].clone();
        if !is_final {
            self.call(Draft::of("clFinalizeCommandBufferKHR").with("command_buffer", slot))?;
            self.state.recordings[at].is_final = true;
        }
        let draft = Draft::of("clEnqueueCommandBufferKHR").with("command_buffer", slot);
        let touches = commands.iter().flat_map(|(_, touches)| touches).cloned().collect_vec();
        self.end_mappings_in_the_way(draft.0.function, &touches)?;
        let others = self.pending().rev().filter(|issued| issued.queue != queue.slot).map(|issued| issued.command);
        for other in others.collect_vec() {
            self.await_command(other)?;
        }
        let finish = Draft::of("clFinish").with("command_queue", queue.slot);
        self.serving(|builder| builder.admit(&finish))?;
        self.call(draft)?;
        for (command, touches) in &commands {
            match command {
                Command::Transfer(transfer) => self.apply(transfer, touches),
                Command::Launch(kernel) => self.run(kernel),
            }
        }
        self.serving(|builder| builder.finish_queue(queue.slot))
    }
}
