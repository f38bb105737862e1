//! Embeds the shipped files, with Lua compiled to bytecode: compiling it at each start would triple start-up.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

const FOLDERS: [&str; 4] = ["bundles", "examples", "lua", "web"];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut files = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        gather(Path::new(folder), &mut files)?;
    }
    files.sort();

    let mut table = String::from("&[\n");
    for (index, name) in files.iter().enumerate() {
        let is_code = name.ends_with(".luau") && !name.ends_with(".d.luau") && !name.starts_with("examples/");
        // A file that does not compile is embedded without bytecode, so that loading it reports the line.
        let compiled = is_code.then(|| mlua::chunk::Compiler::new().compile(fs::read(name).ok()?).ok());
        let bytecode = out.join(format!("{index}.bytecode"));
        fs::write(&bytecode, compiled.flatten().unwrap_or_default())?;
        let source = fs::canonicalize(name)?;
        writeln!(
            table,
            "File {{ path: {name:?}, text: include_bytes!({source:?}), bytecode: include_bytes!({bytecode:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("shipped.rs"), table + "]")?)
}

fn gather(folder: &Path, files: &mut Vec<String>) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.to_string_lossy().into_owned();
        if path.is_dir() {
            if !path.ends_with("fixtures") {
                gather(&path, files)?;
            }
        } else if !(name.ends_with(".test.luau") && name.starts_with("bundles/")) {
            files.push(name);
        }
    }
    Ok(())
}
