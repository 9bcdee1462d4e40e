//! One call: check it, tell what it breaks, pass it on unchanged, and learn from the answer.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::Ordering::Relaxed,
};

use cl_errata_model::{Begun, Breach, Call, Words, World};
use cl_errata_spec::{Code, Effect, Kind, Returns};
use cl_errata_watch_protocol::{
    message::{Body, Event},
    plan::Conditions,
};

use crate::{
    driver::forward,
    session::{Session, Topic},
    system::{callers, frames},
};

/// NVIDIA's, which any call may give once the context is lost.
const CATCH_ALL: Code = Code(-9999);
/// What a wait gives after a kernel has faulted: out of resources, a failed event, or an invalid queue.
const CODES_OF_A_DEAD_QUEUE: [Code; 3] = [Code(-5), Code::FAILED_WAIT, Code(-36)];

thread_local! {
    /// The export and first argument of the call that this thread is in.
    static IN_CALL: Cell<(usize, usize)> = const { Cell::new((usize::MAX, 0)) };
}

struct Watched<'s> {
    session: &'static Session,
    checks: &'static Conditions,
    call: &'s Call<'s>,
    begun: Begun,
    is_breach: bool,
    /// The numbers of the breaches whose answer the command awaits.
    told: Vec<usize>,
    /// The numbers of the triggers that it meets.
    triggers: Vec<usize>,
    refusal: Option<Code>,
}

/// `stand_in` is given the name and the address of a function that the call has looked up, and gives what to return.
pub fn watch(export: usize, target: usize, words: &Words, stand_in: fn(&str, usize) -> usize) -> usize {
    // SAFETY: the call is the program's own, but that `errcode_ret` may point to a variable of ours.
    let forward = |words: &Words| unsafe { forward(target, words) };
    // A program's own stub may lie between our exported function and one that it looked up.
    let Some(session) = Session::current(target).filter(|_| IN_CALL.get() != (export, words[0])) else {
        return forward(words);
    };
    let Some((function, checks)) = session.checks(export) else { return extension(target, words) };
    // Threads may lose a count between them, which is cheaper than a lock of the bus.
    session.tally.calls.store(session.tally.calls.load(Relaxed) + 1, Relaxed);
    let (world, begun): (&dyn World, _) = (&session.driver, Begun::default());
    let call = &Call::new(&session.model, world, function, words);
    let mut watched = Watched {
        session,
        checks,
        call,
        begun,
        is_breach: false,
        told: Vec::new(),
        triggers: Vec::new(),
        refusal: None,
    };
    let _ = catch_unwind(AssertUnwindSafe(|| watched.before()));

    let errcode = function.parameters.iter().position(|parameter| matches!(parameter.kind, Kind::Errcode));
    let returns_status = function.returns == Returns::Status;
    // Only the cross-check asks for this, so that its misuses cost it no process.
    if let Some(Code(code)) = watched.refusal {
        // SAFETY: the cross-check's worker passes NULL or a `cl_int` of its own.
        errcode.and_then(|position| unsafe { (words[position] as *mut i32).as_mut() }.map(|errcode| *errcode = code));
        return if returns_status { code as usize } else { 0 };
    }
    let (outer, mut own_code, mut words) = (IN_CALL.replace((export, words[0])), 0_i32, *words);
    if let Some(position) = errcode.filter(|position| words[*position] == 0) {
        words[position] = &raw mut own_code as usize;
    }
    let result = forward(&words);
    IN_CALL.set(outer);
    let code = match errcode {
        Some(position) => world.read(words[position], 4).map(|code| Code(code as i32)),
        None if returns_status => Some(Code(result as i32)),
        None => (result != 0).then_some(Code::SUCCESS),
    };
    let _ = catch_unwind(AssertUnwindSafe(|| watched.after(words[0], result, code)));
    let looked_up = function.does(Effect::LooksUp).then(|| world.c_string(call.named("func_name")?));
    looked_up.flatten().map_or(result, |name| stand_in(&name, result))
}

/// Tells of the first call of an extension's function.
pub fn tell_extension(function: String) {
    if let Some(session) = Session::started().filter(|session| !session.model.has_asked_for_extensions()) {
        session.send(usize::MAX, Body::ExtensionCall { function, frames: frames(callers()) });
    }
}

/// A function that the model does not know.
pub fn extension(target: usize, words: &Words) -> usize {
    // SAFETY: the call is the program's own.
    let result = unsafe { forward(target, words) };
    Session::started().inspect(|session| session.model.note_unknown_call(words[0]));
    result
}

impl Watched<'_> {
    fn before(&mut self) {
        self.checks.rules.broken_by(self.call).into_iter().for_each(|breach| self.tell_breach(breach));
        if !self.is_breach {
            self.tell_risks();
        }
        if self.refusal.is_none() {
            let launches = self.call.function.does(Effect::Launches);
            self.begun =
                self.call
                    .begin(launches.then(|| {
                        self.session.tell(self.call, callers(), Topic::Launch, || Some(Event::Launch)).number
                    }));
        }
    }

    /// What may go wrong with a valid call, on some driver.
    fn tell_risks(&mut self) {
        let Self { session, checks, call, triggers, .. } = self;
        for check in checks.triggers.holding_in(call) {
            let told =
                session.tell(call, callers(), Topic::Trigger(&check.rule), || check.describe(call).map(Event::Trigger));
            session.tally.unreturned.get(told.number).map(|calls| calls.fetch_add(1, Relaxed));
            triggers.push(told.number);
        }
        for alike in checks.limits.exceeded_by(call).chunk_by(|a, b| a.rule == b.rule) {
            let (rule, devices) = (alike[0].rule, alike.iter().map(|one| one.device).collect());
            let event = || Some(Event::Excess(rule.to_owned(), alike.iter().map(|one| one.describe(call)).collect()));
            session.tell(call, callers(), Topic::Excess(rule, devices), event);
        }
        if !session.plan.devices.is_empty() {
            for name in call.extensions_assumed().into_iter().flatten() {
                session.tell(call, callers(), Topic::Assumes(name.clone()), || Some(Event::Assumes(name)));
            }
        }
    }

    fn after(&mut self, first_argument: usize, result: usize, code: Option<Code>) {
        let (session, function, has_succeeded) = (self.session, self.call.function, code == Some(Code::SUCCESS));
        if !has_succeeded && !self.is_breach {
            let waits = function.does(Effect::Finishes) || function.does(Effect::Waits) || self.call.blocks();
            match (self.checks.rules.shown_by_refusal(self.call, code), code) {
                (Some(breach), _) => self.tell_breach(breach),
                (None, Some(code)) => self.tell_failure(code, waits && CODES_OF_A_DEAD_QUEUE.contains(&code)),
                (None, None) => {}
            }
        }
        for number in &self.told {
            session.send(*number, Body::Answer(code));
        }
        if let Some(status) = self.call.end(self.begun, result, has_succeeded) {
            self.tell_failure(status, true);
        }
        let waits = has_succeeded && function.does(Effect::Launches) && session.plan.options.waits_after_launch;
        if waits && !session.model.has_open_user_event() {
            // SAFETY: the queue has just taken a command.
            match unsafe { session.driver.call("clFinish", &[first_argument]) }.map(|code| Code(code as i32)) {
                Some(Code::SUCCESS) => self.call.note_finish(self.begun),
                Some(code) => self.tell_failure(code, true),
                None => {}
            }
        }
        for calls in self.triggers.iter().filter_map(|number| session.tally.unreturned.get(*number)) {
            calls.fetch_sub(1, Relaxed);
        }
    }

    #[cold]
    fn tell_breach(&mut self, breach: Breach) {
        let topic = Topic::Breach { rule: breach.rule.clone(), uses_released_handle: breach.uses_released_handle() };
        let told = self.session.tell(self.call, callers(), topic, || Some(Event::Breach(breach)));
        (self.is_breach, self.refusal) = (true, self.refusal.or(told.refusal));
        self.told.extend(told.was_sent.then_some(told.number));
    }

    #[cold]
    fn tell_failure(&self, code: Code, ends_commands: bool) {
        let may_be_fault = code == CATCH_ALL || ends_commands && !self.session.model.has_failed_user_event();
        self.session.tell(self.call, callers(), Topic::Failure(code), || Some(Event::Failure { code, may_be_fault }));
    }
}
