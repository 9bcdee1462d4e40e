//! Seeded properties of the snapshot format, and frozen copies of the released ones.

use std::collections::BTreeSet;

use proptest::{collection, prelude::*, sample::select};
use strum::IntoEnumIterator;

use super::{CaseHash, Record, Snapshot, Store, parse, record::judge_again, render::render};
use crate::{
    case::{Catalogue, Expected},
    judge::{Answer, Fact, Mismatch, ObservedCall, Outcome, Outputs, Transcript, Unknown, Verdict},
    seeded,
    spec::Code,
    support::{project::Project, text::quoted},
};

fn code() -> impl Strategy<Value = Code> {
    prop_oneof![-72..=0, any::<i32>()].prop_map(Code)
}

fn answer() -> impl Strategy<Value = Answer> {
    let plain = vec![Answer::Unwritten, Answer::Null, Answer::NonNull, Answer::Returned, Answer::Hang];
    prop_oneof![code().prop_map(Answer::Code), select(plain), "SIG[A-Z]{3}|exit [0-9]".prop_map(Answer::Crash)]
}

fn fact() -> impl Strategy<Value = Fact> {
    let label = || r#"(?s)(.|"|\\| -> | \| expected |\n\(end\)\n){0,8}"#;
    let keywords = select(vec![Expected::Error, Expected::Null, Expected::NonNull, Expected::Anything]);
    let expected = prop_oneof![collection::vec(code(), 1..4).prop_map(Expected::Codes), keywords];
    let outputs = select(vec![Outputs::Usual, Outputs::Object, Outputs::NoObject, Outputs::Event, Outputs::Unknown]);
    let (function, step) = ("cl[A-Z][a-z]{3}", || prop::option::of(0..1000_usize));
    prop_oneof![
        (function, prop::option::of(label()), answer(), expected, outputs, step()).prop_map(
            |(function, label, answer, expected, outputs, step)| Fact::Call {
                call: ObservedCall { function, label, answer, expected },
                outputs,
                step
            }
        ),
        (label(), 0..2_i128, step()).prop_map(|(label, value, step)| Fact::Value {
            label,
            value,
            is_check: true,
            step,
            mismatch: None
        }),
        (label(), any::<i128>(), step()).prop_map(|(label, value, step)| Fact::Value {
            label,
            value,
            is_check: false,
            step,
            mismatch: None
        }),
        (label(), label(), label(), any::<bool>(), step()).prop_map(|(label, got, required, is_compared, step)| {
            let mismatch = Mismatch::new(&quoted(&format!("{got}, required ")), &quoted(&required));
            Fact::Value { label, value: 0, is_check: true, step, mismatch: Some(Mismatch { is_compared, ..mismatch }) }
        }),
        (any::<bool>(), function, answer()).prop_map(|(in_control, function, answer)| Fact::Blocker {
            in_control,
            function,
            answer
        }),
        (function, answer()).prop_map(|(function, answer)| Fact::CleanUp { function, answer }),
        label().prop_map(Fact::Skip),
        label().prop_map(Fact::Hazard),
        label().prop_map(Fact::Error),
        select(vec![Unknown::LaterAnswers, Unknown::CleanUp]).prop_map(Fact::Unknown),
    ]
}

fn snapshot() -> impl Strategy<Value = Snapshot> {
    let outcome = (select(Verdict::iter().collect::<Vec<_>>()), collection::vec(fact(), 1..4));
    let outcomes = collection::btree_set(
        outcome.prop_map(|(verdict, facts)| Outcome::as_stored(verdict, Transcript(facts))),
        1..3,
    );
    let record =
        ("(1:)?[0-9a-f]{8}", collection::vec("[ -~]{0,8}[!-~]", 0..3), outcomes).prop_map(|(hash, notes, outcomes)| {
            Record { hash: hash.parse().unwrap(), notes, outcomes: outcomes.into_iter().collect() }
        });
    collection::btree_map("[a-zé0-9._-]{1,6}|or|because", record, 0..4)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_snapshot_reads_back_as_it_was_written(snapshot in snapshot()) {
        prop_assert_eq!(parse::snapshot(&render(&snapshot, None)).unwrap(), snapshot);
    }

    #[test]
    fn a_snapshot_that_is_cut_short_is_refused(snapshot in snapshot(), cut in any::<prop::sample::Index>()) {
        let whole: Vec<char> = render(&snapshot, None).trim_end().chars().collect();
        prop_assert!(parse::snapshot(&String::from_iter(&whole[..cut.index(whole.len())])).is_err());
    }
}

#[test]
fn format_1_opens_whole() {
    reads_as_it_was_judged_and_survives_a_rewrite("format-1", 9);
}

#[test]
fn format_2_opens_whole() {
    reads_as_it_was_judged_and_survives_a_rewrite("format-2", 4);
}

fn reads_as_it_was_judged_and_survives_a_rewrite(folder: &str, count: usize) {
    let project = Project::checkout().unwrap();
    let frozen = project.checkout.as_ref().unwrap().join("tests/data").join(folder);
    let catalogue = Catalogue::load(&project, Some(&frozen.join("cases"))).unwrap();
    let store = Store::open(&project, Some(&frozen.join("snapshots")));
    let told = |record: &Record| {
        BTreeSet::from_iter(record.outcomes.iter().map(|outcome| {
            (outcome.verdict, Vec::from_iter(outcome.lines.iter().map(|line| line.without_values().to_string())))
        }))
    };
    let recordings = store.recordings(&catalogue).unwrap();
    assert_eq!(recordings.len(), count);
    for recording in &recordings {
        for (stem, snapshot) in &recording.snapshots {
            let stored = store.stored(&recording.id, stem).unwrap().unwrap();
            assert!(stored.keys().eq(snapshot.keys()));
            for (name, record) in snapshot {
                assert!(matches!(record.hash, CaseHash::Current(_)), "{} {stem}/{name}", recording.id);
                assert_eq!(told(record), told(&stored[name]), "{} {stem}/{name}", recording.id);
            }
            let mut rewritten = parse::snapshot(&render(snapshot, None)).unwrap();
            judge_again(&mut rewritten, catalogue.file(stem).unwrap(), recording.provenance.claims());
            assert_eq!(rewritten, *snapshot);
        }
    }
}
