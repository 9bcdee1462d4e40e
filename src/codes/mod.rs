//! Error codes for people and for bindings: what each means, and what drivers were seen to do with it.

mod explain;
mod export;
mod sightings;

pub use explain::explain;
pub use export::{Language, export};
