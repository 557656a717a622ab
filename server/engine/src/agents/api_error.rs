/// An error from the model's provider. It is read only from the agent's error events, never from other output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    BadKey(String),
    /// An unknown model, an empty account or the like. Trying again would not help.
    Refused(String),
    /// A rate or usage limit.
    Limit,
    Transient(String),
}

const NO_CREDIT_PHRASES: &[&str] = &[
    "credit balance",
    "insufficient_quota",
    "billing details",
    "quota exceeded. check",
    "out of credits",
    "spend cap",
];
const BAD_KEY_PHRASES: &[&str] =
    &["api key", "not logged in", "/login", "unauthorized", "log in again", "sign in again", "autherror"];
const LIMIT_PHRASES: &[&str] = &["rate limit", "usage limit", "too many requests", "hit your limit", "quota"];

/// The HTTP status in a message such as "unexpected status: 401".
fn status_in(message: &str) -> Option<u64> {
    message.split("status").skip(1).find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok())
}

impl ApiError {
    pub fn of(status: Option<u64>, message: &str) -> Self {
        let lowercase = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
        let message = message.to_owned();
        // This comes first, as Google mentions billing even for a limit that ends in a minute.
        if says(&["please retry in"]) {
            return Self::Limit;
        }
        if says(NO_CREDIT_PHRASES) && status != Some(429) {
            return Self::Refused(message);
        }
        match status.or(status_in(&lowercase)) {
            Some(401 | 403) => return Self::BadKey(message),
            Some(429) => return Self::Limit,
            Some(402 | 404) => return Self::Refused(message),
            Some(500..) => return Self::Transient(message),
            _ => {}
        }
        if says(BAD_KEY_PHRASES) {
            Self::BadKey(message)
        } else if says(LIMIT_PHRASES) {
            Self::Limit
        } else if says(&["model"]) && says(&["not found", "notfound", "not exist", "not supported"]) {
            Self::Refused(message)
        } else {
            Self::Transient(message)
        }
    }

    /// Classifies the error again, with an HTTP status that became known later.
    pub fn with_status(self, status: u64) -> Self {
        match self {
            Self::Transient(message) | Self::Refused(message) => Self::of(Some(status), &message),
            clear => clear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ApiError;

    #[test]
    fn an_empty_account_is_told_from_a_limit_that_passes() {
        let quota = "You exceeded your current quota, please check your plan and billing details.";
        assert_eq!(ApiError::of(None, &format!("{quota} Please retry in 15s.")), ApiError::Limit);
        for message in [quota, "Your workspace is out of credits.", "You hit your spend cap"] {
            assert_eq!(ApiError::of(None, message), ApiError::Refused(message.to_owned()));
        }
    }
}
