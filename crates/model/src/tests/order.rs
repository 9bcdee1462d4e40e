//! Which bytes commands touch, and what is ordered before what.

use std::collections::BTreeSet;

use itertools::Itertools;
use proptest::{prelude::*, sample::Index};

use super::{
    fake::{Arguments, Program},
    properties::seeded,
};
use crate::{CommandId, Rows, Storage, Touch, element_size};

const OUT_OF_ORDER: usize = cl!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
const HOST: usize = 1 << 30;

impl Program {
    /// Gives the command and its event.
    pub fn enqueue(&self, function: &str, arguments: Arguments, events: &[usize]) -> (CommandId, usize) {
        let event = self.new_handle();
        let call =
            self.call(function, &[arguments, &self.wait_list(events), &[("event", self.array(&[event]))]].concat());
        let begun = call.begin(Some(0));
        call.end(begun, HOST, true);
        (begun.command().unwrap(), event)
    }

    fn wait_list(&self, events: &[usize]) -> [(&str, usize); 2] {
        [("num_events_in_wait_list", events.len()), ("event_wait_list", self.array(events))]
    }

    fn image(&self, [kind, width, height, layers, row_pitch, parent]: [usize; 6]) -> usize {
        let format = self.array(&[cl!(CL_UNORM_INT8) << 32 | cl!(CL_RGBA)]);
        let description = self.array(&[kind, width, height, 0, layers, row_pitch, 0, 0, parent]);
        let arguments = [("context", self.context), ("image_format", format), ("image_desc", description)];
        let (call, handle) = (self.call("clCreateImage", &arguments), self.new_handle());
        call.end(call.begin(None), handle, true);
        handle
    }

    /// Whether each writes, and the first and last of its rows' bytes.
    fn touched(&self, function: &str, arguments: Arguments) -> Vec<(bool, Vec<[usize; 2]>)> {
        let rows = |touch: &Touch| touch.rows.ranges().map(|row| [row.start, row.end]).collect();
        self.call(function, arguments).touches().iter().map(|touch| (touch.writes, rows(touch))).collect()
    }
}

#[test]
fn a_rectangle_has_each_sides_origin_and_pitches() {
    let program = Program::new();
    let part = program.sub_buffer(program.buffer(256), 64, 128);
    let arguments = [
        ("buffer", part),
        ("buffer_origin", program.array(&[1, 1, 0])),
        ("host_origin", program.array(&[0, 0, 1])),
        ("region", program.array(&[4, 2, 1])),
        ("buffer_row_pitch", 16),
        ("ptr", HOST),
    ];
    assert_eq!(
        program.touched("clEnqueueReadBufferRect", &arguments),
        [(false, vec![[81, 85], [97, 101]]), (true, vec![[HOST + 8, HOST + 12], [HOST + 12, HOST + 16]])]
    );
    let fill = [("buffer", part), ("pattern", HOST), ("pattern_size", 4), ("offset", 8), ("size", 16)];
    assert_eq!(program.touched("clEnqueueFillBuffer", &fill), [(true, vec![[72, 88]])]);
}

#[test]
fn an_image_lies_in_its_buffer_and_an_arrays_layers_are_slices() {
    let program = Program::new();
    let buffer = program.buffer(256);
    let view = program.image([cl!(CL_MEM_OBJECT_IMAGE2D), 4, 4, 0, 32, program.sub_buffer(buffer, 64, 128)]);
    assert_eq!(program.model.extent_of(view).unwrap().0, program.model.extent_of(buffer).unwrap().0);
    let (origin, region) = (program.array(&[1, 1, 0]), ("region", program.array(&[2, 2, 1])));
    let copy = [("src_image", view), ("dst_buffer", buffer), ("src_origin", origin), region, ("dst_offset", 8)];
    assert_eq!(
        program.touched("clEnqueueCopyImageToBuffer", &copy),
        [(false, vec![[100, 108], [132, 140]]), (true, vec![[8, 16], [16, 24]])]
    );
    let array = program.image([cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY), 4, 0, 3, 0, 0]);
    let write = [("image", array), ("origin", origin), region, ("input_slice_pitch", 100), ("ptr", HOST)];
    assert_eq!(
        program.touched("clEnqueueWriteImage", &write),
        [(true, vec![[20, 28], [36, 44]]), (false, vec![[HOST, HOST + 8], [HOST + 100, HOST + 108]])]
    );
    assert_eq!(element_size(cl!(CL_RGB), cl!(CL_UNORM_SHORT_565)), Some(2));
}

#[test]
fn an_unmap_touches_what_was_mapped_and_a_free_the_whole_allocation() {
    let program = Program::new();
    let (queue, buffer) = (("command_queue", program.queue), program.buffer(64));
    let map = [queue, ("buffer", buffer), ("map_flags", cl!(CL_MAP_WRITE)), ("offset", 8), ("size", 4)];
    program.enqueue("clEnqueueMapBuffer", &map, &[]);
    let unmap = [queue, ("memobj", buffer), ("mapped_ptr", HOST)];
    assert_eq!(program.touched("clEnqueueUnmapMemObject", &unmap), [(true, vec![[8, 12]])]);

    let allocate = program.call("clSVMAlloc", &[("context", program.context), ("size", 64)]);
    allocate.end(allocate.begin(None), HOST, true);
    program.enqueue("clEnqueueSVMMap", &[queue, ("flags", cl!(CL_MAP_READ)), ("svm_ptr", HOST + 8), ("size", 4)], &[]);
    let unmapped = program.touched("clEnqueueSVMUnmap", &[queue, ("svm_ptr", HOST + 8)]);
    assert_eq!(unmapped, [(false, vec![[HOST + 8, HOST + 12]])]);
    let free = [queue, ("num_svm_pointers", 1), ("svm_pointers", program.array(&[HOST]))];
    assert_eq!(program.touched("clEnqueueSVMFree", &free), [(true, vec![[HOST, HOST + 64]])]);
}

#[test]
fn a_launch_keeps_its_arguments_and_waits_for_its_queues_user_events() {
    let program = Program::new();
    let (queue, kernel, buffer) =
        (("command_queue", program.queue), program.kernel(program.built()), program.buffer(64));
    let gate = program.valid("clCreateUserEvent", &[("context", program.context)]);
    program.enqueue("clEnqueueMarkerWithWaitList", &[queue], &[gate]);
    program.set_arguments(kernel, buffer, 1);
    assert_eq!(program.touched("clEnqueueTask", &[queue, ("kernel", kernel)]), [(true, vec![[0, 64]])]);
    program.launch(program.queue, kernel, 1);
    program.valid("clReleaseMemObject", &[("memobj", buffer)]);
    assert_eq!(program.call("clFinish", &[queue]).open_user_events(), [gate]);
    program.valid("clSetUserEventStatus", &[("event", gate)]);
    assert!(program.call("clFinish", &[queue]).open_user_events().is_empty() && program.model.is_alive(buffer));
    program.valid("clFinish", &[queue]);
    assert!(!program.model.is_alive(buffer));
}

#[test]
fn conditions_know_what_is_pending() {
    let program = Program::new();
    let (queue, buffer, kernel) =
        (("command_queue", program.queue), program.buffer(64), program.kernel(program.built()));
    let unmap = [queue, ("memobj", buffer), ("mapped_ptr", HOST)];
    let holds =
        |condition| assert_eq!(program.truth(condition, "clEnqueueUnmapMemObject", &unmap), Some(true), "{condition}");
    holds("!command_queue.has_pending && !memobj.has_had_sub_buffer");
    let part = program.sub_buffer(buffer, 0, 16);
    holds("memobj.has_had_sub_buffer && !memobj.has_lost_sub_buffer");
    program.valid("clReleaseMemObject", &[("memobj", part)]);
    program.enqueue("clEnqueueMapBuffer", &[queue, ("buffer", buffer), ("size", 64)], &[]);
    holds("command_queue.has_pending && memobj.has_lost_sub_buffer && map_is_pending(memobj, mapped_ptr)");
    program.valid("clFinish", &[queue]);
    holds("!command_queue.has_pending && !map_is_pending(memobj, mapped_ptr) && memobj.unfinished_mappings == 1");
    program.valid("clEnqueueUnmapMemObject", &unmap);
    holds("unfinished_mappings_at(memobj, mapped_ptr) == 1 && unfinished_mappings_at(memobj, 8) == 0");
    holds("repeats_mapping(memobj, 0, 0, 0) && !repeats_mapping(memobj, 8, 0, 0)");
    holds("!memobj.has_pending_launch && memobj.has_pending_command");
    program.set_arguments(kernel, buffer, 1);
    let event = [("event", program.launch(program.queue, kernel, 1))];
    let has_ended = || program.truth("event.has_ended", "clRetainEvent", &event);
    holds("memobj.has_pending_launch");
    assert_eq!(has_ended(), Some(false));
    program.valid("clFinish", &[queue]);
    holds("!memobj.has_pending_command && memobj.unfinished_mappings == 0");
    assert_eq!(has_ended(), Some(true));

    let image = [("memobj", program.image([cl!(CL_MEM_OBJECT_IMAGE2D), 2, 2, 0, 32, buffer]))];
    assert_eq!(
        program.truth("memobj.row_pitch == 32 && memobj.slice_pitch == 0", "clRetainMemObject", &image),
        Some(true)
    );
}

fn rows() -> impl Strategy<Value = Rows> {
    (0..40_usize, prop::array::uniform3(1..4_usize), 0..4_usize, 0..6_usize).prop_map(
        |(start, size, gap, slice_gap)| {
            Rows::new(start, [0; 3], size, [size[0] + gap, (size[0] + gap) * size[1] + slice_gap]).unwrap()
        },
    )
}

/// A command, with all that is before it.
struct Plain {
    id: CommandId,
    event: usize,
    queue: usize,
    is_barrier: bool,
    touch: Option<Touch>,
    before: BTreeSet<CommandId>,
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn rows_overlap_if_they_share_a_byte(a in rows(), b in rows()) {
        let bytes = |rows: Rows| rows.ranges().flatten().collect::<BTreeSet<_>>();
        prop_assert_eq!(a.overlaps(&b), !bytes(a).is_disjoint(&bytes(b)));
        prop_assert!(!a.covers(&b) || bytes(a).is_superset(&bytes(b)));
    }

    #[test]
    fn order_is_what_a_naive_oracle_finds(
        steps in prop::collection::vec((0..12, 0..3_usize, 0..4_usize, prop::collection::vec(any::<Index>(), 0..3)), 0..50),
    ) {
        let program = Program::new();
        let (queues, buffer) = ([0, 0, OUT_OF_ORDER].map(|properties| program.new_queue(properties)), program.buffer(8));
        let (mut all, mut ended) = (Vec::<Plain>::new(), BTreeSet::new());
        for (step, which, offset, awaited) in steps {
            let queue = ("command_queue", queues[which]);
            let awaited = awaited.iter().filter(|_| !all.is_empty()).map(|index| index.get(&all)).collect_vec();
            let events = awaited.iter().map(|one| one.event).collect_vec();
            let waits_for_all = which < 2 || step == 0 || step < 4 && awaited.is_empty();
            let in_queue = all.iter().filter(|one| one.queue == which && (waits_for_all || one.is_barrier));
            let closure = |of: Vec<&Plain>| of.iter().flat_map(|one| one.before.iter().copied().chain([one.id])).collect::<BTreeSet<_>>();
            let range = vec![queue, ("buffer", buffer), ("offset", offset), ("size", 1 + offset % 3)];
            let (function, arguments) = match step {
                0 => {
                    program.valid("clFinish", &[queue]);
                    ended.extend(closure(in_queue.collect()));
                    continue;
                }
                1 if !events.is_empty() => {
                    program.valid("clWaitForEvents", &[("num_events", events.len()), ("event_list", program.array(&events))]);
                    ended.extend(closure(awaited));
                    continue;
                }
                1 | 2 => ("clEnqueueMarkerWithWaitList", vec![queue]),
                3 => ("clEnqueueBarrierWithWaitList", vec![queue]),
                4..8 => ("clEnqueueFillBuffer", range),
                _ => ("clEnqueueReadBuffer", range),
            };
            let before = closure(in_queue.chain(awaited).collect());
            let call = program.call(function, &[&arguments[..], &program.wait_list(&events)].concat());
            let touch = call.touches().into_iter().find(|touch| touch.storage != Storage::Addresses);
            let found = call.unordered_with(touch.as_slice());
            let conflicts = |one: &&Plain| one.touch.iter().zip(&touch).any(|(a, b)| a.conflicts_with(b));
            let unordered = all.iter().filter(conflicts).map(|one| one.id).filter(|id| !before.contains(id) && !ended.contains(id)).collect_vec();
            let accounted = closure(all.iter().filter(|one| found.contains(&one.id)).collect());
            prop_assert!(found.iter().all(|id| unordered.contains(id)) && unordered.iter().all(|id| accounted.contains(id)));
            prop_assert!(all.iter().all(|one| program.model.has_ended(one.id) == ended.contains(&one.id)));
            let (id, event) = program.enqueue(function, &arguments, &events);
            all.push(Plain { id, event, queue: which, is_barrier: step == 3, touch, before });
        }
    }
}
