//! A file server on loopback. It also plays the user's proxy, and then answers for every host itself.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

pub struct Site {
    pub port: u16,
    heard: Arc<Mutex<String>>,
}

impl Site {
    pub fn serve(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let heard = site.heard.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let folder = folder.clone();
                let heard = heard.clone();
                std::thread::spawn(move || answer(&stream, &folder, &heard));
            }
        });
        site
    }

    /// The heads of all requests so far.
    pub fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }
}

fn take(reader: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Returns the host name that the client asked for.
fn accept_socks(reader: &mut impl Read, mut stream: &TcpStream) -> io::Result<String> {
    take(reader, 3)?;
    stream.write_all(&[5, 0])?;
    let length = take(reader, 5)?[4];
    let host = take(reader, length.into())?;
    take(reader, 2)?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8_lossy(&host).into_owned())
}

fn answer(mut stream: &TcpStream, folder: &Path, heard: &Mutex<String>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    if reader.fill_buf()?.first() == Some(&5) {
        let host = accept_socks(&mut reader, stream)?;
        heard.lock().unwrap().push_str(&format!("SOCKS {host}\n"));
    }
    let head = loop {
        let lines = (&mut reader).lines().map_while(Result::ok);
        let head: String = lines.take_while(|it| !it.is_empty()).map(|it| it + "\n").collect();
        heard.lock().unwrap().push_str(&head);
        if !head.starts_with("CONNECT") {
            break head;
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    };
    let address = head.split(' ').nth(1).unwrap_or_default();
    let url = url::Url::parse("http://site.invalid").unwrap().join(address).unwrap();
    let (status, body) = match std::fs::read(folder.join(url.path().trim_matches('/'))) {
        Ok(body) => (200, body),
        Err(_) => (404, Vec::new()),
    };
    let headers = format!("content-type: text/html\r\ncontent-length: {}", body.len());
    write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n")?;
    stream.write_all(&body)
}
