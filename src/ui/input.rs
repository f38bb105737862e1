//! Lines from stdin, read without holding up the thread.

pub(super) async fn read_line() -> Option<String> {
    let read = || {
        let mut line = Vec::new();
        let length =
            std::io::BufRead::read_until(&mut std::io::stdin().lock(), b'\n', &mut line).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    };
    tokio::task::spawn_blocking(read).await.ok()?
}
