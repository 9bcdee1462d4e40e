//! The cases and the recordings that a command is about, and the answers that follow from them.

use std::{cell::OnceCell, path::Path};

use anyhow::{Result, ensure};
use clap::Args;
use serde::Deserialize;

use crate::{
    analysis::{
        grid::Grid,
        look_up::{Answerer, Book, Topic},
    },
    built_in,
    case::{Catalogue, Listing},
    flags::{self, Folders},
    recording::{Recording, Store},
    support::{files::show_path, project::Project},
};

#[derive(Args, Default)]
pub struct Sources {
    #[command(flatten)]
    pub folders: Folders,
    /// Take pending results as if they had been accepted
    #[arg(long)]
    pub pending: bool,
}

impl Sources {
    /// For a suggested command, which must read the same recordings.
    pub fn as_flags(&self) -> String {
        let folders = flags::with_path("--snapshots", &self.folders.snapshots.folder)
            + &flags::with_path("--cases", &self.folders.cases);
        folders + if self.pending { " --pending" } else { "" }
    }

    /// Fails if it holds no recording.
    pub fn store(&self, project: &Project) -> Result<Store> {
        let store = self.open(project);
        ensure!(
            !store.ids()?.is_empty(),
            "nothing is recorded in {}; `cl-errata run` and then `cl-errata accept` make a recording",
            show_path(&store.root)
        );
        Ok(store)
    }

    fn open(&self, project: &Project) -> Store {
        let store = self.folders.store(project);
        if self.pending { store.including_pending() } else { store }
    }

    /// They are never freed: the process ends with the command, and freeing would only delay that.
    pub fn load(&self, project: &Project) -> Result<(&'static Catalogue, &'static [Recording])> {
        let catalogue: &Catalogue = Box::leak(self.folders.catalogue(project)?.into());
        Ok((catalogue, self.open(project).recordings(catalogue)?.leak()))
    }

    pub fn answers<'a>(&'a self, project: &'a Project) -> Result<Answers<'a>> {
        let is_own = !self.as_flags().is_empty() || project.checkout.is_none() && self.open(project).root.exists();
        let book = if is_own { None } else { built_in::book(project) };
        Ok(Answers { sources: self, project, book, answerer: OnceCell::new() })
    }
}

pub struct Answers<'a> {
    sources: &'a Sources,
    project: &'a Project,
    book: Option<Book<'static>>,
    answerer: OnceCell<&'static Answerer<'static>>,
}

impl Answers<'_> {
    /// `T` is the type that the topic names.
    pub fn to<T: Deserialize<'static>>(&self, topic: Topic) -> Result<T> {
        let bytes = match (self.book.as_ref().and_then(|book| book.answer(&topic)), self.answerer.get()) {
            (Some(bytes), _) => bytes,
            (None, Some(answerer)) => answerer.answer(&topic)?,
            (None, None) => {
                let (catalogue, recordings) = self.sources.load(self.project)?;
                let grid = Box::leak(Grid::new(catalogue, recordings).into());
                self.answerer.get_or_init(|| Box::leak(Answerer::new(grid).into())).answer(&topic)?
            }
        };
        Ok(postcard::from_bytes(bytes.leak())?)
    }
}

/// Of the catalogue, or of the user's folder. Unlike other answers, they need no recording.
pub fn listings(project: &Project, own_folder: Option<&Path>) -> Result<Vec<Listing<'static>>> {
    let book = if own_folder.is_some() { None } else { built_in::book(project) };
    Ok(match book.and_then(|book| book.answer(&Topic::Cases)) {
        Some(bytes) => postcard::from_bytes(bytes.leak())?,
        None => Box::leak(Box::new(Catalogue::load(project, own_folder)?)).cases().map(Listing::of).collect(),
    })
}
