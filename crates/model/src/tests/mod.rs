//! The model against a fake world, with the real rules.

mod fake;
mod mistakes;
mod order;
mod properties;

use cl_errata_spec::{Code, Function, errata::Erratum};
use cl_errata_support::project::Project;

use self::fake::{CHECKS, LEDGER, Program};
use crate::{Breach, Compiler};

const NONE: [&str; 0] = [];

fn told(breach: &Breach) -> Vec<String> {
    let text = |value: &crate::Shown| value.text.clone().unwrap_or(value.number.to_string());
    breach.values.iter().map(|value| format!("{} = {}", value.label, text(value))).collect()
}

#[test]
fn a_breach_has_its_rule_and_the_values_that_decided_it() {
    let program = Program::new();
    let (queue, buffer) = (("command_queue", program.queue), ("buffer", program.buffer(64)));
    let read =
        |offset| program.breaches("clEnqueueReadBuffer", &[queue, buffer, ("offset", offset), ("size", 8), ("ptr", 2)]);
    assert!(read(56).is_empty());
    let [breach] = &read(57)[..] else { panic!() };
    assert_eq!(breach.rule, "clEnqueueReadBuffer/CL_INVALID_VALUE/1");
    assert_eq!(told(breach), ["offset = 57", "size = 8", "buffer.size = 64"]);
    assert_eq!(read(usize::MAX).len(), 1, "an end that wraps round is outside too");
}

#[test]
fn only_a_parameters_own_bits_count() {
    let program = Program::new();
    let truth = |condition, status| program.truth(condition, "clSetUserEventStatus", &[("execution_status", status)]);
    assert_eq!(truth("execution_status == -1", 0xFFFF_FFFF), Some(true));
    assert_eq!(truth("execution_status == 0", 0xDEAD << 32), Some(true));
}

#[test]
fn operators_know_what_they_can() {
    let program = Program::new();
    for (condition, truth) in [
        ("unknown || true", Some(true)),
        ("unknown || false", None),
        ("false && unknown", Some(false)),
        ("unknown && false", None),
        ("or_else(unknown, 3) == 3", Some(true)),
        ("if(unknown, 1, 1)", None),
        ("among(2, unknown, 2)", Some(true)),
        ("any(i, 3, 1 / i == 1)", Some(true)),
        ("all(i, 3, 1 / i < 9)", None),
        ("any(i, 5000, i == 4999)", None),
        ("any(i, 4000, any(j, 4000, i + j == 7998))", None),
        ("sum(i, 4, product(j, i, 2)) == 15", Some(true)),
        ("(1 << 64) - 1 == SIZE_MAX && SIZE_MAX * SIZE_MAX * SIZE_MAX > SIZE_MAX", Some(true)),
        ("at(NULL, cl_uint) == 0", None),
        ("has_extension(device(command_queue, 0), 'cl_khr_fp6')", Some(false)),
        ("has_extension(device(command_queue, 0), 'cl_khr_fp64')", Some(true)),
    ] {
        assert_eq!(program.truth(condition, "clFlush", &[("command_queue", program.queue)]), truth, "{condition}");
    }
}

#[test]
fn nested_loops_keep_their_own_indices() {
    let program = Program::new();
    for (condition, least_size) in [
        ("any(i, size, i > 1 && sum(j, i, j) == 10)", 6),
        ("any(i, size, sum(j, i, j) == 3) && sum(i, size, i) > 9", 5),
    ] {
        let holds = |size| program.truth(condition, "clCreateBuffer", &[("size", size)]);
        assert_eq!([least_size - 1, least_size].map(holds), [Some(false), Some(true)], "{condition}");
    }
}

#[test]
fn the_driver_tells_an_events_command_and_the_number_of_formats() {
    let program = Program::new();
    let event = [("event", program.valid("clCreateUserEvent", &[("context", program.context)]))];
    for (condition, truth) in [
        ("event.command_type == CL_COMMAND_USER", Some(true)),
        ("command_type(event.context) == CL_COMMAND_USER", None),
        ("format_count(event.context, 0, CL_MEM_OBJECT_IMAGE2D) == 3", Some(true)),
        ("format_count(event.context, 0, CL_MEM_OBJECT_PIPE) == 0", None),
    ] {
        assert_eq!(program.truth(condition, "clRetainEvent", &event), truth, "{condition}");
    }
}

#[test]
fn too_many_triggers_for_one_function_are_refused() {
    let compiler = Compiler::new(&LEDGER, Function::named("clFinish").unwrap());
    let errata = Erratum::load_all(&Project::checkout().unwrap().errata).unwrap();
    let erratum = errata.iter().find(|erratum| erratum.trigger.contains_key("clFinish")).unwrap();
    assert_eq!(compiler.triggers(&[erratum; 64]).unwrap().len(), 64);
    let error = compiler.triggers(&[erratum; 65]).unwrap_err();
    assert_eq!(error.to_string(), "clFinish may have at most 64 rules, and as many triggers");
}

#[test]
fn a_mistake_in_a_condition_is_named() {
    let compiler = Compiler::new(&LEDGER, Function::named("clCreateImage").unwrap());
    for (condition, message) in [
        ("flgas == 0", "unknown name `flgas`"),
        ("context.colour", "unknown function or fact `colour`"),
        ("has_device(context)", "`has_device` takes 2 arguments"),
        ("image_desc.colour", "cl_image_desc has no field `colour`"),
        ("flags +* 1", "expected a value at `* 1`"),
    ] {
        assert_eq!(compiler.condition(condition).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_queue_knows_its_references_its_barrier_and_the_others_of_its_context() {
    let program = Program::new();
    let other = [("command_queue", program.new_queue(0))];
    let holds = |condition| program.truth(condition, "clFlush", &[("command_queue", program.queue)]) == Some(true);
    assert!(holds("live_queues(command_queue.context) == 2 && command_queue.references == 1"));
    program.valid("clEnqueueBarrier", &other);
    program.valid("clReleaseCommandQueue", &other);
    for (function, fact) in [
        ("clRetainCommandQueue", "live_queues(command_queue.context) == 1 && command_queue.references == 2"),
        ("clEnqueueMarkerWithWaitList", "!command_queue.has_barrier"),
        ("clEnqueueBarrierWithWaitList", "command_queue.has_barrier && !command_queue.is_finished"),
        ("clFinish", "!command_queue.has_barrier && command_queue.is_finished"),
    ] {
        program.valid(function, &[("command_queue", program.queue)]);
        assert!(holds(fact), "after {function}");
    }
}

#[test]
fn open_user_events_and_callbacks_are_known() {
    let program = Program::new();
    let holds = |condition| program.truth(condition, "clRetainContext", &[("context", program.context)]) == Some(true);
    let event = ("event", program.valid("clCreateUserEvent", &[("context", program.context)]));
    assert!(holds("has_open_user_event() && !context.has_event_callback"));
    program.valid("clSetEventCallback", &[event, ("pfn_notify", 1)]);
    program.valid("clSetUserEventStatus", &[event]);
    assert!(holds("!has_open_user_event() && context.has_event_callback"));
}

#[test]
fn mappings_that_share_a_pointer_are_counted() {
    let program = Program::new();
    let (queue, buffer, pointer) = (("command_queue", program.queue), program.buffer(64), 0x7000);
    for _ in 0..2 {
        let map = program.call("clEnqueueMapBuffer", &[queue, ("buffer", buffer), ("size", 64)]);
        map.end(map.begin(None), pointer, true);
    }
    let unmap = [queue, ("memobj", buffer), ("mapped_ptr", pointer)];
    let holds = |condition| program.truth(condition, "clEnqueueUnmapMemObject", &unmap) == Some(true);
    assert!(holds("mappings_at(memobj, mapped_ptr) == 2"));
    program.valid("clEnqueueUnmapMemObject", &unmap);
    assert!(holds("mappings_at(memobj, mapped_ptr) == 1"));
}

#[test]
fn a_released_handle_is_known_until_it_may_have_been_made_again() {
    let program = Program::new();
    let (parent, retain) = (program.buffer(64), |handle| program.breaches("clRetainMemObject", &[("memobj", handle)]));
    let part = program.sub_buffer(parent, 0, 16);
    program.valid("clReleaseMemObject", &[("memobj", parent)]);
    assert!(retain(parent)[0].uses_released_handle(), "though its sub-buffer keeps it alive");
    assert_eq!(program.truth("size(memobj.parent) == 64", "clRetainMemObject", &[("memobj", part)]), Some(true));
    assert!(!retain(program.queue)[0].uses_released_handle());
    program.model.note_unknown_call(0);
    assert!(retain(parent).is_empty());
}

#[test]
fn a_handle_that_a_query_gives_out_is_good_again() {
    let program = Program::new();
    let (context, queue) = (("context", program.context), ("command_queue", program.queue));
    program.valid("clReleaseContext", &[context]);
    assert_eq!(program.broken("clRetainContext", &[context]), ["CL_INVALID_CONTEXT/1"]);
    let (name, answer) = (("param_name", cl!(CL_QUEUE_CONTEXT)), ("param_value", program.array(&[program.context])));
    program.valid("clGetCommandQueueInfo", &[queue, name, ("param_value_size", 8), answer]);
    assert_eq!(program.broken("clRetainContext", &[context]), NONE);
}

#[test]
fn a_sub_buffers_mapping_is_its_parents_too_however_long_the_wait_list() {
    let program = Program::new();
    let (queue, parent, write) =
        (("command_queue", program.queue), program.buffer(64), ("map_flags", cl!(CL_MAP_WRITE)));
    let part = program.sub_buffer(parent, 32, 16);
    let events = [(); 9].map(|()| program.valid("clCreateUserEvent", &[("context", program.context)]));
    let (count, list) = (("num_events_in_wait_list", 9), ("event_wait_list", program.array(&events)));
    let pointer = program.valid("clEnqueueMapBuffer", &[queue, ("buffer", part), write, ("size", 16), count, list]);
    let map = |size| program.broken("clEnqueueMapBuffer", &[queue, ("buffer", parent), write, ("size", size)]);
    assert_eq!(map(32), NONE);
    assert_eq!(map(33), ["CL_INVALID_OPERATION/4"]);
    let unmap = [queue, ("memobj", part), ("mapped_ptr", pointer)];
    program.valid("clEnqueueUnmapMemObject", &unmap);
    assert_eq!(map(33), NONE);
    assert_eq!(program.broken("clEnqueueUnmapMemObject", &unmap), ["CL_INVALID_VALUE/1"]);
}

#[test]
fn hidden_arguments_are_learnt_from_one_private_build() {
    let program = Program::new();
    program.world.hides_arguments.set(true);
    let built = program.built();
    for kernel in [program.kernel(built), program.kernel(built)] {
        let arguments = [("kernel", kernel), ("arg_index", 1), ("arg_size", 8), ("arg_value", program.array(&[0]))];
        let [breach] = &program.breaches("clSetKernelArg", &arguments)[..] else { panic!() };
        assert_eq!(told(breach)[..3], ["kernel = scale", "arg_index = 1 (int n)", "arg_size = 8"]);
    }
    assert_eq!(program.world.private_builds.get(), 1);
}

#[test]
fn a_clone_has_its_originals_arguments_and_keeps_the_program_from_being_rebuilt() {
    let program = Program::new();
    let (built, buffer) = (program.built(), program.buffer(64));
    let kernel = program.kernel(built);
    let task = |kernel| program.broken("clEnqueueTask", &[("command_queue", program.queue), ("kernel", kernel)]);
    assert_eq!(task(kernel), ["CL_INVALID_KERNEL_ARGS/1"]);
    program.set_arguments(kernel, buffer, 1);
    let clone = program.valid("clCloneKernel", &[("source_kernel", kernel)]);
    program.valid("clReleaseKernel", &[("kernel", kernel)]);
    assert_eq!(task(clone), NONE);
    program.valid("clReleaseMemObject", &[("memobj", buffer)]);
    assert_eq!(task(clone), ["CL_INVALID_KERNEL_ARGS/1"]);
    assert_eq!(program.broken("clBuildProgram", &[("program", built)]).len(), 1);
    program.valid("clReleaseKernel", &[("kernel", clone)]);
    assert_eq!(program.broken("clBuildProgram", &[("program", built)]), NONE);
}

#[test]
fn a_clones_argument_counts_as_cloned_until_it_is_set_again() {
    let program = Program::new();
    let kernel = program.kernel(program.built());
    let set_null = |kernel| program.valid("clSetKernelArg", &[("kernel", kernel), ("arg_size", 8)]);
    set_null(kernel);
    let clone = program.valid("clCloneKernel", &[("source_kernel", kernel)]);
    let truth = |condition, kernel| program.truth(condition, "clRetainKernel", &[("kernel", kernel)]);
    assert_eq!(truth("kernel.is_clone || arg_is_cloned(kernel, 0)", kernel), Some(false));
    assert_eq!(
        truth("kernel.is_clone && arg_is_cloned(kernel, 0) && arg_object(kernel, 0) == NULL", clone),
        Some(true)
    );
    assert_eq!(truth("arg_is_cloned(kernel, 1)", clone), Some(false), "it was never set");
    set_null(clone);
    assert_eq!(truth("arg_is_cloned(kernel, 0)", clone), Some(false));
}

#[test]
fn options_and_source_are_searched_by_whole_words() {
    let program = Program::new();
    let built = program.built();
    let arguments = [("program", built), ("options", program.bytes(b" -D A=B-g  -D C -w"))];
    for (condition, truth) in [
        ("has_option(options, '-w') && has_option(options, '-D ?')", true),
        ("has_option(options, '-g') || has_option(options, '? -D') || has_option(NULL, '*')", false),
        ("has_option(program, '*')", false),
        ("is_same_text(options, options) && !is_same_text(options, options + 1)", true),
        ("source_has(program, 'kernel void * ( global') && source_has(program, 'int n ) { }')", true),
        ("source_has(program, 'scal') || source_has(program, '( )')", false),
    ] {
        assert_eq!(program.truth(condition, "clBuildProgram", &arguments), Some(truth), "{condition}");
    }
    program.valid("clBuildProgram", &arguments);
    assert_eq!(program.truth("has_option(program, '-w')", "clRetainProgram", &[("program", built)]), Some(true));
}

#[test]
fn a_wait_ends_earlier_launches_only_in_an_in_order_queue() {
    let program = Program::new();
    let kernel = program.kernel(program.built());
    program.set_arguments(kernel, program.buffer(64), -7);
    let described = |items| format!("scale(float* data = a buffer of 64 bytes, int n = -7), global size {items}");
    for (properties, left) in [(0, &[3][..]), (cl!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), &[1, 3])] {
        let queue = program.new_queue(properties);
        let events = [1, 2, 3].map(|items| program.launch(queue, kernel, items));
        program.valid("clWaitForEvents", &[("num_events", 1), ("event_list", program.array(&[events[1]]))]);
        program.valid("clFinish", &[("command_queue", program.queue)]);
        assert_eq!(program.in_flight(), left.iter().map(described).collect::<Vec<_>>());
        program.valid("clFinish", &[("command_queue", queue)]);
        assert_eq!(program.in_flight(), NONE);
    }
}

#[test]
fn some_rules_are_shown_only_by_the_drivers_refusal() {
    let program = Program::new();
    let call = program.call("clBuildProgram", &[("program", program.built())]);
    let shown = |code| CHECKS[&call.function].shown_by_refusal(&call, Some(Code(code))).map(|breach| breach.rule);
    assert_eq!(shown(-11).unwrap(), "clBuildProgram/CL_BUILD_PROGRAM_FAILURE/1");
    assert_eq!(shown(-5), None);
}

#[test]
fn an_element_is_told_by_its_index() {
    let program = Program::new();
    let properties = ("properties", program.array(&[cl!(CL_QUEUE_PROPERTIES), 0, 7, 0, 0]));
    let arguments = [("context", program.context), ("device", fake::DEVICE), properties];
    let breaches = program.breaches("clCreateCommandQueueWithProperties", &arguments);
    assert!(told(&breaches[0]).contains(&"properties[2] = 7".to_owned()), "{breaches:?}");
}
