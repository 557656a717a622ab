//! Only allowed hosts can be reached. Every server here is the test's own, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::Project;

fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).count();
            client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nreached\n").ok();
        }
    });
    port
}

#[test]
fn a_listed_port_is_reached_directly_and_by_proxy_and_no_other_is() {
    let (project, allowed, other) = (Project::counter(), serve(), serve());
    let agent = format!(
        "for port in {allowed} {other}; do for route in '' --noproxy= '--noproxy= --proxytunnel'; do
           curl -sf ${{route/=/ none}} http://127.0.0.1:$port/ || echo refused
         done; done"
    );
    assert_eq!(project.attempt(&agent, "false", "").agent_log(1), "refused\n".repeat(6));
    let listed = project.attempt(&agent, "false", &format!("guardrail.network = ['127.0.0.1:{allowed}']"));
    assert_eq!(listed.agent_log(1), "reached\n".repeat(3) + &"refused\n".repeat(3));
}

#[test]
fn setup_has_the_whole_network() {
    let setup = format!("workspace.setup = 'curl -sf http://127.0.0.1:{}/ > fetched'", serve());
    assert_eq!(Project::counter().attempt("cat fetched", "false", &setup).agent_log(1), "reached\n");
}
