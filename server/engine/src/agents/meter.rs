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

pub struct Meter<'a> {
    agent: &'a Agent,
    requests: HashMap<String, Request>,
    /// The sum of the requests, and the count of those with no price.
    sum: (Tokens, f64, usize),
    /// What the agent said at its end.
    total: (Tokens, Option<f64>),
    stdout: Lines,
    logs: HashMap<PathBuf, (u64, Lines)>,
    /// The model of requests that do not name their own.
    pub(super) model: Option<String>,
    /// The request that is being streamed.
    pub(super) current: String,
    pub lacks_tokens: bool,
    /// Some usage could not be read, so the count is the least that it can be.
    pub has_gaps: bool,
    pub action: Option<String>,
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
struct Lines(Vec<u8>);

impl Lines {
    fn push(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.0.len() < MAX_LINE_BYTES {
                self.0.extend(piece);
            }
            if piece.ends_with(b"\n") {
                events.extend(parse(&self.0));
                self.0.clear();
            }
        }
        events
    }
}

/// A line that was cut short may have a whole one run on to it. A line that tells of usage and cannot be read is `Null`.
fn parse(line: &[u8]) -> Option<Value> {
    let is_object = line.trim_ascii_start().starts_with(b"{");
    let run_on = || {
        line.find_iter("{\"usage\"")
            .chain(line.find_iter("{\"type\"").filter(|_| is_object))
            .filter(|at| *at > 0)
            .take(8)
    };
    let from = |at: usize| serde_json::from_slice(&line[at..]).ok();
    let whole = is_object.then(|| from(0)).flatten();
    whole.or_else(|| run_on().find_map(from)).or((is_object && line.contains_str("\"usage\"")).then_some(Value::Null))
}

impl<'a> Meter<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        let (requests, sum, total, stdout, logs, current, action, api_error, resumes_at) = Default::default();
        let model = agent.model.text().map(str::to_owned);
        Self {
            agent,
            requests,
            sum,
            total,
            stdout,
            logs,
            model,
            current,
            lacks_tokens: false,
            has_gaps: false,
            action,
            api_error,
            resumes_at,
            is_futile: false,
            has_stopped_itself: false,
        }
    }

    pub fn read_stdout(&mut self, bytes: &[u8]) {
        if self.agent.dialect() != Output::Text {
            self.stdout.push(bytes).iter().for_each(|event| self.read(event));
        }
    }

    /// Takes in what has been added to the logs in a preset's private `home`.
    pub fn read_logs(&mut self, home: &Path) {
        let Some(preset) = preset(self.agent.dialect()) else { return };
        let entries = ignore::WalkBuilder::new(home.join(preset.logs))
            .standard_filters(false)
            .max_depth(Some(6))
            .build()
            .flatten();
        for entry in
            entries.take(MAX_LOG_FILES).filter(|entry| entry.path().extension().is_some_and(|found| found == "jsonl"))
        {
            let Some(mut file) =
                entry.path().strip_prefix(home).ok().and_then(|path| untrusted::open_beneath(home, path).ok())
            else {
                continue;
            };
            let (offset, lines) = self.logs.entry(entry.into_path()).or_default();
            let mut added = Vec::new();
            file.seek(SeekFrom::Start(*offset))
                .and_then(|_| file.take(MAX_LINE_BYTES as u64).read_to_end(&mut added))
                .ok();
            *offset += added.len() as u64;
            lines.push(&added).iter().for_each(|event| self.read(event));
        }
    }

    fn read(&mut self, event: &Value) {
        preset(self.agent.dialect()).map_or(jsonl::read as fn(&Value, &mut Meter), |preset| preset.read)(event, self);
    }

    pub fn note_exit(&mut self, exit: u8) {
        if let Some(status) = preset(self.agent.dialect()).and_then(|preset| (preset.status_of_exit)(exit)) {
            self.api_error = Some(
                self.api_error
                    .take()
                    .unwrap_or(ApiError::Transient(format!("it exited with {exit}")))
                    .with_status(status),
            );
        }
    }

    pub(super) fn give_up(&mut self, api_error: ApiError) {
        (self.api_error, self.is_futile) = (Some(api_error), true);
    }

    fn price(&self, model: Option<&str>, tokens: Tokens, reported: Option<f64>) -> Option<f64> {
        // Claude's own figure replaces this guess at its end.
        let guess =
            || list_price(self.agent.likely_model().filter(|_| self.agent.dialect() == Output::Claude)?, tokens);
        let own = self.agent.own_price(tokens).filter(|_| !self.lacks_tokens);
        own.or(reported).or_else(|| list_price(model.or(self.model.as_deref())?, tokens)).or_else(guess)
    }

    /// Requests with one `id` are one request, told of again.
    pub(super) fn request(&mut self, id: Option<&str>, model: Option<&str>, tokens: Tokens, cost: Option<f64>) {
        let known = id.and_then(|id| self.requests.get(id)).cloned();
        let before = known.clone().unwrap_or(Request { cost: Some(0.0), ..Request::default() });
        let (model, tokens) = (model.map(str::to_owned).or(before.model), before.tokens.combine(tokens, u64::max));
        let now = Request { cost: self.price(model.as_deref(), tokens, cost), model, tokens };
        self.sum.0 = self.sum.0.combine(tokens.combine(before.tokens, u64::saturating_sub), u64::saturating_add);
        self.sum.1 += now.cost.unwrap_or(0.0) - before.cost.unwrap_or(0.0);
        self.sum.2 = self.sum.2 + usize::from(now.cost.is_none()) - usize::from(before.cost.is_none());
        self.model = self.model.take().or(now.model.clone());
        self.requests.insert(id.unwrap_or_default().to_owned(), now);
    }

    pub(super) fn total(&mut self, tokens: Tokens, cost: Option<f64>) {
        self.total = (self.total.0.combine(tokens, u64::max), cost.filter(|cost| *cost > 0.0).or(self.total.1));
    }

    pub fn has_usage(&self) -> bool {
        !self.requests.is_empty() || self.total.0 != Tokens::default()
    }

    pub fn spend(&self) -> Spend {
        let all = self.sum.0.combine(self.total.0, u64::max);
        let unseen = all.combine(self.sum.0, u64::saturating_sub);
        let rest = if unseen == Tokens::default() { Some(0.0) } else { self.price(None, unseen, None) };
        let reported = self.total.1.filter(|_| self.agent.price.is_absent());
        Spend {
            tokens: all.counted(),
            cost_usd: reported.unwrap_or(self.sum.1 + rest.unwrap_or(0.0)),
            lacks_tokens: self.lacks_tokens,
            lacks_cost: reported.is_none() && (self.sum.2 > 0 || rest.is_none()),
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
            r#"{"type":"assistant","message":{"id":"ID","usage":{"input_tokens":10,"output_tokens":5,"cache_read_input_tokens":7,"new":{}}}}"#,
        ),
        (
            "codex",
            r#"{"type":"token_usage_record","payload":{"response_id":"ID","usage":{"input_tokens":17,"cached_input_tokens":7,"output_tokens":5}}}"#,
        ),
        ("gemini", r#"{"type":"gemini","id":"ID","tokens":{"input":17,"cached":7,"output":2,"total":22},"new":[]}"#),
        (
            "opencode",
            r#"{"type":"step_finish","part":{"id":"ID","type":"step-finish","tokens":{"input":10,"output":2,"reasoning":3}}}"#,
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
            let usage = serde_json::json!({"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": hour}});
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
            let text = format!("agent = {{ command = 'x', output = '{dialect}', price = {{ input = 1, output = 1 }} }}");
            let spec = Analysis::new(text, &NoFiles).spec;
            let stream = format!("{}{}\n{}{}\n{}", odd[0], event.replace("ID", "a"), odd[1], event.replace("ID", "b"), odd[2]);
            let mut meter = Meter::new(&spec.agent);
            stream.as_bytes().chunks(chunk).for_each(|bytes| meter.read_stdout(bytes));
            prop_assert_eq!(meter.spend().tokens, 30);
        }
    }
}
