//! One call: check it, tell what it breaks, pass it on unchanged, and learn from the answer.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{OnceLock, atomic::Ordering::Relaxed},
};

use cl_errata_model::{Begun, Breach, Call, Check, Checks, Conditions, Mistake, Name, Verdict, Words, World};
use cl_errata_spec::{Code, Effect, Handle, Origin, Returns, Version};
use cl_errata_watch_protocol::message::{Body, CATCH_ALL, Event, Remark};

use crate::{
    callers::{self, Callers, callers, frames},
    capture::Capture,
    context_callback,
    driver::{Driver, forward, is_passing_on},
    entries::{self, Entry},
    session::{Session, Topic},
};

/// What a wait gives after a kernel has faulted: out of resources, or a failed event.
const CODES_OF_A_FAILED_WAIT: [Code; 2] = [Code(-5), Code::FAILED_WAIT];
/// What any call may then give for a queue that is valid.
const INVALID_QUEUE: Code = Code(-36);
/// ocl-icd's own query, which no extension declares.
const LOADER_QUERY: &str = "clGetICDLoaderInfoOCLICD";
/// Of a function whose parameters have never changed.
const ANY_REVISION: Version = Version::new(0, 0, 1);

struct Watched<'s> {
    session: &'static Session,
    driver: &'static Driver,
    checks: &'static Conditions,
    call: &'s Call<'s>,
    begun: Begun,
    is_breach: bool,
    /// The numbers of the breaches whose answer the command awaits.
    told: Vec<usize>,
    /// The numbers of the triggers that it meets.
    triggers: Vec<usize>,
    refusal: Option<Code>,
    capture: Option<Capture>,
}

#[inline(never)]
pub fn watch(entry: &OnceLock<Entry>, words: &Words) -> usize {
    let entry = entry.get().unwrap_or_else(|| entry.wait());
    // SAFETY: the call is the program's own, but for a place for its code and a filter for its callback.
    let forward = |words: &Words| unsafe { forward(entry, words) };
    let Some(session) = Session::current().filter(|_| !is_passing_on(entry, words)) else { return forward(words) };
    let Some(checks) = session.checks(entry) else {
        tell_extension(session, entry, words, false);
        let result = forward(words);
        session.model.note_unknown_call(words[0]);
        return result;
    };
    let function = checks.shape.function;
    if function.extension().is_some() {
        tell_extension(session, entry, words, true);
    }
    // Threads may lose a count between them, which is cheaper than a lock of the bus.
    session.tally.calls.store(session.tally.calls.load(Relaxed) + 1, Relaxed);
    let (world, begun): (&dyn World, _) = (entry.driver, Begun::default());
    let call = &Call::new(&session.model, world, &checks.shape, words);
    let mut watched = Watched {
        session,
        driver: entry.driver,
        checks,
        call,
        begun,
        is_breach: false,
        told: Vec::new(),
        triggers: Vec::new(),
        refusal: None,
        capture: None,
    };
    let _ = catch_unwind(AssertUnwindSafe(|| watched.before()));

    let errcode = checks.shape.errcode.first();
    let returns_status = function.returns == Returns::Status;
    // Only the cross-check asks for this, so that its misuses cost it no process.
    if let Some(Code(code)) = watched.refusal {
        // SAFETY: the cross-check's worker passes NULL or a `cl_int` of its own.
        errcode.and_then(|position| unsafe { (words[position] as *mut i32).as_mut() }.map(|errcode| *errcode = code));
        return if returns_status { code as usize } else { 0 };
    }
    let (mut own_code, mut words) = (0_i32, *words);
    if let Some(position) = errcode.filter(|position| words[*position] == 0) {
        words[position] = &raw mut own_code as usize;
    }
    context_callback::filter(function, &mut words);
    watched.capture.as_ref().inspect(|capture| capture.order(call, &mut words));
    let result = forward(&words);
    let code = match errcode {
        Some(position) if call.words[position] == 0 => Some(Code(own_code)),
        Some(position) => world.read(words[position], 4).map(|code| Code(code as i32)),
        None if returns_status => Some(Code(result as i32)),
        None => (result != 0).then_some(Code::SUCCESS),
    };
    let _ = catch_unwind(AssertUnwindSafe(|| watched.after(words[0], result, code)));
    let looked_up = function.does(Effect::LooksUp).then(|| world.c_string(call.named(Name::FuncName)?));
    looked_up.flatten().map_or(result, |name| watched.stand_in(&name, result))
}

/// Tells of the first call of an extension's function.
#[cold]
fn tell_extension(session: &Session, entry: &Entry, words: &Words, is_declared: bool) {
    if entry.was_called.swap(true, Relaxed) {
        return;
    }
    if !is_declared {
        session.remark(Remark::UnknownFunction(entry.name.to_owned()));
    }
    if !session.model.has_asked_for_extensions() {
        session.send(
            usize::MAX,
            Body::ExtensionCall { function: entry.name.to_owned(), frames: frames(callers(entry.name, words)) },
        );
    }
}

impl Watched<'_> {
    /// What to give the program for a function that it has looked up.
    #[cold]
    fn stand_in(&self, name: &str, address: usize) -> usize {
        if address == 0 || callers::is_own_code(address) || name == LOADER_QUERY {
            return address;
        }
        let is_outdated = match self.session.function(name).map(|(_, function)| function.origin) {
            Some(Origin::Extension(extension, since)) if since > ANY_REVISION => {
                let revision = self.call.named(Name::Platform).and_then(|it| self.driver.revision(it, extension));
                revision.is_none_or(|revision| revision < since)
            }
            _ => false,
        };
        entries::for_look_up(self.driver, name, address, is_outdated)
    }

    fn callers(&self) -> Callers {
        callers(self.call.function.name, self.call.words)
    }

    /// A command buffer's functions only record a launch.
    fn launches(&self) -> bool {
        self.call.function.does(Effect::Launches) && self.call.function.does(Effect::Enqueues)
    }

    fn before(&mut self) {
        let Self { session, checks, call, .. } = *self;
        let rules = checks.rules.judge(call);
        // What the driver is asked, such as an event's status, may have changed by this second time.
        checks.rules.holding(rules).filter_map(|check| check.describe(call)).for_each(|it| self.tell_breach(it));
        if !self.is_breach {
            checks.triggers.holding(checks.triggers.judge(call)).for_each(|check| self.tell_trigger(check));
        }
        if !self.is_breach && !session.plan.devices.is_empty() {
            for (checks, here) in [(&checks.rules, rules), (&checks.needs, checks.needs.judge(call))] {
                (!here.is_void()).then(|| self.tell_limits(checks, here));
            }
            if let Some(extensions) = call.extensions_assumed() {
                self.tell_assumed(extensions);
            }
        }
        if let Some(capturer) = &self.session.capturer {
            self.capture = Some(capturer.before(self.session, self.call, self.driver, self.is_breach));
        }
        if self.refusal.is_none() {
            let number = |callers| session.tell(call, callers, Topic::Place, || Some(Event::Place)).number;
            let place = || callers::numbered(call.function.name, call.words, number);
            self.begun = call.begin(call.takes_place().then(place));
            call.has_mistakes().then(|| self.tell_mistakes());
        }
    }

    #[cold]
    fn tell_trigger(&mut self, check: &'static Check) {
        let event = || check.describe(self.call).map(Event::Trigger);
        let told = self.session.tell(self.call, self.callers(), Topic::Trigger(&check.rule), event);
        self.session.tally.unreturned.get(told.number).map(|calls| calls.fetch_add(1, Relaxed));
        self.triggers.push(told.number);
    }

    #[cold]
    fn tell_assumed(&self, extensions: Vec<String>) {
        for name in extensions {
            self.session.tell(self.call, self.callers(), Topic::Assumes(name.clone()), || Some(Event::Assumes(name)));
        }
    }

    #[inline(never)]
    fn tell_limits(&self, checks: &'static Checks, here: Verdict) {
        let Self { session, call, .. } = *self;
        for alike in checks.exceeded_by(call, here, &session.plan.devices).chunk_by(|a, b| a.check.rule == b.check.rule)
        {
            let (rule, devices) = (&alike[0].check.rule, alike.iter().map(|one| one.device).collect());
            let event = || Some(Event::Excess(rule.clone(), alike.iter().map(|one| one.describe(call)).collect()));
            session.tell(call, self.callers(), Topic::Excess(rule, devices), event);
        }
    }

    fn after(&mut self, first_argument: usize, result: usize, code: Option<Code>) {
        let (session, function, has_succeeded) = (self.session, self.call.function, code == Some(Code::SUCCESS));
        if !has_succeeded && !self.is_breach {
            let waits = function.does(Effect::Finishes) || function.does(Effect::Waits) || self.call.blocks();
            match (self.checks.rules.shown_by_refusal(self.call, code), code) {
                (Some(breach), _) => self.tell_breach(breach),
                (None, Some(code)) => {
                    self.tell_failure(code, code == INVALID_QUEUE || waits && CODES_OF_A_FAILED_WAIT.contains(&code))
                }
                (None, None) => {}
            }
        }
        for number in &self.told {
            session.send(*number, Body::Answer(code));
        }
        if let Some(status) = self.call.end(self.begun, result, has_succeeded) {
            self.tell_failure(status, true);
        }
        self.call.has_mistakes().then(|| self.tell_mistakes());
        if has_succeeded && let Some(remark) = self.remark() {
            session.remark(remark);
        }
        if let Some((capturer, capture)) = session.capturer.as_ref().zip(self.capture.take()) {
            capture.end(self.driver, has_succeeded);
            has_succeeded.then(|| capturer.after(self.call, self.driver, result));
        }
        let waits = has_succeeded && self.launches() && session.plan.options.waits_after_launch;
        if waits && !session.model.has_open_user_event() {
            // SAFETY: the queue has just taken a command.
            match unsafe { self.driver.call("clFinish", &[first_argument]) }.map(|code| Code(code as i32)) {
                Some(Code::SUCCESS) => self.call.note_finish(self.begun),
                Some(code) => self.tell_failure(code, true),
                None => {}
            }
        }
        for calls in self.triggers.iter().filter_map(|number| session.tally.unreturned.get(*number)) {
            calls.fetch_sub(1, Relaxed);
        }
    }

    fn remark(&self) -> Option<Remark> {
        match self.call.function.returns {
            Returns::Object(Handle::Queue) => Some(Remark::Device(self.call.device()?.to_string())),
            _ if self.launches() => Some(Remark::UndescribedKernel(self.call.undescribed_kernel()?.to_owned())),
            _ => None,
        }
    }

    #[cold]
    fn tell_mistakes(&self) {
        // A call that breaks a rule will probably not run.
        let counts = |mistake: &Mistake| !self.is_breach || mistake.party.function != self.call.function;
        for mistake in self.call.mistakes().into_iter().filter(counts) {
            let topic = Topic::Memory(mistake.key());
            self.session.tell(self.call, Default::default(), topic, || Some(Event::Memory(mistake.into())));
        }
    }

    #[cold]
    fn tell_breach(&mut self, breach: Breach) {
        let topic = Topic::Breach { rule: breach.rule.clone(), uses_released_handle: breach.uses_released_handle() };
        let told = self.session.tell(self.call, self.callers(), topic, || Some(Event::Breach(breach)));
        (self.is_breach, self.refusal) = (true, self.refusal.or(told.refusal));
        self.told.extend(told.was_sent.then_some(told.number));
    }

    #[cold]
    fn tell_failure(&self, code: Code, ends_commands: bool) {
        let may_be_fault = code == CATCH_ALL || ends_commands && !self.session.model.has_failed_user_event();
        self.session
            .tell(self.call, self.callers(), Topic::Failure(code), || Some(Event::Failure { code, may_be_fault }));
    }
}
