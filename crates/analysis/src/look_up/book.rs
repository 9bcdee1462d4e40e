//! Every answer for one state of a project's files.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec};
use serde::{Deserialize, Serialize};

use super::{Answerer, Topic};
use crate::{
    case::Catalogue,
    codes::Returner,
    grid::Grid,
    recording::Store,
    spec::Code,
    support::{project::Project, threads::in_parallel},
};

/// It stands for every code that no rule has and no driver gave.
pub(super) const UNSEEN: Code = Code(i32::MIN);
const COMPRESSION_LEVEL: u8 = 1;

/// It is written and read by one build, so its format needs no version.
#[derive(Serialize, Deserialize)]
pub struct Book<'a> {
    /// The [stamp](Project::stamp) of the files.
    pub stamp: u64,
    #[serde(borrow)]
    answers: BTreeMap<Topic, &'a [u8]>,
}

impl<'a> Book<'a> {
    pub fn write(project: &Project) -> Result<Vec<u8>> {
        let (stamp, catalogue) = (project.stamp()?, Catalogue::load(project, None)?);
        let recordings = Store::of_project(project).recordings(&catalogue)?;
        let grid = Grid::new(&catalogue, &recordings);
        let answerer = Answerer::new(&grid);
        let topics = answerer.topics();
        let compressed = |topic: &Topic| answerer.answer(topic).map(|bytes| compress_to_vec(&bytes, COMPRESSION_LEVEL));
        let answers: Vec<_> = in_parallel(&topics, compressed).into_iter().try_collect()?;
        Ok(postcard::to_stdvec(&Book {
            stamp,
            answers: topics.into_iter().zip(answers.iter().map(Vec::as_slice)).collect(),
        })?)
    }

    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    pub fn answer(&self, topic: &Topic) -> Option<Vec<u8>> {
        let stand_in = || {
            let Topic::Code(code, _) = topic else { return None };
            [*code, UNSEEN].into_iter().find_map(|code| self.answers.get(&Topic::Code(code, Returner::Another)))
        };
        decompress_to_vec(self.answers.get(topic).or_else(stand_in)?).ok()
    }
}
