//! Makes a case of a draft.

use itertools::Itertools;
use strum::VariantNames;

use super::{
    appetite,
    build::{Builder, Surroundings},
    diagnostics::Diagnostics,
    expand::Draft,
    node::Node,
};
use crate::case::{Action, Call, Case, Fingerprint, Script, Tag};

pub fn compile(id: String, draft: &Draft, around: Surroundings) -> Case {
    let diagnostics = around.diagnostics;
    let all = |key| draft.parts.iter().flat_map(move |part| part.all(key));
    let own = |key| draft.parts.last().and_then(|case| case.get(key));
    let own_text = |key| own(key).and_then(|node| node.text(diagnostics)).map(str::to_owned);
    let reported = diagnostics.count();

    let mut builder = Builder::new(around);
    all("requires").for_each(|condition| builder.require(condition));
    draft.steps.iter().for_each(|step| builder.step(step));
    let script = builder.finish();
    let new_process = all("new_process").next().map(|_| {
        let mut builder = Builder::new(around);
        all("new_process").for_each(|step| builder.step(step));
        builder.finish()
    });
    if diagnostics.count() == reported && !draft.steps.is_empty() && !observes_anything(&script) {
        diagnostics.error(draft.name_span, "this case observes nothing: no step has `expect`, `check` or `record`");
    } else if draft.steps.is_empty() {
        own("step").inspect(|steps| diagnostics.error(steps.span, "this case has no steps"));
    }

    let mut tags = all("tags").filter_map(|node| tag(node, diagnostics)).collect_vec();
    if script.calls().find(|call| call.expect.is_some()).is_some_and(Call::stops_at_loader) {
        tags.push(Tag::Loader);
    }
    if !tags.contains(&Tag::Hazard) && diagnostics.count() == reported {
        let mut scripts = [&script].into_iter().chain(&new_process);
        scripts.find_map(appetite::excess).inspect(|excess| diagnostics.error(draft.name_span, excess));
    }
    let covers = script.calls().flat_map(|call| &call.covers).copied().unique().collect_vec();
    let key = all("situation").next().and_then(|key| key.text(diagnostics));
    Case {
        situation: key.map(str::to_owned).or(draft.in_family.clone()),
        id,
        about: own_text("about").unwrap_or_default(),
        note: own_text("note"),
        links: all("links").filter_map(|node| link(node, diagnostics)).unique().collect(),
        rule_words: covers.iter().filter_map(|id| around.ledger.get(*id)).map(|rule| rule.says.clone()).collect(),
        covers,
        fingerprint: Fingerprint::of(&script, new_process.as_ref(), tags.contains(&Tag::Fault)),
        tags: tags.into_iter().sorted().dedup().collect(),
        script,
        new_process,
    }
}

fn observes_anything(script: &Script) -> bool {
    script.steps.iter().any(|step| match &step.action {
        Action::Call(call) => call.expect.is_some(),
        action => matches!(action, Action::Check { .. } | Action::Record { .. }),
    })
}

fn tag(node: &Node, diagnostics: &Diagnostics) -> Option<Tag> {
    let text = node.text(diagnostics)?;
    text.parse().map_err(|_| diagnostics.unknown(node.span, "tag", text, Tag::VARIANTS)).ok()
}

fn link(node: &Node, diagnostics: &Diagnostics) -> Option<String> {
    let text = node.text(diagnostics)?;
    let is_web = text.starts_with("https://") || text.starts_with("http://");
    if !is_web || text.contains(|c: char| c.is_whitespace() || c.is_control()) {
        diagnostics.error(node.span, "a link must start with https:// and have no spaces");
    }
    Some(text.to_owned())
}
