//! Notes what each call makes and releases, so that the program can end as a worker's clean-up does.

use itertools::Itertools;

use super::{arguments::Arguments, body::Body, call::gives_code, helpers::Helper};
use crate::{
    case::Call,
    spec::{Effect, Returns},
};

impl Body<'_> {
    pub fn note_for_clean_up(&mut self, call: &Call, arguments: &Arguments, object: Option<&str>) {
        // A worker keeps its shared fixtures for later cases.
        if !self.keeps_objects || self.script.steps[self.step].shared_as.is_some() {
            return;
        }
        let first = arguments.texts.first().map_or("NULL", String::as_str);
        let mut notes = Vec::new();
        if let (Returns::Object(_), Some(object)) = (call.function.returns, object) {
            notes.extend(call.release.map(|release| (Helper::Keep, format!("{object}, \"{release}\""))));
        }
        let event = arguments.event.as_deref().unwrap_or("NULL");
        let by_effect = [
            (Effect::OpensUserEvent, Helper::UserEventIsOpen, object.map(|object| format!("{object}, 1"))),
            (Effect::SetsUserEvent, Helper::UserEventIsOpen, Some(format!("{first}, 0"))),
            (Effect::Retains, Helper::CountReference, Some(format!("{first}, +1"))),
            (Effect::Releases, Helper::CountReference, Some(format!("{first}, -1"))),
            (Effect::Enqueues, Helper::Enqueued, Some(event.to_owned())),
        ];
        let own = by_effect.into_iter().filter(|(effect, ..)| call.function.does(*effect));
        notes.extend(own.filter_map(|(_, helper, given)| Some((helper, given?))));
        let notes =
            notes.into_iter().map(|(helper, given)| format!("{}({given})", self.needs.helper(helper))).join(", ");
        match notes.is_empty() {
            true => {}
            false if call.expect.is_some() && gives_code(call) => {
                self.statement(&format!("if (answer == CL_SUCCESS) {notes};"))
            }
            false => self.statement(&format!("{notes};")),
        }
    }
}
