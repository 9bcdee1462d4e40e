//! Seeded properties.

use std::collections::{BTreeMap, HashSet};

use cl_errata_spec::{Code, Function, Kind, Type};
use itertools::Itertools;
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use super::fake::{CHECKS, DEVICE, MEMORY, PLATFORM, Program, broken_by};
use crate::{Call, Shape, geometry::rectangles_overlap};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0xC1E2_2A7A), failure_persistence: None, ..Config::default() }
}

fn function() -> impl Strategy<Value = Function> {
    select(CHECKS.keys().copied().sorted().collect_vec())
}

/// Small numbers and extremes, and what is likely to be a handle, an address or a constant.
fn word() -> impl Strategy<Value = usize> {
    prop_oneof![
        4 => 0..4_usize,
        3 => (0x10..0x20_usize).prop_map(|handle| handle * 0x10),
        3 => (0..24_usize).prop_map(|page| MEMORY + page * 256),
        1 => 0x1000..0x1300_usize,
        1 => select(vec![PLATFORM, DEVICE, 64, usize::MAX, usize::MAX - 7, 1 << 63, u32::MAX as usize]),
        1 => any::<usize>(),
    ]
}

/// `x` stands for a value that may be unknown.
fn condition() -> impl Strategy<Value = String> {
    let leaf = select(vec!["x", "0", "1", "2", "size"]).prop_map(str::to_owned);
    leaf.prop_recursive(4, 24, 3, |inner| {
        let forms = ["(A || B)", "(A && B)", "(A == B)", "(A < B)", "(A + B)", "(A * B)", "(A / B)", "!A", "min(A, B)"];
        let forms = [&forms[..], &["if(A, B, C)", "among(A, B, C)", "any(i, A, i == B)", "all(i, A, B)"]].concat();
        (select(forms), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, [a, b, c])| form.replace('A', &a).replace('B', &b).replace('C', &c))
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn references_are_counted_as_a_naive_oracle_counts_them(steps in prop::collection::vec((0..4, any::<Index>()), 0..60)) {
        let (program, mut counts) = (Program::new(), BTreeMap::<usize, i32>::new());
        program.place.set(1);
        for (step, which) in steps {
            let held = counts.iter().filter(|(_, count)| **count > 0).map(|(handle, _)| *handle).collect_vec();
            let (handle, change) = match step {
                _ if step == 0 || held.is_empty() => (program.buffer(64), 1),
                1 => (*which.get(&held) + program.valid("clRetainMemObject", &[("memobj", *which.get(&held))]), 1),
                _ => (*which.get(&held) + program.valid("clReleaseMemObject", &[("memobj", *which.get(&held))]), -1),
            };
            *counts.entry(handle).or_default() += change;
            for (handle, count) in &counts {
                prop_assert_eq!(program.broken("clReleaseMemObject", &[("memobj", *handle)]).is_empty(), *count > 0);
            }
            let unreleased = program.model.traces.leaks().find(|(place, _)| *place == 1);
            let held = counts.values().filter(|count| **count > 0).count() as u64;
            prop_assert_eq!(unreleased.map_or(0, |(_, count)| count), held);
        }
    }

    #[test]
    fn a_valid_sequence_breaks_no_rule(steps in prop::collection::vec((0..8, any::<Index>(), any::<Index>()), 0..60)) {
        let program = Program::new();
        let (queue, kernel) = (("command_queue", program.queue), program.kernel(program.built()));
        // Each with its size, and whether it is a sub-buffer.
        let (mut buffers, mut events) = (Vec::<(usize, usize, bool)>::new(), Vec::new());
        for (step, which, amount) in steps {
            if step == 0 || buffers.is_empty() {
                let size = 1 + amount.index(4096);
                buffers.push((program.buffer(size), size, false));
            }
            let (buffer, whole, is_part) = *which.get(&buffers);
            let offset = amount.index(whole) / 16 * 16;
            let waits = [("num_events_in_wait_list", events.len()), ("event_wait_list", events.len().min(1) * program.array(&events))];
            let range = [queue, ("buffer", buffer), ("offset", offset), ("size", whole - offset), waits[0], waits[1]];
            match step {
                1 if !is_part => buffers.push((program.sub_buffer(buffer, offset, whole - offset), whole - offset, true)),
                2 => _ = program.valid("clEnqueueWriteBuffer", &[&range[..], &[("ptr", MEMORY)]].concat()),
                3 => {
                    let pointer = program.valid("clEnqueueMapBuffer", &[&range[..], &[("map_flags", cl!(CL_MAP_WRITE))]].concat());
                    program.valid("clEnqueueUnmapMemObject", &[queue, ("memobj", buffer), ("mapped_ptr", pointer)]);
                }
                4 | 5 => {
                    program.set_arguments(kernel, buffer, 1);
                    events.push(program.launch(program.queue, kernel, whole));
                }
                6 => _ = program.valid("clReleaseMemObject", &[("memobj", buffers.remove(which.index(buffers.len())).0)]),
                7 if !events.is_empty() => _ = program.valid("clReleaseEvent", &[("event", events.remove(which.index(events.len())))]),
                _ => {}
            }
        }
    }

    #[test]
    fn no_arguments_make_it_panic_and_telling_changes_no_answer(
        pages in prop::collection::vec(prop::collection::vec(word(), 0..10), 12),
        calls in prop::collection::vec((function(), prop::array::uniform16(word()), any::<bool>(), word()), 12),
    ) {
        let program = Program::new();
        let (buffer, kernel) = (program.buffer(64), program.kernel(program.built()));
        program.set_arguments(kernel, program.sub_buffer(buffer, 0, 16), 0);
        pages.iter().for_each(|words| _ = program.array(words));
        for (function, words, has_succeeded, result) in calls {
            let shape = Shape::of(function);
            let (call, checks) = (Call::new(&program.model, &program.world, &shape, &words), &CHECKS[&function]);
            let described = checks.checks.iter().filter_map(|check| Some(check.describe(&call)?.rule)).collect_vec();
            prop_assert_eq!(broken_by(&call).into_iter().map(|breach| breach.rule).collect_vec(), described);
            checks.checks.iter().for_each(|check| _ = checks.shown_by_refusal(&call, check.code));
            checks.shown_by_refusal(&call, Some(Code(-9999)));
            call.end(call.begin(Some(0)), result, has_succeeded);
            call.device();
        }
    }

    #[test]
    fn what_is_decided_with_a_value_unknown_holds_for_every_value(condition in condition(), size in 0..3_usize) {
        let program = Program::with_no_objects();
        let truth = |x| program.truth(&condition.replace('x', x), "clCreateBuffer", &[("size", size)]);
        if let Some(decided) = truth("unknown") {
            for x in ["1", "2", "7"] {
                // A known value can still lead to a division by zero.
                prop_assert!(truth(x).is_none_or(|truth| truth == decided));
            }
        }
    }

    #[test]
    fn rectangles_overlap_if_they_share_a_byte(
        [width, height, depth] in prop::array::uniform3(1..4_i128),
        placings in prop::array::uniform2((0..40_i128, 0..4_i128, 0..6_i128)),
    ) {
        let [a, b] = placings.map(|(start, gap, slice_gap)| [start, width + gap, (width + gap) * height + slice_gap]);
        let bytes = |[start, row, slice]: [i128; 3]| {
            itertools::iproduct!(0..width, 0..height, 0..depth).map(|(x, y, z)| start + x + y * row + z * slice).collect::<HashSet<_>>()
        };
        prop_assert_eq!(rectangles_overlap(a, b, [width, height, depth]), Some(!bytes(a).is_disjoint(&bytes(b))));
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// Whatever is found must follow from the other arguments alone.
    #[test]
    fn an_unknown_handle_makes_no_finding(function in function(), mut words in prop::array::uniform16(word())) {
        let program = Program::with_no_objects();
        program.world.is_silent.set(true);
        let is_handle = |at: &usize| matches!(function.parameters[*at].kind, Kind::Value(Type::Handle(_)));
        (0..function.parameters.len()).filter(is_handle).for_each(|at| words[at] = program.new_handle());
        for breach in broken_by(&Call::new(&program.model, &program.world, &Shape::of(function), &words)) {
            let is_of_object = |label: &str| function.position(label.split('.').next().unwrap()).is_some_and(|at| is_handle(&at));
            prop_assert!(!breach.values.iter().any(|value| is_of_object(&value.label)), "{:?}", breach);
        }
    }
}
