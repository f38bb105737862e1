//! Compiles check.cpp against the headers of the Luau that the crate `luau-analyze` builds.

use std::{env, error::Error, path::PathBuf, process::Command};

const LIBRARIES: [&str; 6] = ["Common", "Ast", "Compiler", "VM", "Config", "Analysis"];

/// The crate does not tell dependents where its sources are, so Cargo is asked.
fn luau_sources() -> Result<PathBuf, Box<dyn Error>> {
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--locked", "--offline", "--filter-platform"])
        .arg(env::var("TARGET")?)
        .output()?;
    let metadata = String::from_utf8(output.stdout)?;
    let manifest = metadata
        .split('"')
        .find(|text| text.contains("luau-analyze") && text.ends_with("Cargo.toml"))
        .ok_or_else(|| {
            let reason = String::from_utf8_lossy(&output.stderr);
            format!("`cargo metadata` does not list luau-analyze: {reason}")
        })?;
    Ok(PathBuf::from(manifest).with_file_name("luau"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let luau = luau_sources()?;
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .warnings(false)
        .includes(LIBRARIES.map(|library| luau.join(library).join("include")))
        .file("check.cpp")
        .compile("check");
    println!("cargo:rerun-if-changed=check.cpp");
    Ok(())
}
