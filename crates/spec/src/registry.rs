//! What the Khronos registry assigns. The tables are in `registry/`.

pub static CONSTANTS: &[(&str, i128)] = &include!(concat!(env!("OUT_DIR"), "/constants"));
pub static REGISTERED: &[Registered] = &include!(concat!(env!("OUT_DIR"), "/codes"));
pub static EXTENSIONS: &[&str] = &include!(concat!(env!("OUT_DIR"), "/extensions"));

/// A code.
#[derive(PartialEq)]
pub struct Registered {
    pub value: i32,
    pub name: &'static str,
    pub owner: &'static str,
    /// The extension that defines it, if one does.
    pub extension: Option<&'static str>,
}
