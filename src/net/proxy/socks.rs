//! The messages of SOCKS 5 (RFC 1928), as a server to commands and as a client of the user's proxy.

use std::{io, net::IpAddr};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::Target;

pub const VERSION: u8 = 5;
const NO_LOGIN: u8 = 0;
const PASSWORD_LOGIN: u8 = 2;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

#[derive(Clone, Copy)]
pub enum Status {
    Connected = 0,
    NotAllowed = 2,
    Unreachable = 4,
    Unsupported = 7,
}

async fn read_array<const N: usize>(stream: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Bytes that follow their count.
async fn read_counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

fn counted(text: &str) -> io::Result<Vec<u8>> {
    let count = u8::try_from(text.len()).map_err(io::Error::other)?;
    Ok([&[count], text.as_bytes()].concat())
}

async fn read_address(stream: &mut TcpStream, kind: u8) -> io::Result<(String, u16)> {
    let host = match kind {
        IPV4 => IpAddr::from(read_array::<4>(stream).await?).to_string(),
        IPV6 => IpAddr::from(read_array::<16>(stream).await?).to_string(),
        NAME => String::from_utf8_lossy(&read_counted(stream).await?).into_owned(),
        _ => return Err(io::Error::other("an unknown kind of SOCKS address")),
    };
    Ok((host, stream.read_u16().await?))
}

/// Greets a client, and reads the host and port that it asks for. `reply` has to follow.
pub async fn accept(client: &mut TcpStream) -> io::Result<(String, u16)> {
    let _version = client.read_u8().await?;
    let _logins = read_counted(client).await?;
    client.write_all(&[VERSION, NO_LOGIN]).await?;
    let [_version, command, _reserved, kind] = read_array(client).await?;
    let address = read_address(client, kind).await?;
    if command != CONNECT {
        reply(client, Status::Unsupported).await?;
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok(address)
}

pub async fn reply(client: &mut TcpStream, status: Status) -> io::Result<()> {
    client.write_all(&[VERSION, status as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

/// Has a SOCKS server connect the stream to the target. `login` is a user and a password.
pub async fn request(
    server: &mut TcpStream,
    target: &Target,
    login: Option<(&str, &str)>,
) -> io::Result<()> {
    let greeting: &[u8] = match login {
        Some(_) => &[VERSION, 2, NO_LOGIN, PASSWORD_LOGIN],
        None => &[VERSION, 1, NO_LOGIN],
    };
    server.write_all(greeting).await?;
    let is_accepted = match (read_array(server).await?, login) {
        ([VERSION, NO_LOGIN], _) => true,
        ([VERSION, PASSWORD_LOGIN], Some((user, password))) => {
            server.write_all(&[vec![1], counted(user)?, counted(password)?].concat()).await?;
            matches!(read_array(server).await?, [_, 0])
        }
        _ => false,
    };
    if !is_accepted {
        return Err(io::Error::other("it refused the login"));
    }
    let address = match &target.host {
        url::Host::Domain(name) => [vec![NAME], counted(name)?].concat(),
        url::Host::Ipv4(address) => [&[IPV4], address.octets().as_slice()].concat(),
        url::Host::Ipv6(address) => [&[IPV6], address.octets().as_slice()].concat(),
    };
    let port = target.port.to_be_bytes();
    server.write_all(&[&[VERSION, CONNECT, 0], address.as_slice(), &port].concat()).await?;
    let [_version, status, _reserved, kind] = read_array(server).await?;
    if status != Status::Connected as u8 {
        return Err(io::Error::other(format!("it answered with SOCKS error {status}")));
    }
    read_address(server, kind).await.map(drop)
}
