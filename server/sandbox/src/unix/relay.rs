//! Runs inside the sandbox: offers each of the proxy's sockets on the sandbox's own loopback, then runs the command.

use std::ffi::OsString;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io, thread};

use super::proxy::{HTTP_SOCKET, splice};

pub const COMMAND: &str = "__relay";
pub const PROGRAM: &str = "/run/loopspec/relay";
pub const SOCKETS: &str = "/run/loopspec/sockets";

pub fn main(args: Vec<OsString>) -> io::Result<ExitCode> {
    let (program, arguments) = args.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    for socket in fs::read_dir(SOCKETS)?.flatten() {
        if let Some(port) = socket.file_name().to_str().and_then(|name| name.parse::<u16>().ok()) {
            forward(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, socket.path());
            // `localhost` may resolve to either, and a machine may have no IPv6.
            if let Ok(listener) = TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
                forward(listener, socket.path());
            }
        }
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = format!("http://{}", listener.local_addr()?);
    forward(listener, Path::new(SOCKETS).join(HTTP_SOCKET));
    let status = Command::new(program)
        .args(arguments)
        .envs(["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"].map(|name| (name, &address)))
        .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1")))
        .env("NODE_USE_ENV_PROXY", "1")
        .status()?;
    Ok(super::exit_code(status.code(), status.signal()).into())
}

fn forward(listener: TcpListener, socket: PathBuf) {
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let socket = socket.clone();
            thread::spawn(move || splice(UnixStream::connect(socket)?, client));
        }
    });
}
