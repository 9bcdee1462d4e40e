//! Translates a call's expectation into statements that end the program as the judge would decide.

use itertools::Itertools;

use super::{body::Body, call::gives_code, fold::version_floor, helpers::Helper, notation, quote};
use crate::{
    case::{Call, Expected, Expr},
    judge::{Answer, NO_EVENT_ON_FAILURE_SINCE, ObservedCall, Outputs},
    spec::{Code, Returns, Version},
};

impl Body<'_> {
    /// What the call may answer, from each version on that a device can claim here. There is at least one.
    fn rows<'c>(&self, call: &'c Call) -> Vec<(Version, &'c Expected)> {
        let floor = version_floor(self.script).max(call.function.since());
        let changes = call.expect.iter().flat_map(|expect| &expect.0).map(|(since, _)| *since);
        let versions = [floor].into_iter().chain(changes.filter(|since| *since > floor));
        versions.map(|since| (since, call.expected_on(since))).dedup_by(|a, b| a.1 == b.1).collect()
    }

    fn claims(&mut self, relation: &str, version: Version) -> String {
        let claimed = self.needs.helper(Helper::OpenclVersion);
        format!("{claimed}() {relation} {}", self.translator().value(&Expr::Version(version)))
    }

    /// A C expression that takes the value for the version that the device claims.
    fn by_version(&mut self, call: &Call, mut value: impl FnMut(&mut Self, &Expected) -> String) -> String {
        let values = self.rows(call).into_iter().map(|(since, expected)| (since, value(self, expected))).collect_vec();
        let mut values = values.into_iter().dedup_by(|a, b| a.1 == b.1);
        let oldest = values.next().map(|(_, value)| value).unwrap_or_default();
        values.fold(oldest, |older, (since, value)| match (&*older, &*value) {
            ("0", "1") => self.claims(">=", since),
            ("1", "0") => self.claims("<", since),
            ("1", _) => format!("{} || {value}", self.claims("<", since)),
            _ => format!("({} ? {value} : {older})", self.claims(">=", since)),
        })
    }

    pub fn must_only_succeed(&self, call: &Call) -> bool {
        let is_success = matches!(self.rows(call)[..], [(_, only)] if only.codes() == [Code::SUCCESS]);
        is_success && call.function.returns == Returns::Status
    }

    /// Says what a crash or a hang in the call would mean.
    pub fn announce(&mut self, call: &Call) {
        let label = call.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        let required = match self.rows(call)[..] {
            [(_, Expected::Anything)] if self.needs.any_death_counts => "required no crash or hang".to_owned(),
            [(_, Expected::Anything)] => "left open".to_owned(),
            [(_, only)] => format!("required {}", crate::analysis::cell::in_words(only)),
            _ => format!("required {}", notation::expectation(call).unwrap_or_default()),
        };
        let if_dead = self.by_version(call, |body, expected| {
            let counts = *expected != Expected::Anything || body.needs.any_death_counts;
            if counts { "VIOLATION" } else { "CANNOT_TELL" }.to_owned()
        });
        let text = quote::message(&format!("{}{label}: {required}", call.function));
        let expect = self.needs.helper(Helper::Expect);
        self.statement(&format!("{expect}({text}, {if_dead});"));
    }

    pub fn judge(&mut self, call: &Call, object: Option<&str>, event: Option<&str>) {
        let rows = self.rows(call);
        let is_open = |(_, expected): &(_, &Expected)| **expected == Expected::Anything;
        let is_only_told = rows.iter().all(is_open) && self.function.way_out.is_none();
        let wants_pointer = rows.iter().any(|(_, expected)| matches!(expected, Expected::Null | Expected::NonNull));
        let pointer = object.filter(|_| wants_pointer || !gives_code(call));
        let allowed = self.by_version(call, |body, expected| body.allows(expected, call, object));
        let (helper, arguments) = match pointer {
            Some(pointer) if is_only_told => (Helper::Got, format!(r#""%s", {pointer} ? "non-NULL" : "NULL""#)),
            Some(pointer) => (Helper::JudgePointer, format!("{pointer}, {allowed}")),
            None if !gives_code(call) => (Helper::Returned, String::new()),
            None if is_only_told => {
                let object = object.map(|it| format!(r#""%d and %s", answer, {it} ? "an object" : "NULL""#));
                (Helper::Got, object.unwrap_or(r#""%d", answer"#.to_owned()))
            }
            None => (Helper::Judge, allowed),
        };
        let helper = self.needs.helper(helper);
        self.statement(&format!("{helper}({arguments});"));
        if gives_code(call) && !rows.iter().all(is_open) {
            self.judge_outputs(call, object, event);
        }
        let refused = gives_code(call).then(|| "answer != CL_SUCCESS".to_owned());
        let failed = refused.into_iter().chain(object.map(|object| format!("!{object}"))).join(" || ");
        if let Some(way_out) = self.function.way_out.clone().filter(|_| rows.iter().any(is_open) && !failed.is_empty())
        {
            self.line(&format!("if ({failed}) {way_out}"));
        }
    }

    fn allows(&mut self, expected: &Expected, call: &Call, object: Option<&str>) -> String {
        let object = object.unwrap_or("1");
        match expected {
            Expected::Anything => "1".to_owned(),
            Expected::Null => format!("!{object}"),
            Expected::NonNull => object.to_owned(),
            _ if !gives_code(call) => if expected.requires_failure() { "0" } else { object }.to_owned(),
            Expected::Error => "answer < 0".to_owned(),
            Expected::Codes(codes) => {
                let written = |code: &Code| {
                    code.name().map_or(Expr::Number(code.0.into()), |name| Expr::Named(name.into(), code.0.into()))
                };
                codes.iter().map(|code| format!("answer == {}", self.translator().value(&written(code)))).join(" || ")
            }
        }
    }

    /// What a call owes beside an allowed code.
    fn judge_outputs(&mut self, call: &Call, object: Option<&str>, event: Option<&str>) {
        let judged =
            self.rows(call).into_iter().map(|(_, it)| it).filter(|it| **it != Expected::Anything).collect_vec();
        let may_fail = !judged.iter().all(|expected| expected.requires_success());
        let may_succeed = !judged.iter().all(|expected| expected.requires_failure());
        let may_fail_waiting =
            judged.iter().any(|expected| expected.codes().is_empty() || expected.codes().contains(&Code::FAILED_WAIT));
        let (function, answer) = (call.function.to_string(), Answer::Code(Code(-1)));
        let failure = ObservedCall { function, label: None, answer, expected: Expected::Error };
        let owes_null = Outputs::Object.is_forbidden(&failure, Version::FIRST);
        let broken = [
            (Outputs::NoObject, object.filter(|_| may_succeed).map(|object| format!("!{object}"))),
            (Outputs::Object, object.filter(|_| may_fail && owes_null).map(str::to_owned)),
            (Outputs::Event, event.filter(|_| may_fail).map(str::to_owned)),
        ];
        for (outputs, seen) in broken {
            let (Some(seen), Some((_, values))) = (seen, outputs.broken_effect()) else { continue };
            let is_judged = self.by_version(call, |_, expected| u8::from(*expected != Expected::Anything).to_string());
            let mut conditions = vec![seen];
            conditions.extend(
                (is_judged != "1").then(|| if is_judged.contains("||") { format!("({is_judged})") } else { is_judged }),
            );
            let code = if outputs == Outputs::NoObject { "answer == CL_SUCCESS" } else { "answer < 0" };
            conditions.extend((may_fail && may_succeed).then(|| code.to_owned()));
            if outputs == Outputs::Event {
                conditions.extend(may_fail_waiting.then(|| format!("answer != {}", Code::FAILED_WAIT.0)));
                if version_floor(self.script) < NO_EVENT_ON_FAILURE_SINCE {
                    conditions.push(self.claims(">=", NO_EVENT_ON_FAILURE_SINCE));
                }
            }
            let conditions = conditions.iter().unique().join(" && ");
            self.statement(&format!("if ({conditions}) puts(\"    {values}\"), END(VIOLATION);"));
        }
    }
}
