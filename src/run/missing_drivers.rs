//! Which of the drivers that gave no device should have given one.

use anyhow::Result;
use itertools::Itertools;

use crate::{
    pool::{AbsentDriver, Survey},
    recording::Store,
};

/// Those that the run was meant to test, and that are broken or have had a device in a recording of `stores`.
pub fn missing<'a>(survey: &'a Survey, selectors: &[String], stores: [&Store; 2]) -> Result<Vec<&'a AbsentDriver>> {
    let is_present = |id: &str| survey.devices.iter().any(|device| device.id == id);
    let mut gone = Vec::new();
    for store in stores.iter().filter(|_| !survey.absent.is_empty()) {
        gone.extend(store.devices()?.into_iter().filter(|(_, device, _)| !is_present(&device.id())));
    }
    let is_missing = |driver: &&AbsentDriver| {
        let library = driver.source.as_ref().map(|source| source.file_name());
        let had = gone.iter().filter(|(_, device, recorded)| {
            library.is_some() && recorded.as_deref() == library || driver.platform.as_ref() == Some(&device.platform)
        });
        let had = had.map(|(_, device, _)| device).collect_vec();
        let selects = |selector: &String| {
            let is_named = library.is_some_and(|name| name.to_lowercase().contains(&selector.to_lowercase()));
            !is_present(selector) && (is_named || had.iter().any(|device| device.matches(selector)))
        };
        (selectors.is_empty() || selectors.iter().any(selects)) && (driver.is_broken || !had.is_empty())
    };
    Ok(survey.absent.iter().filter(is_missing).collect())
}
