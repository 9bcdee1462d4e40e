//! The files that `--json` and `--junit` ask for. An earlier run's must never be taken for this one's.

use anyhow::{Result, anyhow};

use super::{RunOptions, RunResults, json, junit};
use crate::support::saving::{discard, is_same_destination, is_standard_output, write_atomically};

/// Writes the files. The second is written even if the first fails.
pub type Export<'a> = &'a mut dyn FnMut(&RunResults) -> Result<()>;

/// Removes the old files first, since `run` may be killed; a listing has no results, and leaves them alone. If `run`
/// fails before it has results, the JUnit file says why.
pub fn with_exports<T>(options: &RunOptions, only_lists: bool, run: impl FnOnce(Export) -> Result<T>) -> Result<T> {
    let [json, mut junit] = [&options.json, &options.junit].map(|path| path.as_deref().filter(|_| !only_lists));
    // A path that cannot be written shows again when the results go there.
    json.iter().chain(&junit).for_each(|path| drop(discard(path)));
    let result = match json.zip(junit).is_some_and(|(json, junit)| is_same_destination(json, junit)) {
        true => Err(anyhow!("--json and --junit name the same file, and one would be lost")),
        false => run(&mut |results| {
            let json = json.map_or(Ok(()), |path| write_atomically(path, json::render(results)?));
            json.and(junit.take().map_or(Ok(()), |path| write_atomically(path, junit::render(results)?)))
        }),
    };
    if let (Err(error), Some(path)) = (&result, junit.filter(|path| !is_standard_output(path))) {
        // The first error is the one to report.
        let _ = junit::render_error(error).and_then(|xml| write_atomically(path, xml));
    }
    result
}
