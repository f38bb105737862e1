//! Real package managers in each sandbox, as an ordinary user, against registries that the test serves.

use crate::support::*;

/// Makes a package called `word` for each tool, and a repository.
const REGISTRIES: &str = r#"
mkdir -p ../site/simple ../site/index/wo/rd; site=$PWD/../site; cd ../outside

mkdir word-1.0.dist-info; echo 'print("from pip")' > word.py
printf 'Metadata-Version: 2.1\nName: word\nVersion: 1.0\n' > word-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > word-1.0.dist-info/WHEEL
touch word-1.0.dist-info/RECORD
python3 -m zipfile -c $site/word-1.0-py3-none-any.whl word.py word-1.0.dist-info
echo '<!DOCTYPE html><a href="http://files.invalid/word-1.0-py3-none-any.whl">word</a>' > $site/simple/word

mkdir package; echo 'console.log("from npm")' > package/index.js
echo '{"name": "word", "version": "1.0.0"}' > package/package.json
tar czf $site/word.tgz package
echo '{"name": "word", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
  {"name": "word", "version": "1.0.0", "dist": {"tarball": "http://npm.invalid/word.tgz"}}}}' > $site/word

mkdir -p word-1.0.0/src; echo 'pub const WORD: &str = "from cargo";' > word-1.0.0/src/lib.rs
printf '[package]\nname = "word"\nversion = "1.0.0"\nedition = "2021"\n' > word-1.0.0/Cargo.toml
tar czf $site/word.crate word-1.0.0
echo '{"dl": "http://crates.invalid/{crate}.crate"}' > $site/index/config.json
printf '{"name": "word", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%s"}\n' \
  $(sha256sum < $site/word.crate | cut -c 1-64) > $site/index/wo/rd/word

git init -q repo; echo 'from git' > repo/word; git -C repo add word; git -C repo commit -qm word
git clone -q --bare repo $site/repo.git; git -C $site/repo.git update-server-info
"#;

/// Runs the line with and without namespaces, which must both print `printed` and ask for `hosts`.
fn installs(line: &str, printed: &str, hosts: &[&str], prepare: impl Fn(&mut World)) {
    for lacks_namespaces in [false, true] {
        let (asked, result) = install(line, |world| {
            if lacks_namespaces {
                world.lacks_namespaces = true;
                world.config("[sandbox]\nbasic = true");
            }
            prepare(world);
        });
        has(result, printed);
        assert_eq!(asked, hosts);
    }
}

/// Runs the line as the model's, says yes to each question, and returns the hosts and the result.
fn install(line: &str, prepare: impl FnOnce(&mut World)) -> (Vec<String>, String) {
    let model = Model::new([bash(&format!("test $UID != 0 && {{ {line}; }}")), say("Done.")]);
    let mut world = World::unprivileged();
    world.connect(&model);
    world.sh(REGISTRIES);
    let site = Site::serve(world.root.join("site"));
    world.set("ALL_PROXY", &format!("http://127.0.0.1:{}", site.port));
    prepare(&mut world);
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let turn = sdk.prompt(&session, "install it");
    let mut hosts = Vec::new();
    loop {
        let message = sdk.wait(|it| it["method"] == "approval" || it["id"] == turn);
        let Some(approval) = message.get("params") else { break };
        let title = approval["title"].as_str().unwrap();
        hosts.push(title.split_once("connect to ").unwrap().1.split('?').next().unwrap().into());
        sdk.call("approval/answer", json!({ "id": approval["id"], "answer": "once" }));
    }
    (hosts, model.results().remove(0))
}

#[test]
fn pip_installs_into_a_venv_with_one_question_for_each_host() {
    let line = "python3 -m venv venv && venv/bin/pip install -q --disable-pip-version-check \
        --index-url http://pypi.invalid/simple --trusted-host pypi.invalid \
        --trusted-host files.invalid word && venv/bin/python -m word";
    let python = Toolchain::find("python3 -c 'import sys; print(sys.base_prefix)'");
    installs(line, "from pip", &["pypi.invalid", "files.invalid"], |world| {
        python.offer(world);
        world.set("PIP_CONFIG_FILE", "/dev/null");
    });
}

#[test]
fn npm_installs_with_one_question() {
    let line = "npm install --cache .cache --globalconfig /dev/null --registry http://npm.invalid \
        --no-audit --no-update-notifier word && node -e 'require(\"word\")'";
    let node = Toolchain::find("node -p 'path.join(process.execPath, \"../..\")'");
    installs(line, "from npm", &["npm.invalid"], |world| {
        node.offer(world);
        world.write("package.json", "{}");
    });
}

#[test]
fn cargo_adds_and_builds_with_one_question() {
    let line = "export CARGO_HOME=$PWD/.home; cargo add --registry own word && cargo run -q";
    let rust = Toolchain::find("rustc --print sysroot");
    installs(line, "from cargo", &["crates.invalid"], |world| {
        rust.offer(world);
        world.set("CARGO_REGISTRIES_OWN_INDEX", "sparse+http://crates.invalid/index/");
        world.write("Cargo.toml", "[package]\nname = 'it'\nedition = '2021'\n[workspace]\n");
        world.write("src/main.rs", "fn main() { println!(\"{}\", word::WORD) }");
    });
}

#[test]
fn git_clones_with_one_question() {
    installs(
        "git clone -q http://git.invalid/repo.git && cat repo/word",
        "from git",
        &["git.invalid"],
        |world| {
            world.set("GIT_CONFIG_NOSYSTEM", "1");
        },
    );
}
