//! Tells the lines of a git config that are known to be harmless from all others.
//!
//! It lists what is harmless, since git keeps gaining keys that run programs. It knows only the plain form that git
//! itself writes: a line in any other counts as unsafe, whatever git would make of it.

/// By section, in lower case. `.*` stands for any subsection.
const HARMLESS: [(&str, &str); 22] = [
    ("user", "name email useconfigonly"),
    ("remote.*", "url pushurl fetch push tagopt prune prunetags mirror promisor"),
    ("remote.*", "partialclonefilter gh-resolved"),
    ("remote", "pushdefault"),
    ("branch.*", "remote pushremote merge rebase description"),
    ("branch", "autosetupmerge autosetuprebase sort"),
    ("submodule.*", "url active branch"),
    ("submodule", "active"),
    ("core", "repositoryformatversion filemode bare logallrefupdates ignorecase symlinks"),
    ("core", "precomposeunicode autocrlf safecrlf eol quotepath whitespace abbrev longpaths"),
    ("core", "sparsecheckout sparsecheckoutcone"),
    ("extensions", "objectformat refstorage worktreeconfig relativeworktrees"),
    ("init", "defaultbranch"),
    ("pull", "rebase ff"),
    ("push", "default autosetupremote followtags"),
    ("fetch", "prune prunetags"),
    ("merge", "ff conflictstyle"),
    ("rebase", "autostash autosquash updaterefs"),
    ("commit", "gpgsign verbose"),
    ("gc", "auto autodetach"),
    ("maintenance", "auto autodetach"),
    ("advice", "detachedhead"),
];

/// Keys whose value is a remote's name or address.
const ADDRESSES: [&str; 5] = ["url", "pushurl", "remote", "pushremote", "pushdefault"];
const NETWORK_SCHEMES: [&str; 4] = ["https", "http", "ssh", "git"];

#[derive(PartialEq)]
pub struct Line<'a> {
    /// The header that it stands under, as written.
    header: &'a str,
    pub text: &'a str,
    pub is_harmless: bool,
}

impl Line<'_> {
    /// Such as `core.pager`.
    pub fn key(&self) -> String {
        let section = self.header.trim_matches(['[', ']']).replace(" \"", ".").replace('"', "");
        let name = self.text.split('=').next().unwrap_or_default().trim();
        let key = if section.is_empty() { name.to_owned() } else { format!("{section}.{name}") };
        key.chars().take(80).collect()
    }

    fn name(&self) -> String {
        self.text.split('=').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    pub fn value(&self) -> &str {
        self.text.split_once('=').map_or("", |(_, value)| value.trim())
    }
}

pub fn lines(config: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut header = "";
    let mut is_continued = false;
    for text in config.split_inclusive('\n') {
        let line = text.trim_matches([' ', '\t', '\r', '\n']);
        let continues = line.ends_with('\\');
        let is_plain =
            !is_continued && !continues && !line.chars().any(|it| it.is_control() && it != '\t');
        let is_harmless = if !is_plain {
            header = "";
            false
        } else if line.starts_with('[') {
            header = if section(line).is_some() { line } else { "" };
            !header.is_empty()
        } else {
            line.is_empty() || line.starts_with(['#', ';']) || is_harmless_entry(header, line)
        };
        lines.push(Line { header, text, is_harmless });
        is_continued = continues;
    }
    lines
}

/// The keys, other than harmless ones, that `new` adds, changes, moves or removes.
pub fn unsafe_changes(old: &str, new: &str) -> Vec<String> {
    let known = local_remotes(old);
    let mut added = local_remotes(new);
    added.retain(|line| !known.contains(line));
    if !added.is_empty() {
        return added.iter().take(10).map(Line::key).collect();
    }

    let old = unsafe_lines(old);
    let new = unsafe_lines(new);
    let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let old = &old[same_start..];
    let new = &new[same_start..];
    let pairs_from_end = old.iter().rev().zip(new.iter().rev());
    let same_end = pairs_from_end.take_while(|(old, new)| old == new).count();
    let changed = old[..old.len() - same_end].iter().chain(&new[..new.len() - same_end]);
    let mut keys: Vec<String> = changed.take(10).map(Line::key).collect();
    keys.dedup();
    keys
}

fn unsafe_lines(config: &str) -> Vec<Line<'_>> {
    lines(config).into_iter().filter(|line| !line.is_harmless).collect()
}

/// The lines that name a folder to push to. A push runs that folder's hooks, which a command could have written.
fn local_remotes(config: &str) -> Vec<Line<'_>> {
    let urls: Vec<String> = lines(config)
        .iter()
        .filter(|line| line.is_harmless && line.name() == "url" && !line.value().is_empty())
        .map(|line| line.header.to_owned())
        .collect();
    let is_local = |line: &Line<'_>| {
        let name = line.name();
        let value = line.value();
        // Git takes any other name for a path.
        let is_remote = value == "." || urls.contains(&format!("[remote \"{value}\"]"));
        let is_named = is_remote && !name.ends_with("url");
        let is_submodule = section(line.header).is_some_and(|it| it == "submodule.*");
        ADDRESSES.contains(&&*name) && !is_submodule && !is_named && !is_network_address(value)
    };
    lines(config).into_iter().filter(is_local).collect()
}

/// A URL, or ssh's `host:path`.
fn is_network_address(address: &str) -> bool {
    match address.split_once(':') {
        Some((scheme, rest)) if rest.starts_with("//") => NETWORK_SCHEMES.contains(&scheme),
        Some((host, _)) => host.chars().all(|it| it.is_ascii_alphanumeric() || "@.-_".contains(it)),
        None => false,
    }
}

/// A header's section, in the form that `HARMLESS` has it.
fn section(header: &str) -> Option<String> {
    let inside = header.strip_prefix('[')?.strip_suffix(']')?;
    let (name, suffix) = match inside.split_once(" \"") {
        Some((name, rest)) if !rest.strip_suffix('"')?.contains(['"', '\\']) => (name, ".*"),
        Some(_) => return None,
        None => (inside, ""),
    };
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric());
    is_name.then(|| name.to_ascii_lowercase() + suffix)
}

fn is_harmless_entry(header: &str, line: &str) -> bool {
    let Some(section) = section(header) else { return false };
    let (key, value) = line.split_once('=').unwrap_or((line, ""));
    let key = key.trim_matches([' ', '\t']).to_ascii_lowercase();
    let value = value.trim();
    let is_address = ADDRESSES.contains(&&*key);
    // `ext::` runs a command, a leading dash makes an option, and quotes could hide either.
    let is_suspect = value.contains("::")
        || value.starts_with("ext:")
        || value.starts_with('-')
        || value.contains(['"', '\\']);
    let is_listed = |(name, keys): &(&str, &str)| {
        *name == section && keys.split(' ').any(|listed| listed == key)
    };
    HARMLESS.iter().any(is_listed) && !(is_address && is_suspect)
}

#[cfg(test)]
mod tests {
    use super::unsafe_changes;

    const OLD: &str = "[core]\n\tbare = false\n\tpager = less \\\n -R\n[alias]\n\tname = !ls\n";

    #[test]
    fn harmless_keys_may_come_and_go_beside_others() {
        let new = OLD.replace("\tbare = false\n", "")
            + "[remote \"a.b\"]\n\turl = git@example.com:a/b\n[User]\n\tName = \"A; B\"\n";
        assert_eq!(unsafe_changes(OLD, &new), [""; 0]);
    }

    #[test]
    fn no_spelling_hides_an_unsafe_change() {
        let added = [
            "[core]\nhooksPath = x\n",
            "[core] fsmonitor = x\n",
            "[user][core]\npager = x\n",
            "[user]\n[alias \"\\\"\"]\nname = !x\n",
            "[user]\n# \\\n[alias]\nname = !x\n",
            "[user]\nname = a\r[core]\rpager = x\n",
            "[remote.a]\nuploadpack = x\n",
            "[remote \"a\"]\nurl = ext::sh\n",
            "[remote \"a\"]\nurl = ext:\":\"sh\n",
            "[remote \"a\"]\npushurl = /work/node_modules/r\n",
            "[remote \"a\"]\nurl = file:///work/r\n",
            "[remote \"a\"]\nurl = r #:\n",
            "[remote \"r\"]\nprune = true\n[branch \"main\"]\npushRemote = r\n",
            "[include]\npath = ../x\n",
        ];
        let changed = [
            OLD.replace("[alias]", "[user]"),
            OLD.replace("\\\n", "\\\n# ; x\n"),
            OLD.replace("\tname = !ls\n", ""),
        ];
        for new in added.map(|it| format!("{OLD}{it}")).iter().chain(&changed) {
            assert!(!unsafe_changes(OLD, new).is_empty(), "{new}");
        }
    }
}
