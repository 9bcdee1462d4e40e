//! A driver's answers that never change. They are read in most calls, and so with no lock.

use std::{borrow::Cow, sync::OnceLock};

/// A query's name, and the device that it is about, or 0.
type Question = (usize, usize);
type Answer = Option<Box<[u8]>>;

/// Of the first `N` questions. Any others are asked each time.
pub struct Answers<const N: usize>([OnceLock<(Question, Answer)>; N]);

impl<const N: usize> Default for Answers<N> {
    fn default() -> Self {
        Self([const { OnceLock::new() }; N])
    }
}

impl<const N: usize> Answers<N> {
    #[inline]
    pub fn to(&self, question: Question, ask: impl FnOnce() -> Option<Vec<u8>>) -> Option<Cow<'_, [u8]>> {
        let mut places = (0..N).map(|step| &self.0[question.0.wrapping_add(step) % N]);
        let place = places.find(|place| place.get().is_none_or(|(known, _)| *known == question));
        match place.and_then(OnceLock::get).filter(|(known, _)| *known == question) {
            Some((_, answer)) => answer.as_deref().map(Cow::Borrowed),
            None => {
                let answer = ask();
                place.map(|place| place.set((question, answer.as_deref().map(Box::from))));
                answer.map(Cow::Owned)
            }
        }
    }
}

#[test]
fn each_question_gets_its_own_answer_even_if_there_is_no_room_for_it() {
    let (answers, mut asked) = (Answers::<2>::default(), Vec::new());
    for name in [0, 2, 4, 0, 2, 4] {
        let ask = || {
            asked.push(name);
            Some(vec![name as u8])
        };
        assert_eq!(*answers.to((name, 0), ask).unwrap(), [name as u8]);
    }
    assert_eq!(asked, [0, 2, 4, 4]);
}
