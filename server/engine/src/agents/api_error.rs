/// A fault of the model's service, as the agent's own error events tell it. No other text is ever looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    BadKey(String),
    /// An unknown model, an empty account or the like. Trying again would not help.
    Refused(String),
    /// A rate or usage limit.
    Limit,
    Transient(String),
}

impl ApiError {
    pub fn of(status: Option<u64>, message: &str) -> Self {
        let lower = message.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let named =
            lower.split("status").skip(1).find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
        let message = message.to_owned();
        match status.or(named) {
            // Google mentions billing for a limit that passes in a minute, too.
            _ if says(&["please retry in"]) => Self::Limit,
            _ if says(&[
                "credit balance",
                "insufficient_quota",
                "billing details",
                "quota exceeded. check",
                "out of credits",
                "spend cap",
            ]) && status != Some(429) =>
            {
                Self::Refused(message)
            }
            Some(401 | 403) => Self::BadKey(message),
            Some(429) => Self::Limit,
            Some(402 | 404) => Self::Refused(message),
            Some(500..) => Self::Transient(message),
            _ if says(&[
                "api key",
                "not logged in",
                "/login",
                "unauthorized",
                "log in again",
                "sign in again",
                "autherror",
            ]) =>
            {
                Self::BadKey(message)
            }
            _ if says(&["rate limit", "usage limit", "too many requests", "hit your limit", "quota"]) => Self::Limit,
            _ if says(&["model"]) && says(&["not found", "notfound", "not exist", "not supported"]) => {
                Self::Refused(message)
            }
            _ => Self::Transient(message),
        }
    }

    /// The same api_error, in the light of an HTTP status that became known later.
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
