//! From a seed or a recipe to a program.

mod buffers;
mod builder;
mod builds;
mod callbacks;
mod command_buffers;
mod commands;
mod contents;
mod design;
mod events;
mod formats;
mod host_memory;
mod images;
mod kernels;
mod lifetimes;
mod mappings;
mod misuse;
mod objects;
mod queries;
mod set_up;
mod shared_memory;
mod spelling;
mod stage;
mod transfers;

use std::collections::BTreeSet;

use cl_errata_model::Traces;
use fastrand::Rng;
use itertools::Itertools;
use strum::IntoEnumIterator;

use self::builder::Builder;
pub use self::{formats::Format, images::ImageType};
use crate::{
    device::Device,
    finds::Avoidance,
    known::Known,
    program::Program,
    recipe::{Choice, Move, Recipe},
};

const MOST_MOVES: usize = 24;

/// A part of OpenCL that a search can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Feature {
    Images,
    Kernels,
    /// Without them, a few kernels are built once.
    Builds,
    /// And USM.
    Svm,
    CommandBuffers,
    UserEvents,
    Callbacks,
    Queries,
    Threads,
    SubDevices,
    Misuse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Quick to run.
    Searching,
    /// With its data spelt out, and pauses long enough for any machine.
    Reading,
}

macro_rules! operations {
    ($($name:ident: $method:ident, $weight:literal $(, $feature:ident)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
        pub enum Operation { $($name),* }

        impl Operation {
            fn weight(self, skipped: &[Feature]) -> usize {
                let (weight, needs): (_, &[Feature]) = match self {
                    $(Self::$name => ($weight, &[$(Feature::$feature),*])),*
                };
                if needs.iter().any(|feature| skipped.contains(feature)) { 0 } else { weight }
            }

            /// `None` if it stopped short. What it has done by then is valid.
            fn apply(self, builder: &mut Builder) -> Option<()> {
                match self { $(Self::$name => builder.$method().map(drop)),* }
            }
        }
    };
}

// Each with its method, how often it is drawn, and the features that it needs.
operations! {
    SetUp: set_up, 0;
    NewQueue: new_queue, 4;
    NewBuffer: any_buffer, 5;
    NewSubBuffer: new_sub_buffer, 4;
    NewImage: any_image, 6, Images;
    NewImageView: new_image_view, 4, Images;
    NewSampler: any_sampler, 1, Images;
    MoveBuffer: move_buffer, 14;
    MoveImage: move_image, 14, Images;
    Migrate: migrate, 3;
    Map: map, 8;
    Unmap: any_unmap, 4;
    NewAllocation: any_allocation, 2, Svm;
    UseAllocation: use_allocation, 8, Svm;
    FreeAllocation: any_free, 1, Svm;
    NewKernel: any_kernel, 2, Kernels;
    Build: build, 0, Kernels, Builds;
    SetArgument: change_argument, 2, Kernels;
    CloneKernel: clone_kernel, 1, Kernels;
    Launch: launch, 7, Kernels;
    Record: record, 3, CommandBuffers;
    Replay: replay, 2, CommandBuffers;
    NewUserEvent: new_user_event, 1, UserEvents;
    SetUserEvent: set_any_user_event, 1, UserEvents;
    Mark: mark, 6;
    Wait: wait, 4;
    Delay: delay, 1;
    CheckEnded: check_ended, 2, Queries;
    NewCallback: new_callback, 2, Callbacks;
    AwaitCallback: await_callback, 0;
    Query: query, 7, Queries;
    Retain: retain, 1;
    Release: release_any, 8;
    Verify: verify, 1;
}

/// One program in ten has only these, as a mistake in order needs many commands that wait for each other.
const OF_ORDER: [Operation; 9] = {
    use Operation::*;
    [Mark, Mark, Mark, Mark, MoveBuffer, MoveBuffer, NewUserEvent, SetUserEvent, NewCallback]
};

/// One thread's maker of programs.
pub struct Generator<'a> {
    pub device: &'a Device,
    pub known: &'a Known<'a>,
    pub skipped: &'a [Feature],
    /// The calls that this search's finds have ruled out.
    pub avoided: Vec<Avoidance>,
    /// The ids of the errata that have kept a call or a check out of a program.
    pub stepped_round: BTreeSet<&'a str>,
    traces: Box<Traces>,
}

impl<'a> Generator<'a> {
    pub fn new(device: &'a Device, known: &'a Known<'a>, skipped: &'a [Feature]) -> Self {
        Self { device, known, skipped, avoided: Vec::new(), stepped_round: BTreeSet::new(), traces: Box::default() }
    }

    /// `None` if the program could not be ended without meeting a known defect.
    pub fn program(&mut self, seed: u64, style: Style) -> Option<Program> {
        let mut dice = Rng::with_seed(seed);
        // Each program has a mix of its own.
        let is_of_order = dice.u8(..10) == 0;
        let factors: &[usize] = if dice.u8(..4) == 0 { &[0, 0, 0, 0, 0, 1] } else { &[0, 0, 1, 1, 1, 4] };
        let weight = |operation: Operation| match is_of_order {
            true => operation.weight(self.skipped).min(1) * OF_ORDER.iter().filter(|it| **it == operation).count(),
            false => operation.weight(self.skipped) * factors[dice.usize(..factors.len())],
        };
        let weights = Operation::iter().map(weight).collect_vec();
        let all = Operation::iter().zip(weights).flat_map(|(operation, weight)| vec![operation; weight]).collect_vec();
        let mut operations = vec![Operation::SetUp];
        operations.extend(is_of_order.then_some(Operation::NewQueue));
        operations.extend((0..dice.usize(3..=MOST_MOVES)).filter_map(|_| dice.choice(&all).copied()));
        if builds::is_due(seed) && ![Feature::Builds, Feature::Kernels].iter().any(|it| self.skipped.contains(it)) {
            operations.splice(1..1, [Operation::Build, Operation::Launch]);
        }
        self.made(seed, style, |builder| {
            builder.choose.bias = dice.u64(..);
            builder.choose.dice = Some(dice);
            let usual = ["out of order", "event"].map(|name| Choice::given(name, 1));
            for operation in operations {
                builder.play_next(operation, usual.into_iter().filter(|_| is_of_order).collect());
            }
            builder.check_everything();
        })
    }

    pub fn replay(&mut self, recipe: &Recipe, style: Style) -> Option<Program> {
        self.made(recipe.seed, style, |builder| recipe.moves.iter().for_each(|one: &Move| builder.play(one.clone())))
    }

    fn made(&mut self, seed: u64, style: Style, play: impl FnOnce(&mut Builder)) -> Option<Program> {
        let Self { device, known, skipped, avoided, stepped_round, traces } = self;
        let mut builder = Builder::new(builder::Setting { device, known, skipped, avoided, seed, style }, traces);
        play(&mut builder);
        let ended = builder.tidy_up();
        let met = known.errata.iter().filter(|erratum| builder.errata_met.contains(&&*erratum.id));
        stepped_round.extend(met.map(|erratum| &*erratum.id));
        ended.map(|()| builder.finish())
    }
}
