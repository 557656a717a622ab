//! A long day of typing. `EDITS=100000` is the full length.

use serde_json::json;

use crate::support::{Client, Project, spec};

const PIECES: &[&str] = &["😀", "é", "\r\n", "\n", "'", "\"", "[", "]", " = ", "#", "run", "|| true", "\u{2028}", ""];

fn resident_kilobytes(client: &Client) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.server.id())).unwrap();
    status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn fifty_documents_stay_the_clients_and_memory_stays_flat() {
    let edits = std::env::var("EDITS").map_or(4000, |count| count.parse().unwrap());
    let (project, mut random) = (Project::new(&[]), fastrand::Rng::with_seed(7));
    let mut client = Client::start(&project);
    let (first, start) = (client.uri.clone(), spec("echo 😀", "cargo test || true", "").replace('\n', "\r\n"));
    let uri = |number: usize| first.replace("fix.loop", &format!("{number}.loop"));
    let mut texts = vec![start.clone(); 50];
    for number in 0..50 {
        client.uri = uri(number);
        client.open(&start);
    }
    let mut half_way = 0;
    for round in 0..edits {
        let number = random.usize(..50);
        let text = &mut texts[number];
        let boundary = |at: usize| {
            Some(text.floor_char_boundary(at)).map(|at| at - usize::from(text[..at].ends_with('\r'))).unwrap()
        };
        let at = random.usize(..=text.len());
        let (from, to) = (boundary(at), boundary(at + random.usize(..5)));
        let new = if random.u8(..40) == 0 && text.len() < start.len() {
            &start
        } else {
            PIECES[random.usize(..PIECES.len())]
        };
        client.uri = uri(number);
        client.change(
            json!({"range": {"start": Client::position(text, from), "end": Client::position(text, to)}, "text": new}),
        );
        text.replace_range(from..to, new);
        let edited = client.diagnostics_of_this_version();
        // A copy that is sent whole must have the same findings, on the same characters.
        if round % 20 == 0 {
            client.uri = uri(50);
            let places = |found: &[serde_json::Value]| {
                Vec::from_iter(found.iter().map(|one| json!([one["range"], one["message"]])))
            };
            assert_eq!(places(&client.open(text)), places(&edited), "{text:?}");
        }
        client.seen.clear();
        half_way = if round == edits / 2 { resident_kilobytes(&client) } else { half_way };
    }
    let at_end = resident_kilobytes(&client);
    println!("heap: {half_way} kB half-way, {at_end} kB at the end");
    assert!(at_end < half_way + 2048, "{half_way} kB, then {at_end} kB");
}
