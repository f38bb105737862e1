//! The host's services for processes, files and HTTP, as a plugin uses them.

use crate::support::*;

/// Runs `body` as a tool that may do what the session may.
fn run(world: &World, body: &str) -> Run {
    let head = "inject = { 'tools', 'fs', 'exec', 'http' }, permissions = \
                { read = 'session', write = 'session', exec = 'session', net = { '127.0.0.1' } },";
    world.plugin("try", tool_plugin("try", head, body));
    world.tool("try", json!({}), &[])
}

#[test]
fn a_raw_process_carries_large_binary_frames_whole_with_stderr_apart() {
    let body = r#"
        local process = ctx.exec.spawn("echo starting >&2; cat", { raw = true, max_bytes = 100 })
        local bytes = {}
        for byte = 0, 255 do
            table.insert(bytes, string.char(byte))
        end
        local function payload(number)
            return string.rep(table.concat(bytes), 1000 + number) .. number
        end
        ctx.spawn(function()
            for number = 1, 24 do
                process.write(string.pack("<s4", payload(number)))
            end
            process.close_input()
        end)
        local unread, frames = "", 0
        for chunk in function() return process.read(60000) end do
            unread ..= chunk
            while #unread >= 4 and #unread >= 4 + string.unpack("<I4", unread) do
                local frame, after = string.unpack("<s4", unread)
                frames += 1
                assert(frame == payload(frames), "a frame was changed")
                unread = string.sub(unread, after)
            end
        end
        return `{frames} frames, {#unread} left, code {process.wait().code}, {process.read_stderr(60000)}`
    "#;
    has(run(&World::new(), body).ok(), "24 frames, 0 left, code 0, starting\n");
}

#[test]
fn a_raw_process_waits_for_its_reader_but_not_for_a_reader_of_stderr() {
    let body = r#"
        local line = "head -c 3000000 /dev/zero >&2; head -c 5000000 /dev/zero"
        local process = ctx.exec.spawn(line, { raw = true })
        local total = #process.read(60000)
        assert(process.wait(200) == nil, "it ended with its output unread")
        for chunk in function() return process.read(60000) end do
            total += #chunk
        end
        return `{total} bytes, code {process.wait().code}`
    "#;
    has(run(&World::new(), body).ok(), "5000000 bytes, code 0");
}

#[test]
fn a_process_that_is_not_raw_has_stderr_in_its_output() {
    let body = r#"
        local process = ctx.exec.spawn("echo out; echo err >&2", { merge = false })
        local output = ""
        for chunk in function() return process.read(60000) end do
            output ..= chunk
        end
        return `{output}{process.read_stderr(60000)}`
    "#;
    let world = World::new();
    has(run(&world, body).ok(), "out\nerr\nnil");
    run(&world, "ctx.exec.run('true', { raw = true })").fails(1, "`raw` is for exec.spawn");
}

#[test]
fn a_lock_taken_through_a_calls_ctx_ends_with_the_cancelled_call() {
    let world = World::new();
    let head = "inject = { 'tools', 'fs' }, permissions = { write = 'session' },";
    let hold = "call.ctx.fs.lock('lock') call.ctx.fs.write('held', '') ctx.sleep(600000)";
    world.plugin("hold", tool_plugin("hold", head, hold));
    let head =
        "inject = { 'tools', 'fs' }, permissions = { write = 'session', tools = { 'hold' } },";
    let body = r#"
        local cancel = ctx.spawn(function() ctx.tools.call("hold", {}) end)
        while not ctx.fs.stat("held") do
            ctx.sleep(1)
        end
        assert(not pcall(ctx.fs.lock, "lock", 0), "the lock was not held")
        cancel()
        ctx.fs.lock("lock", 20000)
        return "free"
    "#;
    world.plugin("try", tool_plugin("try", head, body));
    has(world.tool("try", json!({}), &[]).ok(), "free");
}
