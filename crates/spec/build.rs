//! Compiles the tables in `registry/`, so that no process spends time on reading them.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=registry");
    let table = |name: &str, row: fn(&[&str]) -> String| {
        let text = fs::read_to_string(format!("registry/{name}.txt"))?;
        let rows = text.lines().filter(|line| !line.starts_with('#'));
        let rows: Vec<_> = rows.map(|line| row(&line.split_whitespace().collect::<Vec<_>>())).collect();
        fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join(name), format!("[{}]", rows.join(",")))
    };
    table("constants", |row| format!("({:?}, {})", row[0], row[1]))?;
    table("extensions", |row| format!("{:?}", row[0]))?;
    table("codes", |row| {
        format!(
            "Registered {{ value: {}, name: {:?}, owner: {:?}, extension: {:?} }}",
            row[0],
            row[1],
            row[2],
            row.get(3)
        )
    })
}
