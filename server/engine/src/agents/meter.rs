//! Counts one call's spend as it happens. No event, however odd, can lower the count of tokens.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use loopspec_spec::format::{Agent, Output};
use loopspec_spec::prices::{Tokens, list_price};
use serde_json::Value;

use super::{ApiError, jsonl, preset};
use crate::record::Spend;
use crate::untrusted;

const MAX_LINE_BYTES: usize = 8 * 1024 * 1024;
const MAX_LOG_FILES: usize = 2000;

#[derive(Clone, Default)]
struct Request {
    model: Option<String>,
    tokens: Tokens,
    cost: Option<f64>,
}

/// What the requests add up to.
#[derive(Default)]
struct Sum {
    tokens: Tokens,
    cost: f64,
    unpriced_requests: usize,
}

/// What the agent reported for the whole call, as it ended.
#[derive(Default)]
struct ReportedTotal {
    tokens: Tokens,
    cost: Option<f64>,
}

#[derive(Default)]
struct LogFile {
    bytes_read: u64,
    lines: Lines,
}

pub struct Meter<'a> {
    agent: &'a Agent,
    requests: HashMap<String, Request>,
    sum: Sum,
    reported: ReportedTotal,
    stdout: Lines,
    logs: HashMap<PathBuf, LogFile>,
    /// The model of requests that do not name their own.
    pub(super) model: Option<String>,
    /// The id of the request whose reply is being streamed.
    pub(super) streaming_request: String,
    pub lacks_tokens: bool,
    /// Some usage could not be read, so the real spend may be higher.
    pub has_gaps: bool,
    /// What the agent has done or said, and nobody has taken yet.
    pub actions: Vec<String>,
    pub api_error: Option<ApiError>,
    /// When a limit ends, in Unix seconds.
    pub resumes_at: Option<f64>,
    /// The agent would only sleep or retry from here on.
    pub is_futile: bool,
    /// It ended at the budget that it was given.
    pub has_stopped_itself: bool,
}

/// Splits a stream into JSON events. Any other line is passed over.
#[derive(Default)]
struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    fn push(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished.len() < MAX_LINE_BYTES {
                self.unfinished.extend(piece);
            }
            if piece.ends_with(b"\n") {
                events.extend(parse(&self.unfinished));
                self.unfinished.clear();
            }
        }
        events
    }
}

/// The event on a line. A line that mentions usage and cannot be read gives `Null`.
fn parse(line: &[u8]) -> Option<Value> {
    let parse_from = |at: usize| serde_json::from_slice::<Value>(&line[at..]).ok();
    let is_object = line.trim_ascii_start().starts_with(b"{");
    if is_object && let Some(event) = parse_from(0) {
        return Some(event);
    }
    // If a line was cut short, a whole event may follow on the same line.
    let openings: &[&str] = if is_object { &["{\"usage\"", "{\"type\""] } else { &["{\"usage\""] };
    let starts = openings.iter().flat_map(|opening| line.find_iter(opening));
    if let Some(event) = starts.filter(|at| *at > 0).take(8).find_map(parse_from) {
        return Some(event);
    }
    (is_object && line.contains_str("\"usage\"")).then_some(Value::Null)
}

impl<'a> Meter<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        Self {
            agent,
            requests: HashMap::new(),
            sum: Sum::default(),
            reported: ReportedTotal::default(),
            stdout: Lines::default(),
            logs: HashMap::new(),
            model: agent.model.text().map(str::to_owned),
            streaming_request: String::new(),
            lacks_tokens: false,
            has_gaps: false,
            actions: Vec::new(),
            api_error: None,
            resumes_at: None,
            is_futile: false,
            has_stopped_itself: false,
        }
    }

    pub fn read_stdout(&mut self, bytes: &[u8]) {
        if self.agent.dialect() == Output::Text {
            return;
        }
        for event in self.stdout.push(bytes) {
            self.read(&event);
        }
    }

    /// Takes in what has been added to the logs in a preset's private `home`.
    pub fn read_logs(&mut self, home: &Path) {
        let Some(preset) = preset(self.agent.dialect()) else { return };
        let walk = ignore::WalkBuilder::new(home.join(preset.logs)).standard_filters(false).max_depth(Some(6)).build();
        for entry in walk.flatten().take(MAX_LOG_FILES) {
            if entry.path().extension().is_none_or(|extension| extension != "jsonl") {
                continue;
            }
            let Ok(path) = entry.path().strip_prefix(home) else { continue };
            let Ok(mut file) = untrusted::open_beneath(home, path) else { continue };
            let log = self.logs.entry(entry.into_path()).or_default();
            let mut added = Vec::new();
            if file.seek(SeekFrom::Start(log.bytes_read)).is_ok() {
                file.take(MAX_LINE_BYTES as u64).read_to_end(&mut added).ok();
            }
            log.bytes_read += added.len() as u64;
            for event in log.lines.push(&added) {
                self.read(&event);
            }
        }
    }

    fn read(&mut self, event: &Value) {
        match preset(self.agent.dialect()) {
            Some(preset) => (preset.read)(event, self),
            None => jsonl::read(event, self),
        }
    }

    pub fn note_exit(&mut self, exit: u8) {
        let Some(preset) = preset(self.agent.dialect()) else { return };
        let Some(status) = (preset.status_of_exit)(exit) else { return };
        let api_error = self.api_error.take().unwrap_or(ApiError::Transient(format!("it exited with {exit}")));
        self.api_error = Some(api_error.with_status(status));
    }

    pub(super) fn give_up(&mut self, api_error: ApiError) {
        self.api_error = Some(api_error);
        self.is_futile = true;
    }

    /// The cost by `agent.price`, or else as the agent reported it, or else by the model's list price.
    fn price(&self, model: Option<&str>, tokens: Tokens, reported: Option<f64>) -> Option<f64> {
        if !self.lacks_tokens
            && let Some(cost) = self.agent.own_price(tokens)
        {
            return Some(cost);
        }
        if reported.is_some() {
            return reported;
        }
        if let Some(model) = model.or(self.model.as_deref())
            && let Some(cost) = list_price(model, tokens)
        {
            return Some(cost);
        }
        // A guess is good enough for Claude, whose own figure replaces it when the call ends.
        if self.agent.dialect() == Output::Claude {
            return list_price(self.agent.likely_model()?, tokens);
        }
        None
    }

    /// Counts one model request. If its `id` has been seen before, this updates that request.
    pub(super) fn request(&mut self, id: Option<&str>, model: Option<&str>, tokens: Tokens, cost: Option<f64>) {
        let known = id.and_then(|id| self.requests.get(id)).cloned();
        let before = known.unwrap_or(Request { cost: Some(0.0), ..Request::default() });
        let model = model.map(str::to_owned).or(before.model);
        let tokens = before.tokens.combine(tokens, u64::max);
        let now = Request { cost: self.price(model.as_deref(), tokens, cost), model, tokens };

        let added_tokens = tokens.combine(before.tokens, u64::saturating_sub);
        self.sum.tokens = self.sum.tokens.combine(added_tokens, u64::saturating_add);
        self.sum.cost += now.cost.unwrap_or(0.0) - before.cost.unwrap_or(0.0);
        self.sum.unpriced_requests += usize::from(now.cost.is_none());
        self.sum.unpriced_requests -= usize::from(before.cost.is_none());
        if self.model.is_none() {
            self.model = now.model.clone();
        }
        self.requests.insert(id.unwrap_or_default().to_owned(), now);
    }

    /// Takes the agent's own figures for the whole call.
    pub(super) fn total(&mut self, tokens: Tokens, cost: Option<f64>) {
        self.reported.tokens = self.reported.tokens.combine(tokens, u64::max);
        if cost.is_some_and(|cost| cost > 0.0) {
            self.reported.cost = cost;
        }
    }

    pub fn has_usage(&self) -> bool {
        !self.requests.is_empty() || self.reported.tokens != Tokens::default()
    }

    pub fn spend(&self) -> Spend {
        let all = self.sum.tokens.combine(self.reported.tokens, u64::max);
        // The agent's total may include requests that were in no event.
        let unseen = all.combine(self.sum.tokens, u64::saturating_sub);
        let unseen_cost = if unseen == Tokens::default() { Some(0.0) } else { self.price(None, unseen, None) };
        let reported_cost = if self.agent.price.is_absent() { self.reported.cost } else { None };
        Spend {
            tokens: all.counted(),
            cost_usd: reported_cost.unwrap_or(self.sum.cost + unseen_cost.unwrap_or(0.0)),
            lacks_tokens: self.lacks_tokens,
            lacks_cost: reported_cost.is_none() && (self.sum.unpriced_requests > 0 || unseen_cost.is_none()),
            waited: 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use loopspec_spec::{Analysis, NoFiles};
    use proptest::prelude::*;

    use super::*;

    /// For each dialect, two requests that count 30 tokens in all, told as the CLI tells them.
    const STREAMS: &[(&str, &str)] = &[
        ("jsonl", r#"{"usage":{"input_tokens":10,"output_tokens":5,"new":1}}"#),
        (
            "claude",
            concat!(
                r#"{"type":"assistant","message":{"id":"ID","#,
                r#""usage":{"input_tokens":10,"output_tokens":5,"cache_read_input_tokens":7,"new":{}}}}"#,
            ),
        ),
        (
            "codex",
            concat!(
                r#"{"type":"token_usage_record","payload":{"response_id":"ID","#,
                r#""usage":{"input_tokens":17,"cached_input_tokens":7,"output_tokens":5}}}"#,
            ),
        ),
        ("gemini", r#"{"type":"gemini","id":"ID","tokens":{"input":17,"cached":7,"output":2,"total":22},"new":[]}"#),
        (
            "opencode",
            concat!(
                r#"{"type":"step_finish","part":{"id":"ID","type":"step-finish","#,
                r#""tokens":{"input":10,"output":2,"reasoning":3}}}"#,
            ),
        ),
    ];
    const ODDITIES: &[&str] = &[
        "plain text\n",
        "{\"type\":\"from-the-future\",\"usage\":7}\n",
        "{\"type\":\"result\",\"modelUsage\":null,\"stats\":[]}\n",
        "{\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":-5}}\n",
        "{\"type\":\"assistant\",\"message\":{\"us\n",
        "{\"type\":\"cut\",\"and\":\"run on",
        "[1]\n",
    ];

    #[test]
    fn claudes_hour_long_cache_costs_more() {
        let spec = Analysis::new("agent.preset = 'claude'".to_owned(), &NoFiles).spec;
        let cost = |hour: u64| {
            let usage = serde_json::json!({
                "cache_creation_input_tokens": 100_000,
                "cache_creation": {"ephemeral_1h_input_tokens": hour},
            });
            let mut meter = Meter::new(&spec.agent);
            meter.read(
                &serde_json::json!({"type": "assistant", "message": {"model": "claude-opus-5-5", "usage": usage}}),
            );
            format!("{:.2}", meter.spend().cost_usd)
        };
        assert_eq!([cost(0), cost(100_000)], ["0.50", "0.80"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn odd_lines_and_any_chunking_leave_the_count_right(
            (dialect, event) in prop::sample::select(STREAMS),
            odd in prop::array::uniform3(prop::sample::select(ODDITIES)),
            chunk in 1..200usize,
        ) {
            let text =
                format!("agent = {{ command = 'x', output = '{dialect}', price = {{ input = 1, output = 1 }} }}");
            let spec = Analysis::new(text, &NoFiles).spec;
            let [first, second] = ["a", "b"].map(|id| event.replace("ID", id));
            let stream = format!("{}{first}\n{}{second}\n{}", odd[0], odd[1], odd[2]);
            let mut meter = Meter::new(&spec.agent);
            stream.as_bytes().chunks(chunk).for_each(|bytes| meter.read_stdout(bytes));
            prop_assert_eq!(meter.spend().tokens, 30);
        }
    }
}
