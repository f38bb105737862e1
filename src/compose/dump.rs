//! `--dump-config`: the rows as TOML, each key with the layer that set it.

use super::composition::{Composition, RowSpec};

pub fn dump(composition: &Composition) -> String {
    let mut tables: Vec<String> = composition.rows.iter().map(row_table).collect();
    if !composition.servers.is_empty() {
        let mut table = String::from("[mcp]\n");
        for (name, (layer, spec)) in &composition.servers {
            let name = toml::Value::from(name.as_str());
            table += &format!("{name} = {}  # {layer}\n", spec.to_toml());
        }
        tables.push(table);
    }
    tables.join("\n")
}

fn row_table(spec: &RowSpec) -> String {
    let values = [
        ("plugin", Some(spec.path.as_str().into())),
        ("config", toml::Value::try_from(&spec.config).ok()),
        ("disabled", Some(spec.disabled.into())),
        ("required", Some(spec.required.into())),
        ("fallback", Some(spec.fallback.into())),
        ("memory_mb", toml::Value::try_from(spec.limits.memory_mb).ok()),
        ("cpu_ms", toml::Value::try_from(spec.limits.cpu_ms).ok()),
    ];
    let mut table = format!("[[row]]\nid = {}\n", toml::Value::from(&*spec.id));
    for (key, value) in values {
        if let (Some(value), Some(layer)) = (value, spec.set_by.get(key)) {
            table += &format!("{key} = {value}  # {layer}\n");
        }
    }
    if let Err(error) = &spec.location {
        table += &format!("# {}\n", error.to_string().replace('\n', "\n# "));
    }
    table
}
