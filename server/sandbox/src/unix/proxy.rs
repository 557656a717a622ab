//! The way out of a sandbox that has no network: unix sockets, behind which the allow-list is applied.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use url::{Position, Url};

use crate::Destination;

/// The socket of the HTTP proxy. The others are named after the loopback port that they lead to.
pub(crate) const HTTP_SOCKET: &str = "http";
const MAX_HEAD_BYTES: u64 = 64 * 1024;

impl Destination {
    fn admits(&self, host: &str, port: u16) -> bool {
        let allowed = self.host.to_ascii_lowercase();
        let host = host.to_ascii_lowercase();
        let is_host = allowed.strip_prefix('*').map_or(host == allowed, |suffix| host.ends_with(suffix));
        is_host && self.port.map_or(port == 80 || port == 443, |allowed| allowed == port)
    }

    pub(super) fn is_loopback(&self) -> bool {
        ["localhost", "127.0.0.1", "[::1]"].contains(&self.host.as_str())
    }

    fn loopback_port(&self) -> Option<u16> {
        if self.is_loopback() { self.port } else { None }
    }
}

/// Serves until it is dropped.
pub(crate) struct Proxy(Vec<Arc<UnixListener>>);

impl Proxy {
    pub fn start(allowed: &[Destination], sockets: &Path) -> io::Result<Self> {
        fs::remove_dir_all(sockets).ok();
        fs::create_dir_all(sockets)?;
        let folder = File::open(sockets)?;
        let mut proxy = Self(Vec::new());
        let list = allowed.to_vec();
        proxy.listen(&folder, HTTP_SOCKET, move |client| serve_http(client, &list))?;
        for destination in allowed.iter().cloned() {
            let Some(port) = destination.loopback_port().filter(|port| !sockets.join(port.to_string()).exists()) else {
                continue;
            };
            proxy
                .listen(&folder, &port.to_string(), move |client| splice(client, connect(&destination.host, port)?))?;
        }
        Ok(proxy)
    }

    fn listen(
        &mut self,
        folder: &File,
        name: &str,
        serve: impl Fn(UnixStream) -> io::Result<()> + Clone + Send + 'static,
    ) -> io::Result<()> {
        // A socket's path may be only 107 bytes long, and the folder's own can be longer.
        let listener = Arc::new(UnixListener::bind(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))?);
        self.0.push(Arc::clone(&listener));
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let serve = serve.clone();
                thread::Builder::new().spawn(move || serve(client)).ok();
            }
        });
        Ok(())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        for listener in &self.0 {
            rustix::net::shutdown(&**listener, rustix::net::Shutdown::Both).ok();
        }
    }
}

fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    TcpStream::connect((host.trim_matches(['[', ']']), port))
}

fn serve_http(mut client: UnixStream, allowed: &[Destination]) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?.take(MAX_HEAD_BYTES));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let (method, target) = request.method.zip(request.path).ok_or(io::ErrorKind::InvalidData)?;
    let is_tunnel = method == "CONNECT";
    let url = Url::parse(&if is_tunnel { format!("https://{target}") } else { target.to_owned() });
    let url = url.map_err(io::Error::other)?;
    let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or(io::ErrorKind::InvalidData)?;
    if !allowed.iter().any(|destination| destination.admits(host, port)) {
        return refuse(client, "403 Forbidden", &format!("{host}:{port} is not listed in guardrail.network"));
    }
    let mut server = match connect(host, port) {
        Ok(server) => server,
        Err(error) => return refuse(client, "502 Bad Gateway", &format!("cannot reach {host}:{port}: {error}")),
    };
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    } else {
        // Allow only one request on this connection, as the next might be for another host.
        let mut forwarded =
            format!("{method} {} HTTP/1.1\r\nConnection: close\r\n", &url[Position::BeforePath..]).into_bytes();
        let is_hop_header =
            |name: &str| name.eq_ignore_ascii_case("connection") || name.to_lowercase().starts_with("proxy-");
        for header in request.headers.iter().filter(|header| !is_hop_header(header.name)) {
            forwarded.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        server.write_all(&[&forwarded[..], b"\r\n"].concat())?;
    }
    server.write_all(reader.buffer())?;
    splice(client, server)
}

fn refuse(mut client: UnixStream, status: &str, why: &str) -> io::Result<()> {
    let body = format!("loopspec: {why}\n");
    write!(client, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
}

/// Copies both ways until both sides have finished.
pub(crate) fn splice(unix: UnixStream, tcp: TcpStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            io::copy(&mut &unix, &mut &tcp).ok();
            tcp.shutdown(Shutdown::Write)
        });
        io::copy(&mut &tcp, &mut &unix).ok();
        unix.shutdown(Shutdown::Write)
    })
}

#[cfg(test)]
mod tests {
    use super::Destination;

    #[test]
    fn an_entry_admits_only_what_it_names() {
        let entry = |host: &str, port| Destination { host: host.to_owned(), port };
        assert!(entry("API.example", None).admits("api.example", 443));
        assert!(!entry("api.example", None).admits("api.example", 22));
        assert!(!entry("api.example", None).admits("x.api.example", 443));
        assert!(!entry("api.example", Some(8443)).admits("api.example", 443));
        assert!(entry("*.example", None).admits("a.b.example", 80));
        assert!(!entry("*.example", None).admits("notexample", 80));
    }
}
