//! Mistakes of order and memory that need an extension, a large transfer or a long run to show.

use super::fake::{Arguments, LEDGER, MEMORY, Program};
use crate::{Problem, Storage, objects::lock};

const NONE: [(Problem, bool); 0] = [];
const RACE: (Problem, bool) = (Problem::Unordered { shares_queue: false }, true);
const SHARED: usize = 1 << 30;

impl Program {
    /// Makes a call that succeeds with this result. Gives each mistake, and whether it is certain.
    fn told(&self, function: &str, arguments: Arguments, result: usize) -> Vec<(Problem, bool)> {
        std::sync::LazyLock::force(&LEDGER);
        let call = self.call(function, arguments);
        call.end(call.begin(call.takes_place().then_some(1)), result, true);
        call.mistakes().iter().map(|mistake| (mistake.problem, mistake.is_certain)).collect()
    }

    fn fill(&self, queue: usize, buffer: usize) -> Vec<(Problem, bool)> {
        self.told("clEnqueueFillBuffer", &[("command_queue", queue), ("buffer", buffer), ("size", 64)], 0)
    }

    fn read(&self, buffer: usize) -> Vec<(Problem, bool)> {
        let (queue, blocks) = (("command_queue", self.queue), ("blocking_read", 1));
        self.told("clEnqueueReadBuffer", &[queue, ("buffer", buffer), blocks, ("size", 64), ("ptr", SHARED)], 0)
    }
}

#[test]
fn finishing_another_queue_does_not_free_a_writes_source() {
    let program = Program::new();
    let (other, source) = (program.new_queue(0), program.bytes(&[1; 64]));
    let write = [("command_queue", other), ("buffer", program.buffer(64)), ("size", 64), ("ptr", source)];
    assert_eq!(program.told("clEnqueueWriteBuffer", &write, 0), NONE);
    assert_eq!(program.told("clFinish", &[("command_queue", program.queue)], 0), NONE);
    program.world.memory.borrow_mut()[source - MEMORY] = 2;
    assert_eq!(program.told("clFinish", &[("command_queue", other)], 0), [(Problem::HostChanged, true)]);
}

#[test]
fn an_unknown_call_may_have_waited_or_written() {
    let program = Program::new();
    let (other, filled, untouched) = (program.new_queue(0), program.buffer(64), program.buffer(64));
    program.fill(other, filled);
    program.model.note_unknown_call(0);
    assert_eq!([program.read(filled), program.read(untouched)], [NONE; 2]);
    program.fill(other, filled);
    assert_eq!(program.read(filled), [RACE]);
    assert_eq!(program.read(program.buffer(64)), [(Problem::Unwritten { is_partial: false }, true)]);
}

#[test]
fn a_semaphore_orders_queues_whichever_is_enqueued_first() {
    let program = Program::new();
    let (other, buffer) = (program.new_queue(0), program.buffer(64));
    let with_semaphore = |function, queue| program.told(function, &[("command_queue", queue)], 0);
    with_semaphore("clEnqueueWaitSemaphoresKHR", other);
    program.fill(other, buffer);
    assert_eq!(program.fill(program.queue, buffer), NONE);
    with_semaphore("clEnqueueSignalSemaphoresKHR", program.queue);
    program.valid("clFinish", &[("command_queue", other)]);
    assert_eq!(program.fill(other, buffer), NONE);
}

#[test]
fn a_command_buffer_uses_what_was_recorded() {
    let program = Program::new();
    let (other, buffer, recording) = (program.new_queue(0), program.buffer(64), program.new_handle());
    program.told("clCreateCommandBufferKHR", &[("num_queues", 1), ("queues", program.array(&[other]))], recording);
    let recording = ("command_buffer", recording);
    program.told("clCommandFillBufferKHR", &[recording, ("buffer", buffer), ("size", 64)], 0);
    assert_eq!(program.told("clEnqueueCommandBufferKHR", &[recording], 0), NONE);
    assert_eq!(program.read(buffer), [RACE]);
    program.valid("clFinish", &[("command_queue", other)]);
    assert_eq!(program.read(buffer), NONE);
}

#[test]
fn only_a_free_that_does_not_wait_is_a_mistake_and_the_address_may_come_again() {
    for (free, told) in [("clMemFreeINTEL", &[(Problem::FreedInUse, true)][..]), ("clMemBlockingFreeINTEL", &[])] {
        let program = Program::new();
        for queue in [program.queue, program.new_queue(0)] {
            program.told("clDeviceMemAllocINTEL", &[("context", program.context), ("size", 64)], SHARED);
            let fill = [("command_queue", queue), ("dst_ptr", SHARED + 8), ("size", 8)];
            assert_eq!(program.told("clEnqueueMemFillINTEL", &fill, 0), NONE);
            assert_eq!(program.model.traces.leaks().last(), Some((1, 1)));
            assert_eq!(program.told(free, &[("context", program.context), ("ptr", SHARED)], 0), told);
        }
        assert!(program.model.traces.leaks().all(|(place, _)| place != 1));
    }
}

#[test]
fn a_places_first_sources_are_compared_in_full_and_later_ones_at_their_ends() {
    const SIZE: usize = 3 << 20;
    let program = Program::new();
    let (queue, buffer, source) =
        (("command_queue", program.queue), program.buffer(SIZE), program.bytes(&vec![0; SIZE]));
    let is_noticed = |changed| {
        program.told("clEnqueueWriteBuffer", &[queue, ("buffer", buffer), ("size", SIZE), ("ptr", source)], 0);
        program.world.change(source + changed);
        program.told("clFinish", &[queue], 0) == [(Problem::HostChanged, true)]
    };
    assert_eq!([SIZE / 3, SIZE / 3, 0, SIZE - 1].map(is_noticed), [true, false, true, true]);
}

#[test]
fn a_short_source_has_the_same_samples_though_it_is_read_at_once() {
    const SIZE: usize = 1000;
    let program = Program::new();
    let (queue, buffer, source) = (("command_queue", program.queue), program.buffer(SIZE), program.bytes(&[0; SIZE]));
    let is_noticed = |changed| {
        program.told("clEnqueueWriteBuffer", &[queue, ("buffer", buffer), ("size", SIZE), ("ptr", source)], 0);
        program.world.change(source + changed);
        program.told("clFinish", &[queue], 0) == [(Problem::HostChanged, true)]
    };
    assert_eq!([SIZE / 3; 17].map(is_noticed).last(), Some(&false), "the place's credit is used up");
    assert_eq!([63, 64, SIZE / 2, SIZE - 65, SIZE - 1].map(is_noticed), [true, false, true, false, true]);
}

#[test]
fn the_source_of_a_refused_write_is_free_and_a_reads_target_is_not() {
    let program = Program::new();
    let (queue, buffer, host) = (("command_queue", program.queue), program.buffer(64), program.bytes(&[0; 64]));
    let transfer = [queue, ("buffer", buffer), ("size", 64), ("ptr", host)];
    let write = program.call("clEnqueueWriteBuffer", &transfer);
    write.end(write.begin(Some(1)), 0, false);
    program.world.change(host);
    assert_eq!(program.told("clFinish", &[queue], 0), NONE);

    program.told("clEnqueueReadBuffer", &transfer, 0);
    program.world.change(host);
    assert_eq!(program.told("clFinish", &[queue], 0), NONE);
    program.told("clEnqueueReadBuffer", &transfer, 0);
    program.world.unmap_from(host);
    assert_eq!(program.told("clFinish", &[queue], 0), [(Problem::HostFreed, true)]);
}

#[test]
fn a_kernel_may_use_the_allocations_that_it_was_told_of() {
    let program = Program::new();
    let (context, kernel) = (("context", program.context), program.kernel(program.built()));
    let allocate = || program.told("clSVMAlloc", &[context, ("size", 64)], SHARED);
    let launch_and_free = || {
        program.told("clEnqueueTask", &[("command_queue", program.queue), ("kernel", kernel)], 0);
        program.told("clSVMFree", &[context, ("svm_pointer", SHARED)], 0)
    };
    allocate();
    let (name, list) =
        (("param_name", cl!(CL_KERNEL_EXEC_INFO_SVM_PTRS)), ("param_value", program.array(&[SHARED + 8])));
    program.told("clSetKernelExecInfo", &[("kernel", kernel), name, ("param_value_size", 8), list], 0);
    assert_eq!(launch_and_free(), [(Problem::FreedInUse, false)]);
    allocate();
    assert_eq!(launch_and_free(), NONE, "this is another allocation at the same address");
}

#[test]
fn a_buffer_keeps_only_the_accesses_that_no_later_one_stands_for() {
    let program = Program::new();
    let buffer = program.buffer(64);
    let (storage, _) = program.model.extent_of(buffer).unwrap();
    let accesses = |storage| lock(&program.model.order).accesses(storage).count();
    (0..100).for_each(|_| assert_eq!(program.fill(program.queue, buffer), NONE));
    assert_eq!(accesses(storage), 1);
    program.read(buffer);
    assert_eq!([storage, Storage::Addresses].map(accesses), [0, 0]);
}

#[test]
fn a_destructor_tells_of_writes_whose_accesses_are_no_longer_kept() {
    for (later_writes, fills) in [(1100, false), (0, true)] {
        let program = Program::new();
        let properties = if fills { 0 } else { cl!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) };
        let (queue, buffer) = (("command_queue", program.new_queue(properties)), program.buffer(2000));
        let source = program.bytes(&[0; 2000]);
        for at in 0..=later_writes {
            let write = [queue, ("buffer", buffer), ("offset", at), ("size", 1), ("ptr", source + at)];
            assert_eq!(program.told("clEnqueueWriteBuffer", &write, 0), NONE);
        }
        if fills {
            let refused = program.call("clEnqueueFillBuffer", &[queue, ("buffer", buffer), ("size", 2000)]);
            refused.end(refused.begin(Some(1)), 0, false);
        }
        program.told("clSetMemObjectDestructorCallback", &[("memobj", buffer)], 0);
        program.told("clReleaseMemObject", &[("memobj", buffer)], 0);
        program.world.change(source);
        assert_eq!(program.told("clFinish", &[queue], 0), NONE);
    }
}

#[test]
fn a_kernel_may_signal_through_atomics_in_a_buffer_or_in_system_svm() {
    let told = |flags, is_buffer| {
        let program = Program::new();
        let (queue, context) = (("command_queue", program.queue), ("context", program.context));
        let (kernel, source) = (program.kernel(program.built()), program.bytes(&[0; 64]));
        if is_buffer {
            program.told("clSVMAlloc", &[context, ("flags", flags), ("size", 64)], SHARED);
            let over = [context, ("flags", cl!(CL_MEM_USE_HOST_PTR)), ("size", 64), ("host_ptr", SHARED)];
            program.set_arguments(kernel, program.valid("clCreateBuffer", &over), 0);
        } else {
            program.told("clSetKernelArgSVMPointer", &[("kernel", kernel), ("arg_value", SHARED)], 0);
        }
        program.told(
            "clEnqueueWriteBuffer",
            &[queue, ("buffer", program.buffer(64)), ("size", 64), ("ptr", source)],
            0,
        );
        program.told("clEnqueueTask", &[queue, ("kernel", kernel)], 0);
        program.world.unmap_from(source);
        program.told("clFinish", &[queue], 0)
    };
    assert_eq!(told(0, true), [(Problem::HostFreed, true)]);
    assert_eq!([told(cl!(CL_MEM_SVM_ATOMICS), true), told(0, false)], [NONE; 2]);
}
